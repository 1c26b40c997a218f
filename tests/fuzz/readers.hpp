#pragma once

// Gives arbitrary bytes to each reader. Any error is a fine outcome; a crash or a hang is not.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tfe/graph/formats/read.hpp>
#include <tfe/io/npy.hpp>
#include <tfe/io/safetensors.hpp>
#include <utility>
#include <vector>

#include "graph/format_builders.hpp"

namespace test::fuzz {

namespace detail = tfe::detail;

/// Reads the ends of a tensor, so that sanitizers see one that is shorter than its shape.
inline bool touch(const tfe::Result<tfe::AnyTensor>& tensor) {
  if (!tensor) return false;
  if (tensor->dtype() == tfe::DType::String) tfe::unwrap(tfe::to_strings(tensor));
  const std::span<const std::byte> bytes = detail::element_bytes(*tensor);
  [[maybe_unused]] const volatile std::byte ends =
      bytes.empty() ? std::byte{} : bytes.front() ^ bytes.back();
  return true;
}

inline bool messages(std::string_view bytes) {
  const bool is_graph = detail::read_graph_def(bytes).has_value();
  return detail::read_saved_model(bytes).has_value() || is_graph;
}

/// A first field that says nothing keeps the bytes from passing for text.
inline bool protobuf(std::string_view bytes) {
  return messages(formats::number_field(99, 0) + std::string(bytes));
}

inline bool text(std::string_view bytes) {
  if (detail::encoding_of(bytes) == detail::Encoding::Text) return messages(bytes);
  return messages("#\n" + std::string(bytes));
}

inline bool read_bundle(std::string index, std::string_view shard) {
  formats::Files files;
  files.contents["x.index"] = std::move(index);
  files.contents["*"] = shard;
  const auto bundle = detail::open_bundle(files, "x");
  if (!bundle) return false;
  detail::DeviceState& device = *tfe::unwrap(detail::state_of(tfe::default_device()));
  bool has_any = false;
  for (const auto& [key, entry] : (*bundle)->entries()) {
    has_any |= touch((*bundle)->read(key, "", device));
    std::string sizes;
    std::string halves;
    for (const std::int64_t size : entry.shape) {
      sizes += fmt::format("{} ", size);
      halves += fmt::format("{}{},{}", halves.empty() ? "" : ":", size / 3, size / 2);
    }
    touch((*bundle)->read(key, sizes + halves, device));
    touch((*bundle)->read(key, shard.substr(0, 24), device));
  }
  return has_any;
}

/// The table again, with the right checksum for each entry of numbers.
inline std::string with_entry_checksums(std::string_view index, std::string_view shard) {
  auto rows = detail::formats::TableReader::read(index);
  if (!rows) return {};
  for (formats::TableRow& row : *rows) {
    using Proto = detail::schema::BundleEntryProto;
    detail::formats::Parse parse;
    const detail::formats::Message entry(parse, row.value);
    const auto offset = static_cast<std::size_t>(entry.integer(Proto::offset));
    const auto size = static_cast<std::size_t>(entry.integer(Proto::size));
    if (offset > shard.size()) continue;
    row.value += formats::checksum_field(shard.substr(offset, size));
  }
  return formats::table_of({formats::block_of(*rows)});
}

/// An index and then a shard. Mutations rarely keep a checksum, so repaired copies are read too.
inline bool checkpoint(std::string_view bytes) {
  constexpr std::size_t footer_size = detail::schema::table_footer_size;
  const std::size_t magic = bytes.find(detail::packed_numbers(detail::schema::table_magic));
  if (magic == std::string_view::npos || magic + 8 < footer_size) {
    return read_bundle(std::string(bytes), "");
  }
  std::string index(bytes.substr(0, magic + 8));
  const std::string_view shard = bytes.substr(index.size());
  const bool is_sound = read_bundle(index, shard);

  // The footer's last two numbers place the block that lists the others.
  std::string_view footer = bytes.substr(index.size() - footer_size);
  std::array<std::uint64_t, 4> numbers{};
  for (std::uint64_t& number : numbers) detail::formats::take_varint(footer, number);
  const std::uint64_t offset = numbers[2];
  const std::uint64_t size = numbers[3];
  if (size >= index.size()) return is_sound;
  if (offset < index.size() && offset + size + 5 <= index.size()) {
    index.replace(offset + size + 1, 4, formats::checksum_of(bytes.substr(offset, size + 1)));
    read_bundle(index, shard);
  }

  // Counting from the end finds the block of entries whatever its length has become.
  const std::size_t after_entries = 4 + (8 + 5) + (size + 5) + footer_size;
  if (after_entries >= index.size()) return is_sound;
  index = formats::table_of({index.substr(0, index.size() - after_entries)});
  read_bundle(index, shard);
  read_bundle(with_entry_checksums(index, shard), shard);
  return is_sound;
}

inline bool npy(std::string_view bytes) {
  formats::Files::Source source(bytes);
  detail::SourceStream stream(source);
  return touch(detail::read_npy(stream));
}

/// A file system whose every file is the same bytes.
struct OneFile final : tfe::FileSystem {
  struct File final : tfe::RandomAccessFile {
    explicit File(std::string_view all) : bytes(all) {}
    [[nodiscard]] std::uint64_t size() const override { return bytes.size(); }
    tfe::Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
      return formats::copy_out(bytes, offset, into);
    }
    std::string_view bytes;
  };

  explicit OneFile(std::string_view all) : bytes(all) {}
  tfe::Result<std::unique_ptr<tfe::RandomAccessFile>> open(const std::string& /*url*/) override {
    return std::make_unique<File>(bytes);
  }
  std::string_view bytes;
};

inline bool safetensors(std::string_view bytes) {
  const tfe::Mount mount = tfe::unwrap(tfe::mount({"fuzz"}, std::make_shared<OneFile>(bytes)));
  const auto file = tfe::load_safetensors("fuzz://file");
  if (!file) return false;
  for (const auto& [name, tensor] : file->tensors) touch(tensor);
  return true;
}

/// True if the reader accepted the bytes.
using Reader = bool (*)(std::string_view bytes);

/// Null for an unknown name.
inline Reader reader_named(std::string_view name) {
  constexpr std::pair<std::string_view, Reader> readers[] = {{"protobuf", protobuf},
                                                             {"text", text},
                                                             {"checkpoint", checkpoint},
                                                             {"npy", npy},
                                                             {"safetensors", safetensors}};
  for (const auto& [known, reader] : readers) {
    if (known == name) return reader;
  }
  return nullptr;
}

}  // namespace test::fuzz

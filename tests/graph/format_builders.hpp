#pragma once

// Makes the bytes of messages and checkpoints by hand, for tests and fuzzers.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tfe/graph/environment.hpp>
#include <tfe/graph/formats/sorted_table.hpp>
#include <vector>

namespace test::formats {

using tfe::detail::formats::TableRow;

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

inline std::string number_field(std::uint64_t number, std::int64_t value) {
  return varint(number << 3) + varint(static_cast<std::uint64_t>(value));
}

inline std::string bytes_field(std::uint64_t number, std::string_view bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + std::string(bytes);
}

inline std::string checksum_of(std::string_view bytes) {
  return tfe::detail::packed_numbers(tfe::detail::masked_crc(tfe::detail::crc32c(bytes)));
}

/// A checkpoint entry's field for the checksum of `bytes`.
inline std::string checksum_field(std::string_view bytes) {
  return varint(6 << 3 | 5) + checksum_of(bytes);
}

/// A block that shares no keys, and the byte that says it isn't compressed.
inline std::string block_of(const std::vector<TableRow>& rows) {
  std::string block;
  for (const auto& [key, value] : rows) {
    block.append(varint(0)).append(varint(key.size())).append(varint(value.size()));
    block.append(key).append(value);
  }
  return block + tfe::detail::packed_numbers(0U, 1U, std::uint8_t{0});
}

/// A sound table around blocks, each of which ends with its type of compression.
inline std::string table_of(const std::vector<std::string>& blocks) {
  std::string file;
  const auto add = [&](const std::string& block) {
    const std::string handle = varint(file.size()) + varint(block.size() - 1);
    file += block + checksum_of(block);
    return handle;
  };
  std::vector<TableRow> index;
  index.reserve(blocks.size());
  for (const std::string& block : blocks) {
    index.push_back({fmt::format("{:09}", index.size()), add(block)});
  }
  std::string footer = add(block_of({}));
  footer += add(block_of(index));
  footer.resize(40);
  return file + footer + tfe::detail::packed_numbers(tfe::detail::schema::table_magic);
}

/// Aborts if a reader asks for bytes that aren't there, which it promises not to.
inline tfe::Status copy_out(std::string_view bytes, std::uint64_t offset,
                            std::span<std::byte> into) {
  if (offset > bytes.size() || into.size() > bytes.size() - offset) std::abort();
  std::ranges::copy(tfe::detail::bytes_of(bytes.substr(offset, into.size())), into.begin());
  return {};
}

struct Files final : tfe::detail::ModelFiles {
  using ByteSource = tfe::detail::ByteSource;

  struct Source final : ByteSource {
    explicit Source(std::string_view all) : bytes(all) {}
    [[nodiscard]] std::uint64_t size() const override { return bytes.size(); }
    tfe::Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
      return copy_out(bytes, offset, into);
    }
    std::string_view bytes;
  };

  /// The file named "*", if there is one, stands for all that are missing.
  [[nodiscard]] tfe::Result<std::unique_ptr<ByteSource>> open(
      std::string_view path) const override {
    const auto found = contents.find(contents.contains(path) ? path : "*");
    if (found == contents.end()) return tfe::fail(tfe::Code::NotFound, "there is no {}", path);
    return std::make_unique<Source>(found->second);
  }

  tfe::detail::ByName<std::string> contents;
};

}  // namespace test::formats

#pragma once

// The layout of a safetensors file: the header's length, the header, and tensors without gaps.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/io/file_system.hpp"
#include "tfe/io/named_tensors.hpp"
#include "tfe/io/safetensors_json.hpp"

namespace tfe::detail {

/// In the order of `DType`. The format has no complex128.
inline constexpr std::array<std::string_view, ElementTypes::size - 1> safetensors_type_codes = {
    "BOOL", "I8",  "I16", "I32",  "I64", "U8",  "U16",
    "U32",  "U64", "F16", "BF16", "F32", "F64", "C64"};

/// The limit that the format's other readers have.
inline constexpr std::uint64_t longest_safetensors_header = 100'000'000;

/// An open safetensors file whose header has been checked against its size.
class SafetensorsFile {
 public:
  static Result<SafetensorsFile> open(const std::filesystem::path& path) {
    SafetensorsFile file;
    file.source_ = TFE_TRY(open_source(path));
    SourceStream stream(*file.source_);
    const std::string start =
        TFE_TRY(stream.take(std::min<std::uint64_t>(stream.remaining(), 8), "the header"));
    const std::uint64_t length = start.size() < 8 ? UINT64_MAX : number_at<std::uint64_t>(start, 0);
    if (length > longest_safetensors_header) return wrong_format("a safetensors file", start);
    file.header_ = TFE_TRY(SafetensorsParser::parse(TFE_TRY(stream.take(length, "the header"))));
    file.data_offset_ = start.size() + length;
    TFE_TRY(check_layout(file.header_, stream));
    return file;
  }

  [[nodiscard]] const SafetensorsHeader& header() const { return header_; }

  static Result<DType> dtype_in(const SafetensorsEntry& entry) {
    const auto& codes = safetensors_type_codes;
    const auto* found = std::find(codes.begin(), codes.end(), *entry.dtype);
    if (found != codes.end()) return static_cast<DType>(found - codes.begin());
    return fail(Code::Unimplemented, "tfe has no dtype for {}", in_quotes(*entry.dtype));
  }

  /// Makes `read` share the file's pages where it can.
  void map() { memory_ = source_->map(); }

  /// One of the header's tensors, in host memory and on no device yet.
  [[nodiscard]] Result<AnyTensor> read(const SafetensorsEntry& entry) const {
    const DType dtype = TFE_TRY(dtype_in(entry));
    const Shape shape(*entry.shape);
    const std::uint64_t offset = data_offset_ + static_cast<std::uint64_t>((*entry.offsets)[0]);
    if (memory_ && can_share(dtype, memory_.get() + offset, shape.num_elements())) {
      return make_header(dtype, shape, nullptr, Storage::Lent,
                         std::make_unique<Keepsake<Mapping>>(Mapping(memory_)),
                         const_cast<std::byte*>(memory_.get() + offset));
    }
    SourceStream stream(*source_, offset);
    return read_elements(stream, dtype, shape);
  }

 private:
  using Mapping = std::shared_ptr<const std::byte>;

  static Status check_entry(const SafetensorsEntry& entry) {
    if (!entry.dtype || !entry.shape || !entry.offsets) {
      return data_loss("the header must give its dtype, shape and data_offsets");
    }
    const Ints& offsets = *entry.offsets;
    if (offsets.size() != 2 || offsets[0] > offsets[1]) {
      return data_loss("its data_offsets must be a start and an end, got {}", offsets);
    }
    const Result<DType> dtype = dtype_in(entry);
    if (!dtype) return {};
    const std::uint64_t size = TFE_TRY(stored_size(*dtype, Shape(*entry.shape)));
    if (std::cmp_equal(size, offsets[1] - offsets[0])) return {};
    return data_loss("{} {} needs {} bytes, but its data_offsets are {}", *dtype, *entry.shape,
                     size, offsets);
  }

  /// Without overlaps, the tensors together can't claim more bytes than the file has.
  static Status check_layout(const SafetensorsHeader& header, const ByteStream& data) {
    std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
    ranges.reserve(header.entries.size());
    for (const auto& [name, entry] : header.entries) {
      TFE_TRY(concerning(name, check_entry(entry)));
      ranges.emplace_back((*entry.offsets)[0], (*entry.offsets)[1]);
    }
    std::sort(ranges.begin(), ranges.end());
    std::int64_t covered = 0;
    for (const auto& [begin, end] : ranges) {
      if (begin != covered) {
        return data_loss("it is damaged: one tensor ends at offset {}, but the next starts at {}",
                         covered, begin);
      }
      covered = end;
    }
    const auto size = static_cast<std::uint64_t>(covered);
    if (size >= data.remaining()) return data.expect(size, "the tensors' data");
    return data_loss("it is damaged: {} bytes follow the last tensor", data.remaining() - size);
  }

  std::unique_ptr<ByteSource> source_;
  SafetensorsHeader header_;
  std::uint64_t data_offset_ = 0;
  Mapping memory_;
};

/// The header for `entries` in that order, padded so that the data starts aligned.
inline Result<std::string> safetensors_header_for(const std::vector<HostEntry>& entries,
                                                  const SafetensorsMetadata& metadata) {
  const auto append = [](std::string& members, const std::string& key, const std::string& value) {
    members += fmt::format("{}{}:{}", members.empty() ? "" : ",", json_string(key), value);
  };
  std::string notes;
  for (const auto& [key, value] : metadata) {
    TFE_TRY(check_text("a metadata key", key));
    TFE_TRY(check_text("a metadata value", value));
    append(notes, key, json_string(value));
  }
  std::string members;
  if (!notes.empty()) members = fmt::format(R"("{}":{{{}}})", safetensors_metadata_key, notes);
  std::uint64_t offset = 0;
  for (const auto& [name, value] : entries) {
    const auto type = static_cast<std::size_t>(value.dtype());
    if (name == safetensors_metadata_key) {
      return invalid_argument("safetensors reserves the name {}", in_quotes(name));
    }
    if (type >= safetensors_type_codes.size()) {
      return invalid_argument("{} is {}, which safetensors lacks", in_quotes(name), value.dtype());
    }
    const std::uint64_t end = offset + element_bytes(value).size();
    append(members, name,
           fmt::format(R"({{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})",
                       safetensors_type_codes[type], value.shape(), offset, end));
    offset = end;
  }
  std::string text = fmt::format("{{{}}}", members);
  text.append(-text.size() % 8, ' ');
  if (text.size() > longest_safetensors_header) {
    return invalid_argument("the names and metadata take {} bytes, and the format allows {}",
                            text.size(), longest_safetensors_header);
  }
  return packed_numbers(std::uint64_t{text.size()}) + text;
}

inline Status write_safetensors_file(const std::filesystem::path& path,
                                     std::vector<HostEntry> entries,
                                     const SafetensorsMetadata& metadata) {
  // The format allows no padding, but with the widest elements first every tensor is aligned.
  std::sort(entries.begin(), entries.end(), [](const HostEntry& a, const HostEntry& b) {
    const std::size_t a_size = size_of(a.value.dtype());
    const std::size_t b_size = size_of(b.value.dtype());
    return a_size != b_size ? a_size > b_size : a.name < b.name;
  });
  const std::string header = TFE_TRY(safetensors_header_for(entries, metadata));
  AtomicFile file = TFE_TRY(AtomicFile::create(path));
  TFE_TRY(file.append(bytes_of(header)));
  for (const HostEntry& entry : entries) TFE_TRY(file.append(element_bytes(entry.value)));
  return file.commit();
}

}  // namespace tfe::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "tfe/io/deflate.hpp"
#include "tfe/io/zip_format.hpp"

namespace tfe::detail::zip {

/// Writes a zip archive. It is always zip64, so that large ones take no other path, and has a fixed
/// date, so that equal contents give equal files.
class Writer {
 public:
  using Parts = std::span<const std::span<const std::byte>>;

  explicit Writer(AtomicFile& file) : file_(file) {}

  /// Adds a member that consists of `parts`. Its name must be UTF-8.
  Status add(const std::string& name, Parts parts, bool compress) {
    if (name.size() > UINT16_MAX || name.find('\0') != std::string::npos) {
      return invalid_argument(
          "a name in a zip archive has at most {} bytes, and no zero byte; got {}", UINT16_MAX,
          in_quotes(name));
    }
    Member member{.name = name,
                  .flags = flag_utf8,
                  .method = compress ? method_deflated : method_stored,
                  .header_offset = file_.size()};
    for (const auto part : parts) {
      member.crc = crc32_of(part, member.crc);
      member.size += part.size();
    }
    // The header is written again once the packed size is known.
    TFE_TRY(file_.append(bytes_of(header_of(member))));
    member.data_offset = file_.size();
    TFE_TRY(compress ? append_deflated(parts) : append_stored(parts));
    member.packed_size = file_.size() - member.data_offset;
    directory_ += entry_of(member);
    ++count_;
    return file_.write_at(member.header_offset, bytes_of(header_of(member)));
  }

  /// Writes the directory.
  Status finish() {
    const std::uint64_t offset = file_.size();
    const std::uint64_t size = directory_.size();
    // NumPy knows an archive by its first record, which in an empty one must be the plain end.
    if (count_ > 0) {
      constexpr std::uint32_t disks = 1;
      constexpr std::uint64_t rest_of_record = end_record_64.size - 12;
      directory_.append(end_record_64.signature) += packed_numbers(
          rest_of_record, made_by, version, zero_32, zero_32, count_, count_, size, offset);
      directory_.append(end_locator_64.signature) += packed_numbers(zero_32, offset + size, disks);
    }
    const auto count = static_cast<std::uint16_t>(std::min<std::uint64_t>(count_, UINT16_MAX));
    directory_.append(end_record.signature) +=
        packed_numbers(zero_16, zero_16, count, count, clamped(size), clamped(offset), zero_16);
    return file_.append(bytes_of(directory_));
  }

 private:
  /// For disk numbers, comment lengths and the like.
  static constexpr std::uint16_t zero_16 = 0;
  static constexpr std::uint32_t zero_32 = 0;
  /// 4.5, which brought zip64.
  static constexpr std::uint16_t version = 45;
  /// Unix, whose names no unpacker takes for code page 437.
  static constexpr std::uint16_t made_by = 3 << 8 | version;

  static std::uint32_t clamped(std::uint64_t number) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(number, see_64));
  }

  template <class... Numbers>
  static std::string extra_field(Numbers... numbers) {
    return packed_numbers(tag_64, std::uint16_t{8 * sizeof...(Numbers)}, numbers...);
  }

  /// The stretch that a local header and a directory entry have in common.
  static std::string description(const Member& member, const std::string& extra) {
    constexpr std::uint16_t midnight = 0;
    constexpr std::uint16_t first_of_1980 = 1 << 5 | 1;
    return packed_numbers(version, member.flags, member.method, midnight, first_of_1980, member.crc,
                          see_64, see_64, static_cast<std::uint16_t>(member.name.size()),
                          static_cast<std::uint16_t>(extra.size()));
  }

  static std::string header_of(const Member& member) {
    const std::string extra = extra_field(member.size, member.packed_size);
    return std::string(local_header.signature) + description(member, extra) + member.name + extra;
  }

  static std::string entry_of(const Member& member) {
    constexpr std::uint32_t readable_file = 0100644U << 16;
    const std::string extra = extra_field(member.size, member.packed_size, member.header_offset);
    return std::string(directory_entry.signature) + packed_numbers(made_by) +
           description(member, extra) +
           packed_numbers(zero_16, zero_16, zero_16, readable_file, see_64) + member.name + extra;
  }

  Status append_stored(Parts parts) {
    for (const auto part : parts) TFE_TRY(file_.append(part));
    return {};
  }

  Status append_deflated(Parts parts) {
    Deflater deflater(file_);
    for (const auto part : parts) TFE_TRY(deflater.write(part));
    return deflater.finish();
  }

  AtomicFile& file_;
  std::string directory_;
  std::uint64_t count_ = 0;
};

}  // namespace tfe::detail::zip

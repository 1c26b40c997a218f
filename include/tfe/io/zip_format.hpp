#pragma once

// What the zip reader and writer share.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tfe::detail::zip {

/// A kind of record: how it starts, and the size of its fixed part.
struct Record {
  std::string_view signature;
  std::size_t size;
};

inline constexpr Record local_header = {"PK\x03\x04", 30};
inline constexpr Record directory_entry = {"PK\x01\x02", 46};
inline constexpr Record end_record = {"PK\x05\x06", 22};
inline constexpr Record end_record_64 = {"PK\x06\x06", 56};
inline constexpr Record end_locator_64 = {"PK\x06\x07", 20};

inline constexpr std::uint16_t method_stored = 0;
inline constexpr std::uint16_t method_deflated = 8;
inline constexpr std::uint16_t flag_encrypted = 1;
inline constexpr std::uint16_t flag_utf8 = 1 << 11;

/// A 32-bit size or offset whose value is in the extra field tagged `tag_64`.
inline constexpr std::uint32_t see_64 = UINT32_MAX;
inline constexpr std::uint16_t tag_64 = 1;

struct Member {
  std::string name;
  std::uint16_t flags = 0;
  std::uint16_t method = method_stored;
  std::uint32_t crc = 0;
  std::uint64_t size = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t header_offset = 0;
  std::uint64_t data_offset = 0;
};

}  // namespace tfe::detail::zip

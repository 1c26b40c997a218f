#pragma once

// Expands Snappy's raw format: a length, and then literals and copies of earlier output.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "tfe/graph/formats/wire.hpp"

namespace tfe::detail::formats {

inline Result<std::string> expand_snappy(std::string_view stored, std::uint64_t limit) {
  const auto damaged = [] { return data_loss("a Snappy block is damaged"); };
  // Removes a little-endian number of up to four bytes.
  const auto take = [&](std::size_t width, std::uint64_t& value) {
    if (width > stored.size()) return false;
    value = 0;
    std::memcpy(&value, stored.data(), width);
    stored.remove_prefix(width);
    return true;
  };

  // At best three bytes stand for 64.
  constexpr std::uint64_t best_ratio = 22;
  std::uint64_t size = 0;
  if (!take_varint(stored, size) || size > best_ratio * stored.size()) return damaged();
  if (size > limit) {
    return fail(Code::ResourceExhausted, "a Snappy block expands to {} bytes, past the limit",
                size);
  }
  std::string out;
  out.reserve(size);
  for (std::uint64_t tag = 0; take(1, tag);) {
    const std::uint64_t kind = tag & 3;
    std::uint64_t length = tag >> 2;
    if (kind == 0) {
      if (length >= 60 && !take(length - 59, length)) return damaged();
      ++length;
      if (length > stored.size() || length > size - out.size()) return damaged();
      out += stored.substr(0, length);
      stored.remove_prefix(length);
      continue;
    }
    std::uint64_t distance = 0;
    if (!take(std::size_t{1} << (kind - 1), distance)) return damaged();
    if (kind == 1) distance |= tag >> 5 << 8;
    length = kind == 1 ? (length & 7) + 4 : length + 1;
    if (distance == 0 || distance > out.size() || length > size - out.size()) return damaged();
    // Byte by byte, since a copy may overlap itself.
    for (; length > 0; --length) out.push_back(out[out.size() - distance]);
  }
  if (out.size() != size) return damaged();
  return out;
}

}  // namespace tfe::detail::formats

#pragma once

// The checksum of TensorFlow's checkpoints. Polynomials are reflected: x^0 is the highest bit.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tfe/io/bytes.hpp"

namespace tfe::detail {
namespace crc {

constexpr std::uint32_t times_x(std::uint32_t a) { return a >> 1 ^ (a & 1U) * 0x82f63b78U; }

constexpr std::uint32_t product(std::uint32_t a, std::uint32_t b) {
  std::uint32_t sum = 0;
  for (; a != 0; a <<= 1, b = times_x(b)) sum ^= (a >> 31) * b;
  return sum;
}

/// `tables[n][byte]` is the effect of a byte that n more follow.
inline constexpr auto tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> all{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t state = byte;
    for (auto& table : all) {
      for (int bit = 0; bit < 8; ++bit) state = times_x(state);
      table[byte] = state;
    }
  }
  return all;
}();

inline std::uint32_t advance_by_tables(std::uint32_t state, std::string_view bytes) {
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t word = number_at<std::uint64_t>(bytes, 0) ^ state;
    state = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) state ^= tables[7 - i][word >> 8 * i & 0xff];
  }
  for (const char byte : bytes) {
    state = state >> 8 ^ tables[0][(state ^ static_cast<unsigned char>(byte)) & 0xff];
  }
  return state;
}

#if defined(__x86_64__)
/// The instruction takes three cycles and can start on each, so three lanes run side by side.
[[gnu::target("sse4.2")]] inline std::uint32_t advance_by_instruction(std::uint32_t state,
                                                                      std::string_view bytes) {
  constexpr std::size_t lane = 8192;
  constexpr std::uint32_t past_lane = [] {
    std::uint32_t power = times_x(1U << 31);
    for (std::size_t bits = 1; bits < 8 * lane; bits *= 2) power = product(power, power);
    return power;
  }();
  for (; bytes.size() >= 3 * lane; bytes.remove_prefix(3 * lane)) {
    std::uint64_t first = state;
    std::uint64_t second = 0;
    std::uint64_t third = 0;
    for (std::size_t at = 0; at < lane; at += 8) {
      first = __builtin_ia32_crc32di(first, number_at<std::uint64_t>(bytes, at));
      second = __builtin_ia32_crc32di(second, number_at<std::uint64_t>(bytes, lane + at));
      third = __builtin_ia32_crc32di(third, number_at<std::uint64_t>(bytes, 2 * lane + at));
    }
    second ^= product(past_lane, static_cast<std::uint32_t>(first));
    third ^= product(past_lane, static_cast<std::uint32_t>(second));
    state = static_cast<std::uint32_t>(third);
  }
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    state = static_cast<std::uint32_t>(
        __builtin_ia32_crc32di(state, number_at<std::uint64_t>(bytes, 0)));
  }
  return advance_by_tables(state, bytes);
}
#endif

}  // namespace crc

/// The CRC-32C of `bytes`, after others whose CRC is `before`.
inline std::uint32_t crc32c(std::string_view bytes, std::uint32_t before = 0) {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("sse4.2")) return ~crc::advance_by_instruction(~before, bytes);
#endif
  return ~crc::advance_by_tables(~before, bytes);
}

/// A CRC as TensorFlow's files store it.
constexpr std::uint32_t masked_crc(std::uint32_t checksum) {
  return std::rotr(checksum, 15) + 0xa282ead8U;
}

}  // namespace tfe::detail

#pragma once

// Counter-based random numbers: any block can be drawn without the ones before it, so a fill gives
// the same values on any number of threads.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <type_traits>

namespace tfe::detail {

using RandomBlock = std::array<std::uint32_t, 4>;

/// Philox4x32-10 (Salmon and others, 2011), keyed as TensorFlow's stateless ops key it for the
/// seed pair (seed, 0).
class Philox {
 public:
  constexpr explicit Philox(std::uint64_t seed)
      : mixed_(rounds({low(seed), high(seed), 0, 0}, 0x3ec8f720, 0x02461e29)) {}

  [[nodiscard]] constexpr RandomBlock block(std::uint64_t index) const {
    return rounds({low(index), high(index), mixed_[2], mixed_[3]}, mixed_[0], mixed_[1]);
  }

  static constexpr RandomBlock rounds(RandomBlock counter, std::uint32_t key0, std::uint32_t key1) {
    for (int round = 0; round < 10; ++round, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
      const std::uint64_t first = std::uint64_t{0xd2511f53} * counter[0];
      const std::uint64_t second = std::uint64_t{0xcd9e8d57} * counter[2];
      counter = {high(second) ^ counter[1] ^ key0, low(second), high(first) ^ counter[3] ^ key1,
                 low(first)};
    }
    return counter;
  }

 private:
  static constexpr std::uint32_t low(std::uint64_t bits) {
    return static_cast<std::uint32_t>(bits);
  }
  static constexpr std::uint32_t high(std::uint64_t bits) { return low(bits >> 32); }

  RandomBlock mixed_;
};

/// The values of one block.
template <class T>
using Draws = std::array<T, sizeof(T) <= 4 ? 4 : 2>;

/// Uniform in [0, 1): random mantissa bits under the exponent of 1.
template <class Real>
constexpr Draws<Real> uniform_draws(const RandomBlock& bits) {
  Draws<Real> draws{};
  for (std::size_t i = 0; i < draws.size(); ++i) {
    if constexpr (std::is_same_v<Real, float>) {
      draws[i] = std::bit_cast<float>((bits[i] & 0x7fffffU) | 0x3f800000U) - 1;
    } else {
      const std::uint64_t upper = (bits[2 * i] & 0xfffffU) | 0x3ff00000U;
      draws[i] = std::bit_cast<double>(upper << 32 | bits[2 * i + 1]) - 1;
    }
  }
  return draws;
}

/// Standard normal, by the Box-Muller transform.
template <class Real>
constexpr Draws<Real> normal_draws(const RandomBlock& bits) {
  Draws<Real> draws = uniform_draws<Real>(bits);
  for (std::size_t i = 0; i < draws.size(); i += 2) {
    const Real radius = std::sqrt(-2 * std::log(std::max(draws[i], static_cast<Real>(1e-7))));
    const Real angle = 2 * std::numbers::pi_v<Real> * draws[i + 1];
    draws[i] = radius * std::sin(angle);
    draws[i + 1] = radius * std::cos(angle);
  }
  return draws;
}

}  // namespace tfe::detail

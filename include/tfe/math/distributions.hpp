#pragma once

// What the random ops make of a block of random bits, on any device. Multiplications and additions
// are fused explicitly, so that a seed's values don't depend on what a compiler chooses to fuse.

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "tfe/math/philox.hpp"

namespace tfe::detail {

template <class Real>
struct NormalDistribution {
  constexpr Draws<Real> operator()(const RandomBlock& bits) const {
    Draws<Real> draws = normal_draws<Real>(bits);
    for (Real& draw : draws) draw = std::fma(draw, stddev, mean);
    return draws;
  }

  Real mean;
  Real stddev;
};

template <class Real>
struct UniformDistribution {
  constexpr Draws<Real> operator()(const RandomBlock& bits) const {
    Draws<Real> draws = uniform_draws<Real>(bits);
    for (Real& draw : draws) {
      const Real spread = std::fma(draw, width, low);
      draw = top < spread ? top : spread;
    }
    return draws;
  }

  Real low;
  Real width;
  /// The largest value to give, since rounding could reach the end of the range.
  Real top;
};

/// It gives the bits of signed integers too.
template <class Unsigned>
struct IntegerDistribution {
  constexpr Draws<Unsigned> operator()(const RandomBlock& bits) const {
    Draws<Unsigned> draws{};
    for (std::size_t i = 0; i < draws.size(); ++i) {
      if constexpr (sizeof(Unsigned) == 8) {
        draws[i] = low + (std::uint64_t{bits[2 * i + 1]} << 32 | bits[2 * i]) % width;
      } else {
        const auto modulus = static_cast<std::uint32_t>(width);  // Zero for all 2^32 values.
        draws[i] = static_cast<Unsigned>(low + (modulus == 0 ? bits[i] : bits[i] % modulus));
      }
    }
    return draws;
  }

  std::uint64_t low;
  std::uint64_t width;
};

/// Dropout keeps an element whose word of random bits is at least `threshold`, and scales it.
template <class Real>
struct DropoutRule {
  constexpr explicit DropoutRule(double rate)
      : threshold(static_cast<std::uint32_t>(rate * 0x1p32)),
        scale(static_cast<Real>(1 / (1 - rate))) {}

  std::uint32_t threshold;
  Real scale;
};

}  // namespace tfe::detail

#pragma once

// From a random op's options to what its kernel draws from, on any device.

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tfe/core/system/process.hpp"
#include "tfe/math/distributions.hpp"
#include "tfe/ops/random.hpp"

namespace tfe::detail {

template <class Options>
Philox generator_for(const Options& options) {
  return Philox(options.seed ? *options.seed : fresh_seed());
}

/// The next smaller value of a floating-point type.
template <class T>
T just_below(T value) {
  if constexpr (is_short_float<T>) {
    const auto bits = std::bit_cast<std::uint16_t>(value);
    return std::bit_cast<T>(static_cast<std::uint16_t>(value > 0 ? bits - 1 : (bits | 0x8000) + 1));
  } else {
    return std::nextafter(value, -static_cast<T>(HUGE_VAL));
  }
}

template <class T, class Real = Computed<T>>
Result<NormalDistribution<Real>> distribution_for(const RandomNormalOptions& options) {
  return NormalDistribution<Real>{static_cast<Real>(options.mean),
                                  static_cast<Real>(options.stddev)};
}

template <class T, class Real = Computed<T>>
Result<UniformDistribution<Real>> distribution_for(const RandomUniformOptions& options) {
  const Real low = static_cast<T>(options.low);
  const Real high = static_cast<T>(options.high);
  if (!(low < high) || !std::isfinite(high - low)) {
    return invalid_argument("the range from {} to {} is empty or too wide in {}", options.low,
                            options.high, dtype_of<T>);
  }
  return UniformDistribution<Real>{low, high - low, just_below(T(high))};
}

template <class T>
auto distribution_for(const RandomIntegerOptions& options) {
  using Distribution = IntegerDistribution<std::make_unsigned_t<T>>;
  if (!fits_in<T>(options.low) || !fits_in<T>(options.high - 1)) {
    return Result<Distribution>(
        invalid_argument("[{}, {}) doesn't fit in {}", options.low, options.high, dtype_of<T>));
  }
  const auto low = static_cast<std::uint64_t>(options.low);
  return Result<Distribution>(Distribution{low, static_cast<std::uint64_t>(options.high) - low});
}

}  // namespace tfe::detail

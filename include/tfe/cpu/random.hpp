#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "tfe/core/platform.hpp"
#include "tfe/math/philox.hpp"
#include "tfe/ops/random.hpp"

namespace tfe {
namespace detail {

/// Fills `y` with the values that `draw` makes of successive random blocks.
template <class T, class Draw>
Status fill_random(const Workers& workers, std::optional<std::uint64_t> seed, View<T> y,
                   Draw draw) {
  const Philox generator(seed ? *seed : fresh_seed());
  constexpr auto per_block = static_cast<std::int64_t>(Draws<T>{}.size());
  return workers.parallel_for(
      divide_up(y.size(), per_block), 1 << 10, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t block = begin; block < end; ++block) {
          const Draws<T> draws = draw(generator.block(static_cast<std::uint64_t>(block)));
          std::copy_n(draws.begin(), std::min(per_block, y.size() - block * per_block),
                      &y[block * per_block]);
        }
      });
}

template <class T, class From, class Transform>
Draws<T> transformed(const From& draws, Transform transform) {
  Draws<T> result;
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = transform(draws[i]);
  return result;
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

}  // namespace detail

template <class T>
struct Kernel<ops::StatelessRandomNormal, Cpu, T> {
  static Status run(KernelContext& context, const ops::StatelessRandomNormal::Attrs& attrs,
                    View<T> y) {
    using Real = detail::Computed<T>;
    const auto mean = static_cast<Real>(attrs.options.mean);
    const auto stddev = static_cast<Real>(attrs.options.stddev);
    return detail::fill_random(
        context, attrs.options.seed, y, [=](const detail::RandomBlock& bits) {
          return detail::transformed<T>(detail::normal_draws<Real>(bits),
                                        [=](Real unit) { return T(unit * stddev + mean); });
        });
  }
};

template <class T>
struct Kernel<ops::StatelessRandomUniform, Cpu, T> {
  static Status run(KernelContext& context, const ops::StatelessRandomUniform::Attrs& attrs,
                    View<T> y) {
    using Real = detail::Computed<T>;
    const Real low = static_cast<T>(attrs.options.low);
    const Real high = static_cast<T>(attrs.options.high);
    if (!(low < high) || !std::isfinite(high - low)) {
      return invalid_argument("the range from {} to {} is empty or too wide in {}",
                              attrs.options.low, attrs.options.high, dtype_of<T>);
    }
    // Rounding could reach `high`.
    const Real top = detail::just_below(T(high));
    return detail::fill_random(
        context, attrs.options.seed, y, [=](const detail::RandomBlock& bits) {
          return detail::transformed<T>(detail::uniform_draws<Real>(bits), [=](Real unit) {
            return T(std::min(unit * (high - low) + low, top));
          });
        });
  }
};

template <class T>
struct Kernel<ops::StatelessRandomUniformInt, Cpu, T> {
  static Status run(KernelContext& context, const ops::StatelessRandomUniformInt::Attrs& attrs,
                    View<T> y) {
    const RandomIntegerOptions& options = attrs.options;
    if (!detail::fits_in<T>(options.low) || !detail::fits_in<T>(options.high - 1)) {
      return invalid_argument("[{}, {}) doesn't fit in {}", options.low, options.high, dtype_of<T>);
    }
    const auto low = static_cast<std::uint64_t>(options.low);
    const std::uint64_t width = static_cast<std::uint64_t>(options.high) - low;
    return detail::fill_random(context, options.seed, y, [=](const detail::RandomBlock& bits) {
      detail::Draws<T> draws;
      for (std::size_t i = 0; i < draws.size(); ++i) {
        std::uint64_t random = bits[i];
        if constexpr (sizeof(T) == 8) random = std::uint64_t{bits[2 * i + 1]} << 32 | bits[2 * i];
        draws[i] = static_cast<T>(low + random % width);
      }
      return draws;
    });
  }
};

}  // namespace tfe

#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// The number of elements that `Range` gives.
template <class T>
Result<std::int64_t> range_length(T start, T limit, T step) {
  const bool rises = step > 0;
  if (step == 0 || !(rises ? start <= limit : start >= limit)) {
    return invalid_argument("a step of {} doesn't lead from {} to {}", +step, +start, +limit);
  }
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  if constexpr (std::is_integral_v<T>) {
    // Unsigned, since the distance can exceed the signed range.
    const auto bits = [](T value) { return static_cast<std::uint64_t>(value); };
    const std::uint64_t distance = rises ? bits(limit) - bits(start) : bits(start) - bits(limit);
    const std::uint64_t stride = rises ? bits(step) : 0 - bits(step);
    const std::uint64_t length = distance / stride + (distance % stride != 0 ? 1 : 0);
    if (length <= most) return static_cast<std::int64_t>(length);
  } else {
    const T length = std::ceil(std::abs((limit - start) / step));
    if (length < static_cast<T>(most)) return static_cast<std::int64_t>(length);
  }
  return invalid_argument("the range from {} to {} by {} has too many elements", +start, +limit,
                          +step);
}

}  // namespace tfe::detail

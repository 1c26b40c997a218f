#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace tfe::detail {

/// The type in which a range of `T` is worked out. Integers wrap.
template <class T>
using ExactFor = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

/// Evenly spaced numbers. Each comes from its index, so no error builds up.
template <class Exact>
struct Progression {
  constexpr Exact operator[](std::int64_t index) const {
    if constexpr (std::is_integral_v<Exact>) {
      return first + static_cast<Exact>(index) * stride;
    } else {
      // Fused explicitly, so that every compiler and device rounds alike.
      return index == 0 ? first : std::fma(static_cast<Exact>(index), stride, first);
    }
  }

  Exact first;
  Exact stride;
};

template <class T>
constexpr Progression<ExactFor<T>> progression(T start, T step) {
  return {static_cast<ExactFor<T>>(start), static_cast<ExactFor<T>>(step)};
}

}  // namespace tfe::detail

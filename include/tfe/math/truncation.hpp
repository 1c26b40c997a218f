#pragma once

// Narrowing a float by dropping its low bits, as `Cast` does on request.

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tfe/core/element.hpp"
#include "tfe/math/functions.hpp"

namespace tfe::detail {

/// The bits of precision in a float or in a complex number's parts; none for other types.
template <class T>
inline constexpr int precision_of =
    std::is_integral_v<T> ? 0 : std::numeric_limits<RealOf<T>>::digits;
template <>
inline constexpr int precision_of<float16> = 11;
template <>
inline constexpr int precision_of<bfloat16> = 8;

/// How many of the low bits of a `Computed<From>` go; none unless `To` is a narrower float.
template <class From, class To>
inline constexpr int truncated_bits = [] {
  constexpr int kept = precision_of<To>;
  return kept > 0 && kept < precision_of<From> ? precision_of<Computed<From>> - kept : 0;
}();

template <class T>
constexpr T without_low_bits(T x, int bits) {
  if constexpr (is_complex<T>) {
    return {without_low_bits(x.real(), bits), without_low_bits(x.imag(), bits)};
  } else {
    using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    return math::is_nan(x) ? x : std::bit_cast<T>(std::bit_cast<Word>(x) >> bits << bits);
  }
}

}  // namespace tfe::detail

#pragma once

#include <type_traits>

#include "tfe/core/dtype.hpp"
#include "tfe/core/result.hpp"

namespace tfe {

/// A plain number, which takes the dtype of the tensors beside it.
template <class X>
concept Scalar = std::is_arithmetic_v<std::remove_cvref_t<X>> || Element<std::remove_cvref_t<X>>;

namespace detail {

/// `T`, or if the caller named none, the element type of `Number`, of which `long long` is an alias
/// only on some systems.
template <class T, class Number>
using ElementOr = typename FirstOf<
    T, std::conditional_t<std::is_same_v<Number, long long>, std::int64_t, void>,
    std::conditional_t<std::is_same_v<Number, unsigned long long>, std::uint64_t, Number>>::type;

/// Whether a `From` may stand for a `T`: never a fraction for an integer, a complex number for a
/// real one, or a number for a bool.
template <class From, class T>
inline constexpr bool may_stand_for =
    (std::is_same_v<From, bool> || !std::is_same_v<T, bool>) &&
    (std::is_integral_v<From> || !std::is_integral_v<T>) && (is_complex<T> || !is_complex<From>);

template <class T, class From>
constexpr bool fits_in(From value) {
  if constexpr (is_integer<T> && is_integer<From>) {
    const auto converted = static_cast<T>(value);
    return static_cast<From>(converted) == value && (converted < T{1}) == (value < From{1});
  } else {
    return true;
  }
}

template <class T, class From>
constexpr T convert_scalar(From value) {
  static_assert(may_stand_for<From, T>,
                "This number can't take the tensor's dtype without losing its meaning (such as 0.5 "
                "for an integer tensor): convert the number, or the tensor with tfe::cast.");
  if constexpr (is_complex<T> && !is_complex<From>) {
    return T(static_cast<typename T::value_type>(value));
  } else {
    return static_cast<T>(value);
  }
}

/// `value` as a `T`, unless it is an integer out of `T`'s range.
template <class T, class From>
Result<T> checked_scalar(From value) {
  if constexpr (is_integer<T> && is_integer<From>) {
    if (!fits_in<T>(value)) return invalid_argument("{} doesn't fit in {}", +value, dtype_of<T>);
  }
  return convert_scalar<T>(value);
}

}  // namespace detail
}  // namespace tfe

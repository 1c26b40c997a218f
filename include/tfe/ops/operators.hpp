#pragma once

// `+ - * / %` on tensors, variables, `Result`s of them and numbers.

#include <array>
#include <type_traits>
#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/division.hpp"

namespace tfe {
namespace detail {

template <class X>
using RightOf = Located<ElementOf<X>, DeviceOf<X>, false>;
template <class Y>
using NumberLeftOf = Located<ElementOf<Y>, DeviceOf<Y>, true>;

/// Runs a binary op on `x` and an operand that is on its left if that can only be a number.
template <class Def, class X, class T, class Device, bool OnLeft>
Result<HandleOf<X>> operate(X&& x, Located<T, Device, OnLeft>& other) {
  if constexpr (OnLeft) {
    std::array operands = {std::move(other.operand),
                           make_operand<T, Device>(std::forward<X>(x), other.caller)};
    return run_op<Def, T, Device>({}, operands, {other.caller});
  } else {
    std::array operands = {make_operand<T, Device>(std::forward<X>(x), other.caller),
                           std::move(other.operand)};
    return run_op<Def, T, Device>({}, operands, {other.caller});
  }
}

}  // namespace detail

/// `add`.
template <TensorLike X>
auto operator+(X&& x, detail::RightOf<X> y) {
  return detail::operate<ops::AddV2>(std::forward<X>(x), y);
}
/// The same with a number on the left.
template <TensorLike Y>
auto operator+(detail::NumberLeftOf<Y> x, Y&& y) {
  return detail::operate<ops::AddV2>(std::forward<Y>(y), x);
}

/// `subtract`.
template <TensorLike X>
auto operator-(X&& x, detail::RightOf<X> y) {
  return detail::operate<ops::Sub>(std::forward<X>(x), y);
}
/// The same with a number on the left.
template <TensorLike Y>
auto operator-(detail::NumberLeftOf<Y> x, Y&& y) {
  return detail::operate<ops::Sub>(std::forward<Y>(y), x);
}

/// `multiply`.
template <TensorLike X>
auto operator*(X&& x, detail::RightOf<X> y) {
  return detail::operate<ops::Mul>(std::forward<X>(x), y);
}
/// The same with a number on the left.
template <TensorLike Y>
auto operator*(detail::NumberLeftOf<Y> x, Y&& y) {
  return detail::operate<ops::Mul>(std::forward<Y>(y), x);
}

/// `divide`.
template <TensorLike X>
auto operator/(X&& x, detail::RightOf<X> y) {
  return detail::operate<ops::Div>(std::forward<X>(x), y);
}
/// The same with a number on the left.
template <TensorLike Y>
auto operator/(detail::NumberLeftOf<Y> x, Y&& y) {
  return detail::operate<ops::Div>(std::forward<Y>(y), x);
}

/// `fmod`.
template <TensorLike X>
auto operator%(X&& x, detail::RightOf<X> y) {
  return detail::operate<ops::TruncateMod>(std::forward<X>(x), y);
}
/// The same with a number on the left.
template <TensorLike Y>
auto operator%(detail::NumberLeftOf<Y> x, Y&& y) {
  return detail::operate<ops::TruncateMod>(std::forward<Y>(y), x);
}

namespace detail {

template <class T, class Device>
Result<TensorHandle<T, Device>> negate(Located<T, Device, false>& x) {
  return run_op<ops::Neg, T, Device>({}, {&x.operand, 1}, {x.caller});
}

}  // namespace detail

/// `x = x + y`. Other handles to the old value keep it.
template <class T, class Device>
auto& operator+=(Result<TensorHandle<T, Device>>& x, detail::RightOf<TensorHandle<T, Device>> y) {
  return x = detail::operate<ops::AddV2>(std::move(x), y);
}

/// `x = x - y`. Other handles to the old value keep it.
template <class T, class Device>
auto& operator-=(Result<TensorHandle<T, Device>>& x, detail::RightOf<TensorHandle<T, Device>> y) {
  return x = detail::operate<ops::Sub>(std::move(x), y);
}

/// `x = x * y`. Other handles to the old value keep it.
template <class T, class Device>
auto& operator*=(Result<TensorHandle<T, Device>>& x, detail::RightOf<TensorHandle<T, Device>> y) {
  return x = detail::operate<ops::Mul>(std::move(x), y);
}

/// `x = x / y`. Other handles to the old value keep it.
template <class T, class Device>
auto& operator/=(Result<TensorHandle<T, Device>>& x, detail::RightOf<TensorHandle<T, Device>> y) {
  return x = detail::operate<ops::Div>(std::move(x), y);
}

}  // namespace tfe

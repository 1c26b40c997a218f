#pragma once

// Quotients and remainders, with broadcasting. An integer divisor of zero is an error.

#include <array>
#include <string_view>
#include <utility>

#include "tfe/math/functors.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace detail {

/// Zero wherever dy is, so that a branch which `where` didn't choose can't leak NaN.
template <class Tensor>
Result<Tensor> gradient_of_quotient(Backward<Tensor>& op) {
  const Result<Tensor> divisor = conj(op.input(1));
  Result<Tensor> by_dividend = xdivy(op.take_dy(), divisor);
  if (op.wrt() == 0) return op.unbroadcast(std::move(by_dividend));
  return negative(
      op.unbroadcast(multiply_no_nan(xdivy(conj(op.input(0)), divisor), std::move(by_dividend))));
}

}  // namespace detail

namespace ops {

struct Div : detail::Binary<detail::fn::Divide> {
  static constexpr std::string_view name = "Div";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr std::array aliases = {"RealDiv"};
  static constexpr DTypeSet dtypes = dtypes::numeric;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::gradient_of_quotient(op);
  }
};

struct Xdivy : detail::Binary<detail::fn::DivideUnlessZero> {
  static constexpr std::string_view name = "Xdivy";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::gradient_of_quotient(op);
  }
};

struct FloorDiv : detail::Binary<detail::fn::FloorDivide> {
  static constexpr std::string_view name = "FloorDiv";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr bool differentiable = false;
};

struct FloorMod : detail::Binary<detail::fn::FlooredRemainder> {
  static constexpr std::string_view name = "FloorMod";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    if (op.wrt() == 0) return op.unbroadcast(op.take_dy());
    return op.unbroadcast(negative(multiply(op.take_dy(), floor_divide(op.input(0), op.input(1)))));
  }
};

struct TruncateMod : detail::Binary<detail::fn::TruncatedRemainder> {
  static constexpr std::string_view name = "TruncateMod";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    if (op.wrt() == 0) return op.unbroadcast(op.take_dy());
    const auto quotient = stop_gradient(divide(subtract(op.input(0), op.output()), op.input(1)));
    return op.unbroadcast(negative(multiply(op.take_dy(), quotient)));
  }
};

}  // namespace ops

namespace detail {
struct DivisionOps
    : TypeList<ops::Div, ops::Xdivy, ops::FloorDiv, ops::FloorMod, ops::TruncateMod> {
  static PrecompiledTable precompiled();
};
template <MemberOf<DivisionOps> Def>
struct OpFamily<Def> : std::type_identity<DivisionOps> {};
}  // namespace detail

/// x / y. Integers round towards zero, as in C++.
template <TensorOrScalar X, TensorOrScalar Y>
auto divide(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Div>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x / y, but 0 wherever x is 0, even if y is too.
template <TensorOrScalar X, TensorOrScalar Y>
auto xdivy(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Xdivy>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x / y rounded down, as Python's `//`. It has no gradient.
template <TensorOrScalar X, TensorOrScalar Y>
auto floor_divide(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::FloorDiv>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// The remainder of `divide`, which has the sign of x, as C++'s `%`.
template <TensorOrScalar X, TensorOrScalar Y>
  requires TensorLike<X> || TensorLike<Y>
auto fmod(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::TruncateMod>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// The remainder of `floor_divide`, which has the sign of y, as Python's `%`.
template <TensorOrScalar X, TensorOrScalar Y>
auto mod(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::FloorMod>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

}  // namespace tfe

#pragma once

// Powers, logarithms and quotients in the forms that stay accurate or finite where the plain ones
// don't, or that save a pass.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/functors.hpp"
#include "tfe/ops/elementwise_bases.hpp"
#include "tfe/ops/exponential.hpp"

namespace tfe {
namespace detail {

/// The gradient of `Def`, which is x log(y + shift).
template <class Def, class Tensor>
Result<Tensor> gradient_of_times_logarithm(Backward<Tensor>& op, int shift) {
  const Tensor x = op.input(0);
  Result<Tensor> y = conj(op.input(1));
  if (op.wrt() == 1) return op.unbroadcast(xdivy(op.take_dy() * conj(x), std::move(y) + shift));
  return op.unbroadcast(
      detail::invoke<Def>({}, {}, where(equal(x, 0), 0, op.take_dy()), std::move(y)));
}

}  // namespace detail

namespace ops {

struct Expm1 : detail::Analytic<Expm1, detail::fn::Expm1> {
  static constexpr std::string_view name = "Expm1";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return exp(x);
  }
};

struct Log1p : detail::Analytic<Log1p, detail::fn::Log1p> {
  static constexpr std::string_view name = "Log1p";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return 1 / (1 + x);
  }
};

struct Rsqrt : detail::Analytic<Rsqrt, detail::fn::Rsqrt> {
  static constexpr std::string_view name = "Rsqrt";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return rsqrt(x) * -0.5 / x;
  }
};

struct Reciprocal : detail::ComposedElementwise<1> {
  static constexpr std::string_view name = "Reciprocal";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::signed_integer | dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& x) {
    return 1 / x;
  }
};

struct SquaredDifference : detail::Binary<detail::fn::SquaredDifference> {
  static constexpr std::string_view name = "SquaredDifference";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = DTypeSet{DType::Int32, DType::Int64} | dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    // The result is real even where its dtype is complex, so only the real part of dy counts.
    return op.unbroadcast((op.dy() + conj(op.dy())) *
                          (op.input(op.wrt()) - op.input(1 - op.wrt())));
  }
};

struct DivNoNan : detail::Binary<detail::fn::DivideNoNan> {
  static constexpr std::string_view name = "DivNoNan";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const Result<Tensor> divisor = conj(op.input(1));
    Result<Tensor> by_dividend = divide_no_nan(op.take_dy(), divisor);
    if (op.wrt() == 0) return op.unbroadcast(std::move(by_dividend));
    return op.unbroadcast(
        negative(divide_no_nan(conj(op.input(0)), divisor) * std::move(by_dividend)));
  }
};

struct Xlogy : detail::Binary<detail::fn::TimesLogarithm<detail::fn::Log>> {
  static constexpr std::string_view name = "Xlogy";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::gradient_of_times_logarithm<Xlogy>(op, 0);
  }
};

struct Xlog1py : detail::Binary<detail::fn::TimesLogarithm<detail::fn::Log1p>> {
  static constexpr std::string_view name = "Xlog1py";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::gradient_of_times_logarithm<Xlog1py>(op, 1);
  }
};

}  // namespace ops

namespace detail {
struct PowerOps : TypeList<ops::Expm1, ops::Log1p, ops::Rsqrt, ops::Reciprocal,
                           ops::SquaredDifference, ops::DivNoNan, ops::Xlogy, ops::Xlog1py> {
  static PrecompiledTable precompiled();
};
template <MemberOf<PowerOps> Def>
struct OpFamily<Def> : std::type_identity<PowerOps> {};
}  // namespace detail

/// exp(x) - 1, accurate near 0.
template <TensorLike X>
auto expm1(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Expm1>({}, {caller}, std::forward<X>(x));
}

/// log(1 + x), accurate near 0.
template <TensorLike X>
auto log1p(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Log1p>({}, {caller}, std::forward<X>(x));
}

/// 1 / sqrt(x).
template <TensorLike X>
auto rsqrt(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Rsqrt>({}, {caller}, std::forward<X>(x));
}

/// 1 / x. Integers round towards zero, and an integer 0 is an error.
template <TensorLike X>
auto reciprocal(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Reciprocal>({}, {caller}, std::forward<X>(x));
}

/// |x - y|², with broadcasting.
template <TensorOrScalar X, TensorOrScalar Y>
auto squared_difference(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::SquaredDifference>({}, {caller}, std::forward<X>(x),
                                                std::forward<Y>(y));
}

/// x / y, but 0 wherever y is 0; so are its gradients there.
template <TensorOrScalar X, TensorOrScalar Y>
auto divide_no_nan(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::DivNoNan>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x log(y), but 0 wherever x is 0, whatever y is; so are its gradients there.
template <TensorOrScalar X, TensorOrScalar Y>
auto xlogy(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Xlogy>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x log(1 + y), but 0 wherever x is 0, whatever y is; so are its gradients there.
template <TensorOrScalar X, TensorOrScalar Y>
auto xlog1py(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Xlog1py>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

}  // namespace tfe

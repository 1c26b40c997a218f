#pragma once

// The error function, the gamma function and their relatives.

#include <numbers>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/special.hpp"
#include "tfe/ops/elementwise_bases.hpp"
#include "tfe/ops/exponential.hpp"

namespace tfe {
namespace detail {

/// A derivative of `Digamma`.
struct Polygamma : Unary<fn::PolygammaOfOrder> {
  static constexpr std::string_view name = "Polygamma";
  static constexpr DTypeSet dtypes = dtypes::floating;
  using Attrs = Options;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return multiply_no_nan(detail::invoke<Polygamma>({attrs.order + 1}, {}, op.input(0)),
                           op.take_dy());
  }
};

}  // namespace detail

namespace ops {

struct Erf : detail::Analytic<Erf, detail::fn::Erf> {
  static constexpr std::string_view name = "Erf";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return exp(negative(square(x))) * (2 * std::numbers::inv_sqrtpi);
  }
};

struct Erfc : detail::Analytic<Erfc, detail::fn::Erfc> {
  static constexpr std::string_view name = "Erfc";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return negative(Erf::slope(x));
  }
};

struct Erfinv : detail::Analytic<Erfinv, detail::fn::Erfinv> {
  static constexpr std::string_view name = "Erfinv";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return 1 / Erf::slope(TFE_TRY(erfinv(x)));
  }
};

struct Lgamma : detail::Analytic<Lgamma, detail::fn::Lgamma> {
  static constexpr std::string_view name = "Lgamma";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return digamma(x);
  }
};

struct Digamma : detail::Analytic<Digamma, detail::fn::Digamma> {
  static constexpr std::string_view name = "Digamma";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return detail::invoke<detail::Polygamma>({1}, {}, x);
  }
};

}  // namespace ops

namespace detail {
struct SpecialOps
    : TypeList<ops::Erf, ops::Erfc, ops::Erfinv, ops::Lgamma, ops::Digamma, Polygamma> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SpecialOps> Def>
struct OpFamily<Def> : std::type_identity<SpecialOps> {};
}  // namespace detail

/// The error function.
template <TensorLike X>
auto erf(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Erf>({}, {caller}, std::forward<X>(x));
}

/// 1 - erf(x), accurate where that is tiny.
template <TensorLike X>
auto erfc(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Erfc>({}, {caller}, std::forward<X>(x));
}

/// The inverse of `erf`; NaN outside [-1, 1].
template <TensorLike X>
auto erfinv(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Erfinv>({}, {caller}, std::forward<X>(x));
}

/// The logarithm of the size of the gamma function.
template <TensorLike X>
auto lgamma(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Lgamma>({}, {caller}, std::forward<X>(x));
}

/// The derivative of `lgamma`; NaN at 0 and the negative integers.
template <TensorLike X>
auto digamma(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Digamma>({}, {caller}, std::forward<X>(x));
}

}  // namespace tfe

#pragma once

// The circular functions and their inverses, in radians. A real argument outside the domain gives
// NaN.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/trigonometric.hpp"
#include "tfe/ops/elementwise_bases.hpp"
#include "tfe/ops/powers.hpp"

namespace tfe {
namespace ops {

struct Sin : detail::Analytic<Sin, detail::fn::Sin> {
  static constexpr std::string_view name = "Sin";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return cos(x);
  }
};

struct Cos : detail::Analytic<Cos, detail::fn::Cos> {
  static constexpr std::string_view name = "Cos";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return negative(sin(x));
  }
};

struct Tan : detail::Analytic<Tan, detail::fn::Tan> {
  static constexpr std::string_view name = "Tan";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return 1 + square(tan(x));
  }
};

struct Asin : detail::Analytic<Asin, detail::fn::Asin> {
  static constexpr std::string_view name = "Asin";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return rsqrt((1 - x) * (1 + x));
  }
};

struct Acos : detail::Analytic<Acos, detail::fn::Acos> {
  static constexpr std::string_view name = "Acos";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return negative(Asin::slope(x));
  }
};

struct Atan : detail::Analytic<Atan, detail::fn::Atan> {
  static constexpr std::string_view name = "Atan";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return 1 / (1 + square(x));
  }
};

struct Atan2 : detail::Binary<detail::fn::Atan2> {
  static constexpr std::string_view name = "Atan2";
  static constexpr std::string_view arguments = "y:T x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const Tensor y = op.input(0);
    const Tensor x = op.input(1);
    Result<Tensor> along = op.wrt() == 0 ? op.take_dy() * x : op.take_dy() * negative(y);
    return op.unbroadcast(xdivy(std::move(along), square(x) + square(y)));
  }
};

}  // namespace ops

namespace detail {
struct TrigonometricOps
    : TypeList<ops::Sin, ops::Cos, ops::Tan, ops::Asin, ops::Acos, ops::Atan, ops::Atan2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<TrigonometricOps> Def>
struct OpFamily<Def> : std::type_identity<TrigonometricOps> {};
}  // namespace detail

/// The sine.
template <TensorLike X>
auto sin(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Sin>({}, {caller}, std::forward<X>(x));
}

/// The cosine.
template <TensorLike X>
auto cos(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Cos>({}, {caller}, std::forward<X>(x));
}

/// The tangent.
template <TensorLike X>
auto tan(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Tan>({}, {caller}, std::forward<X>(x));
}

/// The inverse sine, from -pi/2 to pi/2.
template <TensorLike X>
auto asin(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Asin>({}, {caller}, std::forward<X>(x));
}

/// The inverse cosine, from 0 to pi.
template <TensorLike X>
auto acos(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Acos>({}, {caller}, std::forward<X>(x));
}

/// The inverse tangent, from -pi/2 to pi/2.
template <TensorLike X>
auto atan(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Atan>({}, {caller}, std::forward<X>(x));
}

/// The angle of the point (x, y), from -pi to pi, with broadcasting. Its gradient at the origin is
/// 0.
template <TensorOrScalar Y, TensorOrScalar X>
  requires TensorLike<Y> || TensorLike<X>
auto atan2(Y&& y, X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Atan2>({}, {caller}, std::forward<Y>(y), std::forward<X>(x));
}

}  // namespace tfe

#pragma once

// The hyperbolic functions beyond `tanh`, and the inverses. A real argument outside the domain
// gives NaN.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/trigonometric.hpp"
#include "tfe/ops/elementwise_bases.hpp"
#include "tfe/ops/powers.hpp"

namespace tfe {
namespace ops {

struct Sinh : detail::Analytic<Sinh, detail::fn::Sinh> {
  static constexpr std::string_view name = "Sinh";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return cosh(x);
  }
};

struct Cosh : detail::Analytic<Cosh, detail::fn::Cosh> {
  static constexpr std::string_view name = "Cosh";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return sinh(x);
  }
};

struct Asinh : detail::Analytic<Asinh, detail::fn::Asinh> {
  static constexpr std::string_view name = "Asinh";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return rsqrt(1 + square(x));
  }
};

struct Acosh : detail::Analytic<Acosh, detail::fn::Acosh> {
  static constexpr std::string_view name = "Acosh";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    // One root of the product would be on the wrong branch in the left half-plane.
    return rsqrt(x - 1) * rsqrt(x + 1);
  }
};

struct Atanh : detail::Analytic<Atanh, detail::fn::Atanh> {
  static constexpr std::string_view name = "Atanh";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> slope(const Tensor& x) {
    return 1 / ((1 - x) * (1 + x));
  }
};

}  // namespace ops

namespace detail {
struct HyperbolicOps : TypeList<ops::Sinh, ops::Cosh, ops::Asinh, ops::Acosh, ops::Atanh> {
  static PrecompiledTable precompiled();
};
template <MemberOf<HyperbolicOps> Def>
struct OpFamily<Def> : std::type_identity<HyperbolicOps> {};
}  // namespace detail

/// The hyperbolic sine.
template <TensorLike X>
auto sinh(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Sinh>({}, {caller}, std::forward<X>(x));
}

/// The hyperbolic cosine.
template <TensorLike X>
auto cosh(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Cosh>({}, {caller}, std::forward<X>(x));
}

/// The inverse of `sinh`.
template <TensorLike X>
auto asinh(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Asinh>({}, {caller}, std::forward<X>(x));
}

/// The inverse of `cosh`, which is not negative.
template <TensorLike X>
auto acosh(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Acosh>({}, {caller}, std::forward<X>(x));
}

/// The inverse of `tanh`.
template <TensorLike X>
auto atanh(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Atanh>({}, {caller}, std::forward<X>(x));
}

}  // namespace tfe

#pragma once

// Functions for the body of an elementwise op. Each takes scalars, SIMD batches and dual numbers,
// mixed with plain constants.

#include <cmath>
#include <complex>
#include <numbers>
#include <type_traits>
#include <utility>

#include "tfe/math/carrier.hpp"

namespace tfe {
namespace math {

/// `condition ? if_true : if_false`, lane by lane. Both are evaluated, but only the chosen one
/// contributes to the value and the gradient.
template <class Mask, class A, class B>
constexpr auto select(Mask condition, A if_true, B if_false) {
  using X = detail::Wider<detail::Wider<A, B>, typename detail::ChosenBy<Mask, A>::type>;
  return detail::Carrier<X>::select(condition, detail::promote<X>(if_true),
                                    detail::promote<X>(if_false));
}

/// Whether `x` is NaN, as a condition for `select`.
constexpr auto is_nan(auto x) {
  // Not `!=`, which xsimd 8 makes false for NaN on some processors.
  return !(x == x);  // NOLINT(misc-redundant-expression)
}

/// The larger one; NaN if either is.
template <class A, class B>
constexpr auto maximum(A a, B b) {
  const auto x = detail::promote<detail::Wider<A, B>>(a);
  const auto y = detail::promote<detail::Wider<A, B>>(b);
  return math::select(x >= y || math::is_nan(x), x, y);
}

/// The smaller one; NaN if either is.
template <class A, class B>
constexpr auto minimum(A a, B b) {
  const auto x = detail::promote<detail::Wider<A, B>>(a);
  const auto y = detail::promote<detail::Wider<A, B>>(b);
  return math::select(x <= y || math::is_nan(x), x, y);
}

/// `x` limited to [low, high].
constexpr auto clamp(auto x, auto low, auto high) {
  return math::minimum(math::maximum(x, low), high);
}

/// -1, 0 or 1; NaN for NaN.
template <class X>
constexpr X sign(X x) {
  const X zero = detail::promote<X>(0);
  return math::select(
      x > zero, detail::promote<X>(1),
      math::select(x < zero, detail::promote<X>(-1), math::select(x == zero, zero, x)));
}

}  // namespace math

namespace detail::fn {

template <class X>
constexpr X constant(X /*like*/, double value) {
  return promote<X>(value);
}

struct Abs : Primitive<Abs> {
  template <class X>
  static constexpr auto scalar(X x) {
    if constexpr (std::is_integral_v<X>) {
      return x < 1 ? static_cast<X>(0U - wrapping(x)) : x;
    } else {
      return std::abs(x);
    }
  }
  static constexpr auto derivative(auto x, auto /*y*/) { return math::sign(x); }
};

struct Exp : Primitive<Exp> {
  static constexpr auto scalar(auto x) { return std::exp(x); }
  static constexpr auto derivative(auto /*x*/, auto y) { return y; }
};

struct Expm1 : Primitive<Expm1> {
  static constexpr auto scalar(auto x) { return std::expm1(x); }
  template <class Real>
  static std::complex<Real> scalar(std::complex<Real> z) {
    if (z.imag() == 0) return {std::expm1(z.real()), z.imag()};
    if (std::abs(z) > 1) return std::exp(z) - Real{1};
    const Real half_sine = std::sin(z.imag() / 2);
    return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
            std::exp(z.real()) * std::sin(z.imag())};
  }
  static constexpr auto derivative(auto x, auto /*y*/) { return Exp::apply(x); }
};

struct Log : Primitive<Log> {
  static constexpr auto scalar(auto x) { return std::log(x); }
  static constexpr auto derivative(auto x, auto /*y*/) { return constant(x, 1) / x; }
};

struct Log1p : Primitive<Log1p> {
  static constexpr auto scalar(auto x) { return std::log1p(x); }
  template <class Real>
  static std::complex<Real> scalar(std::complex<Real> z) {
    if (2 * std::abs(z) > 1) return std::log(Real{1} + z);
    return {std::log1p(z.real() * (2 + z.real()) + z.imag() * z.imag()) / 2,
            std::atan2(z.imag(), 1 + z.real())};
  }
  static constexpr auto derivative(auto x, auto /*y*/) {
    return constant(x, 1) / (constant(x, 1) + x);
  }
};

struct Sqrt : Primitive<Sqrt> {
  static constexpr auto scalar(auto x) { return std::sqrt(x); }
  static constexpr auto derivative(auto /*x*/, auto y) { return constant(y, 0.5) / y; }
};

struct Tanh : Primitive<Tanh> {
  static constexpr auto scalar(auto x) { return std::tanh(x); }
  static constexpr auto derivative(auto /*x*/, auto y) { return constant(y, 1) - y * y; }
};

struct Sigmoid : Primitive<Sigmoid> {
  static constexpr auto scalar(auto x) {
    return constant(x, 1) / (constant(x, 1) + Exp::apply(-x));
  }
  static constexpr auto derivative(auto /*x*/, auto y) { return y * (constant(y, 1) - y); }
};

struct Cos : Primitive<Cos> {
  static constexpr auto scalar(auto x) { return std::cos(x); }
  template <class X>
  static constexpr X derivative(X x, X y);
};

struct Sin : Primitive<Sin> {
  static constexpr auto scalar(auto x) { return std::sin(x); }
  static constexpr auto derivative(auto x, auto /*y*/) { return Cos::apply(x); }
};

template <class X>
constexpr X Cos::derivative(X x, X /*y*/) {
  return -Sin::apply(x);
}

struct Erf : Primitive<Erf> {
  static constexpr auto scalar(auto x) { return std::erf(x); }
  static constexpr auto derivative(auto x, auto /*y*/) {
    return constant(x, 2 * std::numbers::inv_sqrtpi) * Exp::apply(-x * x);
  }
};

struct Floor : Primitive<Floor> {
  static constexpr auto scalar(auto x) { return std::floor(x); }
  static constexpr auto derivative(auto x, auto /*y*/) { return constant(x, 0); }
};

struct Ceil : Primitive<Ceil> {
  static constexpr auto scalar(auto x) { return std::ceil(x); }
  static constexpr auto derivative(auto x, auto /*y*/) { return constant(x, 0); }
};

struct Rint : Primitive<Rint> {
  static constexpr auto scalar(auto x) { return std::rint(x); }
  static constexpr auto derivative(auto x, auto /*y*/) { return constant(x, 0); }
};

struct Pow : Primitive<Pow> {
  template <class X>
  static constexpr X scalar(X base, X exponent) {
    if constexpr (std::is_integral_v<X>) {
      auto power = wrapping(X{1});
      for (auto factor = wrapping(base); exponent > 0; exponent /= 2, factor *= factor) {
        if (exponent % 2 != 0) power *= factor;
      }
      return static_cast<X>(power);
    } else {
      if (exponent == X(0)) return X(1);
      return exponent == X(2) ? base * base : std::pow(base, exponent);
    }
  }

  // x^0 is flat, and 0^y is flat in y, though the formulas give 0 times infinity there.
  template <class X>
  static constexpr std::pair<X, X> derivative(X base, X exponent, X power) {
    const X zero = constant(base, 0);
    const X one = constant(base, 1);
    const X lowered = math::select(exponent == zero && base == zero, one, exponent - one);
    return {exponent * apply(base, lowered),
            power * Log::apply(math::select(base > zero, base, one))};
  }
};

}  // namespace detail::fn

namespace math {

/// The absolute value.
constexpr auto abs(auto x) { return detail::fn::Abs::apply(x); }
/// e to the power x.
constexpr auto exp(auto x) { return detail::fn::Exp::apply(x); }
/// exp(x) - 1, accurately near 0.
constexpr auto expm1(auto x) { return detail::fn::Expm1::apply(x); }
/// The natural logarithm.
constexpr auto log(auto x) { return detail::fn::Log::apply(x); }
/// log(1 + x), accurately near 0.
constexpr auto log1p(auto x) { return detail::fn::Log1p::apply(x); }
/// The square root.
constexpr auto sqrt(auto x) { return detail::fn::Sqrt::apply(x); }
/// The hyperbolic tangent.
constexpr auto tanh(auto x) { return detail::fn::Tanh::apply(x); }
/// The sine, of radians.
constexpr auto sin(auto x) { return detail::fn::Sin::apply(x); }
/// The cosine, of radians.
constexpr auto cos(auto x) { return detail::fn::Cos::apply(x); }
/// The error function.
constexpr auto erf(auto x) { return detail::fn::Erf::apply(x); }
/// Rounds down.
constexpr auto floor(auto x) { return detail::fn::Floor::apply(x); }
/// Rounds up.
constexpr auto ceil(auto x) { return detail::fn::Ceil::apply(x); }
/// Rounds to the nearest whole number, and a tie to the even one.
constexpr auto rint(auto x) { return detail::fn::Rint::apply(x); }
/// `base` to the power `exponent`.
constexpr auto pow(auto base, auto exponent) { return detail::fn::Pow::apply(base, exponent); }

/// 1 / (1 + exp(-x)).
constexpr auto sigmoid(auto x) { return detail::fn::Sigmoid::apply(x); }

}  // namespace math
}  // namespace tfe

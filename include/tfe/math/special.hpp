#pragma once

// The relatives of the error function and of the gamma function. Those that `<cmath>` lacks compute
// in double.

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "tfe/core/config.hpp"
#include "tfe/math/functions.hpp"

namespace tfe {
namespace detail::fn {

inline double inverse_erf(double y) {
  const double size = std::abs(y);
  if (size == 1) return y * std::numeric_limits<double>::infinity();
  // Winitzki's approximation has nearly three digits, and each of Halley's steps triples them.
  constexpr double fit = 0.147;
  const double depth = -std::log1p(-size * size);
  const double middle = 2 / (std::numbers::pi * fit) - depth / 2;
  double x = std::sqrt(depth / fit / (std::sqrt(middle * middle + depth / fit) + middle));
  for (int round = 0; round < 3; ++round) {
    const double excess = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    const double step = excess * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
    x -= step / (1 + x * step);
  }
  return std::copysign(x, y);
}

inline double log_gamma(double x) {
#if defined(__GLIBC__)
  // There `std::lgamma` writes the sign to a global, on which threads would race.
  int sign = 0;
  return ::lgamma_r(x, &sign);
#else
  return std::lgamma(x);
#endif
}

/// The sum over k from 0 of (x + k)^-s, for positive x and s above 1. At s = 1, where it diverges,
/// this is the part that depends on x: minus the digamma function.
[[gnu::noinline]] TFE_DETAIL_PORTABLE inline double hurwitz_zeta(double s, double x) {
  // After 12 terms, seven of the Euler-Maclaurin series reach a double's precision.
  constexpr int direct_terms = 12;
  constexpr std::array even_bernoulli = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                         5.0 / 66, -691.0 / 2730, 7.0 / 6};
  const auto term = [s](double base) { return s == 1 ? 1 / base : std::pow(base, -s); };
  const double start = x + direct_terms;
  double sum = term(start) / 2;
  double weight = term(start) * s / (2 * start);
  double order = 2;
  for (const double bernoulli : even_bernoulli) {
    sum += bernoulli * weight;
    weight *= (s + order - 1) * (s + order) / ((order + 1) * (order + 2) * start * start);
    order += 2;
  }
  sum += s == 1 ? -std::log(start) : std::pow(start, 1 - s) / (s - 1);
  for (int k = direct_terms; k-- > 0;) sum += term(x + k);
  return sum;
}

/// A derivative of the digamma function, which is order 0. NaN at the poles, and unless the order
/// is a whole number up to 170, past which its factorial overflows.
[[gnu::noinline]] TFE_DETAIL_PORTABLE inline double polygamma_of(double order, double x) {
  if (order < 0 || order > 170 || order != std::floor(order)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  const double s = order + 1;
  const double parity = static_cast<int>(order) % 2 == 0 ? -1 : 1;
  const double factor = order == 0 ? parity : parity * std::tgamma(s);
  if (x > 0) return factor * hurwitz_zeta(s, x);
  if (x == std::floor(x)) return std::numeric_limits<double>::quiet_NaN();
  // The terms left of zero, however many, are the difference of two sums to its right.
  const double both_sides =
      hurwitz_zeta(s, x - std::floor(x)) + parity * hurwitz_zeta(s, std::ceil(x) - x);
  return factor * (both_sides - parity * hurwitz_zeta(s, 1 - x));
}

/// The type of a function's result for an `X`, as in `<cmath>`: double for an integer.
template <class X>
using Inexact = decltype(std::sqrt(X{}));

struct Erfc : Primitive<Erfc> {
  static constexpr auto scalar(auto x) { return std::erfc(x); }
  static constexpr auto derivative(auto x, auto y) { return -Erf::derivative(x, y); }
};

struct Erfinv : Primitive<Erfinv> {
  template <class X>
  TFE_DETAIL_PORTABLE static auto scalar(X x) {
#if defined(__CUDA_ARCH__)
    return ::erfinv(static_cast<Inexact<X>>(x));
#else
    return static_cast<Inexact<X>>(inverse_erf(x));
#endif
  }
  static constexpr auto derivative(auto /*x*/, auto y) {
    return constant(y, 0.5 / std::numbers::inv_sqrtpi) * Exp::apply(y * y);
  }
};

struct Polygamma : Primitive<Polygamma> {
  template <class X>
  TFE_DETAIL_PORTABLE static auto scalar(X order, X x) {
    return static_cast<Inexact<X>>(polygamma_of(order, x));
  }
  template <class X>
  static constexpr std::pair<X, X> derivative(X order, X x, X /*y*/) {
    return {constant(x, 0), apply(order + constant(x, 1), x)};
  }
};

struct PolygammaOfOrder {
  struct Options {
    int order;
    void describe_own(auto& fields) { fields.attribute("order", order); }
  };
  static constexpr auto apply(const Options& options, auto x) {
    return Polygamma::apply(options.order, x);
  }
};

struct Digamma {
  static constexpr auto apply(auto x) { return Polygamma::apply(0, x); }
};

struct Lgamma : Primitive<Lgamma> {
  template <class X>
  TFE_DETAIL_PORTABLE static auto scalar(X x) {
#if defined(__CUDA_ARCH__)
    return std::lgamma(static_cast<Inexact<X>>(x));
#else
    return static_cast<Inexact<X>>(log_gamma(x));
#endif
  }
  static constexpr auto derivative(auto x, auto /*y*/) { return Digamma::apply(x); }
};

}  // namespace detail::fn

namespace math {

/// 1 - erf(x), accurate where that is tiny.
constexpr auto erfc(auto x) { return detail::fn::Erfc::apply(x); }

/// The inverse of `erf`; NaN outside [-1, 1].
constexpr auto erfinv(auto x) { return detail::fn::Erfinv::apply(x); }

/// The logarithm of the size of the gamma function.
constexpr auto lgamma(auto x) { return detail::fn::Lgamma::apply(x); }

/// The derivative of `lgamma`; NaN at 0 and the negative integers.
constexpr auto digamma(auto x) { return detail::fn::Digamma::apply(x); }

}  // namespace math
}  // namespace tfe

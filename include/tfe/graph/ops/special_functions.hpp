#pragma once

// Special functions that graphs seldom hold, in double precision. Outside its domain each is NaN.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "tfe/math/special.hpp"

namespace tfe::detail::specials {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinite = std::numeric_limits<double>::infinity();
inline constexpr double precision = std::numeric_limits<double>::epsilon();
/// A series takes about sqrt(a) terms near x = a. One that needs more than this gives NaN.
inline constexpr int max_terms = 100'000;

struct FractionTerm {
  double numerator;
  double denominator;
};

/// first + n1 / (d1 + n2 / (d2 + ...)), by Lentz's method.
template <class Terms>
double continued_fraction(double first, const Terms& term) {
  const auto nonzero = [](double value) { return value == 0 ? 1e-300 : value; };
  double value = nonzero(first);
  double upper = value;
  double lower = 0;
  for (int i = 1; i <= max_terms && !std::isnan(value); ++i) {
    const FractionTerm next = term(i);
    upper = nonzero(next.denominator + next.numerator / upper);
    lower = 1 / nonzero(next.denominator + next.numerator * lower);
    value *= upper * lower;
    if (std::abs(upper * lower - 1) <= 2 * precision) return value;
  }
  return not_a_number;
}

/// The regularised incomplete gamma function, from zero to x or, if `upper`, from x on.
inline double incomplete_gamma(double a, double x, bool upper) {
  if (!(a > 0) || !(x >= 0)) return not_a_number;
  if (x == infinite) return upper ? 0 : 1;
  const double factor = std::exp(a * std::log(x) - x - math::lgamma(a));
  if (x > a + 1) {
    const double tail = factor / continued_fraction(x + 1 - a, [=](int i) {
                          return FractionTerm{i * (a - i), x + 1 - a + 2 * i};
                        });
    return upper ? tail : 1 - tail;
  }
  double term = 1 / a;
  double sum = term;
  for (int i = 1; term > sum * precision; ++i) {
    if (i > max_terms) return not_a_number;
    term *= x / (a + i);
    sum += term;
  }
  return upper ? 1 - factor * sum : factor * sum;
}

inline double incomplete_beta(double a, double b, double x) {
  if (!(a > 0) || !(b > 0) || !(x >= 0) || x > 1) return not_a_number;
  const double factor = std::exp(a * std::log(x) + b * std::log1p(-x) + math::lgamma(a + b) -
                                 math::lgamma(a) - math::lgamma(b));
  const auto from_zero = [factor](double p, double q, double t) {
    return factor / p / continued_fraction(1, [=](int i) {
             const double m = std::floor(i / 2.0);
             const double top = i % 2 == 0 ? m * (q - m) : -(p + m) * (p + q + m);
             return FractionTerm{top * t / ((p + i - 1) * (p + i)), 1};
           });
  };
  // The fraction converges quickly only left of the mean.
  return x * (a + b + 2) < a + 1 ? from_zero(a, b, x) : 1 - from_zero(b, a, 1 - x);
}

/// The point below which a standard normal variable lies with probability p.
inline double normal_quantile(double p) {
  if (!(p > 0) || p >= 1) return p == 0 || p == 1 ? (p - 0.5) * infinite : not_a_number;
  const double tail = std::max(std::min(p, 1 - p), std::numeric_limits<double>::min());
  // Newton's method on the logarithm of the tail, which is concave, so that it never overshoots.
  double z = std::sqrt(-2 * std::log(2 * tail));
  for (int i = 0; i < 8; ++i) {
    const double beyond = std::erfc(z / std::numbers::sqrt2) / 2;
    const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    z += std::log(beyond / tail) * beyond / density;
  }
  return p < 0.5 ? -z : z;
}

/// exp(-|x|) times the modified Bessel function of the first kind, of order 0 or 1.
inline double scaled_bessel(int order, double x) {
  const double size = std::abs(x);
  const bool near = size < 25;
  double term = near ? std::pow(size / 2, order) * std::exp(-size)
                     : 1 / std::sqrt(2 * std::numbers::pi * size);
  double sum = term;
  for (int i = 1; std::abs(term) > sum * precision; ++i) {
    term *= near ? size * size / (4 * i * (i + order))
                 : ((2 * i - 1) * (2 * i - 1) - 4 * order) / (8 * i * size);
    sum += term;
  }
  return order == 1 && x < 0 ? -sum : sum;
}

inline double bessel(int order, double x) {
  return scaled_bessel(order, x) * std::exp(std::abs(x));
}

}  // namespace tfe::detail::specials

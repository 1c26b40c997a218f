#pragma once

// Forming orthonormal vectors, and settling their phases.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>

#include "tfe/cpu/eigen_core.hpp"
#include "tfe/cpu/linalg/batch.hpp"

// After eigen_core.hpp, which must be the one to include Eigen's core.
#include <Eigen/Householder>

namespace tfe::detail::linalg {

/// Divides by a power of two that brings the largest entry near 1, and returns that power. A
/// reflection squares the entries, which could otherwise overflow or vanish.
template <class Wide>
double scale_to_unit(Wide* entries, std::int64_t count) {
  double largest = 0;
  std::for_each_n(entries, count, [&](const Wide& x) {
    largest = std::max({largest, std::abs(std::real(x)), std::abs(std::imag(x))});
  });
  if (largest == 0 || !std::isfinite(largest)) return 1;
  const double scale = std::ldexp(1.0, std::ilogb(largest));
  std::for_each_n(entries, count, [&](Wide& x) { x /= scale; });
  return scale;
}

/// A product of Householder reflections, as Eigen stores it. The vector of reflection `i` is 1 in
/// row `i + shift`, and below that it is column `i` of `vectors`.
template <class Wide>
struct Reflections {
  Dense<Wide> vectors;
  Column<Wide> weights;
  std::int64_t shift = 0;

  /// The product, times `x`.
  [[nodiscard, gnu::noinline]] Dense<Wide> times(Dense<Wide> x) const {
    Eigen::HouseholderSequence<Dense<Wide>, Column<Wide>> sequence(vectors, weights);
    sequence.setLength(weights.size()).setShift(shift);
    x.applyOnTheLeft(sequence);
    return x;
  }
};

/// Turns the first `count` columns of `v` so that the largest entry of each is real and positive,
/// which the gradient rules count on. The columns of `partner`, unless it is null, turn with them.
template <class Wide>
void settle_phases(Dense<Wide>& v, std::int64_t count, Dense<Wide>* partner) {
  for (std::int64_t j = 0; j < count; ++j) {
    Wide* column = &v(0, j);
    Wide* largest = std::max_element(column, column + v.rows(), [](const Wide& a, const Wide& b) {
      return Eigen::numext::abs2(a) < Eigen::numext::abs2(b);
    });
    const double modulus = std::abs(*largest);
    const Wide turn = Eigen::numext::conj(*largest) / modulus;
    v.col(j) *= turn;
    *largest = modulus;
    if (partner != nullptr) partner->col(j) *= turn;
  }
}

}  // namespace tfe::detail::linalg

#pragma once

// The singular values of a real bidiagonal matrix, by Golub and Kahan's implicit QR iteration.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "tfe/cpu/eigen_core.hpp"
#include "tfe/cpu/linalg/batch.hpp"

// After eigen_core.hpp, which must be the one to include Eigen's core.
#include <Eigen/Jacobi>

namespace tfe::detail::linalg {

/// U B V^T with B upper bidiagonal, a product that every step keeps. U and V may have no rows, if
/// only the values are wanted. B's norm must be about 1 or exactly 0, so that squares are safe.
template <class Real>
struct Bidiagonal {
  Column<Real> diagonal;
  /// Entry `i` is in row `i` and column `i + 1`. The last is zero.
  Column<Real> above;
  Dense<Real> u;
  Dense<Real> v;

  /// Makes B diagonal, non-negative and falling.
  [[nodiscard, gnu::noinline]] Status diagonalize(const KernelContext& context) {
    Real negligible = 0;
    for (std::int64_t i = 0; i < diagonal.size(); ++i)
      negligible = std::max(negligible, std::abs(diagonal[i]) + std::abs(above[i]));
    negligible *= std::numeric_limits<Real>::epsilon();
    // About two sweeps a value are usual.
    std::int64_t sweeps_left = 100 * diagonal.size();
    for (std::int64_t last = diagonal.size() - 1; last > 0;) {
      std::int64_t first = last;
      while (first > 0 && std::abs(above[first - 1]) > negligible) --first;
      if (first > 0) above[first - 1] = 0;
      if (first == last) {
        --last;
        continue;
      }
      TFE_TRY(context.check_stop());
      if (sweeps_left-- == 0) return fail(Code::Internal, "the singular values didn't converge");
      std::int64_t zero = last;
      while (zero >= first && std::abs(diagonal[zero]) > negligible) --zero;
      if (zero < first) {
        sweep(first, last);
      } else if (zero < last) {
        clear_row(zero, last);
      } else {
        clear_last_column(first, last);
      }
    }
    put_in_order();
    return {};
  }

 private:
  using Rotation = Eigen::JacobiRotation<Real>;

  /// The rotation that folds `lost` into `kept`, which is updated.
  static Rotation fold(Real& kept, Real lost) {
    Rotation rotation;
    const Real before = kept;
    rotation.makeGivens(before, lost, &kept);
    return rotation;
  }

  /// Rotates two entries of B as `applyOnTheRight` does two columns.
  static void rotate(const Rotation& rotation, Real& x, Real& y) {
    const Real turned = rotation.c() * x - rotation.s() * y;
    y = rotation.s() * x + rotation.c() * y;
    x = turned;
  }

  [[gnu::noinline]] static void rotate(const Rotation& rotation, Dense<Real>& vectors,
                                       std::int64_t i, std::int64_t j) {
    if (vectors.rows() > 0) vectors.applyOnTheRight(i, j, rotation);
  }

  /// Wilkinson's shift: the eigenvalue of the last 2 by 2 block of B^T B nearer its last entry.
  [[nodiscard]] Real shift(std::int64_t first, std::int64_t last) const {
    const auto squared_column = [&](std::int64_t j) {
      return diagonal[j] * diagonal[j] + (j > first ? above[j - 1] * above[j - 1] : 0);
    };
    const Real coupling = diagonal[last - 1] * above[last - 1];
    const Real gap = (squared_column(last - 1) - squared_column(last)) / 2;
    return squared_column(last) -
           coupling * coupling / (gap + std::copysign(std::hypot(gap, coupling), gap));
  }

  /// One QR step on a block without zeros: the shift makes a bulge, which is chased off the end.
  void sweep(std::int64_t first, std::int64_t last) {
    Real lead = diagonal[first] * diagonal[first] - shift(first, last);
    Real bulge = diagonal[first] * above[first];
    for (std::int64_t i = first; i < last; ++i) {
      const Rotation of_columns = fold(i == first ? lead : above[i - 1], bulge);
      bulge = 0;
      rotate(of_columns, diagonal[i], above[i]);
      rotate(of_columns, bulge, diagonal[i + 1]);
      rotate(of_columns, v, i, i + 1);

      const Rotation of_rows = fold(diagonal[i], bulge);
      bulge = 0;
      rotate(of_rows, above[i], diagonal[i + 1]);
      rotate(of_rows, bulge, above[i + 1]);
      rotate(of_rows, u, i, i + 1);
    }
  }

  /// Splits a block at a zero on its diagonal, which would stall the sweeps.
  void clear_row(std::int64_t row, std::int64_t last) {
    diagonal[row] = 0;
    Real stray = std::exchange(above[row], 0);
    for (std::int64_t i = row + 1; i <= last; ++i) {
      const Rotation rotation = fold(diagonal[i], std::exchange(stray, 0));
      rotate(rotation, above[i], stray);
      rotate(rotation, u, i, row);
    }
  }

  /// The same for a zero at the block's end.
  void clear_last_column(std::int64_t first, std::int64_t last) {
    diagonal[last] = 0;
    Real stray = std::exchange(above[last - 1], 0);
    for (std::int64_t j = last - 1; j >= first; --j) {
      const Rotation rotation = fold(diagonal[j], std::exchange(stray, 0));
      if (j > first) rotate(rotation, above[j - 1], stray);
      rotate(rotation, v, j, last);
    }
  }

  void put_in_order() {
    Real* values = diagonal.data();
    for (std::int64_t i = 0; i < diagonal.size(); ++i) {
      if (values[i] < 0 && v.rows() > 0) v.col(i) *= Real(-1);
      values[i] = std::abs(values[i]);
    }
    for (std::int64_t i = 0; i < diagonal.size(); ++i) {
      const std::int64_t largest = std::max_element(values + i, values + diagonal.size()) - values;
      if (largest == i) continue;
      std::swap(values[i], values[largest]);
      if (v.rows() == 0) continue;
      u.col(i).swap(u.col(largest));
      v.col(i).swap(v.col(largest));
    }
  }
};

}  // namespace tfe::detail::linalg

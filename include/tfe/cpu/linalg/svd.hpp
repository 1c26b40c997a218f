#pragma once

// The singular value decomposition, from Eigen's reflections and rotations. Eigen 3.4.0's BDCSVD
// gives NaN or wrong values for some plain matrices, such as a square of 34 by 34 ones, and its
// JacobiSVD is too slow for large ones.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <utility>

#include "tfe/cpu/linalg/bidiagonal.hpp"
#include "tfe/cpu/linalg/vectors.hpp"
#include "tfe/ops/svd.hpp"

namespace tfe {
namespace detail::linalg {

template <class Wide>
struct SingularFactors {
  Column<RealOf<Wide>> values;
  Dense<Wide> u;
  Dense<Wide> v;
};

/// A matrix that is not wide, as `left` times a real bidiagonal times the adjoint of `right`.
template <class Wide>
struct Bidiagonalized {
  Reflections<Wide> left;
  Bidiagonal<RealOf<Wide>> core;
  Reflections<Wide> right;

  Status reduce(const KernelContext& context, Dense<Wide> matrix) {
    const std::int64_t rows = matrix.rows();
    const std::int64_t columns = matrix.cols();
    left = {std::move(matrix), Column<Wide>(columns), 0};
    right = {Dense<Wide>::Zero(columns, columns), Column<Wide>(columns - 1), 1};
    core.diagonal.setZero(columns);
    core.above.setZero(columns);
    Dense<Wide>& a = left.vectors;
    Column<Wide> workspace(rows);
    for (std::int64_t i = 0; i < columns; ++i) {
      TFE_TRY(context.check_stop());
      const std::int64_t rest = columns - i - 1;
      Wide weight = 0;
      a.col(i).tail(rows - i).makeHouseholderInPlace(weight, core.diagonal[i]);
      left.weights[i] = Eigen::numext::conj(weight);
      if (rest == 0) break;
      a.block(i, i + 1, rows - i, rest)
          .applyHouseholderOnTheLeft(a.col(i).tail(rows - i - 1), weight, workspace.data());

      for (std::int64_t j = i + 1; j < columns; ++j)
        right.vectors(j, i) = Eigen::numext::conj(a(i, j));
      right.vectors.col(i).tail(rest).makeHouseholderInPlace(weight, core.above[i]);
      right.weights[i] = Eigen::numext::conj(weight);
      a.block(i + 1, i + 1, rows - i - 1, rest)
          .applyHouseholderOnTheRight(right.vectors.col(i).tail(rest - 1), right.weights[i],
                                      workspace.data());
    }
    return {};
  }
};

/// `corner` at the top left of an identity matrix.
template <class Wide>
Dense<Wide> embedded(const Dense<RealOf<Wide>>& corner, std::int64_t rows, std::int64_t columns) {
  Dense<Wide> whole = identity_matrix<Wide>(rows, columns);
  for (std::int64_t j = 0; j < corner.cols(); ++j)
    std::copy_n(&corner(0, j), corner.rows(), &whole(0, j));
  return whole;
}

/// Factors a finite matrix that is not empty.
template <class Wide>
[[gnu::noinline]] Result<SingularFactors<Wide>> factor_singular(const KernelContext& context,
                                                                const ops::Svd::Attrs& wanted,
                                                                Dense<Wide> a) {
  const bool is_wide = a.rows() < a.cols();
  if (is_wide) a = adjoint_of(a);
  const std::int64_t rows = a.rows();
  const std::int64_t count = a.cols();
  const double scale = scale_to_unit(a.data(), a.size());
  Bidiagonalized<Wide> parts;
  TFE_TRY(parts.reduce(context, std::move(a)));
  if (wanted.compute_uv) parts.core.u = parts.core.v = identity_matrix<RealOf<Wide>>(count, count);
  TFE_TRY(parts.core.diagonalize(context));

  SingularFactors<Wide> factors;
  factors.values = std::move(parts.core.diagonal);
  factors.values *= scale;
  if (!wanted.compute_uv) return factors;
  factors.u =
      parts.left.times(embedded<Wide>(parts.core.u, rows, wanted.full_matrices ? rows : count));
  factors.v = parts.right.times(embedded<Wide>(parts.core.v, count, count));
  if (is_wide) factors.u.swap(factors.v);
  settle_phases(factors.v, count, &factors.u);
  return factors;
}

template <class Wide>
Status svd_each(const KernelContext& context, const ops::Svd::Attrs& attrs,
                const InputMatrices<Wide>& a, const OutputMatrices<Wide>& s,
                const OutputMatrices<Wide>& u, const OutputMatrices<Wide>& v) {
  if (!attrs.compute_uv) {
    u.store_number(0, 0);
    v.store_number(0, 0);
  }
  if (attrs.compute_uv ? u.empty() && v.empty() : s.empty()) return {};
  const std::int64_t count = a.shorter_side();
  // Any basis suits an empty matrix, and none suits one that isn't finite.
  const auto stand_in = [&](std::int64_t length) {
    Dense<Wide> vectors = identity_matrix<Wide>(length, attrs.full_matrices ? length : count);
    if (count > 0) vectors.fill(not_a_number);
    return vectors;
  };
  return for_each_matrix(context, a.batch, a.rows, a.columns, [&](std::int64_t index) -> Status {
    Dense<Wide> matrix = a.load(index);
    SingularFactors<Wide> factors;
    if (count > 0 && all_finite(matrix)) {
      factors = TFE_TRY(factor_singular(context, attrs, std::move(matrix)));
    } else {
      factors.values.setConstant(count, not_a_number);
      if (attrs.compute_uv) factors.u = stand_in(a.rows);
      if (attrs.compute_uv) factors.v = stand_in(a.columns);
    }
    s.store_reals(index, factors.values);
    u.store(index, factors.u);
    v.store(index, factors.v);
    return {};
  });
}

}  // namespace detail::linalg

template <class T>
struct Kernel<ops::Svd, Cpu, T> {
  static Status run(KernelContext& context, const ops::Svd::Attrs& attrs, View<const T> a,
                    View<T> s, View<T> u, View<T> v) {
    return detail::linalg::svd_each<detail::linalg::Widest<T>>(context, attrs, a, s, u, v);
  }
};

}  // namespace tfe

#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "tfe/cpu/eigen_core.hpp"
#include "tfe/cpu/linalg/vectors.hpp"
#include "tfe/ops/qr.hpp"

// After eigen_core.hpp, which must be the one to include Eigen's core.
#include <Eigen/QR>

namespace tfe {
namespace detail::linalg {

/// `scale_to_unit` for each column, which leaves Q as it is.
template <class Wide>
Column<RealOf<Wide>> scale_columns(Dense<Wide>& a) {
  Column<RealOf<Wide>> scales(a.cols());
  for (std::int64_t j = 0; j < a.cols(); ++j) scales[j] = scale_to_unit(&a(0, j), a.rows());
  return scales;
}

template <class Wide>
Status qr_each(const KernelContext& context, const InputMatrices<Wide>& a,
               const OutputMatrices<Wide>& q, const OutputMatrices<Wide>& r) {
  if (q.empty()) return {};
  const std::int64_t inner = MatrixShape(q.shape()).columns;
  return for_each_matrix(context, a.batch, a.rows, a.columns, [&](std::int64_t index) {
    Dense<Wide> basis = identity_matrix<Wide>(a.rows, inner);
    if (a.columns > 0) {
      Dense<Wide> matrix = a.load(index);
      const Column<RealOf<Wide>> scales = scale_columns(matrix);
      const Eigen::HouseholderQR<Dense<Wide>> factors(matrix);
      const Reflections<Wide> reflections = {factors.matrixQR(), factors.hCoeffs().conjugate()};
      basis = reflections.times(std::move(basis));
      Dense<Wide> upper = Dense<Wide>::Zero(inner, a.columns);
      for (std::int64_t j = 0; j < a.columns; ++j) {
        for (std::int64_t i = 0; i < std::min(j + 1, inner); ++i)
          upper(i, j) = reflections.vectors(i, j) * scales[j];
      }
      r.store(index, upper);
    }
    q.store(index, basis);
    return Status();
  });
}

}  // namespace detail::linalg

template <class T>
struct Kernel<ops::Qr, Cpu, T> {
  static Status run(KernelContext& context, const QrOptions& /*attrs*/, View<const T> a, View<T> q,
                    View<T> r) {
    return detail::linalg::qr_each<detail::linalg::Widest<T>>(context, a, q, r);
  }
};

}  // namespace tfe

#pragma once

#include <Eigen/QR>
#include <algorithm>
#include <cstdint>
#include <utility>

#include "tfe/cpu/linalg/vectors.hpp"
#include "tfe/ops/qr.hpp"

namespace tfe {
namespace detail::linalg {

template <class Wide>
Status qr_each(const KernelContext& context, const InputMatrices<Wide>& a,
               const OutputMatrices<Wide>& q, const OutputMatrices<Wide>& r) {
  if (q.empty()) return {};
  const std::int64_t inner = MatrixShape(q.shape()).columns;
  return for_each_matrix(context, a.batch, a.rows, a.columns, [&](std::int64_t index) {
    Dense<Wide> basis = identity_matrix<Wide>(a.rows, inner);
    if (a.columns > 0) {
      const Eigen::HouseholderQR<Dense<Wide>> factors(a.load(index));
      const Reflections<Wide> reflections = {factors.matrixQR(), factors.hCoeffs().conjugate()};
      basis = reflections.times(std::move(basis));
      Dense<Wide> upper = Dense<Wide>::Zero(inner, a.columns);
      for (std::int64_t j = 0; j < a.columns; ++j)
        std::copy_n(&reflections.vectors(0, j), std::min(j + 1, inner), &upper(0, j));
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

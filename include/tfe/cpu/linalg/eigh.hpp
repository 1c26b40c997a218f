#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>

#include "tfe/cpu/eigen_core.hpp"
#include "tfe/cpu/linalg/vectors.hpp"
#include "tfe/ops/eigh.hpp"

// After eigen_core.hpp, which must be the one to include Eigen's core.
#include <Eigen/Eigenvalues>

namespace tfe {
namespace detail::linalg {

template <class Wide>
Status eigh_each(const KernelContext& context, bool with_vectors, const InputMatrices<Wide>& a,
                 const OutputMatrices<Wide>& values, const OutputMatrices<Wide>& vectors) {
  if (!with_vectors) vectors.store_number(0, 0);
  if (values.empty()) return {};
  return for_each_matrix(context, a.batch, a.rows, a.rows, [&](std::int64_t index) -> Status {
    Dense<Wide> matrix = a.load(index);
    for (std::int64_t j = 0; j < a.rows; ++j) {
      std::fill_n(&matrix(0, j), j, Wide(0));
      matrix(j, j) = std::real(matrix(j, j));
    }
    if (!all_finite(matrix)) {
      return invalid_argument("matrix {} of shape {} holds NaN or infinity", index, a.whole());
    }
    const Eigen::SelfAdjointEigenSolver<Dense<Wide>> solver(
        matrix, with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    if (solver.info() != Eigen::Success) {
      return invalid_argument("the eigenvalues of matrix {} of shape {} didn't converge", index,
                              a.whole());
    }
    values.store_reals(index, solver.eigenvalues());
    if (!with_vectors) return {};
    matrix = solver.eigenvectors();
    settle_phases<Wide>(matrix, a.rows, nullptr);
    vectors.store(index, matrix);
    return {};
  });
}

}  // namespace detail::linalg

template <class T>
struct Kernel<ops::SelfAdjointEigV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::SelfAdjointEigV2::Attrs& attrs,
                    View<const T> a, View<T> values, View<T> vectors) {
    using namespace detail::linalg;
    return eigh_each<Widest<T>>(context, attrs.compute_v, a, values, vectors);
  }
};

}  // namespace tfe

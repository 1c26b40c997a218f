#pragma once

// Triangular systems and the Cholesky factor.

#include <algorithm>
#include <cstdint>

#include "tfe/cpu/eigen_core.hpp"
#include "tfe/cpu/linalg/batch.hpp"
#include "tfe/ops/triangular.hpp"

// After eigen_core.hpp, which must be the one to include Eigen's core.
#include <Eigen/Cholesky>

namespace tfe {
namespace detail::linalg {

/// Replaces `b` by the solution for one triangle of `a`.
template <class Wide>
[[gnu::noinline]] void substitute_in_place(const Dense<Wide>& a, bool lower, Dense<Wide>& b) {
  if (lower) {
    a.template triangularView<Eigen::Lower>().solveInPlace(b);
  } else {
    a.template triangularView<Eigen::Upper>().solveInPlace(b);
  }
}

/// Replaces the lower triangle of `a` by its Cholesky factor, if it is positive definite.
template <class Wide>
[[gnu::noinline]] bool cholesky_in_place(Dense<Wide>& a) {
  const Eigen::LLT<Dense<Wide>> factors(a);
  a = factors.matrixLLT();
  return factors.info() == Eigen::Success;
}

template <class Wide>
Status substitute_each(const KernelContext& context, const TriangularSolveOptions& options,
                       const InputMatrices<Wide>& a, const InputMatrices<Wide>& b,
                       const OutputMatrices<Wide>& x) {
  if (x.empty()) return {};
  const Shape batch = MatrixShape(x.shape()).batch;
  const Walk a_walk = broadcast_walk(a.batch, batch);
  const Walk b_walk = broadcast_walk(b.batch, batch);
  return for_each_matrix(context, batch, a.rows, a.rows + b.columns, [&](std::int64_t index) {
    Dense<Wide> sides = b.load(b_walk.offset_of(index));
    substitute_in_place(a.load(a_walk.offset_of(index), options.adjoint),
                        options.lower != options.adjoint, sides);
    x.store(index, sides);
    return Status();
  });
}

template <class Wide>
Status cholesky_each(const KernelContext& context, const InputMatrices<Wide>& a,
                     const OutputMatrices<Wide>& l) {
  if (l.empty()) return {};
  return for_each_matrix(context, a.batch, a.rows, a.rows, [&](std::int64_t index) {
    Dense<Wide> factor = a.load(index);
    if (!cholesky_in_place(factor)) factor.fill(not_a_number);
    for (std::int64_t j = 0; j < a.rows; ++j) std::fill_n(&factor(0, j), j, Wide(0));
    l.store(index, factor);
    return Status();
  });
}

}  // namespace detail::linalg

template <class T>
struct Kernel<ops::MatrixTriangularSolve, Cpu, T> {
  static Status run(KernelContext& context, const TriangularSolveOptions& attrs, View<const T> a,
                    View<const T> b, View<T> x) {
    return detail::linalg::substitute_each<detail::linalg::Widest<T>>(context, attrs, a, b, x);
  }
};

template <class T>
struct Kernel<ops::Cholesky, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> a, View<T> l) {
    return detail::linalg::cholesky_each<detail::linalg::Widest<T>>(context, a, l);
  }
};

}  // namespace tfe

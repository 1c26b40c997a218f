#pragma once

// An eigenvector or singular vector is defined only up to a factor of modulus 1. The kernels choose
// the one that makes its largest entry real and positive. That makes the vectors a differentiable
// function of the matrix, so any loss has a gradient, even one that depends on their phases.

#include "tfe/ops/complex.hpp"
#include "tfe/ops/matrix_algebra.hpp"
#include "tfe/ops/powers.hpp"

namespace tfe::detail::linalg {

/// For each column, i times the rate at which the loss grows as that column's phase turns.
template <class Tensor>
[[gnu::noinline]] Result<Tensor> phase_slopes(const Result<Tensor>& v, const Result<Tensor>& dv) {
  return imaginary_part(tfe::sum(tfe::conj(v) * dv, {.axes = -2, .keep_dims = true}));
}

/// Moves the loss's dependence on each column's phase onto the entry that fixes that phase. What is
/// left suits the usual formulas, which take the loss not to depend on phases.
template <class Tensor>
[[gnu::noinline]] Result<Tensor> without_phase_slopes(const Result<Tensor>& v,
                                                      const Result<Tensor>& dv,
                                                      const Result<Tensor>& slopes) {
  const ReduceOptions down_columns = {.axes = -2, .keep_dims = true};
  const auto real = tfe::real(v);
  const Result<Tensor> anchors = tfe::where(tfe::equal(real, tfe::max(real, down_columns)), v, 0);
  return minus(dv, anchors * (slopes / tfe::sum(tfe::conj(anchors) * anchors, down_columns)));
}

/// X / Y, but 0 where Y is: on the diagonal of a table of gaps, and between equal values.
template <class Tensor>
[[gnu::noinline]] Result<Tensor> over(const Result<Tensor>& x, const Result<Tensor>& y) {
  return tfe::divide_no_nan(x, y);
}

}  // namespace tfe::detail::linalg

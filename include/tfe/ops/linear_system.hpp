#pragma once

// What the solvers share: the shape of a solution, and NumPy's leniency about operands.

#include <utility>

#include "tfe/ops/matrix_algebra.hpp"

namespace tfe::detail::linalg {

/// The shape of X in A X = B, where `matrices` describes A.
[[gnu::noinline]] inline Result<Shape> solution_shape(MatrixShape matrices, const Shape& b,
                                                      bool broadcasts) {
  const MatrixShape sides = TFE_TRY(as_matrices(b, "the right-hand side"));
  if (!may_equal(matrices.rows, sides.rows)) {
    return invalid_argument("the matrix {} and the right-hand side {} need equally many rows",
                            matrices.whole(), b);
  }
  const Result<Shape> batch = broadcast_shapes(matrices.batch, sides.batch);
  if (!batch || (!broadcasts && !may_equal(matrices.batch, sides.batch))) {
    return invalid_argument("the batch axes of the matrix {} and the right-hand side {} differ",
                            matrices.whole(), b);
  }
  matrices.batch = *batch;
  return matrices.batch_of({matrices.columns, sides.columns});
}

/// The gradient of A in X = A^-1 B, or in X = A^-H B, from that of B.
template <class Tensor>
Result<Tensor> gradient_of_matrix(bool adjoint, const Result<Tensor>& x, const Result<Tensor>& db) {
  return tfe::negative(adjoint ? times_adjoint(x, db) : times_adjoint(db, x));
}

/// Whether two operands' batches may differ and yet broadcast. Other faults are left to the op.
inline bool may_need_broadcast(const Shape& a, const Shape& b) {
  if ((a.has_rank() && a.rank() < 2) || (b.has_rank() && b.rank() < 2)) return false;
  if (!a.has_rank() || !b.has_rank()) return true;
  const Shape left = MatrixShape(a).batch;
  const Shape right = MatrixShape(b).batch;
  return (left != right || !left.is_known()) && broadcast_shapes(left, right);
}

/// `x` over the batch that it shares with `other`. Adding zeros asks for no size, so a traced batch
/// may stay open.
template <class Tensor>
Result<Tensor> over_batch_of(const Tensor& other, const Tensor& x, Location caller) {
  const ReduceOptions per_matrix = {.axes = {-2, -1}, .keep_dims = true};
  return tfe::add(x, tfe::sum(tfe::zeros_like(other, caller), per_matrix, caller), caller);
}

/// Runs a solver on batches that broadcast, and on a `b` that may be one vector.
template <class Def, class A, class B>
Result<HandleOf<A>> solve_system(const typename Def::Attrs& attrs, const A& a, const B& b,
                                 Location caller) {
  using Tensor = HandleOf<A>;
  Tensor matrix = TFE_TRY(handle_of(a, Def::name, caller));
  const Operand operand = make_operand<ElementOf<A>, DeviceOf<A>>(b, caller);
  Tensor sides(Unchecked{}, TFE_TRY(tensor_of(operand, Def::name, caller)));
  const bool is_vector = TFE_TRY(ranked_shape(sides)).rank() == 1;
  if (is_vector) sides = TFE_TRY(tfe::expand_dims(sides, -1, caller));
  if constexpr (!Def::broadcasts_batch) {
    if (may_need_broadcast(matrix.shape(), sides.shape())) {
      // In this order, a `matrix` of open rank that proves to be a vector fails and isn't widened.
      sides = TFE_TRY(over_batch_of(matrix, sides, caller));
      matrix = TFE_TRY(over_batch_of(sides, matrix, caller));
    }
  }
  Result<Tensor> x = detail::invoke<Def>(attrs, {caller}, matrix, sides);
  if (is_vector) return tfe::squeeze(std::move(x), {-1}, caller);
  return x;
}

}  // namespace tfe::detail::linalg

#pragma once

// Triangular systems, and the Cholesky factor that turns a positive definite one into two of them.

#include <string_view>
#include <utility>

#include "tfe/ops/linear_system.hpp"

namespace tfe {

/// The options of `solve_triangular`.
struct TriangularSolveOptions {
  /// Which triangle of the matrix is read, before any adjoint is taken.
  bool lower = true;
  /// Whether that triangle stands for its conjugate transpose.
  bool adjoint = false;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) {
    fields.attribute("lower", lower);
    fields.attribute("adjoint", adjoint);
  }
};

namespace ops {

struct MatrixTriangularSolve {
  static constexpr std::string_view name = "MatrixTriangularSolve";
  static constexpr std::string_view arguments = "matrix:T rhs:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  static constexpr bool broadcasts_batch = true;
  using Attrs = TriangularSolveOptions;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& a, const Shape& b) {
    using namespace detail::linalg;
    return solution_shape(TFE_TRY(as_square_matrices(a, "the matrix")), b, broadcasts_batch);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using namespace detail::linalg;
    const Result<Tensor> db = detail::invoke<MatrixTriangularSolve>({attrs.lower, !attrs.adjoint},
                                                                    {}, op.input(0), op.dy());
    if (op.wrt() == 1) return op.unbroadcast(db);
    return triangle_of(op.unbroadcast(gradient_of_matrix<Tensor>(attrs.adjoint, op.output(), db)),
                       attrs.lower);
  }
};

}  // namespace ops

namespace detail::linalg {

/// A^-1 B for the gradient rules, whose operands need no leniency.
template <class Tensor>
[[gnu::noinline]] Result<Tensor> substitute(const Result<Tensor>& a, const Result<Tensor>& b,
                                            const TriangularSolveOptions& options) {
  return detail::invoke<ops::MatrixTriangularSolve>(options, {}, a, b);
}

}  // namespace detail::linalg

namespace ops {

struct Cholesky {
  static constexpr std::string_view name = "Cholesky";
  static constexpr std::string_view arguments = "input:T";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::Outputs;
  using Attrs = NoAttrs;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& a) {
    return TFE_TRY(detail::linalg::as_square_matrices(a, "the input")).whole();
  }

  /// L^-H M L^-1 / 2, where M mirrors the lower triangle of L^H dL.
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    using namespace detail::linalg;
    const Result<Tensor> l = op.output();
    const Result<Tensor> middle = half(mirrored(adjoint_times(l, op.dy()), true));
    const Result<Tensor> one_side = substitute(l, middle, {.adjoint = true});
    return hermitian_part(substitute(l, tfe::adjoint(one_side), {.adjoint = true}));
  }
};

}  // namespace ops

namespace detail {
struct TriangularOps : TypeList<ops::MatrixTriangularSolve, ops::Cholesky> {
  static PrecompiledTable precompiled();
};
template <MemberOf<TriangularOps> Def>
struct OpFamily<Def> : std::type_identity<TriangularOps> {};
}  // namespace detail

/// `solve` for one triangle of `a`, by default the lower; the other is not read. A zero on the
/// diagonal gives infinities or NaN, as in TensorFlow.
template <TensorLike A, TensorLike B>
auto solve_triangular(const A& a, const B& b, const TriangularSolveOptions& options = {},
                      Location caller = Location::current()) {
  return detail::linalg::solve_system<ops::MatrixTriangularSolve>(options, a, b, caller);
}

/// The lower triangular L with A = L L^H, for each Hermitian A, of which only the lower triangle is
/// read. Where A isn't positive definite that triangle of L is NaN, as in TensorFlow. The gradient
/// is Hermitian.
template <TensorLike A>
auto cholesky(A&& a, Location caller = Location::current()) {
  return detail::invoke<ops::Cholesky>({}, {caller}, std::forward<A>(a));
}

}  // namespace tfe

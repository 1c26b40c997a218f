#pragma once

#include <string_view>

#include "tfe/ops/triangular.hpp"

namespace tfe {

/// The options of `lstsq`.
struct LeastSquaresOptions {
  /// The weight of the solution's squared norm in what is minimised.
  double l2_regularizer = 0;
  /// Solves the normal equations by Cholesky. That is faster, but squares the condition number and
  /// needs full rank. A regulariser implies it.
  bool fast = false;
};

namespace ops {

struct MatrixSolveLs {
  static constexpr std::string_view name = "MatrixSolveLs";
  static constexpr std::string_view arguments = "matrix:T rhs:T l2_regularizer:float64";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  static constexpr bool broadcasts_batch = false;
  struct Attrs {
    /// As in TensorFlow, it counts only if `fast` is set.
    double l2_regularizer = 0;
    bool fast = true;
    void describe(auto& fields) {
      fields.host_input("l2_regularizer", l2_regularizer);
      fields.attribute("fast", fast);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& a, const Shape& b) {
    using namespace detail::linalg;
    if (attrs.l2_regularizer >= 0) {
      return solution_shape(TFE_TRY(as_matrices(a, "the matrix")), b, broadcasts_batch);
    }
    return invalid_argument("l2_regularizer must be 0 or more, got {}", attrs.l2_regularizer);
  }

  /// X is P B, with P the regularised pseudo-inverse of A, and P^H is that of A^H.
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using namespace detail::linalg;
    const Result<Tensor> a = op.input(0);
    const Result<Tensor> a_adjoint = tfe::adjoint(a);
    const Result<Tensor> dx = op.dy();
    Result<Tensor> db = fit(attrs, a_adjoint, dx);
    if (op.wrt() == 1) return db;

    const Result<Tensor> b = op.input(1);
    const Result<Tensor> x = op.output();
    const Result<Tensor> residual = minus(b, times(a, x));
    const Result<Tensor> dx_residual = minus(dx, times(a_adjoint, db));
    const MatrixShape matrices(op.shape());
    Result<Tensor> from_residuals;
    if (!attrs.fast || attrs.l2_regularizer == 0) {
      from_residuals = plus(times_adjoint(residual, fit(attrs, a, db)),
                            times_adjoint(fit(attrs, a_adjoint, x), dx_residual));
    } else if (matrices.rows >= matrices.columns) {
      from_residuals = times_adjoint(residual, solve_gram(attrs, op, a, dx));
    } else {
      from_residuals = times_adjoint(solve_gram(attrs, op, a_adjoint, b), dx_residual);
    }
    return minus(from_residuals, times_adjoint(db, x));
  }

 private:
  template <class Tensor>
  [[gnu::noinline]] static Result<Tensor> fit(const Attrs& attrs, const Result<Tensor>& a,
                                              const Result<Tensor>& b) {
    return detail::invoke<MatrixSolveLs>(attrs, {}, a, b);
  }

  /// (A^H A + regulariser I)^-1 B, for an A that is not wide.
  template <class Tensor>
  static Result<Tensor> solve_gram(const Attrs& attrs, const Backward<Tensor>& op,
                                   const Result<Tensor>& a, const Result<Tensor>& b) {
    using namespace detail::linalg;
    const Result<Tensor> ridge = tfe::diag(tfe::full<typename Tensor::value_type>(
        {MatrixShape(op.shape()).shorter_side()}, attrs.l2_regularizer, op.device()));
    const Result<Tensor> l = tfe::cholesky(plus(adjoint_times(a, a), ridge));
    return substitute(l, substitute(l, b, {}), {.adjoint = true});
  }
};

}  // namespace ops

namespace detail {
struct LeastSquaresOps : TypeList<ops::MatrixSolveLs> {
  static PrecompiledTable precompiled();
};
template <MemberOf<LeastSquaresOps> Def>
struct OpFamily<Def> : std::type_identity<LeastSquaresOps> {};
}  // namespace detail

/// The X that minimises the norm of A X - B, and the shortest such X if there are several. The
/// operands are as for `solve`, but A has any shape and rank. Its rank is judged by the precision
/// of its dtype, and the gradient takes that rank to stay the same.
template <TensorLike A, TensorLike B>
auto lstsq(const A& a, const B& b, const LeastSquaresOptions& options = {},
           Location caller = Location::current()) {
  return detail::linalg::solve_system<ops::MatrixSolveLs>(
      {options.l2_regularizer, options.fast || options.l2_regularizer > 0}, a, b, caller);
}

}  // namespace tfe

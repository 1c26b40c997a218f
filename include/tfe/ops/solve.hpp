#pragma once

// Square systems and inverses, by LU with row pivoting.

#include <string_view>
#include <utility>
#include <vector>

#include "tfe/ops/linear_system.hpp"

namespace tfe {

/// The options of `solve` and `inv`.
struct SolveOptions {
  /// Whether the matrix stands for its conjugate transpose.
  bool adjoint = false;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) { fields.attribute("adjoint", adjoint); }
};

namespace ops {

struct MatrixInverse {
  static constexpr std::string_view name = "MatrixInverse";
  static constexpr std::string_view arguments = "input:T";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::Outputs;
  using Attrs = SolveOptions;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& a) {
    return TFE_TRY(detail::linalg::as_square_matrices(a, "the input")).whole();
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using namespace detail::linalg;
    const Result<Tensor> inverse = op.output();
    return gradient_of_matrix(attrs.adjoint, inverse, adjoint_times(inverse, op.dy()));
  }
};

struct MatrixSolve {
  static constexpr std::string_view name = "MatrixSolve";
  static constexpr std::string_view arguments = "matrix:T rhs:T";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  static constexpr bool broadcasts_batch = false;
  using Attrs = SolveOptions;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& a, const Shape& b) {
    using namespace detail::linalg;
    return solution_shape(TFE_TRY(as_square_matrices(a, "the matrix")), b, broadcasts_batch);
  }

  /// Both gradients at once, so that the matrix is factored just once more.
  template <class Tensor>
  static Result<std::vector<Tensor>> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    std::vector<Tensor> both(2);
    both[1] = TFE_TRY(detail::invoke<MatrixSolve>({!attrs.adjoint}, {}, op.input(0), op.dy()));
    if (op.wants(0)) {
      both[0] =
          TFE_TRY(detail::linalg::gradient_of_matrix<Tensor>(attrs.adjoint, op.output(), both[1]));
    }
    return both;
  }
};

}  // namespace ops

namespace detail {
struct SolveOps : TypeList<ops::MatrixInverse, ops::MatrixSolve> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SolveOps> Def>
struct OpFamily<Def> : std::type_identity<SolveOps> {};
}  // namespace detail

/// The inverse of each square matrix. A pivot that is zero or NaN is an error; a matrix that is
/// only nearly singular is not.
template <TensorLike A>
auto inv(A&& a, const SolveOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::MatrixInverse>(options, {caller}, std::forward<A>(a));
}

/// X such that A X = B, for square A. `b` holds matrices, whose batch axes broadcast against those
/// of `a`, or is one vector. It fails where `inv` does.
template <TensorLike A, TensorLike B>
auto solve(const A& a, const B& b, const SolveOptions& options = {},
           Location caller = Location::current()) {
  return detail::linalg::solve_system<ops::MatrixSolve>(options, a, b, caller);
}

}  // namespace tfe

#pragma once

// The singular value decomposition.

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "tfe/ops/vector_phases.hpp"

namespace tfe {

/// The options of `svd`.
struct SvdOptions {
  /// Whether U and V are completed to squares.
  bool full_matrices = false;
};

namespace ops {

/// Its outputs are TensorFlow's: the singular values in the input's dtype, U, and V.
struct Svd {
  static constexpr std::string_view name = "Svd";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "s:T u:T v:T";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  struct Attrs {
    /// Without it U and V are scalar zeros.
    bool compute_uv = true;
    bool full_matrices = false;
    void describe(auto& fields) {
      fields.attribute("compute_uv", compute_uv);
      fields.attribute("full_matrices", full_matrices);
    }
  };

  static Result<std::array<Shape, 3>> shape(const Attrs& attrs, const Shape& a) {
    const auto matrices = TFE_TRY(detail::linalg::as_matrices(a, "the input"));
    const std::int64_t count = matrices.shorter_side();
    const auto vectors = [&](std::int64_t length) {
      if (!attrs.compute_uv) return Shape();
      return matrices.batch_of({length, attrs.full_matrices ? length : count});
    };
    return std::array{matrices.batch_of({count}), vectors(matrices.rows),
                      vectors(matrices.columns)};
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using namespace detail::linalg;
    if (op.shape().num_elements() == 0) return zero_gradient(op);
    const MatrixShape matrices(op.shape());
    const bool has_du = attrs.compute_uv && op.has_dy(1);
    const bool has_dv = attrs.compute_uv && op.has_dy(2);
    const bool completed = attrs.full_matrices && matrices.rows != matrices.columns;
    if (completed && (matrices.rows > matrices.columns ? has_du : has_dv)) {
      return fail(Code::Unimplemented,
                  "the full singular vectors of shape {} aren't unique, so they have no gradient; "
                  "leave full_matrices off",
                  op.shape());
    }
    std::tuple reduced(op.output(0), op.output(1), op.output(2));
    if (completed || !attrs.compute_uv) reduced = TFE_TRY(detail::invoke<Svd>({}, {}, op.input(0)));
    const Result<Tensor> u = std::get<1>(reduced);
    const Result<Tensor> v = std::get<2>(reduced);
    Result<Tensor> from_values = times_adjoint(u * as_row(real_part(op.dy(0))), v);
    if (!has_du && !has_dv) return from_values;
    return plus(from_values, gradient_of_vectors<Tensor>(matrices, std::get<0>(reduced), u, v,
                                                         has_du ? op.dy(1) : tfe::zeros_like(u),
                                                         has_dv ? op.dy(2) : tfe::zeros_like(v)));
  }

 private:
  template <class Tensor>
  static Result<Tensor> gradient_of_vectors(const detail::linalg::MatrixShape& matrices,
                                            const Result<Tensor>& s, const Result<Tensor>& u,
                                            const Result<Tensor>& v, const Result<Tensor>& du,
                                            // NOLINTNEXTLINE(performance-unnecessary-value-param)
                                            Result<Tensor> dv) {
    using namespace detail::linalg;
    if constexpr (detail::is_complex<typename Tensor::value_type>) {
      // A column of U turns with its column of V.
      dv = without_phase_slopes(v, dv, plus(phase_slopes(u, du), phase_slopes(v, dv)));
    }
    const Result<Tensor> row = as_row(s);
    const Result<Tensor> column = as_column(s);
    const Result<Tensor> within_u = adjoint_times(u, du);
    const Result<Tensor> within_v = adjoint_times(v, dv);
    // Partial fractions of the usual quotient by a difference of squares, which could overflow.
    const Result<Tensor> middle =
        plus(over(skew_part(plus(within_u, within_v)), minus(row, column)),
             over(skew_part(minus(within_u, within_v)), plus(row, column)));
    // The vectors on the longer side can also leave the space that they span.
    Result<Tensor> left = times(u, middle);
    if (matrices.rows > matrices.columns)
      left = plus(left, over(minus(du, times(u, within_u)), row));
    Result<Tensor> da = times_adjoint(left, v);
    if (matrices.rows >= matrices.columns) return da;
    return plus(da, times_adjoint(u, over(minus(dv, times(v, within_v)), row)));
  }
};

}  // namespace ops

namespace detail {
struct SvdOps : TypeList<ops::Svd> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SvdOps> Def>
struct OpFamily<Def> : std::type_identity<SvdOps> {};
}  // namespace detail

/// U, S and V^H, in NumPy's order, such that A = U diag(S) V^H. S is real and falling. For an m by
/// n matrix U and V have min(m, n) orthonormal columns, or are square with `full_matrices`, and the
/// largest entry of each of the first min(m, n) in V is real and positive. A matrix that holds NaN
/// or infinity gives NaN throughout.
///
/// The gradient leaves out what the vectors of a repeated or zero value don't determine. A factor
/// that `full_matrices` extends has none.
template <TensorLike A>
Result<std::tuple<detail::HandleOf<A>, detail::linalg::RealHandleOf<A>, detail::HandleOf<A>>> svd(
    A&& a, const SvdOptions& options = {}, Location caller = Location::current()) {
  const auto [s, u, v] = TFE_TRY(detail::invoke<ops::Svd>({.full_matrices = options.full_matrices},
                                                          {caller}, std::forward<A>(a)));
  const auto values = TFE_TRY(tfe::real(s, caller));
  return std::tuple(u, values, TFE_TRY(tfe::adjoint(v, caller)));
}

/// Just the singular values of `svd`, which is faster.
template <TensorLike A>
Result<detail::linalg::RealHandleOf<A>> svdvals(A&& a, Location caller = Location::current()) {
  const auto outputs =
      TFE_TRY(detail::invoke<ops::Svd>({.compute_uv = false}, {caller}, std::forward<A>(a)));
  return tfe::real(std::get<0>(outputs), caller);
}

}  // namespace tfe

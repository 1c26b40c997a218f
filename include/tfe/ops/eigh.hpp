#pragma once

// Eigenvalues and eigenvectors of Hermitian matrices.

#include <array>
#include <string_view>
#include <tuple>
#include <utility>

#include "tfe/ops/vector_phases.hpp"

namespace tfe {
namespace ops {

struct SelfAdjointEigV2 {
  static constexpr std::string_view name = "SelfAdjointEigV2";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "e:T v:T";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  struct Attrs {
    /// Without it the second output is a scalar zero.
    bool compute_v = true;
    void describe(auto& fields) { fields.attribute("compute_v", compute_v); }
  };

  static Result<std::array<Shape, 2>> shape(const Attrs& attrs, const Shape& a) {
    const auto matrices = TFE_TRY(detail::linalg::as_square_matrices(a, "the input"));
    return std::array{matrices.batch_of({matrices.rows}),
                      attrs.compute_v ? matrices.whole() : Shape()};
  }

  /// V (diag(de) + V^H dV / gaps) V^H, folded onto the triangle that is read.
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using namespace detail::linalg;
    if (op.shape().num_elements() == 0) return zero_gradient(op);
    Result<Tensor> v = op.output(1);
    if (!attrs.compute_v) {
      v = std::get<1>(TFE_TRY(detail::invoke<SelfAdjointEigV2>({}, {}, op.input(0))));
    }
    Result<Tensor> middle = tfe::diag(op.dy(0));
    if (attrs.compute_v && op.has_dy(1)) {
      const Result<Tensor> values = op.output(0);
      Result<Tensor> dv = op.dy(1);
      if constexpr (detail::is_complex<typename Tensor::value_type>) {
        dv = without_phase_slopes(v, dv, phase_slopes(v, dv));
      }
      middle = plus(middle, over(adjoint_times(v, dv), minus(as_row(values), as_column(values))));
    }
    return folded(hermitian_part(times_adjoint(times(v, middle), v)), true);
  }
};

}  // namespace ops

namespace detail {
struct EighOps : TypeList<ops::SelfAdjointEigV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<EighOps> Def>
struct OpFamily<Def> : std::type_identity<EighOps> {};
}  // namespace detail

/// The real eigenvalues of each Hermitian matrix in rising order, and a matrix whose columns are
/// their orthonormal eigenvectors, each with its largest entry real and positive. Only the lower
/// triangle is read; NaN or infinity there is an error.
///
/// As in TensorFlow, the gradient is zero above the diagonal. The vectors of a repeated eigenvalue
/// have no derivative within their space, and that part is left out.
template <TensorLike A>
Result<std::tuple<detail::linalg::RealHandleOf<A>, detail::HandleOf<A>>> eigh(
    A&& a, Location caller = Location::current()) {
  const auto [values, vectors] =
      TFE_TRY(detail::invoke<ops::SelfAdjointEigV2>({}, {caller}, std::forward<A>(a)));
  return std::tuple(TFE_TRY(tfe::real(values, caller)), vectors);
}

/// Just the eigenvalues of `eigh`, which is faster.
template <TensorLike A>
Result<detail::linalg::RealHandleOf<A>> eigvalsh(A&& a, Location caller = Location::current()) {
  const auto outputs = TFE_TRY(
      detail::invoke<ops::SelfAdjointEigV2>({.compute_v = false}, {caller}, std::forward<A>(a)));
  return tfe::real(std::get<0>(outputs), caller);
}

}  // namespace tfe

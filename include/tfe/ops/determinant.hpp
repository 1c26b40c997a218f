#pragma once

#include <array>
#include <string_view>
#include <tuple>
#include <utility>

#include "tfe/ops/complex.hpp"
#include "tfe/ops/solve.hpp"

namespace tfe {
namespace detail::linalg {

/// The gradient of `a`, from that of the complex logarithm of its determinant.
template <class Tensor>
[[gnu::noinline]] Result<Tensor> gradient_of_log_determinant(const Tensor& a,
                                                             const Result<Tensor>& dy) {
  return as_column(as_column(dy)) * tfe::inv(a, {.adjoint = true});
}

}  // namespace detail::linalg

namespace ops {

struct MatrixDeterminant {
  static constexpr std::string_view name = "MatrixDeterminant";
  static constexpr std::string_view arguments = "input:T";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  using Attrs = NoAttrs;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& a) {
    return TFE_TRY(detail::linalg::as_square_matrices(a, "the input")).batch;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::linalg::gradient_of_log_determinant(op.input(0),
                                                       op.dy() * tfe::conj(op.output()));
  }
};

struct LogMatrixDeterminant {
  static constexpr std::string_view name = "LogMatrixDeterminant";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "sign:T log_abs_determinant:T";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  using Attrs = NoAttrs;

  static Result<std::array<Shape, 2>> shape(const Attrs& attrs, const Shape& a) {
    const Shape batch = TFE_TRY(MatrixDeterminant::shape(attrs, a));
    return std::array{batch, batch};
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    using namespace detail::linalg;
    Result<Tensor> dy = real_part(op.dy(1));
    if constexpr (detail::is_complex<typename Tensor::value_type>) {
      // The sign turns with the imaginary part of the logarithm.
      dy = plus(dy, imaginary_part(op.dy(0) * tfe::conj(op.output(0))));
    }
    return gradient_of_log_determinant(op.input(0), dy);
  }
};

}  // namespace ops

namespace detail {
struct DeterminantOps : TypeList<ops::MatrixDeterminant, ops::LogMatrixDeterminant> {
  static PrecompiledTable precompiled();
};
template <MemberOf<DeterminantOps> Def>
struct OpFamily<Def> : std::type_identity<DeterminantOps> {};
}  // namespace detail

/// The determinant of each square matrix; 1 for an empty one. Its gradient fails where `inv` does.
template <TensorLike A>
auto det(A&& a, Location caller = Location::current()) {
  return detail::invoke<ops::MatrixDeterminant>({}, {caller}, std::forward<A>(a));
}

/// The determinant as a sign, of modulus 1, and the real logarithm of its modulus, which doesn't
/// overflow. A singular matrix gives 0 and minus infinity.
template <TensorLike A>
Result<std::tuple<detail::HandleOf<A>, detail::linalg::RealHandleOf<A>>> slogdet(
    A&& a, Location caller = Location::current()) {
  const auto [sign, logarithm] =
      TFE_TRY(detail::invoke<ops::LogMatrixDeterminant>({}, {caller}, std::forward<A>(a)));
  return std::tuple(sign, TFE_TRY(tfe::real(logarithm, caller)));
}

}  // namespace tfe

#pragma once

// Transposing each matrix of a batch, with or without conjugation.

#include <string_view>
#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/matrix_shape.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace ops {

struct ConjugateTranspose {
  static constexpr std::string_view name = "ConjugateTranspose";
  static constexpr std::string_view arguments = "x:T perm:Tperm";
  static constexpr bool composite = true;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::Same>;
  using Attrs = Transpose::Attrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    return tfe::conj(tfe::transpose(x, attrs.perm));
  }
};

}  // namespace ops

namespace detail {

struct AdjointOps : TypeList<ops::ConjugateTranspose> {
  static PrecompiledTable precompiled();
};
template <MemberOf<AdjointOps> Def>
struct OpFamily<Def> : std::type_identity<AdjointOps> {};

namespace linalg {

/// The permutation that swaps the last two axes of `x`.
[[gnu::noinline]] inline Result<Ints> last_axes_swapped(const AnyTensor& x) {
  const Shape shape = TFE_TRY(ranked_shape(x));
  TFE_TRY(as_matrices(shape, "the input"));
  return swap_with_last(shape.rank() - 2, shape.rank());
}

template <class Def, class X>
Result<HandleOf<X>> swap_last_axes(const X& x, Location caller) {
  const auto tensor = TFE_TRY(handle_of(x, Def::name, caller));
  const Ints perm = TFE_TRY(attributed(last_axes_swapped(tensor), Def::name, caller));
  return detail::invoke<Def>({perm}, {caller}, tensor);
}

}  // namespace linalg
}  // namespace detail

/// Swaps the last two axes.
template <TensorLike X>
auto matrix_transpose(const X& x, Location caller = Location::current()) {
  return detail::linalg::swap_last_axes<ops::Transpose>(x, caller);
}

/// Swaps the last two axes and conjugates.
template <TensorLike X>
auto adjoint(const X& x, Location caller = Location::current()) {
  return detail::linalg::swap_last_axes<ops::ConjugateTranspose>(x, caller);
}

}  // namespace tfe

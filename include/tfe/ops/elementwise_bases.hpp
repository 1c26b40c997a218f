#pragma once

// Bases that leave a built-in elementwise op little to state but its formulas.

#include <cstddef>

#include "tfe/ops/elementwise.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/operators.hpp"

namespace tfe::detail {

/// A function of one real or complex number, whose derivative is `Def::slope(x)`, written in ops.
/// Its gradient is zero wherever dy is, even at a pole.
template <class Def, class Functor>
struct Analytic : Unary<Functor> {
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const auto& /*attrs*/, Backward<Tensor>& op) {
    return multiply_no_nan(conj(Def::slope(op.input(0))), op.take_dy());
  }
};

/// An activation function whose gradient is the op `Grad`, of dy and the input or the output.
template <class Functor, class Grad, Saves Saved = Saves::Inputs>
struct WithFusedGradient : Unary<Functor> {
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr Saves saves = Saved;
  template <class Tensor>
  static Result<Tensor> gradient(const auto& attrs, Backward<Tensor>& op) {
    return detail::invoke<Grad>(attrs, {}, op.take_dy(),
                                Saved == Saves::Inputs ? op.input(0) : op.output());
  }
};

/// Such a `Grad`: its first input times a function of its second. `Def::curvature(x)` is the
/// derivative of that function, unless it is flat.
template <class Def, class Functor>
struct FusedGradient : Binary<Functor> {
  static constexpr DTypeSet dtypes = dtypes::floating;
  template <class Tensor>
  static Result<Tensor> gradient(const auto& attrs, Backward<Tensor>& op) {
    const Tensor x = op.input(1);
    if (op.wrt() == 0) return op.unbroadcast(detail::invoke<Def>(attrs, {}, op.take_dy(), x));
    if constexpr (requires { Def::curvature(x); }) {
      return op.unbroadcast(op.take_dy() * op.input(0) * Def::curvature(x));
    } else {
      return zeros_like(x);
    }
  }
};

/// A composite op from `Count` tensors to one, all of one dtype.
template <std::size_t Count>
struct ComposedElementwise {
  static constexpr bool composite = true;
  using Attrs = NoAttrs;
  using Inputs = SameArgs<Count>;
  using Outputs = SameArgs<1>;
};

}  // namespace tfe::detail

#pragma once

// The partial derivative of an elementwise op, as another elementwise op.

#include <cstddef>
#include <tuple>
#include <utility>

#include "tfe/math/dual.hpp"
#include "tfe/math/elementwise.hpp"

namespace tfe::detail {

/// An op whose `apply` is the `derivative` that `Def` states.
template <class Def>
struct StatedDerivative {
  using Attrs = typename Def::Attrs;
  template <class... X, class Stating = Def>
  static constexpr auto apply(const X&... x) -> decltype(Stating::derivative(x...)) {
    return Stating::derivative(x...);
  }
};

template <class Def, class... X>
concept StatesDerivative = AppliesTo<StatedDerivative<Def>, X...>;

/// Whether `Def` can be differentiated on these types: by what it states if `Stated`, else by
/// duals.
template <class Def, bool Stated, class... X>
concept HasDerivative =
    (Stated && StatesDerivative<Def, X...>) || (!Stated && AppliesTo<Def, Dual<X>...>);

/// The derivative of `Def` with respect to input `wrt`. That is a run-time value, so that an op
/// with n inputs costs one more loop to compile per order, not n.
template <class Def, bool Stated>
struct PartialFunctor : Elementwise {
  struct Attrs {
    typename Def::Attrs inner;
    int wrt;
    void describe_own(auto& fields) {
      fields.whole(inner);
      fields.attribute("wrt", wrt);
    }
  };

  template <class X, class... Rest>
    requires HasDerivative<Def, Stated, X, Rest...>
  static constexpr X apply(const Attrs& attrs, X first, Rest... rest) {
    return differentiate<X>(attrs, std::index_sequence_for<X, Rest...>{}, first, rest...);
  }

 private:
  template <class X, std::size_t... I, class... All>
  static constexpr X differentiate(const Attrs& attrs, std::index_sequence<I...> /*inputs*/,
                                   All... x) {
    const auto wrt = static_cast<std::size_t>(attrs.wrt);
    if constexpr (!Stated) {
      const auto y = evaluate<Def>(attrs.inner, Dual<X>(x, promote<X>(I == wrt ? 1 : 0))...);
      return promote<Dual<X>>(y).tangent;
    } else if constexpr (sizeof...(All) == 1) {
      return promote<X>(evaluate<StatedDerivative<Def>>(attrs.inner, x...));
    } else {
      const auto partials = evaluate<StatedDerivative<Def>>(attrs.inner, x...);
      X wanted = promote<X>(0);
      ((wanted = I == wrt ? promote<X>(std::get<I>(partials)) : wanted), ...);
      return wanted;
    }
  }
};

}  // namespace tfe::detail

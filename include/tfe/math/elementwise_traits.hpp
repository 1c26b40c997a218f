#pragma once

// What follows from an elementwise op's `apply`: its inputs, its output and its derivatives.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/core/signature.hpp"
#include "tfe/math/elementwise.hpp"
#include "tfe/math/partial.hpp"

namespace tfe::detail {

inline constexpr std::size_t most_elementwise_inputs = 8;

template <class Def, class X, std::size_t... I>
constexpr bool applies_to_count(std::index_sequence<I...> /*inputs*/) {
  return AppliesTo<Def, Repeated<I, X>...>;
}

template <class Def, class T, std::size_t Count = 1>
auto elementwise_inputs() {
  if constexpr (StatesInputs<Def>) {
    return typename Def::Inputs{};
  } else if constexpr (applies_to_count<Def, Computed<T>>(std::make_index_sequence<Count>{})) {
    return SameArgs<Count>{};
  } else if constexpr (Count < most_elementwise_inputs) {
    return elementwise_inputs<Def, T, Count + 1>();
  } else {
    static_assert(Count == 0,
                  "An elementwise op needs a static apply that takes one to eight scalars of the "
                  "tensor's dtype.");
  }
}

template <class Def, class T, class... In>
auto elementwise_outputs(Args<In...> /*inputs*/) {
  if constexpr (StatesOutputs<Def>) {
    return typename Def::Outputs{};
  } else {
    constexpr bool callable = AppliesTo<Def, Computed<ElementOfKind<In, T>>...>;
    static_assert(callable, "The function must take one scalar for each operand.");
    using Given = decltype(evaluate<Def>(std::declval<const typename Def::Attrs&>(),
                                         Computed<ElementOfKind<In, T>>{}...));
    static_assert(!std::is_integral_v<T> || std::is_integral_v<Given>,
                  "The function gives fractions, which an integer tensor would lose: convert the "
                  "operands with tfe::cast, or limit the op's dtypes.");
    return Args<std::conditional_t<std::is_same_v<Given, bool>, bool, arg::Same>>{};
  }
}

/// How many derivatives dual numbers have already taken to arrive at `Def`.
template <class Def>
constexpr int dual_order_of() {
  if constexpr (requires { Def::dual_order; }) {
    return Def::dual_order;
  } else {
    return 0;
  }
}

/// How many derivatives of any kind lead to `Def`.
template <class Def>
constexpr std::uint8_t partial_order_of() {
  if constexpr (requires { Def::partial_order; }) {
    return Def::partial_order;
  } else {
    return 0;
  }
}

/// Whether `Def` reads state that may change or vanish after the call, as a lambda's captures do.
template <class Def>
inline constexpr bool has_outside_state = requires { requires Def::outside_state; };

template <class Def, std::size_t Count, bool Stated>
struct Partial : PartialFunctor<Def, Stated> {
  static constexpr std::string_view name = Def::name;
  static constexpr bool borrows_name = true;
  static constexpr int dual_order = dual_order_of<Def>() + (Stated ? 0 : 1);
  static constexpr std::uint8_t partial_order = partial_order_of<Def>() + 1;
  static constexpr bool outside_state = has_outside_state<Def>;
  using Inputs = SameArgs<Count>;
  using Outputs = SameArgs<1>;
};

/// Where the gradient of an elementwise op comes from.
enum class Slope : std::uint8_t { OwnRuleOrNone, Stated, Duals, Exhausted };

template <class Def, class T, class Outputs, std::size_t... I>
constexpr Slope slope_of(std::index_sequence<I...> /*inputs*/) {
  constexpr bool smooth = dtypes::floating.contains(dtype_of<T>) &&
                          std::is_same_v<Outputs, SameArgs<1>> && is_differentiable<Def>();
  if constexpr (!smooth || NamesGradient<Def>) {
    return Slope::OwnRuleOrNone;
  } else if constexpr (dual_order_of<Def>() == 2) {
    return Slope::Exhausted;
  } else if constexpr (NamesDerivative<Def>) {
    static_assert(StatesDerivative<Def, Repeated<I, Computed<T>>...>,
                  "An elementwise op's derivative must be static and take the arguments of apply.");
    return Slope::Stated;
  } else {
    constexpr bool takes_duals = HasDerivative<Def, false, Repeated<I, Computed<T>>...>;
    return takes_duals ? Slope::Duals : Slope::OwnRuleOrNone;
  }
}

/// The message for integers that `Def` refuses; empty if it takes all.
template <class Def>
constexpr std::string_view integer_rule_of() {
  if constexpr (requires { Def::integer_rule; }) {
    return Def::integer_rule;
  } else {
    return {};
  }
}

}  // namespace tfe::detail

#pragma once

// Fills in the rest of an elementwise op's definition from its `apply`.

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/elementwise.hpp"
#include "tfe/math/partial.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe::detail {

struct BroadcastRule {
  static constexpr bool broadcasts = true;

  static Result<Shape> shape(const auto& /*attrs*/, const Shape& x) { return x; }
  static Result<Shape> shape(const auto& /*attrs*/, const Shape& x, const Shape& y) {
    return broadcast_shapes(x, y);
  }
  static Result<Shape> shape(const auto& attrs, const Shape& x, const Shape& y, const Shape& z,
                             const auto&... rest) {
    return shape(attrs, TFE_TRY(broadcast_shapes(x, y)), z, rest...);
  }
};

/// Bases of the built-in ops, whose arithmetic is a functor from `math/`.
template <class Functor, class Out = arg::Same>
struct Unary : Elementwise, Functor {
  using Formula = Functor;
  using Inputs = SameArgs<1>;
  using Outputs = Args<Out>;
};

template <class Functor, class Out = arg::Same>
struct Binary : Elementwise, Functor {
  using Formula = Functor;
  using Inputs = SameArgs<2>;
  using Outputs = Args<Out>;
};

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

/// Whether `Def` reads state that may change or vanish after the call, as a lambda's captures do.
template <class Def>
inline constexpr bool has_outside_state = requires { requires Def::outside_state; };

template <class Def, std::size_t Count, bool Stated>
struct Partial : PartialFunctor<Def, Stated> {
  static constexpr std::string_view name = Def::name;
  static constexpr bool borrows_name = true;
  static constexpr int dual_order = dual_order_of<Def>() + (Stated ? 0 : 1);
  static constexpr bool outside_state = has_outside_state<Def>;
  using Inputs = SameArgs<Count>;
  using Outputs = SameArgs<1>;
};

/// The gradient rule of an op that states none: dy times the partial derivative.
template <class Def, bool Stated, std::size_t... I>
struct ChainRule {
  static constexpr bool saves_partials = has_outside_state<Def>;

  template <class Tensor>
  static Result<Tensor> partial(const typename Def::Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<Partial<Def, sizeof...(I), Stated>>({attrs, op.wrt()}, {},
                                                              op.input(int{I})...);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const typename Def::Attrs& attrs, Backward<Tensor>& op) {
    Result<Tensor> slope = saves_partials ? op.input(op.wrt()) : partial(attrs, op);
    return op.unbroadcast(multiply_no_nan(std::move(slope), op.take_dy()));
  }
};

struct PastSecondOrder {
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const auto& /*attrs*/, Backward<Tensor>& /*op*/) {
    return fail(Code::Unimplemented,
                "dual numbers give two orders of derivatives; state `derivative` for a third, or "
                "`gradient` for any");
  }
};

template <class Def, class T, class Outputs, std::size_t... I>
auto elementwise_rule(std::index_sequence<I...> /*inputs*/) {
  constexpr bool smooth = dtypes::floating.contains(dtype_of<T>) &&
                          std::is_same_v<Outputs, SameArgs<1>> && is_differentiable<Def>();
  if constexpr (!smooth || NamesGradient<Def>) {
    return std::type_identity<Def>{};
  } else if constexpr (dual_order_of<Def>() == 2) {
    return std::type_identity<PastSecondOrder>{};
  } else if constexpr (NamesDerivative<Def>) {
    static_assert(StatesDerivative<Def, Repeated<I, Computed<T>>...>,
                  "An elementwise op's derivative must be static and take the arguments of apply.");
    return std::type_identity<ChainRule<Def, true, I...>>{};
  } else if constexpr (HasDerivative<Def, false, Repeated<I, Computed<T>>...>) {
    return std::type_identity<ChainRule<Def, false, I...>>{};
  } else {
    return std::type_identity<Def>{};
  }
}

template <class Def>
concept StatesShape = requires { &Def::shape; };

template <std::derived_from<Elementwise> Def, class T>
struct OpTraits<Def, T> {
  using Inputs = decltype(elementwise_inputs<Def, T>());
  using Outputs = decltype(elementwise_outputs<Def, T>(Inputs{}));
  using ShapeRule = std::conditional_t<StatesShape<Def>, Def, BroadcastRule>;
  using Rule = typename decltype(elementwise_rule<Def, T, Outputs>(
      std::make_index_sequence<Inputs::size>{}))::type;
};

}  // namespace tfe::detail

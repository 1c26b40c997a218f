#pragma once

// Fills in the rest of an elementwise op's definition from its `apply`.

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/elementwise_traits.hpp"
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

/// The gradient rule of an op that states none: dy times the partial derivative.
template <class Def, bool Stated, std::size_t... I>
struct ChainRule {
  static constexpr bool saves_partials = has_outside_state<Def>;
  using PartialOp = Partial<Def, sizeof...(I), Stated>;

  template <class Tensor>
  static Result<Tensor> partial(const typename Def::Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<PartialOp>({attrs, op.wrt()}, {}, op.input(int{I})...);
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
auto elementwise_rule(std::index_sequence<I...> inputs) {
  constexpr Slope slope = slope_of<Def, T, Outputs>(inputs);
  if constexpr (slope == Slope::OwnRuleOrNone) {
    return std::type_identity<Def>{};
  } else if constexpr (slope == Slope::Exhausted) {
    return std::type_identity<PastSecondOrder>{};
  } else {
    return std::type_identity<ChainRule<Def, slope == Slope::Stated, I...>>{};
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

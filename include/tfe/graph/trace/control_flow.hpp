#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tfe/graph/trace/structure.hpp"

namespace tfe {
namespace detail::tracing {

TFE_DETAIL_LINKED Result<TensorList> run_cond(const AnyTensor& predicate, const Routine& if_true,
                                              const Routine& if_false, Location caller);

/// `condition` returns one tensor.
TFE_DETAIL_LINKED Result<TensorList> run_while(const Routine& condition, const Routine& body,
                                               TensorList state, Location caller);

/// Whether a simplified structure holds nothing but tensors.
template <class Plain>
constexpr bool is_all_tensors() {
  if constexpr (Dictionary<Plain>) {
    return is_all_tensors<typename Plain::mapped_type>();
  } else if constexpr (Record<Plain>) {
    return is_all_tensors<decltype(tie_members(std::declval<Plain&>()))>();
  } else if constexpr (Sequence<Plain>) {
    return is_all_tensors<std::remove_cvref_t<ItemOf<Plain>>>();
  } else if constexpr (TupleLike<Plain>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (is_all_tensors<std::remove_cvref_t<std::tuple_element_t<I, Plain>>>() && ...);
    }(std::make_index_sequence<std::tuple_size_v<Plain>>{});
  } else {
    return AnyTensorLike<Plain> && !is_variable<Plain>;
  }
}

/// A loop's state as the arguments of its callables.
template <class Plain>
auto spread(Plain state) {
  if constexpr (TupleLike<Plain> && !Sequence<Plain>) {
    return state;
  } else {
    return std::tuple<Plain>(std::move(state));
  }
}

}  // namespace detail::tracing

/// The result of `if_true()` or of `if_false()`, as the one element of the bool tensor `predicate`
/// says. Both return the same tensors, ranges and tuples of them, or nothing; the shapes may
/// differ. Eagerly just one of them is called. A trace records both, and each run takes one.
template <detail::AnyTensorLike Predicate, class IfTrue, class IfFalse>
auto cond(const Predicate& predicate, const IfTrue& if_true, const IfFalse& if_false,
          Location caller = Location::current())
    -> detail::tracing::Outcome<std::invoke_result_t<const IfTrue&>> {
  namespace tracing = detail::tracing;
  using Plain = tracing::Values<std::invoke_result_t<const IfTrue&>>;
  static_assert(std::is_same_v<Plain, tracing::Values<std::invoke_result_t<const IfFalse&>>>,
                "The branches of cond must return the same dtypes, grouped in the same way.");
  tracing::Form<Plain> form;
  const auto erased = [&](const auto& branch) -> tracing::Routine {
    return [&](std::span<const AnyTensor> /*none*/) -> Result<tracing::TensorList> {
      return form.take_apart(TFE_TRY(tracing::apply_for_values(branch, std::tuple<>(), caller)),
                             "the branches must return equal numbers and ranges of equal lengths");
    };
  };
  const AnyTensor truth = TFE_TRY(detail::erased_of(predicate, "cond", caller));
  return tracing::outcome_of(form.assemble(TFE_TRY(detail::attributed_if_unnamed(
      tracing::run_cond(truth, erased(if_true), erased(if_false), caller), "cond", caller))));
}

/// Replaces the state by `body(state)` for as long as `condition(state)`, a bool tensor of one
/// element, is true, and returns the last. The state starts as `initial`: a tensor, a range, a
/// struct, or a tuple, whose items are then separate arguments. Its shapes may change as it goes,
/// and its dtypes may not. A stop request ends the loop.
template <class Condition, class Body, class State>
auto while_loop(const Condition& condition, const Body& body, const State& initial,
                Location caller = Location::current()) -> Result<detail::tracing::Values<State>> {
  namespace tracing = detail::tracing;
  using Plain = tracing::Values<State>;
  static_assert(tracing::is_all_tensors<Plain>(),
                "A loop's state holds only tensors: make a number one with tfe::tensor.");
  tracing::Form<Plain> form;
  const auto call = [&](const auto& callable, std::span<const AnyTensor> state) {
    return tracing::apply_for_values(
        callable, tracing::spread(form.assemble({state.begin(), state.end()})), caller);
  };
  const auto test = [&](std::span<const AnyTensor> state) -> Result<tracing::TensorList> {
    const auto truth = TFE_TRY(call(condition, state));
    static_assert(detail::AnyTensorLike<decltype(truth)>, "A loop's condition returns a tensor.");
    return tracing::TensorList{truth};
  };
  const auto step = [&](std::span<const AnyTensor> state) -> Result<tracing::TensorList> {
    auto next = TFE_TRY(call(body, state));
    static_assert(std::is_same_v<decltype(next), Plain>,
                  "A loop's body returns the dtypes of its state, grouped in the same way.");
    return form.take_apart(std::move(next), "the body must keep the lengths of the state's ranges");
  };
  const auto loop = [&]() -> Result<Plain> {
    tracing::TensorList state =
        TFE_TRY(form.take_apart(TFE_TRY(tracing::values_in(initial, caller))));
    return form.assemble(TFE_TRY(tracing::run_while(test, step, std::move(state), caller)));
  };
  return detail::attributed_if_unnamed(loop(), "while_loop", caller);
}

}  // namespace tfe

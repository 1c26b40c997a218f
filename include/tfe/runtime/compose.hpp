#pragma once

// Runs an op that is written in other ops, and so needs no shape rule, kernel or gradient.

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/runtime/backward.hpp"

namespace tfe::detail {

template <class Def>
concept Composite = requires { requires Def::composite; };

template <class Kind, class Tensor>
auto composite_argument(const Call& call, std::size_t index) {
  if constexpr (std::is_same_v<Kind, arg::List> || std::is_same_v<Kind, arg::AnyList>) {
    using Item = std::conditional_t<std::is_same_v<Kind, arg::List>, arg::Same, arg::Index>;
    std::vector<RuleArgument<Item, Tensor>> list;
    list.reserve(call.inputs.size());
    for (const Operand& input : call.inputs)
      list.push_back(rule_argument<Item, Tensor>(input.tensor()));
    return list;
  } else {
    return rule_argument<Kind, Tensor>(call.input(index));
  }
}

/// Appends a tensor, or those of a tuple or vector.
template <class Made>
void collect_outputs(const Made& made, Tensors& outputs) {
  if constexpr (std::is_convertible_v<const Made&, const AnyTensor&>) {
    outputs.push_back(made);
  } else if constexpr (requires { made.begin(); }) {
    for (const auto& each : made) collect_outputs(each, outputs);
  } else {
    std::apply([&](const auto&... each) { (collect_outputs(each, outputs), ...); }, made);
  }
}

template <class Def, class Tensor, class Inputs = typename Def::Inputs,
          class = std::make_index_sequence<Inputs::size>>
struct ComposeThunk;

template <class Def, class Tensor, class... In, std::size_t... I>
struct ComposeThunk<Def, Tensor, Args<In...>, std::index_sequence<I...>> {
  static Status run(const Call& call, Tensors& outputs) {
    const auto& attrs = *static_cast<const typename Def::Attrs*>(call.attrs);
    collect_outputs(
        TFE_TRY(Def::template compose<Tensor>(attrs, composite_argument<In, Tensor>(call, I)...)),
        outputs);
    return {};
  }
};

}  // namespace tfe::detail

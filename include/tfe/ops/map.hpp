#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/elementwise.hpp"
#include "tfe/runtime/op.hpp"

namespace tfe {
namespace detail {

template <class Function, std::size_t Count>
struct Mapped : Elementwise {
  static constexpr std::string_view name = "Map";
  static constexpr bool outside_state = true;
  using Attrs = Function;
  using Inputs = SameArgs<Count>;

  template <class... X>
  static constexpr auto apply(const Function& function, X... x) -> decltype(function(x...)) {
    return function(x...);
  }
};

}  // namespace detail

/// Applies `function` to up to eight operands, element by element with broadcasting, in one pass.
/// It follows the rules of `Elementwise::apply`, and may run on several threads at once. A tape
/// takes its derivatives at once, so captures may change or end after the call. A traced function
/// keeps a copy of `function` to run in each call, so whatever that refers to must outlive it.
template <class Function, TFE_DETAIL_OPERAND_TYPES>
auto map(Function function, TFE_DETAIL_OPERANDS) {
  constexpr std::size_t count = detail::count_present<A, B, C, D, E, F, G, H>;
  using Device = typename decltype(detail::deduce_types<A, B, C, D, E, F, G, H>(Args<>{}))::Device;
  static_assert(!std::is_same_v<Device, Cuda>,
                "tfe::map can't run a lambda on a GPU: write it as a tfe::Elementwise op, and name "
                "that in TFE_CUDA_ELEMENTWISE.");
  return detail::invoke_present<detail::Mapped<Function, count>>(function, {caller},
                                                                 TFE_DETAIL_FORWARD_OPERANDS);
}

}  // namespace tfe

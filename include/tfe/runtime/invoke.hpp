#pragma once

// The typed shell over `dispatch`: checks operand types at compile time and types the outputs.

#include <array>
#include <cstddef>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/runtime/dispatch.hpp"
#include "tfe/runtime/op_info.hpp"
#include "tfe/runtime/operand.hpp"
#include "tfe/runtime/short_run.hpp"

namespace tfe::detail {

template <class Kind, class T, class Device>
auto typed_output(Tensors& outputs, std::size_t index) {
  if constexpr (std::is_same_v<Kind, arg::List>) {
    std::vector<TensorHandle<T, Device>> list;
    list.reserve(outputs.size());
    for (AnyTensor& output : outputs) list.emplace_back(Unchecked{}, std::move(output));
    return list;
  } else if constexpr (std::is_same_v<Kind, arg::AnyList>) {
    return std::vector<AnyTensor>(outputs.begin(), outputs.end());
  } else if constexpr (std::is_void_v<ElementOfKind<Kind, T>>) {
    return std::move(outputs[index]);
  } else {
    return TensorHandle<ElementOfKind<Kind, T>, Device>(Unchecked{}, std::move(outputs[index]));
  }
}

/// Nothing, one output, or a tuple of them.
template <class T, class Device, class... Out, std::size_t... O>
auto typed_outputs([[maybe_unused]] Tensors& outputs, Args<Out...> /*kinds*/,
                   std::index_sequence<O...> /*positions*/) {
  if constexpr (sizeof...(Out) == 1) {
    return typed_output<Out..., T, Device>(outputs, 0);
  } else if constexpr (sizeof...(Out) > 1) {
    return std::tuple(typed_output<Out, T, Device>(outputs, O)...);
  }
}

template <class T, class Device, class Outputs>
using Returned = decltype(typed_outputs<T, Device>(std::declval<Tensors&>(), Outputs{},
                                                   std::make_index_sequence<Outputs::size>{}));

template <class T, class Device, class Outputs>
[[gnu::noinline]] Result<Returned<T, Device, Outputs>> dispatch_typed(Call& call) {
  if constexpr (std::is_same_v<Device, Cpu> || std::is_same_v<Device, Cuda>) {
    if (call.site.device != nullptr || std::is_same_v<Device, Cuda>) {
      TFE_TRY(check_typed_family(call, Device::name));
    }
  }
  Tensors outputs;
  TFE_TRY(dispatch(call, outputs));
  if constexpr (Outputs::size == 0) {
    return {};
  } else {
    return typed_outputs<T, Device>(outputs, Outputs{}, std::make_index_sequence<Outputs::size>{});
  }
}

template <class T, std::size_t Arity>
[[gnu::noinline]] Result<TensorHandle<T>> dispatch_elementwise(const OpInfo* op, const void* attrs,
                                                               Operand* operands,
                                                               const CallSite& site) {
  AnyTensor output = try_short_run<Arity>(*op, attrs, operands, site);
  if (!output.is_null()) return TensorHandle<T>(Unchecked{}, std::move(output));
  Call call = {op, attrs, {operands, Arity}, site};
  return dispatch_typed<T, Cpu, Args<arg::Same>>(call);
}

template <class Traits>
concept MayRunShort = Traits::ShapeRule::broadcasts && Traits::Inputs::size > 0 &&
                      std::is_same_v<typename Traits::Outputs, Args<arg::Same>>;

template <class Def, class T, class Device>
using ResultOfOp = Result<Returned<T, Device, typename OpTraits<Def, T>::Outputs>>;

/// Runs `Def` for data of type `T` on operands that are already checked and erased.
template <class Def, class T, class Device>
ResultOfOp<Def, T, Device> run_op(const typename Def::Attrs& attrs, std::span<Operand> operands,
                                  const CallSite& site) {
  using Family = typename KernelFamily<Device>::type;
  if constexpr (std::is_same_v<Device, Family>) {
    constexpr bool allowed = dtypes_of<Def>().contains(dtype_of<T>);
    static_assert(allowed, "This op doesn't take tensors of this dtype: convert with tfe::cast.");
    constexpr bool lacks_kernel =
        allowed && !Precompiled<Def, Family> && !HasKernel<Def, Family, T>;
    static_assert(!lacks_kernel || !std::is_same_v<Family, Cuda>,
                  "This op has no CUDA kernel for this dtype: move its operands to the CPU with "
                  "tfe::copy_to, or give it one as docs/cuda.md shows.");
    static_assert(!lacks_kernel || std::is_same_v<Family, Cuda> || std::is_same_v<Family, Plugin>,
                  "This op has no kernel for this device and dtype: specialise tfe::Kernel before "
                  "the first call or, for an elementwise op, include <tfe/custom_op.hpp>.");
  }
  using Traits = OpTraits<Def, T>;
  if constexpr (std::is_same_v<Device, Cpu> && MayRunShort<Traits>) {
    return dispatch_elementwise<T, Traits::Inputs::size>(op_info<Def, Cpu, T>(), &attrs,
                                                         operands.data(), site);
  } else {
    Call call = {op_info<Def, Family, T>(), &attrs, operands, site};
    return dispatch_typed<T, Device, typename Traits::Outputs>(call);
  }
}

template <class Kind, class T, class Device, class X>
Operand operand_of_kind(X&& x, Location caller) {
  if constexpr (std::is_same_v<std::remove_cvref_t<X>, AnyTensor>) {
    static_assert(std::is_same_v<Kind, arg::Index> || is_resource_kind<Kind>,
                  "This operand needs a static dtype: give it one with tfe::as<T>.");
    return {x, false};
  } else if constexpr (is_resource_kind<Kind>) {
    static_assert(HasResource<X>, "This operand must be a resource, or the handle of one.");
    return resource_operand(x);
  } else if constexpr (std::is_same_v<Kind, arg::Index> && Scalar<X>) {
    return make_operand<std::int64_t, Device>(x, caller);
  } else if constexpr (std::is_same_v<Kind, arg::Index>) {
    static_assert(IndexLike<X>, "Indices must be integers: convert them with tfe::cast.");
    return make_operand<ElementOf<X>, Device>(std::forward<X>(x), caller);
  } else {
    return make_operand<ElementOfKind<Kind, T>, Device>(std::forward<X>(x), caller);
  }
}

/// Runs `Def` with its dtype and device given.
template <class Def, class T, class Device, class... X>
ResultOfOp<Def, T, Device> invoke_as(const typename Def::Attrs& attrs, const CallSite& site,
                                     X&&... x) {
  using Inputs = typename OpTraits<Def, T>::Inputs;
  static_assert(Inputs::size == sizeof...(X), "This op takes another number of operands.");
  auto operands = [&]<class... In>(Args<In...>) {
    return std::array<Operand, sizeof...(X)>{
        operand_of_kind<In, T, Device>(std::forward<X>(x), site.location)...};
  }(Inputs{});
  return run_op<Def, T, Device>(attrs, operands, site);
}

/// What one operand says about an op's dtype and device.
template <class Kind, class X>
struct Evidence {
  using Elements = void;
  using Number = std::conditional_t<std::is_same_v<Kind, arg::Same>, std::remove_cvref_t<X>, void>;
  using Device = void;
};
template <class Kind, TensorLike X>
struct Evidence<Kind, X> {
  using Elements = std::conditional_t<std::is_same_v<Kind, arg::Same>, ElementOf<X>, void>;
  using Number = void;
  using Device = DeviceOf<X>;
};

template <class... E>
struct Deduced {
  using T = typename FirstOf<typename E::Elements..., typename E::Number...>::type;
  using Device = typename FirstOf<typename E::Device..., Cpu>::type;
};

template <class... X, class... In>
  requires(sizeof...(X) == sizeof...(In))
Deduced<Evidence<In, X>...> deduce_types(Args<In...>);
template <class... X>
Deduced<Evidence<arg::Same, X>...> deduce_types(...);

template <class Def>
auto stated_inputs() {
  if constexpr (StatesInputs<Def>) {
    return typename Def::Inputs{};
  } else {
    return Args<>{};
  }
}

/// Runs `Def`. The first tensor among the operands of the op's dtype decides that dtype; if all are
/// numbers, the first number does.
template <class Def, class... X>
auto invoke(const typename Def::Attrs& attrs, const CallSite& site, X&&... x) {
  using Types = decltype(deduce_types<X...>(stated_inputs<Def>()));
  using T = std::conditional_t<Typeless<Def>, bool, typename Types::T>;
  static_assert(Element<T>,
                "The op's dtype must come from an operand: pass a tensor, a Result of one, a "
                "Variable, or a number of an element type.");
  return invoke_as<Def, T, typename Types::Device>(attrs, site, std::forward<X>(x)...);
}

template <class Range>
using ItemOf = decltype(*std::begin(std::declval<const Range&>()));

template <class Range>
concept TensorRange = TensorLike<ItemOf<Range>>;

/// Runs an op whose input is an `arg::List`.
template <class Def, TensorRange Range>
auto invoke_on_list(const typename Def::Attrs& attrs, const CallSite& site, const Range& tensors) {
  using T = ElementOf<ItemOf<Range>>;
  using Device = DeviceOf<ItemOf<Range>>;
  SmallVector<Operand, 4> operands;
  // Each operand holds its own reference, since a range may make its items on the fly.
  for (const auto& tensor : tensors) {
    operands.emplace_back(
        tensor_of(make_operand<T, Device>(tensor, site.location), Def::name, site.location));
  }
  return run_op<Def, T, Device>(attrs, {operands.data(), operands.size()}, site);
}

/// Gives an `arg::Chosen` output the static type that the caller chose.
template <class T, class X>
Result<TensorHandle<T, DeviceOf<X>>> chosen(Result<AnyTensor> output) {
  return assume<T, DeviceOf<X>>(std::move(output));
}

}  // namespace tfe::detail

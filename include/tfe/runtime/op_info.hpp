#pragma once

// Erases a definition, its kernel and its gradient rule into an `OpInfo`.

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/runtime/attr_exchange.hpp"
#include "tfe/runtime/attr_sink.hpp"
#include "tfe/runtime/backward.hpp"
#include "tfe/runtime/call.hpp"
#include "tfe/runtime/compose.hpp"
#include "tfe/runtime/kernel.hpp"
#include "tfe/runtime/resource.hpp"

namespace tfe::detail {

template <class Attrs>
constexpr auto attrs_maker() {
  void (*make)(void*) = nullptr;
  if constexpr (std::is_default_constructible_v<Attrs>) make = [](void* to) { new (to) Attrs(); };
  return make;
}

template <class Attrs>
inline constexpr AttrsType attrs_type = {
    sizeof(Attrs),
    [](void* to, const void* from) { new (to) Attrs(*static_cast<const Attrs*>(from)); },
    [](void* attrs) { static_cast<Attrs*>(attrs)->~Attrs(); },
    attrs_shower<Attrs>(),
    attrs_maker<Attrs>(),
    [](void* attrs, AttrExchange& peer) { peer.whole(*static_cast<Attrs*>(attrs)); }};

template <class Kind>
decltype(auto) shape_argument(const Call& call, std::size_t index) {
  if constexpr (std::is_same_v<Kind, arg::List> || std::is_same_v<Kind, arg::AnyList>) {
    std::vector<Shape> shapes;
    shapes.reserve(call.inputs.size());
    for (const Operand& input : call.inputs.subspan(index))
      shapes.push_back(input.tensor().shape());
    return shapes;
  } else {
    return (data_of(call.input(index))->shape);
  }
}

/// Finds the resource that an input of this kind stands for, if it stands for one.
template <class Kind>
Status hold_resource([[maybe_unused]] const Call& call, [[maybe_unused]] std::size_t index,
                     [[maybe_unused]] std::shared_ptr<void>& held) {
  if constexpr (ObjectKind<Kind>) {
    held = TFE_TRY(object_behind(call.input(index), resource_kind<typename Kind::type>));
  }
  return {};
}

template <class Kind, class T>
decltype(auto) input_argument(const Call& call, std::size_t index,
                              [[maybe_unused]] void* held = nullptr) {
  if constexpr (std::is_same_v<Kind, arg::List>) {
    std::vector<View<const T>> views;
    views.reserve(call.inputs.size());
    for (const Operand& input : call.inputs) views.emplace_back(input.tensor());
    return views;
  } else if constexpr (std::is_same_v<Kind, arg::AnyList>) {
    std::vector<AnyTensor> tensors;
    tensors.reserve(call.inputs.size());
    for (const Operand& input : call.inputs.subspan(index)) tensors.push_back(input.tensor());
    return tensors;
  } else if constexpr (ObjectKind<Kind>) {
    return *static_cast<typename Kind::type*>(held);
  } else if constexpr (std::is_same_v<Kind, arg::Index>) {
    return IndexView(call.input(index));
  } else if constexpr (std::is_same_v<Kind, ResourceArg>) {
    return call.input(index);
  } else {
    return View<const ElementOfKind<Kind, T>>(call.input(index));
  }
}

template <class Kind, class T, bool KernelAllocates>
auto output_argument(const Call& call, const OutputSpec* specs, Tensors& outputs,
                     std::size_t index) {
  if constexpr (std::is_same_v<Kind, arg::List> || std::is_same_v<Kind, arg::AnyList>) {
    using Item = std::conditional_t<std::is_same_v<Kind, arg::List>, arg::Same, arg::Chosen>;
    std::vector<decltype(output_argument<Item, T, KernelAllocates>(call, specs, outputs, 0))> list;
    list.reserve(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      list.push_back(output_argument<Item, T, KernelAllocates>(call, specs, outputs, i));
    }
    return list;
  } else if constexpr (KernelAllocates) {
    return Output<ElementOfKind<Kind, T>>(outputs[index], specs[index], *call.site.device);
  } else if constexpr (std::is_void_v<ElementOfKind<Kind, T>>) {
    return AnyView(outputs[index]);
  } else {
    return View<ElementOfKind<Kind, T>>(outputs[index]);
  }
}

inline Status check_index_input(const Call& call, std::size_t index) {
  if (dtypes::integer.contains(call.input(index).dtype())) return {};
  return invalid_argument("input {} must hold integers, got {}", index, call.input(index).dtype());
}

/// Unpacks an erased call for a shape rule. It doesn't depend on the dtype, so ops with the same
/// rule share one. `Chooser` has `output_dtype`, if an output needs it.
template <class Rule, class Attrs, class Chooser, class Inputs, class Outputs,
          class = std::make_index_sequence<Inputs::size>,
          class = std::make_index_sequence<Outputs::size>>
struct ShapeThunk;

template <class Rule, class Attrs, class Chooser, class... In, class... Out, std::size_t... I,
          std::size_t... O>
struct ShapeThunk<Rule, Attrs, Chooser, Args<In...>, Args<Out...>, std::index_sequence<I...>,
                  std::index_sequence<O...>> {
  static Status infer(const Call& call, [[maybe_unused]] OutputSpecs& specs) {
    if constexpr ((std::is_same_v<In, arg::Index> || ...)) {
      for (const std::size_t index : {(std::is_same_v<In, arg::Index> ? I : sizeof...(I))...}) {
        if (index < sizeof...(I)) TFE_TRY(check_index_input(call, index));
      }
    }
    static_assert(
        requires { Rule::shape(attrs_of(call), shape_argument<In>(call, I)...).error(); },
        "A shape rule is static, takes the Attrs and one Shape per input, and returns a Result.");
    auto shapes = Rule::shape(attrs_of(call), shape_argument<In>(call, I)...);
    if (!shapes) [[unlikely]]
      return Failure(std::move(shapes.error()));
    if constexpr (std::is_same_v<Args<Out...>, Args<arg::List>>) {
      for (Shape& shape : *shapes) specs.emplace_back(call.op->dtype, std::move(shape));
    } else if constexpr (std::is_same_v<Args<Out...>, Args<arg::AnyList>>) {
      for (Shape& shape : *shapes) {
        specs.emplace_back(Chooser::output_dtype(attrs_of(call), specs.size()), std::move(shape));
      }
    } else if constexpr (sizeof...(Out) == 1) {
      (specs.emplace_back(output_dtype<Out>(call), std::move(*shapes)), ...);
    } else {
      (specs.emplace_back(output_dtype<Out>(call), std::move(std::get<O>(*shapes))), ...);
    }
    return {};
  }

 private:
  static const Attrs& attrs_of(const Call& call) { return *static_cast<const Attrs*>(call.attrs); }

  template <class Kind>
  static DType output_dtype([[maybe_unused]] const Call& call) {
    if constexpr (std::is_same_v<Kind, arg::Chosen>) {
      static_assert(
          requires { Chooser::output_dtype(attrs_of(call)); },
          "An op with an arg::Chosen output needs `static tfe::DType output_dtype(const Attrs&)`.");
      return Chooser::output_dtype(attrs_of(call));
    } else if constexpr (std::is_same_v<Kind, arg::Same>) {
      return call.op->dtype;
    } else if constexpr (is_resource_kind<Kind>) {
      return DType::Resource;
    } else {
      DType dtype = DType::Invalid;
      visit_dtype(call.op->dtype, [&]<class T>(std::type_identity<T>) {
        dtype = dtype_of<ElementOfKind<Kind, T>>;
      });
      return dtype;
    }
  }
};

template <class Def, class T, class Inputs = typename OpTraits<Def, T>::Inputs,
          class Outputs = typename OpTraits<Def, T>::Outputs,
          class = std::make_index_sequence<Inputs::size>,
          class = std::make_index_sequence<Outputs::size>>
struct KernelThunk;

/// Unpacks an erased call for a kernel.
template <class Def, class T, class... In, class... Out, std::size_t... I, std::size_t... O>
struct KernelThunk<Def, T, Args<In...>, Args<Out...>, std::index_sequence<I...>,
                   std::index_sequence<O...>> {
  using Attrs = typename Def::Attrs;

  template <class K, bool KernelAllocates>
  static constexpr bool accepts =
      requires(KernelContext& context, const Attrs& attrs, const Call& call,
               const OutputSpec* specs, Tensors& outputs) {
        {
          K::run(context, attrs, input_argument<In, T>(call, I)...,
                 output_argument<Out, T, KernelAllocates>(call, specs, outputs, O)...)
        } -> std::same_as<Status>;
      };

  template <class K, bool KernelAllocates>
  static Status run(KernelContext& context, const Call& call,
                    [[maybe_unused]] const OutputSpec* specs, [[maybe_unused]] Tensors& outputs) {
    const Attrs& attrs = *static_cast<const Attrs*>(call.attrs);
    if constexpr ((ObjectKind<In> || ...)) {
      std::array<std::shared_ptr<void>, sizeof...(In)> held;
      for (Status found : {hold_resource<In>(call, I, held[I])...}) TFE_TRY(std::move(found));
      return K::run(context, attrs, input_argument<In, T>(call, I, held[I].get())...,
                    output_argument<Out, T, KernelAllocates>(call, specs, outputs, O)...);
    } else {
      return K::run(context, attrs, input_argument<In, T>(call, I)...,
                    output_argument<Out, T, KernelAllocates>(call, specs, outputs, O)...);
    }
  }
};

template <class Def, class Device, class T>
concept HasKernel = dtypes_of<Def>().contains(dtype_of<T>) &&
                    (Composite<Def> || !requires { typename Kernel<Def, Device, T>::Missing; });

/// A GPU's kernel takes its context for that of a launch, so it must never run anywhere else.
template <auto Run>
Status only_on_gpu(KernelContext& context, const Call& call, const OutputSpec* specs,
                   Tensors& outputs) {
  if (call.site.device->kind() == DeviceState::Kind::OwnKernels) {
    return Run(context, call, specs, outputs);
  }
  return invalid_argument("a kernel for {} can't run on {}", Cuda::name, call.site.device->name());
}

template <class Def, class Device, class T>
constexpr void describe_kernel(OpInfo& info) {
  using K = Kernel<Def, Device, T>;
  constexpr bool takes_views = KernelThunk<Def, T>::template accepts<K, false>;
  if constexpr (!takes_views) {
    static_assert(
        KernelThunk<Def, T>::template accepts<K, true>,
        "A kernel is `static tfe::Status run(tfe::KernelContext&, const Attrs&, ...)`, "
        "with a View<const T> for each input, then a View<T> or Output<T> for each output.");
  }
  constexpr auto run = &KernelThunk<Def, T>::template run<K, !takes_views>;
  if constexpr (std::is_same_v<Device, Cuda> && !std::is_base_of_v<BuiltinKernel, K>) {
    info.kernel = &only_on_gpu<run>;
  } else {
    info.kernel = run;
  }
  info.kernel_allocates = !takes_views;
  using Traits = OpTraits<Def, T>;
  info.broadcasts = takes_views && requires { requires Traits::ShapeRule::broadcasts; } &&
                    std::is_same_v<typename Traits::Outputs, Args<arg::Same>> &&
                    !MemberOf<arg::Index, typename Traits::Inputs>;
  if constexpr (requires { K::sole_loop(); }) {
    if (info.broadcasts) info.run_loop = K::sole_loop();
  }
}

template <class Def, class Device, class T>
const OpInfo* op_info();

template <class Def, class Device, class T>
constexpr void describe_gradient(OpInfo& info) {
  using Traits = OpTraits<Def, T>;
  using Rule = typename Traits::Rule;
  using Attrs = typename Def::Attrs;
  using Tensor = RuleTensor<T, Device>;
  using Whole = WholeRule<Rule, Attrs, Tensor, typename Traits::Inputs, typename Traits::Outputs>;
  if constexpr (HasRulePerInput<Rule, Attrs, Tensor>) {
    info.gradient = &run_rule_per_input<Rule, Attrs, Tensor>;
    if constexpr (requires { Rule::saves; }) info.saves = Rule::saves;
    if constexpr (std::is_same_v<Device, Cpu> && requires { typename Rule::PartialOp; }) {
      info.derivative = &op_info<typename Rule::PartialOp, Cpu, T>;
    }
    if constexpr (requires { requires Rule::saves_partials; }) {
      info.linearize = &run_linearize<Rule, Attrs, Tensor>;
    }
  } else if constexpr (Whole::exists) {
    info.gradient = &Whole::run;
  } else {
    static_assert(!NamesGradient<Rule>,
                  "A gradient rule is `template <class Tensor> static ... gradient(const Attrs&, "
                  "...)`, with a dy for each output and then the inputs, or a Backward<Tensor>&.");
    info.saves = Saves::Shapes;
  }
}

template <class Def>
inline constexpr OpSpelling spelling_of = [] {
  OpSpelling spelling;
  if constexpr (requires { Def::arguments; }) spelling.arguments = Def::arguments;
  if constexpr (requires { Def::results; }) spelling.results = Def::results;
  if constexpr (requires { Def::dtype_attribute; }) spelling.dtype_attribute = Def::dtype_attribute;
  return spelling;
}();

template <class Def, class Device, class T>
constexpr OpInfo describe_op() {
  OpInfo info{.name = Def::name,
              .dtype = dtype_of<T>,
              .device_type = Device::name,
              .definition = &definition_mark<Def>,
              .attrs = &attrs_type<typename Def::Attrs>};
  if constexpr (requires { Def::arguments; }) info.spelling = &spelling_of<Def>;
  info.builtin = requires { typename OpFamily<Def>::type; };
  info.differentiable = is_differentiable<Def>();
  if constexpr (requires { Def::in_place; }) info.in_place = Def::in_place;
  if constexpr (requires { Def::outside_state; }) info.outside_state = Def::outside_state;
  if constexpr (requires { Def::releases_waiters; }) info.releases_waiters = Def::releases_waiters;
  if constexpr (requires { Def::transfers; }) info.transfers = Def::transfers;
  if constexpr (requires { Def::borrows_name; }) info.borrows_name = Def::borrows_name;
  if constexpr (requires { Def::partial_order; }) info.derivative_order = Def::partial_order;
  if constexpr (dtypes_of<Def>().contains(dtype_of<T>) && Composite<Def>) {
    info.compose = &ComposeThunk<Def, RuleTensor<T, Device>>::run;
  } else if constexpr (dtypes_of<Def>().contains(dtype_of<T>)) {
    using Traits = OpTraits<Def, T>;
    using Chooser = std::conditional_t<MemberOf<arg::Chosen, typename Traits::Outputs> ||
                                           MemberOf<arg::AnyList, typename Traits::Outputs>,
                                       Def, void>;
    info.only_effects = Traits::Outputs::size == 0;
    info.infer = &ShapeThunk<typename Traits::ShapeRule, typename Def::Attrs, Chooser,
                             typename Traits::Inputs, typename Traits::Outputs>::infer;
    if constexpr (HasKernel<Def, Device, T>) describe_kernel<Def, Device, T>(info);
    if constexpr (dtypes::inexact.contains(dtype_of<T>)) describe_gradient<Def, Device, T>(info);
  }
  return info;
}

template <class Def, class Device, class T>
inline constexpr OpInfo described_op = describe_op<Def, Device, T>();

/// A family's ops, each for every dtype, in the order of their lists.
using PrecompiledTable = const std::array<OpInfo, ElementTypes::size>*;

template <class Def, class Device>
concept Precompiled =
#if defined(TFE_PRECOMPILED)
    std::is_same_v<Device, Cpu> && requires { typename OpFamily<Def>::type; };
#else
    false;
#endif

/// A GPU runs built-in ops from the CPU's descriptions, so that their rules are compiled once. So
/// it does any op that it has no kernel for, which soft placement can then pass to the CPU.
template <class Def, class Device, class T>
concept SharesCpuDescription =
    std::is_same_v<Device, Cuda> &&
    (!HasKernel<Def, Cuda, T> || std::is_base_of_v<BuiltinKernel, Kernel<Def, Cuda, T>> ||
     (Composite<Def> && requires { typename OpFamily<Def>::type; }));

/// Instantiates the op's kernel and gradient rule, unless the precompiled library has them.
template <class Def, class Device, class T>
const OpInfo* op_info() {
  if constexpr (SharesCpuDescription<Def, Device, T>) {
    return op_info<Def, Cpu, T>();
  } else if constexpr (Precompiled<Def, Device>) {
    using Family = typename OpFamily<Def>::type;
    constexpr std::size_t op = Family::template index_of<Def>();
    return &Family::precompiled()[op][static_cast<std::size_t>(dtype_of<T>)];
  } else {
    return &described_op<Def, Device, T>;
  }
}

}  // namespace tfe::detail

#pragma once

// The CUDA kernels of elementwise ops, built in or the user's.

#include <concepts>
#include <span>
#include <type_traits>

#include "tfe/cuda/calls/formulas.hpp"
#include "tfe/cuda/launch.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace detail::gpu {

/// `tensors` holds the inputs, then the output.
Status run_map(KernelContext& context, const MapKernel& kernel, const void* attrs,
               std::span<const TensorData* const> tensors);

template <class Def>
concept BuiltinElementwise =
    std::derived_from<Def, Elementwise> && requires { typename OpFamily<Def>::type; };

template <class Def>
concept CustomElementwise = std::derived_from<Def, Elementwise> && !BuiltinElementwise<Def>;

template <class Def, class T, class Inputs = typename OpTraits<Def, T>::Inputs,
          class Outputs = typename OpTraits<Def, T>::Outputs>
struct FormulaKernel;

template <class Def, class T, class... In, class Out>
struct FormulaKernel<Def, T, Args<In...>, Args<Out>> : BuiltinKernel {
  using Formula = typename Def::Formula;
  using Group = GroupOf<Formula, T>;
  static_assert(std::is_same_v<typename Group::Inputs, Args<In...>> &&
                std::is_same_v<typename Group::Outputs, Args<Out>>);
  static_assert(std::is_empty_v<OptionsOf<Formula>> ||
                std::is_same_v<OptionsOf<Formula>, typename Def::Attrs>);

  static Status run(KernelContext& context, const typename Def::Attrs& attrs,
                    View<const ElementOfKind<In, T>>... inputs,
                    View<ElementOfKind<Out, T>> output) {
    if constexpr (requires { &Def::check_output; }) {
      TFE_TRY(Def::check_output(attrs, dtype_of<ElementOfKind<Out, T>>));
    }
    if constexpr (requires { Def::for_incompatible; }) {
      if (((inputs.rank() > output.rank()) || ...)) {
        Launch& launch = Launch::of(context);
        return launch.check(set_flag(launch, output.data(), Def::for_incompatible));
      }
    }
    const TensorData* const tensors[] = {data_of(inputs.tensor())..., data_of(output.tensor())};
    return run_map(context, GroupKernels<Group>::at(place_in<Group, Formula>, dtype_of<T>), &attrs,
                   tensors);
  }
};

}  // namespace detail::gpu

template <detail::gpu::BuiltinElementwise Def, class T>
  requires(!std::is_void_v<detail::gpu::GroupOf<typename Def::Formula, T>>)
struct Kernel<Def, Cuda, T> : detail::gpu::FormulaKernel<Def, T> {};

/// `TFE_CUDA_ELEMENTWISE` adds the kernel when the program starts, and a GPU finds it from the
/// CPU's description of the op, as it does the built-in ones.
template <detail::gpu::CustomElementwise Def, class T>
  requires(detail::gpu::custom_dtypes_of<Def>().contains(dtype_of<T>))
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {};

}  // namespace tfe

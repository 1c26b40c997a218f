#pragma once

// Compiles a user's elementwise op, and the derivatives that its gradients call, into kernels.

#include <concepts>
#include <cstddef>
#include <utility>

#include "tfe/cuda/kernels/host_calls.cuh"
#include "tfe/cuda/kernels/map.cuh"

/// Gives a `tfe::Elementwise` op and its gradients CUDA kernels. Write it once in a program, at
/// global scope in a .cu file. It covers the floating dtypes or, if the op states `dtypes`, those
/// of them that are floating, int32, int64 or bool. All that `apply` and `derivative` call must be
/// constexpr, from `<cmath>`, or `__host__ __device__`; most other calls don't compile.
#define TFE_CUDA_ELEMENTWISE(...) \
  template struct tfe::detail::gpu::CustomKernels<__LINE__, __VA_ARGS__>

namespace tfe::detail::gpu {

template <class Def, class T, class... In, class Out>
void add_with_derivatives(Args<In...> /*inputs*/, Args<Out> /*outputs*/) {
  using Launcher = MapLauncher<Def, ElementOfKind<Out, T>, ElementOfKind<In, T>...>;
  add_custom_kernel(&definition_mark<Def>, dtype_of<T>, Launcher::kernel);
  constexpr Slope slope = slope_of<Def, T, Args<Out>>(std::index_sequence_for<In...>{});
  if constexpr (slope == Slope::Stated || slope == Slope::Duals) {
    using Derivative = Partial<Def, sizeof...(In), slope == Slope::Stated>;
    add_with_derivatives<Derivative, T>(typename Derivative::Inputs{}, Args<Out>{});
  }
}

template <int Line, class Def, class T>
void add_for_dtype() {
  if constexpr (custom_dtypes_of<Def>().contains(dtype_of<T>)) {
    using Inputs = decltype(elementwise_inputs<Def, T>());
    using Outputs = decltype(elementwise_outputs<Def, T>(Inputs{}));
    add_with_derivatives<Def, T>(Inputs{}, Outputs{});
    refuse_host_calls<Line, Def, T>(Inputs{}, Outputs{});
  }
}

template <int Line, class Def, class... T>
bool add_for_dtypes(TypeList<T...> /*dtypes*/) {
  constexpr bool is_elementwise = std::derived_from<Def, Elementwise>;
  static_assert(is_elementwise, "TFE_CUDA_ELEMENTWISE takes an op derived from tfe::Elementwise.");
  if constexpr (is_elementwise) {
    static_assert(custom_dtypes_of<Def>().bits != 0,
                  "On a GPU an op's dtypes must include a floating one, int32, int64 or bool.");
    (add_for_dtype<Line, Def, T>(), ...);
  }
  return true;
}

template <int Line, class Def>
struct CustomKernels {
  static const bool added;
};

template <int Line, class Def>
const bool CustomKernels<Line, Def>::added = add_for_dtypes<Line, Def>(ElementTypes{});

}  // namespace tfe::detail::gpu

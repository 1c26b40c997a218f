#pragma once

// Which elementwise ops have CUDA kernels. A GPU finds each from the CPU's description of its op,
// so none has a `run` here.

#include <concepts>
#include <type_traits>

#include "tfe/cuda/calls/formulas.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace detail::gpu {

template <class Def>
concept BuiltinElementwise =
    std::derived_from<Def, Elementwise> && requires { typename OpFamily<Def>::type; };

template <class Def>
concept CustomElementwise = std::derived_from<Def, Elementwise> && !BuiltinElementwise<Def>;

}  // namespace detail::gpu

template <detail::gpu::BuiltinElementwise Def, class T>
  requires(!std::is_void_v<detail::gpu::GroupOf<typename Def::Formula, T>>)
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {};

/// `TFE_CUDA_ELEMENTWISE` adds the kernel when the program starts.
template <detail::gpu::CustomElementwise Def, class T>
  requires(detail::gpu::custom_dtypes_of<Def>().contains(dtype_of<T>))
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {};

}  // namespace tfe

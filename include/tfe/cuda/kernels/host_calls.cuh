#pragma once

// Makes it a compile error when a user's elementwise op calls host code. nvcc reports that only if
// the caller isn't constexpr. Otherwise it drops the call, and takes the caller's result to be
// undefined.

#include <cuda_runtime.h>

#include <bit>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tfe/math/elementwise_traits.hpp"

namespace tfe::detail::gpu {

/// What `apply` or `derivative` gives, which is named here so that one that isn't constexpr is
/// refused too. Of several derivatives, one will do.
template <class Def, bool Derivative, class... Arguments>
__device__ auto probed_result(Arguments... arguments) {
  if constexpr (!Derivative) {
    return Def::apply(arguments...);
  } else if constexpr (requires { std::get<0>(Def::derivative(arguments...)); }) {
    return std::get<0>(Def::derivative(arguments...));
  } else {
    return Def::derivative(arguments...);
  }
}

/// These conversions leave an undefined value undefined.
template <class Number>
__device__ std::uint32_t probed_bits(Number result) {
  if constexpr (std::is_integral_v<Number>) {
    return static_cast<std::uint32_t>(result);
  } else {
    return std::bit_cast<std::uint32_t>(static_cast<float>(result));
  }
}

/// It is never launched. For any real result the optimiser must keep the label, since it knows
/// neither `mask` nor `limit`. An undefined one lets it remove the label, and the assembler then
/// names that as missing.
template <int Line, class Def, bool Derivative, class... Arguments>
__global__ void host_call_probe([[maybe_unused]] bool jumps, [[maybe_unused]] std::uint32_t mask,
                                [[maybe_unused]] std::uint32_t limit,
                                [[maybe_unused]] const Arguments*... arguments) {
#if defined(__CUDA_ARCH__)
  if (jumps) {
    asm volatile(
        "bra TFE_CUDA_ELEMENTWISE_on_line_%0_names_an_op_that_uses_host_code;" ::"n"(Line));
    return;
  }
  if ((probed_bits(probed_result<Def, Derivative>(*arguments...)) ^ mask) < limit) {
    asm volatile("TFE_CUDA_ELEMENTWISE_on_line_%0_names_an_op_that_uses_host_code:" ::"n"(Line));
  }
#endif
}

template <int Line, class Def, bool Derivative, class... X>
void compile_probe() {
  if constexpr (std::is_same_v<typename Def::Attrs, Elementwise::Attrs>) {
    static_cast<void>(&host_call_probe<Line, Def, Derivative, X...>);
  } else {
    static_cast<void>(&host_call_probe<Line, Def, Derivative, typename Def::Attrs, X...>);
  }
}

/// It misses a call under a branch and, before compute capability 10.0, one in a function that
/// `apply` calls, and some in ops that give integers or bool.
template <int Line, class Def, class T, class... In, class Outputs>
void refuse_host_calls(Args<In...> /*inputs*/, Outputs /*outputs*/) {
  compile_probe<Line, Def, false, Computed<ElementOfKind<In, T>>...>();
  if constexpr (slope_of<Def, T, Outputs>(std::index_sequence_for<In...>{}) == Slope::Stated) {
    compile_probe<Line, Def, true, Computed<ElementOfKind<In, T>>...>();
  }
}

}  // namespace tfe::detail::gpu

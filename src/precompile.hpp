#pragma once

// Instantiates a family of built-in ops for every dtype. Each source file beside this one includes
// that family's kernels; the ops that its gradients call come from the other files.

#include <array>

#include "tfe/tfe.hpp"

#if !defined(TFE_PRECOMPILED)
#error "Compile these files, and the programs that link them, with -DTFE_PRECOMPILED"
#endif

namespace tfe::detail {

template <class Def, class... T>
constexpr std::array<OpInfo, sizeof...(T)> for_every_dtype(TypeList<T...> /*dtypes*/) {
  static_assert(((HasKernel<Def, Cpu, T> == dtypes_of<Def>().contains(dtype_of<T>)) && ...),
                "A built-in op needs a CPU kernel for every dtype that it allows.");
  return {describe_op<Def, Cpu, T>()...};
}

template <class... Defs>
PrecompiledTable table_of(TypeList<Defs...> /*family*/) {
  static constexpr std::array<std::array<OpInfo, ElementTypes::size>, sizeof...(Defs)> table = {
      for_every_dtype<Defs>(ElementTypes{})...};
  return table.data();
}

}  // namespace tfe::detail

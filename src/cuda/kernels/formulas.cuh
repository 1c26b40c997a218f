#pragma once

// Compiles a group of formulas into kernels.

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "plain_complex.cuh"
#include "tfe/cuda/calls/formulas.hpp"
#include "tfe/cuda/kernels/map.cuh"

namespace tfe::detail::gpu {

/// A formula with the `Attrs` that an op would have.
template <class Formula>
struct FormulaOp : Formula {
  using Attrs = OptionsOf<Formula>;
};

/// The type in which a kernel of `Group` holds a `T`.
template <class Group, class T>
constexpr auto held_type() {
  if constexpr (is_complex<T>) {
    return PlainComplex<RealOf<T>>();
  } else if constexpr (!requires { Group::only_moves; }) {
    return T();
  } else if constexpr (sizeof(T) <= 2) {
    return std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>();
  } else {
    return std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>();
  }
}

template <class Group, class Kind, class T>
using Held = decltype(held_type<Group, ElementOfKind<Kind, T>>());

template <class Group, class Formula, class T, class Out, class... In>
constexpr const MapKernel* formula_kernel(Args<Out> /*outputs*/, Args<In...> /*inputs*/) {
  if constexpr (Group::dtypes.contains(dtype_of<T>)) {
    return &MapLauncher<FormulaOp<Formula>, Held<Group, Out, T>, Held<Group, In, T>...>::kernel;
  } else {
    return nullptr;
  }
}

template <class Group, class Formula, class... T>
constexpr auto formula_kernels(TypeList<T...> /*dtypes*/) {
  return std::array{
      formula_kernel<Group, Formula, T>(typename Group::Outputs{}, typename Group::Inputs{})...};
}

template <class Group, class... Formulas>
constexpr auto group_kernels(TypeList<Formulas...> /*formulas*/) {
  using Row = std::array<const MapKernel*, ElementTypes::size>;
  return std::array<Row, sizeof...(Formulas)>{formula_kernels<Group, Formulas>(ElementTypes{})...};
}

template <class Group>
const MapKernel& GroupKernels<Group>::at(std::size_t formula, DType dtype) {
  static constexpr auto kernels = group_kernels<Group>(typename Group::Formulas{});
  return *kernels[formula][static_cast<std::size_t>(dtype)];
}

}  // namespace tfe::detail::gpu

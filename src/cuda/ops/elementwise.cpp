#include "tfe/cuda/elementwise.hpp"

#include <array>
#include <cstddef>
#include <type_traits>

#include "../broadcast_map.hpp"
#include "../kernel_table.hpp"
#include "tfe/ops/builtin_table.hpp"

namespace tfe::detail::gpu {
namespace {

/// Where a formula's kernel for one dtype is.
struct FormulaPlace {
  const MapKernel& (*group)(std::size_t formula, DType dtype) = nullptr;
  std::size_t formula = 0;
};

template <class Def, class T>
constexpr FormulaPlace formula_place() {
  if constexpr (HasKernel<Def, Cuda, T>) {
    using Formula = typename Def::Formula;
    using Group = GroupOf<Formula, T>;
    static_assert(std::is_same_v<typename Group::Inputs, typename Def::Inputs> &&
                  std::is_same_v<typename Group::Outputs, typename Def::Outputs>);
    static_assert(std::is_empty_v<OptionsOf<Formula>> ||
                  std::is_same_v<OptionsOf<Formula>, typename Def::Attrs>);
    return {&GroupKernels<Group>::at, place_in<Group, Formula>};
  } else {
    static_assert(!(dtypes_of<Def>() & numbers_and_bool).contains(dtype_of<T>),
                  "Add this op's formula to a group in tfe/cuda/calls/formulas.hpp.");
    return {};
  }
}

template <class Def, class... T>
constexpr auto formula_places(TypeList<T...> /*dtypes*/) {
  return std::array{formula_place<Def, T>()...};
}

template <class Def>
Status run_formula(KernelContext& context, const Call& call, const OutputSpec* /*specs*/,
                   Tensors& outputs) {
  const AnyTensor& output = outputs[0];
  if constexpr (requires { &Def::check_output; }) {
    TFE_TRY(
        Def::check_output(*static_cast<const typename Def::Attrs*>(call.attrs), output.dtype()));
  }
  if constexpr (requires { Def::for_incompatible; }) {
    if (call.input(0).rank() > output.rank()) {
      Launch& launch = Launch::of(context);
      return launch.check(set_flag(launch, View<bool>(output).data(), Def::for_incompatible));
    }
  }
  static constexpr auto places = formula_places<Def>(ElementTypes{});
  const FormulaPlace& place = places[static_cast<std::size_t>(call.op->dtype)];
  return run_map(context, place.group(place.formula, call.op->dtype), call, output);
}

template <class Def>
void add_if_elementwise(KernelTable& table) {
  if constexpr (BuiltinElementwise<Def>) table.add_erased<Def, &run_formula<Def>>(ElementTypes{});
}

template <class... Defs>
void add_elementwise_members(KernelTable& table, TypeList<Defs...> /*family*/) {
  (add_if_elementwise<Defs>(table), ...);
}

template <class... Families>
void add_elementwise_families(KernelTable& table, TypeList<Families...> /*families*/) {
  (add_elementwise_members(table, Families{}), ...);
}

}  // namespace

void add_elementwise(KernelTable& table) { add_elementwise_families(table, BuiltinFamilies{}); }

}  // namespace tfe::detail::gpu

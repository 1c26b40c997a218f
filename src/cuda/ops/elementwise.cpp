#include "tfe/cuda/elementwise.hpp"

#include "../kernel_table.hpp"
#include "tfe/ops/builtin_table.hpp"

namespace tfe::detail::gpu {
namespace {

template <class Def, class... T>
constexpr bool covers_numbers(TypeList<T...> /*dtypes*/) {
  constexpr DTypeSet wanted = dtypes_of<Def>() & numbers_and_bool;
  return ((!wanted.contains(dtype_of<T>) || HasKernel<Def, Cuda, T>) && ...);
}

template <class Def>
void add_if_elementwise(KernelTable& table) {
  if constexpr (BuiltinElementwise<Def>) {
    static_assert(covers_numbers<Def>(ElementTypes{}),
                  "Add this op's formula to a group in tfe/cuda/calls/formulas.hpp.");
    table.add<Def>();
  }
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

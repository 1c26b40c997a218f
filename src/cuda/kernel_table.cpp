#include "kernel_table.hpp"

#include "assign.hpp"
#include "tfe/ops/reshape.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe::detail::gpu {

const KernelTable& KernelTable::builtin() {
  static const KernelTable* const whole = [] {
    auto* table = new KernelTable;
    // These touch no element, so one kernel serves every family.
    table->add<ops::Identity, ops::StopGradient, ops::Reshape, CopyToDevice, ops::ReadVariableOp>();
    table->add_erased<ops::AssignVariableOp, &run_assign>(ElementTypes{});
    for (const auto add : {add_convolutions, add_elementwise, add_fills, add_indexing, add_layers,
                           add_movement, add_products, add_reductions, add_variables}) {
      add(*table);
    }
    return table;
  }();
  return *whole;
}

}  // namespace tfe::detail::gpu

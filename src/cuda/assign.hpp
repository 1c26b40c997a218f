#pragma once

#include "tfe/cuda/launch.hpp"

namespace tfe::detail::gpu {

/// The kernel of `AssignVariableOp`. If the value may yet turn out to come from bad data, the
/// variable then keeps its old one, as on the CPU. That costs a copy, and needs the same shape.
Status run_assign(KernelContext& context, const Call& call, const OutputSpec* specs,
                  Tensors& outputs);

}  // namespace tfe::detail::gpu

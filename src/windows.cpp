#include "precompile.hpp"
#include "tfe/cpu/patches.hpp"
#include "tfe/ops/depthwise.hpp"
#include "tfe/ops/pool3d.hpp"

namespace tfe::detail {

PrecompiledTable DepthwiseOps::precompiled() { return table_of(DepthwiseOps{}); }
PrecompiledTable PatchOps::precompiled() { return table_of(PatchOps{}); }
PrecompiledTable Pool3DOps::precompiled() { return table_of(Pool3DOps{}); }

}  // namespace tfe::detail

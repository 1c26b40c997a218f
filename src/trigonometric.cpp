#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"
#include "tfe/ops/hyperbolic.hpp"

namespace tfe::detail {

PrecompiledTable TrigonometricOps::precompiled() { return table_of(TrigonometricOps{}); }
PrecompiledTable HyperbolicOps::precompiled() { return table_of(HyperbolicOps{}); }

}  // namespace tfe::detail

#include "tfe/cpu/update.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable VariableOps::precompiled() { return table_of(VariableOps{}); }
PrecompiledTable OptimizerOps::precompiled() { return table_of(OptimizerOps{}); }

}  // namespace tfe::detail

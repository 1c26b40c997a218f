#include "tfe/cpu/update.hpp"
#include "precompile.hpp"

namespace tfe::detail {

OpTable VariableOps::precompiled() { return table_of(VariableOps{}); }
OpTable OptimizerOps::precompiled() { return table_of(OptimizerOps{}); }

}  // namespace tfe::detail

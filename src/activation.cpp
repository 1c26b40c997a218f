#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"

namespace tfe::detail {

PrecompiledTable ActivationOps::precompiled() { return table_of(ActivationOps{}); }

}  // namespace tfe::detail

#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"

namespace tfe::detail {

PrecompiledTable DivisionOps::precompiled() { return table_of(DivisionOps{}); }

}  // namespace tfe::detail

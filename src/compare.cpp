#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"

namespace tfe::detail {

PrecompiledTable CompareOps::precompiled() { return table_of(CompareOps{}); }

}  // namespace tfe::detail

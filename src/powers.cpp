#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"
#include "tfe/ops/special.hpp"

namespace tfe::detail {

PrecompiledTable PowerOps::precompiled() { return table_of(PowerOps{}); }
PrecompiledTable SpecialOps::precompiled() { return table_of(SpecialOps{}); }
PrecompiledTable ComplexOps::precompiled() { return table_of(ComplexOps{}); }

}  // namespace tfe::detail

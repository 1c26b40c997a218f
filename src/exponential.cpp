#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"

namespace tfe::detail {

PrecompiledTable ExponentialOps::precompiled() { return table_of(ExponentialOps{}); }

}  // namespace tfe::detail

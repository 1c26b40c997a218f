#include "precompile.hpp"
#include "tfe/cpu/bincount.hpp"

namespace tfe::detail {

PrecompiledTable BincountOps::precompiled() { return table_of(BincountOps{}); }
PrecompiledTable NormOps::precompiled() { return table_of(NormOps{}); }
PrecompiledTable VarianceOps::precompiled() { return table_of(VarianceOps{}); }

}  // namespace tfe::detail

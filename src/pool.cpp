#include "tfe/cpu/pool.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable PoolOps::precompiled() { return table_of(PoolOps{}); }

}  // namespace tfe::detail

#include "tfe/cpu/cast.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable CastOps::precompiled() { return table_of(CastOps{}); }

}  // namespace tfe::detail

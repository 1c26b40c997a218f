#include "tfe/cpu/fill.hpp"
#include "precompile.hpp"
#include "tfe/cpu/random.hpp"

namespace tfe::detail {

PrecompiledTable FillOps::precompiled() { return table_of(FillOps{}); }
PrecompiledTable RandomOps::precompiled() { return table_of(RandomOps{}); }

}  // namespace tfe::detail

#include "precompile.hpp"
#include "tfe/cpu/borders.hpp"
#include "tfe/ops/blocks.hpp"

namespace tfe::detail {

PrecompiledTable BorderOps::precompiled() { return table_of(BorderOps{}); }
PrecompiledTable BlockOps::precompiled() { return table_of(BlockOps{}); }

}  // namespace tfe::detail

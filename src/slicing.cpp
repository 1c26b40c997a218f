#include "precompile.hpp"
#include "tfe/cpu/split.hpp"
#include "tfe/cpu/strided_slice.hpp"
#include "tfe/cpu/tile.hpp"
#include "tfe/ops/squeeze.hpp"

namespace tfe::detail {

PrecompiledTable SqueezeOps::precompiled() { return table_of(SqueezeOps{}); }
PrecompiledTable SplitOps::precompiled() { return table_of(SplitOps{}); }
PrecompiledTable TileOps::precompiled() { return table_of(TileOps{}); }
PrecompiledTable StridedSliceOps::precompiled() { return table_of(StridedSliceOps{}); }

}  // namespace tfe::detail

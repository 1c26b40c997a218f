#include "precompile.hpp"
#include "tfe/cpu/gather.hpp"
#include "tfe/cpu/reshape.hpp"
#include "tfe/cpu/slice.hpp"

namespace tfe::detail {

PrecompiledTable ReshapeOps::precompiled() { return table_of(ReshapeOps{}); }
PrecompiledTable SliceOps::precompiled() { return table_of(SliceOps{}); }
PrecompiledTable GatherOps::precompiled() { return table_of(GatherOps{}); }

}  // namespace tfe::detail

#include "precompile.hpp"
#include "tfe/cpu/gather.hpp"
#include "tfe/cpu/reshape.hpp"
#include "tfe/cpu/slice.hpp"

namespace tfe::detail {

OpTable ReshapeOps::precompiled() { return table_of(ReshapeOps{}); }
OpTable SliceOps::precompiled() { return table_of(SliceOps{}); }
OpTable GatherOps::precompiled() { return table_of(GatherOps{}); }

}  // namespace tfe::detail

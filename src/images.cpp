#include "precompile.hpp"
#include "tfe/cpu/resize.hpp"
#include "tfe/ops/crop.hpp"

namespace tfe::detail {

PrecompiledTable CropOps::precompiled() { return table_of(CropOps{}); }
PrecompiledTable ResizeOps::precompiled() { return table_of(ResizeOps{}); }

}  // namespace tfe::detail

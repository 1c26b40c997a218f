#include "tfe/cpu/conv.hpp"
#include "precompile.hpp"
#include "tfe/cpu/conv3d.hpp"

namespace tfe::detail {

PrecompiledTable ConvOps::precompiled() { return table_of(ConvOps{}); }
PrecompiledTable Conv3DOps::precompiled() { return table_of(Conv3DOps{}); }

}  // namespace tfe::detail

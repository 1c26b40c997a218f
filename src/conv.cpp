#include "tfe/cpu/conv.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable ConvOps::precompiled() { return table_of(ConvOps{}); }

}  // namespace tfe::detail

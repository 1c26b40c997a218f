#include "tfe/cpu/conv.hpp"
#include "precompile.hpp"

namespace tfe::detail {

OpTable ConvOps::precompiled() { return table_of(ConvOps{}); }

}  // namespace tfe::detail

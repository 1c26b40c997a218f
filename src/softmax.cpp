#include "tfe/cpu/softmax.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable SoftmaxOps::precompiled() { return table_of(SoftmaxOps{}); }

}  // namespace tfe::detail

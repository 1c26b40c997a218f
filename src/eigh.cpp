#include "tfe/cpu/linalg/eigh.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable EighOps::precompiled() { return table_of(EighOps{}); }

}  // namespace tfe::detail

#include "tfe/cpu/matmul.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable MatMulOps::precompiled() { return table_of(MatMulOps{}); }

}  // namespace tfe::detail

#include "precompile.hpp"
#include "tfe/ops/batch_matmul.hpp"
#include "tfe/ops/einsum.hpp"

namespace tfe::detail {

PrecompiledTable BatchMatMulOps::precompiled() { return table_of(BatchMatMulOps{}); }
PrecompiledTable EinsumOps::precompiled() { return table_of(EinsumOps{}); }

}  // namespace tfe::detail

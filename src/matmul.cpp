#include "tfe/cpu/matmul.hpp"
#include "precompile.hpp"
#include "tfe/cpu/attention.hpp"

namespace tfe::detail {

PrecompiledTable AttentionOps::precompiled() { return table_of(AttentionOps{}); }
PrecompiledTable MatMulOps::precompiled() { return table_of(MatMulOps{}); }

}  // namespace tfe::detail

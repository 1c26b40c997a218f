#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"
#include "tfe/ops/bitwise.hpp"
#include "tfe/ops/graph_elementwise.hpp"

namespace tfe::detail {

PrecompiledTable RoundingOps::precompiled() { return table_of(RoundingOps{}); }
PrecompiledTable BitwiseOps::precompiled() { return table_of(BitwiseOps{}); }
PrecompiledTable GraphElementwiseOps::precompiled() { return table_of(GraphElementwiseOps{}); }

}  // namespace tfe::detail

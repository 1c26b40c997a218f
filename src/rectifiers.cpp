#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"

namespace tfe::detail {

PrecompiledTable RectifierOps::precompiled() { return table_of(RectifierOps{}); }
PrecompiledTable GeluOps::precompiled() { return table_of(GeluOps{}); }

}  // namespace tfe::detail

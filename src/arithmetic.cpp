#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"

namespace tfe::detail {

PrecompiledTable ArithmeticOps::precompiled() { return table_of(ArithmeticOps{}); }

}  // namespace tfe::detail

#include "precompile.hpp"
#include "tfe/cpu/reinterpret.hpp"
#include "tfe/cpu/shape_arithmetic.hpp"
#include "tfe/cpu/shape_query.hpp"

namespace tfe::detail {

PrecompiledTable ShapeQueryOps::precompiled() { return table_of(ShapeQueryOps{}); }
PrecompiledTable ShapeArithmeticOps::precompiled() { return table_of(ShapeArithmeticOps{}); }
PrecompiledTable ReinterpretOps::precompiled() { return table_of(ReinterpretOps{}); }

}  // namespace tfe::detail

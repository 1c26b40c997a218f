#include "tfe/cpu/diagonals.hpp"
#include "precompile.hpp"
#include "tfe/ops/adjoint.hpp"
#include "tfe/ops/cross.hpp"

namespace tfe::detail {

PrecompiledTable AdjointOps::precompiled() { return table_of(AdjointOps{}); }
PrecompiledTable BandPartOps::precompiled() { return table_of(BandPartOps{}); }
PrecompiledTable CrossOps::precompiled() { return table_of(CrossOps{}); }
PrecompiledTable DiagonalOps::precompiled() { return table_of(DiagonalOps{}); }

}  // namespace tfe::detail

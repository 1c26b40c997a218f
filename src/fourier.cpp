#include "tfe/cpu/fourier.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable FourierOps::precompiled() { return table_of(FourierOps{}); }

}  // namespace tfe::detail

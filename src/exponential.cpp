#include "precompile.hpp"
#include "tfe/cpu/elementwise.hpp"

namespace tfe::detail {

OpTable ExponentialOps::precompiled() { return table_of(ExponentialOps{}); }

}  // namespace tfe::detail

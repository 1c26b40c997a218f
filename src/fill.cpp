#include "tfe/cpu/fill.hpp"
#include "precompile.hpp"
#include "tfe/cpu/random.hpp"

namespace tfe::detail {

OpTable FillOps::precompiled() { return table_of(FillOps{}); }
OpTable RandomOps::precompiled() { return table_of(RandomOps{}); }

}  // namespace tfe::detail

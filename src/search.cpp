#include "tfe/cpu/search.hpp"
#include "precompile.hpp"
#include "tfe/cpu/sort.hpp"

namespace tfe::detail {

PrecompiledTable SortOps::precompiled() { return table_of(SortOps{}); }
PrecompiledTable SearchOps::precompiled() { return table_of(SearchOps{}); }

}  // namespace tfe::detail

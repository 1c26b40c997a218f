#include "tfe/cpu/scan.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable RecurrenceOps::precompiled() { return table_of(RecurrenceOps{}); }
PrecompiledTable ScanOps::precompiled() { return table_of(ScanOps{}); }

}  // namespace tfe::detail

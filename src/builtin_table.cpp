#include "tfe/all_ops.hpp"

namespace tfe::detail {

OpTable builtin_table() { return table_of_families(BuiltinFamilies{}); }

}  // namespace tfe::detail

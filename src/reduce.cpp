#include "tfe/cpu/reduce.hpp"
#include "precompile.hpp"
#include "tfe/cpu/arg_reduce.hpp"

namespace tfe::detail {

PrecompiledTable ReduceOps::precompiled() { return table_of(ReduceOps{}); }
PrecompiledTable ArgReduceOps::precompiled() { return table_of(ArgReduceOps{}); }

}  // namespace tfe::detail

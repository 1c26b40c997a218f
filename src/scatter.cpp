#include "tfe/cpu/scatter.hpp"
#include "precompile.hpp"
#include "tfe/cpu/reverse_sequence.hpp"
#include "tfe/ops/partition.hpp"

namespace tfe::detail {

PrecompiledTable ScatterOps::precompiled() { return table_of(ScatterOps{}); }
PrecompiledTable PartitionOps::precompiled() { return table_of(PartitionOps{}); }
PrecompiledTable SequenceOps::precompiled() { return table_of(SequenceOps{}); }

}  // namespace tfe::detail

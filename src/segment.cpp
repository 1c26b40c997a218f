#include "tfe/cpu/segment.hpp"
#include "precompile.hpp"

namespace tfe::detail {

PrecompiledTable SegmentOps::precompiled() { return table_of(SegmentOps{}); }
PrecompiledTable UnsortedSegmentOps::precompiled() { return table_of(UnsortedSegmentOps{}); }

}  // namespace tfe::detail

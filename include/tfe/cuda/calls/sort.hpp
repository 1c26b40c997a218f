#pragma once

#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// The first `taken` entries in order of each row, and their positions. Equal ones keep their
/// order, both zeros are equal, and NaN is the largest. No size is zero.
struct SortJob {
  const void* elements;
  /// Real or bool.
  DType dtype;
  std::int64_t rows, length, taken;
  bool descending;
  void* values;
  void* positions;
  /// Int32 or int64.
  DType position_dtype;
};

ErrorCode sort_rows(Queue& queue, const SortJob& job);

}  // namespace tfe::detail::gpu

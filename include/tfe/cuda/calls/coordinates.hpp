#pragma once

// From lists of coordinates to flat positions, and back.

#include <cstdint>
#include <span>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// Writes the flat position of each list in an array of these sizes. A list with a coordinate out
/// of range gets -1, and the sink hears of that coordinate.
ErrorCode flatten_coordinates(Queue& queue, Indices lists, std::int64_t count,
                              std::span<const std::int64_t> sizes, FaultSink sink,
                              std::int64_t* positions);

/// Elements of any dtype, cut into `stretches` that are searched side by side.
struct SearchedElements {
  const void* data;
  DType dtype;
  std::int64_t count;
  std::int64_t stretches;
};

/// Writes how many elements of each stretch are not zero.
ErrorCode count_nonzero(Queue& queue, const SearchedElements& elements, std::int64_t* counts);

/// Writes their coordinates. `first_lists` has the sum of the counts before each stretch, and may
/// be null if there is only one.
ErrorCode list_nonzero(Queue& queue, const SearchedElements& elements,
                       std::span<const std::int64_t> sizes, const std::int64_t* first_lists,
                       std::int64_t* lists);

}  // namespace tfe::detail::gpu

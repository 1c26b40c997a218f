#pragma once

// Kernels that make elements, or convert them. Every `y` but dropout's is a new buffer, and so is
// aligned to 16 bytes.

#include <cstddef>
#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"
#include "tfe/math/distributions.hpp"
#include "tfe/math/progression.hpp"

namespace tfe::detail::gpu {

/// The elements of a tensor on a GPU, to be written.
struct Destination {
  DType dtype;
  void* data;
  std::int64_t count;
};

/// Repeats the element at `value`, which is on the GPU.
ErrorCode launch_fill(Queue& queue, const void* value, Destination y);

ErrorCode launch_range(Queue& queue, Progression<std::uint64_t> values, Destination y);
ErrorCode launch_range(Queue& queue, Progression<double> values, Destination y);

ErrorCode launch_cast(Queue& queue, DType from, const void* x, bool truncate, Destination y);

/// For the distributions in tfe/math/distributions.hpp that suit `y`'s dtype.
template <class Distribution>
ErrorCode launch_random(Queue& queue, Philox generator, Distribution distribution, Destination y);

/// `y` may be `x`. The key is on the GPU.
ErrorCode launch_dropout(Queue& queue, double rate, const std::int64_t* key, const void* x,
                         Destination y);

/// Reports each element of `x` that is out of range or repeats an earlier one.
ErrorCode launch_invert_permutation(Queue& queue, const void* x, Destination y, FaultSink sink);

}  // namespace tfe::detail::gpu

#pragma once

// Pooling with the CPU's results, for any size and padding. All of it is deterministic.

#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// Output `o` covers `window` inputs from `o * stride - pad`, some of which may be padding.
template <class Index>
struct PoolAxis {
  Index input, output, window, stride, pad;
};

/// A pool over NHWC images. NCHW ones are a larger batch of one channel.
struct Pool {
  DType dtype;
  std::int64_t batch;
  PoolAxis<std::int64_t> rows, columns;
  std::int64_t channels;

  // The caller's tensors have these sizes, but one with an axis of zero may have vast others.
  [[nodiscard]] std::int64_t inputs() const { return elements(rows.input, columns.input); }
  [[nodiscard]] std::int64_t outputs() const { return elements(rows.output, columns.output); }

 private:
  [[nodiscard]] std::int64_t elements(std::int64_t height, std::int64_t width) const {
    return batch == 0 || height == 0 || width == 0 || channels == 0
               ? 0
               : batch * height * width * channels;
  }
};

// For `numbers`.
ErrorCode pool_maxima(Queue& queue, const Pool& pool, const void* x, void* y);
ErrorCode send_to_maxima(Queue& queue, const Pool& pool, const void* x, const void* dy, void* dx);
ErrorCode pick_at_maxima(Queue& queue, const Pool& pool, const void* x, const void* ddx, void* ddy);

// For floating dtypes.
ErrorCode pool_means(Queue& queue, const Pool& pool, const void* x, void* y);
ErrorCode share_among_windows(Queue& queue, const Pool& pool, const void* dy, void* dx);

}  // namespace tfe::detail::gpu

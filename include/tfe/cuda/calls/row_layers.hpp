#pragma once

// The layers that measure each row of a matrix, and then rewrite or judge it.

#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// A matrix of floats with at least one row.
struct LayerRows {
  DType dtype;
  std::int64_t count, length;
};

/// An input that is repeated along the axes that it doesn't vary by.
struct RowInput {
  const void* data;
  bool varies_by_row = true;
  bool varies_by_column = true;
};

/// `y` may be `x`.
ErrorCode softmax_rows(Queue& queue, LayerRows rows, bool takes_log, const void* x, void* y);

/// Reports the labels that name no column.
ErrorCode sparse_cross_entropy_rows(Queue& queue, LayerRows rows, const void* logits,
                                    Indices labels, FaultSink sink, void* loss, void* backprop);

ErrorCode cross_entropy_rows(Queue& queue, LayerRows rows, RowInput logits, RowInput labels,
                             void* loss, void* backprop);

/// `y` may be any input of its shape.
ErrorCode layer_norm_rows(Queue& queue, LayerRows rows, double epsilon, const void* x,
                          RowInput gain, RowInput bias, void* y);

/// `dx` may be either input.
ErrorCode layer_norm_gradient_rows(Queue& queue, LayerRows rows, double epsilon, const void* dy,
                                   const void* x, void* dx);

ErrorCode in_top_k_rows(Queue& queue, LayerRows rows, const void* predictions, Indices targets,
                        std::int64_t k, bool* y);

}  // namespace tfe::detail::gpu

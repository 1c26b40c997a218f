#pragma once

// Moving the diagonals of matrices, and reversing sequences, for any dtype. Pointers are as in
// copy.hpp.

#include <cstddef>
#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// The diagonals from `lowest` to `highest` of some matrices. Positive ones are above the main one.
struct MatrixBand {
  std::size_t element_size;
  std::int64_t matrices;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t lowest;
  std::int64_t highest;
};

/// A band with a row of `length` for each diagonal, the highest first.
struct PackedBand : MatrixBand {
  std::int64_t length;
  /// Whether short diagonals start their rows; otherwise they end them.
  bool upper_keep_left;
  bool lower_keep_left;
};

/// Copies the band, and zeroes the rest.
ErrorCode keep_band(Queue& queue, const MatrixBand& band, const void* from, void* to);

/// `padding` is one element.
ErrorCode pack_band(Queue& queue, const PackedBand& band, const void* from, const void* padding,
                    void* packed);

/// What lies outside the band comes from `rest`: one element if `rest_stride` is 0, and matrices
/// if it is 1.
ErrorCode unpack_band(Queue& queue, const PackedBand& band, const void* packed, const void* rest,
                      std::int64_t rest_stride, void* to);

/// An array of `rows` rows that move whole. The strides of its two axes count rows.
struct SequenceLayout {
  std::int64_t rows;
  std::int64_t row_bytes;
  std::int64_t steps;
  std::int64_t step_stride;
  std::int64_t sequences;
  std::int64_t sequence_stride;
};

/// Reverses the start of each sequence. A length that is out of range reverses nothing.
ErrorCode reverse_starts(Queue& queue, const SequenceLayout& layout, Indices lengths,
                         const void* from, void* to);

}  // namespace tfe::detail::gpu

#pragma once

// Moving elements of any dtype within a GPU. Sizes and strides count elements, which have
// `element_size` bytes: 1, 2, 4, 8 or 16. No alignment is needed, but the more there is the faster.
// Source and target must not overlap, and either may be null if it is empty.

#include <cstddef>
#include <cstdint>
#include <span>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// One of the nested loops of a copy. Strides may be negative, and the source's may be 0.
struct CopyLoop {
  std::int64_t size;
  std::int64_t from_stride;
  std::int64_t to_stride;
};

/// Any permutation, slice, reversal or broadcast. The loops may come in any order, and must reach
/// no target twice; none copies one element. It goes through tiles where that coalesces both sides.
ErrorCode copy_strided(Queue& queue, std::size_t element_size, std::span<const CopyLoop> loops,
                       const void* from, void* to);

/// Sets `count` elements to the one at `value`, which is on the GPU; to zero if that is null.
ErrorCode repeat_element(Queue& queue, std::size_t element_size, std::int64_t count,
                         const void* value, void* to);

/// An axis of the source, and the entries to add at its ends. None is negative.
struct PaddedAxis {
  std::int64_t before;
  std::int64_t size;
  std::int64_t after;
};

/// Surrounds a dense array with `value`, which is as for `repeat_element`. Outermost axis first.
ErrorCode copy_padded(Queue& queue, std::size_t element_size, std::span<const PaddedAxis> axes,
                      const void* from, const void* value, void* to);

/// A dense matrix that stands for the next `columns` columns of a wider one.
struct ColumnPart {
  void* data;
  std::int64_t columns;
};

enum class PartsCopy : std::uint8_t { Join, Cut };

/// Copies between matrices of `rows` rows and the one in which they lie side by side.
ErrorCode copy_parts(Queue& queue, std::size_t element_size, PartsCopy direction, std::int64_t rows,
                     std::span<const ColumnPart> parts, void* whole);

}  // namespace tfe::detail::gpu

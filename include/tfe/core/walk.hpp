#pragma once

// The orders in which ops visit the elements of a row-major array, on any device.

#include <cstdint>

#include "tfe/core/shape.hpp"

namespace tfe::detail {

/// Nested loops, outermost first, with strides in elements. There is always at least one.
struct Walk {
  Ints sizes = {1};
  Ints strides = {0};

  /// Adds an innermost loop, merged into the last one where they step as one.
  [[gnu::noinline]] void nest(std::int64_t size, std::int64_t stride) {
    if (size == 1) return;
    if (sizes.back() == 1 || strides.back() == size * stride) {
      sizes.back() *= size;
      strides.back() = stride;
    } else {
      sizes.push_back(size);
      strides.push_back(stride);
    }
  }

  [[nodiscard]] int depth() const { return static_cast<int>(sizes.size()); }
  [[nodiscard]] bool is_dense() const { return depth() == 1 && (strides[0] == 1 || sizes[0] == 1); }

  /// Where step `position` of the walk lands.
  [[nodiscard]] std::int64_t offset_of(std::int64_t position) const {
    std::int64_t offset = 0;
    for (int loop = depth() - 1; loop > 0; --loop) {
      offset += position % sizes[loop] * strides[loop];
      position /= sizes[loop];
    }
    return offset + position * strides[0];
  }
};

/// Visits `source` as if it were broadcast to `target`.
[[gnu::noinline]] inline Walk broadcast_walk(const Shape& source, const Shape& target) {
  Walk walk;
  const int extra_axes = target.rank() - source.rank();
  for (int axis = -extra_axes; axis < source.rank(); ++axis) {
    const bool repeats = axis < 0 || source[axis] == 1;
    walk.nest(target[axis + extra_axes],
              repeats ? 0 : source.num_elements(axis + 1, source.rank()));
  }
  return walk;
}

/// Visits a box of `sizes` at the start of an array of shape `whole`.
inline Walk box_walk(const Shape& sizes, const Shape& whole) {
  Walk walk;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    walk.nest(sizes[axis], whole.num_elements(axis + 1, whole.rank()));
  }
  return walk;
}

/// Visits an array of `shape` in the order of its axes that `perm` gives.
inline Walk permuted_walk(const Shape& shape, const Ints& perm) {
  Walk walk;
  for (const std::int64_t listed : perm) {
    const int axis = from_front(listed, shape.rank());
    walk.nest(shape[axis], shape.num_elements(axis + 1, shape.rank()));
  }
  return walk;
}

/// Visits `x` as if `multiples` copies of it lay along each axis.
inline Walk tiled_walk(const Shape& x, const Ints& multiples) {
  Walk walk;
  // The multiples of an empty tensor may be too large to multiply.
  if (x.num_elements() == 0 || Shape(multiples).num_elements() == 0) return walk;
  for (int axis = 0; axis < x.rank(); ++axis) {
    walk.nest(multiples[axis], 0);
    walk.nest(x[axis], x.num_elements(axis + 1, x.rank()));
  }
  return walk;
}

/// Visits `x` backwards along `axes`, and adds to `offset` where that starts.
inline Walk reversed_walk(const Shape& x, const Ints& axes, std::int64_t& offset) {
  Walk walk;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t stride = x.num_elements(axis + 1, x.rank());
    bool reversed = false;
    for (const std::int64_t named : axes) reversed |= from_front(named, x.rank()) == axis;
    walk.nest(x[axis], reversed ? -stride : stride);
    if (reversed) offset += (x[axis] - 1) * stride;
  }
  return walk;
}

/// The flat position of the corner whose coordinates are every `step`th entry of `corner`.
inline std::int64_t corner_offset(const Shape& shape, const Ints& corner, int step) {
  std::int64_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis)
    offset = offset * shape[axis] + corner[axis * step];
  return offset;
}

/// Takes a whole as a matrix whose rows start at `axis`, and each part as its next few columns.
class ColumnBands {
 public:
  ColumnBands(const Shape& whole, std::int64_t axis)
      : rows_(whole.num_elements(0, from_front(axis, whole.rank()))),
        columns_(whole.num_elements(from_front(axis, whole.rank()), whole.rank())) {}

  /// Where the next band starts.
  [[nodiscard]] std::int64_t offset() const { return offset_; }

  /// Visits the next band, which has `count` elements, and moves past it.
  Walk take(std::int64_t count) {
    Walk walk;
    if (count == 0) return walk;
    walk.nest(rows_, columns_);
    walk.nest(count / rows_, 1);
    offset_ += count / rows_;
    return walk;
  }

 private:
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t offset_ = 0;
};

}  // namespace tfe::detail

#pragma once

// What the ops on shapes that are held in vectors work out, on any device.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tfe/ops/slice.hpp"

namespace tfe::detail {

inline Status check_held_rank(std::int64_t count) {
  if (count <= Shape::max_rank) return {};
  return invalid_argument("a shape has at most {} sizes, got {}", Shape::max_rank, count);
}

/// The axes of a result with `rank` of them that `operand` lacks or has with size 1.
inline Ints stretched_axes(const Shape& operand, int rank) {
  Ints axes;
  const int lacking = rank - operand.rank();
  for (int axis = 0; axis < rank; ++axis) {
    if (axis < lacking || operand[axis - lacking] == 1) axes.push_back(axis);
  }
  return axes;
}

/// For each of two shapes, the axes along which it is broadcast.
inline Result<std::array<Ints, 2>> broadcast_axes(const Shape& first, const Shape& second) {
  const int rank = TFE_TRY(broadcast_shapes(first, second)).rank();
  // As in TensorFlow, equal shapes name no axes, even those of size 1.
  if (first == second) return std::array<Ints, 2>{};
  return std::array{stretched_axes(first, rank), stretched_axes(second, rank)};
}

/// Where a tensor of each shape starts when they are joined.
inline Result<std::vector<Ints>> concat_corners(std::span<const Shape> shapes, std::int64_t along) {
  const Shape whole = TFE_TRY(ops::ConcatV2::shape({along}, shapes));
  const int axis = from_front(along, whole.rank());
  Ints corner;
  corner.resize(whole.sizes().size());
  std::vector<Ints> corners;
  corners.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    corners.push_back(corner);
    corner[axis] += shape[axis];
  }
  return corners;
}

inline Failure not_a_permutation(std::int64_t count, std::int64_t value, std::int64_t position) {
  return invalid_argument("each of [0, {}) must occur once, got {} at position {}", count, value,
                          position);
}

}  // namespace tfe::detail

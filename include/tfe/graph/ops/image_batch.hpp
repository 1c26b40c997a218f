#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/graph/ops/node_arrays.hpp"

namespace tfe::detail::media {

/// Floats count pixels exactly only this far.
inline constexpr std::int64_t max_image_side = 1 << 24;

/// The shape of a batch of `images`, with the height and width in `size`.
inline Result<Shape> resized_shape(const NodeCall& call, const AnyTensor& images,
                                   const AnyTensor& size, std::int64_t least = 1) {
  TFE_TRY(expect(images, dtypes::real, "real numbers", 4, "the images"));
  const Indices sides = TFE_TRY(integers(call, size, 1, "the size"));
  if (sides.size != 2) return invalid_argument("the size must be 2 numbers, got {}", sides.size);
  Shape shape = images.shape();
  for (int axis = 1; axis <= 2; ++axis) {
    const auto [shorter, longer] = std::minmax(shape[axis], sides[axis - 1]);
    if (shorter < least || longer > max_image_side) {
      return invalid_argument("sides must be in [{}, {}], got images {} and size {}", least,
                              max_image_side, images.shape(), Ints(sides));
    }
    shape[axis] = sides[axis - 1];
  }
  return shape;
}

}  // namespace tfe::detail::media

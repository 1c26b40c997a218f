#pragma once

#include <cstdint>

#include "tfe/runtime/operand.hpp"

namespace tfe::detail {

/// A tensor's shape with its rank known, and the sizes of those of `axes` that it has. This waits
/// for the value only if one of them is missing, so that a traced batch may stay of any size.
inline Result<Shape> shape_known_along(const AnyTensor& tensor, const Ints& axes) {
  Shape shape = TFE_TRY(ranked_shape(tensor));
  for (const std::int64_t axis : axes) {
    const bool exists = axis >= -shape.rank() && axis < shape.rank();
    if (exists && shape[from_front(axis, shape.rank())] < 0) return full_shape(tensor);
  }
  return shape;
}

}  // namespace tfe::detail

#pragma once

// Shapes read as a batch of matrices, for the shape rules of linear algebra.

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "tfe/core/dtype.hpp"
#include "tfe/core/shape.hpp"

namespace tfe::detail::linalg {

/// What TensorFlow's decompositions and solvers take.
inline constexpr DTypeSet factored_dtypes =
    DTypeSet{DType::Float16, DType::Float32, DType::Float64} | dtypes::complex;

/// A shape cut before its last two axes. Any part may be unknown.
struct MatrixShape {
  Shape batch = Shape::unknown_rank();
  std::int64_t rows = Shape::unknown;
  std::int64_t columns = Shape::unknown;

  MatrixShape() = default;

  /// `shape` must have two axes or more.
  explicit MatrixShape(const Shape& shape)
      : batch(axes_of(shape, 0, shape.rank() - 2)),
        rows(shape[shape.rank() - 2]),
        columns(shape[shape.rank() - 1]) {}

  [[nodiscard]] std::int64_t shorter_side() const { return std::min(rows, columns); }

  /// The shape of a batch like this one whose entries have the shape `entry`.
  [[nodiscard, gnu::noinline]] Shape batch_of(const Shape& entry) const {
    return batch.has_rank() ? joined(batch, entry) : batch;
  }

  [[nodiscard]] Shape whole() const { return batch_of({rows, columns}); }
};

[[gnu::noinline]] inline Result<MatrixShape> as_matrices(const Shape& shape,
                                                         std::string_view what) {
  if (!shape.has_rank()) return MatrixShape();
  if (shape.rank() >= 2) return MatrixShape(shape);
  return invalid_argument("{} must have at least 2 axes, got shape {}", what, shape);
}

[[gnu::noinline]] inline Result<MatrixShape> as_square_matrices(const Shape& shape,
                                                                std::string_view what) {
  MatrixShape matrices = TFE_TRY(as_matrices(shape, what));
  if (!may_equal(matrices.rows, matrices.columns)) {
    return invalid_argument("{} must be square in its last 2 axes, got shape {}", what, shape);
  }
  matrices.rows = matrices.columns = std::max(matrices.rows, matrices.columns);
  return matrices;
}

}  // namespace tfe::detail::linalg

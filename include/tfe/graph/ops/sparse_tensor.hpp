#pragma once

// A sparse tensor is three dense ones: a row of coordinates for each entry, their values, and
// sizes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tfe/graph/ops/node_arrays.hpp"

namespace tfe::detail::media {

using Coordinates = std::span<std::int64_t>;

inline Coordinates row_of(const Indices& matrix, std::int64_t row) {
  const std::int64_t width = matrix.shape()[1];
  return {matrix.data + row * width, static_cast<std::size_t>(width)};
}

inline bool precedes(Coordinates a, Coordinates b) {
  return std::ranges::lexicographical_compare(a, b);
}

/// The row-major position of coordinates that lie within a countable `shape`.
inline std::int64_t offset_in(const Shape& shape, Coordinates coordinates) {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    offset = offset * shape[axis] + coordinates[axis];
  }
  return offset;
}

/// The inverse of `offset_in`.
inline void place_offset(const Shape& shape, std::int64_t offset, Coordinates coordinates) {
  for (std::size_t axis = coordinates.size(); axis-- > 0; offset /= shape[axis]) {
    coordinates[axis] = offset % shape[axis];
  }
}

/// The most parts of a SparseSplit, or paths of a beam search: each is three outputs.
inline constexpr std::int64_t max_sparse_outputs = 1 << 16;

/// The rows of `matrix` in row-major order. Equal ones keep theirs.
inline Result<Indices> sorted_order(const NodeCall& call, const Indices& matrix) {
  Indices order = TFE_TRY(counting(call, matrix.shape()[0]));
  const auto before = [&](std::int64_t a, std::int64_t b) {
    if (a < b) return !precedes(row_of(matrix, b), row_of(matrix, a));
    return precedes(row_of(matrix, a), row_of(matrix, b));
  };
  if (!std::ranges::is_sorted(order, before)) std::ranges::sort(order, before);
  return order;
}

inline Result<Indices> rows_at(const NodeCall& call, const Indices& matrix,
                               const Indices& positions) {
  Indices rows = TFE_TRY(filled(call, {positions.size, matrix.shape()[1]}));
  for (std::int64_t i = 0; i < positions.size; ++i) {
    std::ranges::copy(row_of(matrix, positions[i]), row_of(rows, i).begin());
  }
  return rows;
}

struct Sparse {
  /// `values` may be null, for an op that takes none. The coordinates are not checked.
  static Result<Sparse> read(const NodeCall& call, const AnyTensor& indices,
                             const AnyTensor& values, const AnyTensor& dense_shape) {
    const Indices matrix = TFE_TRY(integers(call, indices, 2, "the sparse indices"));
    const Indices sizes = TFE_TRY(integers(call, dense_shape, 1, "the dense shape"));
    if (sizes.size != matrix.shape()[1] || sizes.size > Shape::max_rank) {
      return invalid_argument(
          "sparse indices need a coordinate for each of at most {} axes, got shape {} for {} axes",
          Shape::max_rank, matrix.shape(), sizes.size);
    }
    const Shape shape(sizes);
    if (!shape.is_known()) return invalid_argument("sizes must not be negative, got {}", shape);
    const std::int64_t count = matrix.shape()[0];
    if (!values.is_null() && values.shape() != Shape{count}) {
      return invalid_argument("{} sparse indices need a vector of as many values, got shape {}",
                              count, values.shape());
    }
    if (sizes.size == 0 && count > 1) {
      return invalid_argument("a sparse scalar has at most one entry, got {}", count);
    }
    return Sparse{matrix, values, shape, count};
  }

  /// From three inputs in a row, with every entry inside the shape.
  static Result<Sparse> bounded(const NodeCall& call, std::size_t first = 0) {
    Sparse sparse =
        TFE_TRY(read(call, call.inputs[first], call.inputs[first + 1], call.inputs[first + 2]));
    TFE_TRY(sparse.check_bounds());
    return sparse;
  }

  [[nodiscard]] Status check_bounds() const {
    for (std::int64_t i = 0; i < indices.size; ++i) {
      if (indices[i] < 0 || indices[i] >= shape[i % shape.rank()]) {
        return invalid_argument("sparse index {} is outside shape {}", Ints(at(i / shape.rank())),
                                shape);
      }
    }
    return {};
  }

  [[nodiscard]] Coordinates at(std::int64_t entry) const { return row_of(indices, entry); }

  Indices indices;
  AnyTensor values;
  Shape shape;
  std::int64_t count;
};

/// The distinct rows of a matrix, in order, and which of them each row is.
struct RowGroups {
  static Result<RowGroups> of(const NodeCall& call, const Indices& matrix) {
    const Indices order = TFE_TRY(sorted_order(call, matrix));
    const Indices slots = TFE_TRY(filled(call, {order.size}));
    std::vector<std::int64_t> firsts;
    for (const std::int64_t row : order) {
      if (firsts.empty() || precedes(row_of(matrix, firsts.back()), row_of(matrix, row))) {
        firsts.push_back(row);
      }
      slots[row] = std::ssize(firsts) - 1;
    }
    const Indices rows = TFE_TRY(rows_at(call, matrix, Indices(TFE_TRY(vector_of(call, firsts)))));
    return RowGroups{rows, slots, std::ssize(firsts)};
  }

  Indices distinct;
  Indices slots;
  std::int64_t count;
};

}  // namespace tfe::detail::media

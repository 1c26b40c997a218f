#pragma once

// A run of neighbouring diagonals, and how they are packed: one row each, the highest first, all as
// long as the longest. A single diagonal has no axis for those rows.

#include <algorithm>
#include <cstdint>

#include "tfe/ops/matrix_shape.hpp"
#include "tfe/ops/slice.hpp"

namespace tfe {

/// The side of its packed row to which a short diagonal keeps: first for those above the main one,
/// then for those below.
enum class DiagonalAlignment : std::uint8_t { RightLeft, LeftRight, LeftLeft, RightRight };

namespace detail::linalg {

struct DiagonalBand {
  /// One diagonal, or the lowest and the highest. Positive ones are above the main one.
  Ints k = {0};
  DiagonalAlignment align = DiagonalAlignment::RightLeft;
  void describe(auto& fields) {
    fields.host_input("k", k);
    fields.choice("align", align, {"RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"});
  }

  [[nodiscard]] std::int64_t lowest() const { return k[0]; }
  [[nodiscard]] std::int64_t highest() const { return k.back(); }
  [[nodiscard]] std::int64_t count() const { return highest() - lowest() + 1; }

  /// The length of the longest diagonal.
  [[nodiscard]] std::int64_t packed_length(const MatrixShape& matrices) const {
    if (matrices.shorter_side() < 0) return Shape::unknown;
    return std::min(matrices.rows - rows_skipped(), matrices.columns - columns_skipped());
  }

  [[nodiscard]] bool keeps_left(std::int64_t diagonal) const {
    using enum DiagonalAlignment;
    return align == LeftLeft || align == (diagonal > 0 ? LeftRight : RightLeft);
  }

  /// The shape of this band of `x`, packed.
  [[nodiscard, gnu::noinline]] Result<Shape> packed_shape(const Shape& x) const {
    TFE_TRY(check());
    const MatrixShape matrices = TFE_TRY(as_matrices(x, "the input"));
    if ((lowest() < 0 && matrices.rows >= 0 && -lowest() >= matrices.rows) ||
        (highest() > 0 && matrices.columns >= 0 && highest() >= matrices.columns)) {
      return invalid_argument("diagonals {} lie outside shape {}", k, x);
    }
    const std::int64_t length = packed_length(matrices);
    return matrices.batch_of(count() == 1 ? Shape{length} : Shape{count(), length});
  }

  /// The shape of the matrices whose band is `packed`. A size of -1 is the least that will do, and
  /// two of them give a square.
  [[nodiscard, gnu::noinline]] Result<Shape> matrix_shape(const Shape& packed, std::int64_t rows,
                                                          std::int64_t columns) const {
    TFE_TRY(check());
    if (!packed.has_rank()) return packed;
    const int batch_axes = packed.rank() - (count() == 1 ? 1 : 2);
    if (batch_axes < 0 || (count() > 1 && !may_equal(packed[batch_axes], count()))) {
      return invalid_argument("diagonals {} need {} row(s) of values, got shape {}", k, count(),
                              packed);
    }
    const std::int64_t length = packed[packed.rank() - 1];
    const std::int64_t least_rows = TFE_TRY(add_sizes(length, rows_skipped()));
    const std::int64_t least_columns = TFE_TRY(add_sizes(length, columns_skipped()));
    Shape sizes = {rows == -1 ? least_rows : rows, columns == -1 ? least_columns : columns};
    if (rows == -1 && columns == -1) sizes[0] = sizes[1] = std::max(least_rows, least_columns);
    if (sizes[0] < least_rows || sizes[1] < least_columns ||
        (!may_equal(sizes[0], least_rows) && !may_equal(sizes[1], least_columns))) {
      return invalid_argument("diagonals {} of length {} aren't those of a {} by {} matrix", k,
                              length, sizes[0], sizes[1]);
    }
    return joined(axes_of(packed, 0, batch_axes), sizes);
  }

 private:
  /// Where the longest diagonal starts.
  [[nodiscard]] std::int64_t rows_skipped() const { return std::max<std::int64_t>(-highest(), 0); }
  [[nodiscard]] std::int64_t columns_skipped() const { return std::max<std::int64_t>(lowest(), 0); }

  [[nodiscard]] Status check() const {
    if (k.empty() || k.size() > 2 || lowest() > highest()) {
      return invalid_argument("k must be one diagonal, or the lowest and the highest, got {}", k);
    }
    // Far beyond any real matrix, and low enough that no difference of two overflows.
    constexpr std::int64_t farthest = std::int64_t{1} << 61;
    if (lowest() >= -farthest && highest() <= farthest) return {};
    return invalid_argument("diagonals {} lie outside any matrix", k);
  }
};

}  // namespace detail::linalg
}  // namespace tfe

#pragma once

#include <algorithm>
#include <cstdint>

namespace tfe::detail {

/// Where one row or one depth step of a product lies, in elements: in A, and in the other matrix
/// that has this index (C for a row, B for a depth step).
struct OffsetPair {
  std::int64_t a, other;
};

struct StridedLoop {
  std::int64_t count = 1;
  OffsetPair step{};
};

/// One index of a product, as three nested loops. A plain matrix needs only the inner one; a
/// convolution runs over images, rows and columns, and over window rows, columns and channels.
struct LoopNest {
  StridedLoop outer{}, middle{}, inner{};

  [[nodiscard]] std::int64_t size() const { return outer.count * middle.count * inner.count; }

  /// Writes the offsets of iterations [begin, begin + count), where `count` is positive.
  [[gnu::noinline]] void tabulate(std::int64_t begin, std::int64_t count, OffsetPair* table) const {
    std::int64_t i = 0;
    std::int64_t j = 0;
    std::int64_t k = begin;
    if (begin >= inner.count) {
      i = begin / inner.count / middle.count;
      j = begin / inner.count % middle.count;
      k = begin % inner.count;
    }
    const OffsetPair step = inner.step;
    for (const OffsetPair* const end = table + count; table != end; k = 0) {
      OffsetPair at{i * outer.step.a + j * middle.step.a + k * step.a,
                    i * outer.step.other + j * middle.step.other + k * step.other};
      for (std::int64_t left = std::min(inner.count - k, end - table); left > 0; --left) {
        *table++ = at;
        at = {at.a + step.a, at.other + step.other};
      }
      if (++j == middle.count) {
        j = 0;
        ++i;
      }
    }
  }
};

/// A matrix product whose operands are read where they lie. For each row `r` and column `j`,
/// `c[r.other + j]` becomes the sum over depth steps `p` of
/// `a[r.a + p.a] * b[p.other + j * b_column_stride]`.
template <class T>
struct MatrixProduct {
  const T* a;
  const T* b;
  T* c;
  LoopNest rows, depth;
  std::int64_t columns, b_column_stride;
  bool accumulate = false;    ///< Adds to C instead of overwriting it.
  bool a_per_column = false;  ///< Reads `a[r.a + p.a + j]`, as a depthwise convolution does.
};

/// The indices [begin, end).
struct IndexRange {
  std::int64_t begin, end;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
};

/// The share of a product that one task computes.
struct ProductPart {
  IndexRange rows, columns, depth;
};

}  // namespace tfe::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/vector.hpp"
#include "tfe/cpu/prefetch.hpp"

namespace tfe::detail {

/// A block of B to be copied into panels of `width` columns, each of which holds its depth steps
/// one after another. A vector that the last column ends inside is filled up with zeros.
template <class T>
struct PanelCopy {
  const T* b;
  const OffsetPair* depth;
  std::int64_t depth_count, columns, column_stride, width;
  T* panels;
};

/// Copies fewer than `2 * Count` elements, in pieces of fixed size.
template <std::int64_t Count, class T>
[[gnu::always_inline]] inline void copy_few(const T* from, T* to, std::int64_t count) {
  if constexpr (Count > 0) {
    const std::int64_t piece = count & Count;
    if (piece != 0) __builtin_memcpy(to, from, std::size_t{Count} * sizeof(T));
    copy_few<Count / 2>(from + piece, to + piece, count);
  }
}

/// Packs a block whose columns are adjacent.
template <class V>
struct PackRows {
  template <class T>
  [[gnu::always_inline]] static void run(const PanelCopy<T>& block) {
    constexpr std::int64_t lanes = lanes_of<V, T>;
    const auto [b, depth, depth_count, columns, column_stride, width, panels] = block;
    for (std::int64_t p = 0; p < depth_count; ++p) {
      for (std::int64_t first = 0; first < columns; first += width) {
        const T* from = b + depth[p].other + first;
        T* to = panels + first * depth_count + p * width;
        std::int64_t left = columns - first < width ? columns - first : width;
        for (V values; left >= lanes; left -= lanes, from += lanes, to += lanes) {
          load_vector(values, from);
          store_vector(to, values);
        }
        if (left == 0) continue;
        store_vector(to, V{});
        copy_few<lanes / 2>(from, to, left);
      }
    }
  }
};

/// The rows of A that are stored side by side when it is packed.
inline constexpr std::int64_t packed_rows = 8;

/// The distance between groups of them. It is no power of two, since all are written side by side.
constexpr std::int64_t packed_group_size(std::int64_t depth) { return packed_rows * (depth + 2); }

/// A strip of A, whose rows are adjacent within each group of `packed_rows`. The copy holds these
/// groups one after another, so that a tile reads it in order.
template <class T>
struct StripCopy {
  const T* a;
  const OffsetPair* rows;
  const OffsetPair* depth;
  std::int64_t row_count, depth_count;
  T* strip;
};

struct PackStrip {
  template <class T>
  [[gnu::always_inline]] static void run(const StripCopy<T>& copy) {
    const auto [a, rows, depth, row_count, depth_count, strip] = copy;
    for (std::int64_t p = 0; p < depth_count; ++p) {
      const T* const from = a + depth[p].a;
      T* to = strip + p * packed_rows;
      // The processor's own prefetcher doesn't look so many rows ahead.
      const T* const later = a + depth[p + 8 < depth_count ? p + 8 : p].a;
      for (std::int64_t r = 0; r < row_count; r += 2 * packed_rows)
        prefetch_ahead(later + rows[r].a, 0);
      std::int64_t r = 0;
      for (; r + packed_rows <= row_count; r += packed_rows, to += packed_group_size(depth_count)) {
        __builtin_memcpy(to, from + rows[r].a, packed_rows * sizeof(T));
      }
      if (r < row_count) copy_few<packed_rows / 2>(from + rows[r].a, to, row_count - r);
    }
  }
};

/// Transposes a square of one vector a side. Interleaving the upper half of the rows with the lower
/// half rotates each element's index by one bit, so log2(side) rounds swap row and column.
template <class V, class T, std::size_t... Lane>
[[gnu::always_inline]] inline void transpose_square(const T* from, std::int64_t from_stride, T* to,
                                                    std::int64_t to_stride,
                                                    std::index_sequence<Lane...> /*lanes*/) {
  constexpr std::size_t side = sizeof...(Lane);
  V rows[side];
  (load_vector(rows[Lane], from + std::int64_t{Lane} * from_stride), ...);
  if constexpr (side > 1) {
#pragma GCC unroll 4
    for (std::size_t rotated = 1; rotated < side; rotated *= 2) {
      const V old[side] = {rows[Lane]...};
#pragma GCC unroll 8
      for (std::size_t r = 0; r < side / 2; ++r) {
        const V& upper = old[r];
        const V& lower = old[r + side / 2];
        rows[2 * r] = __builtin_shufflevector(upper, lower, (Lane / 2 + Lane % 2 * side)...);
        rows[2 * r + 1] =
            __builtin_shufflevector(upper, lower, ((side + Lane) / 2 + Lane % 2 * side)...);
      }
    }
  }
  (store_vector(to + std::int64_t{Lane} * to_stride, rows[Lane]), ...);
}

/// Packs a block whose columns lie apart. It is quick where depth steps are adjacent instead.
template <class V>
struct PackColumns {
  template <class T>
  [[gnu::always_inline]] static void run(const PanelCopy<T>& block) {
    constexpr std::int64_t side = lanes_of<V, T>;
    const auto [b, depth, depth_count, columns, stride, width, panels] = block;
    for (std::int64_t begin = 0, end = 1; begin < depth_count; begin = end++) {
      while (end < depth_count && depth[end].other == depth[end - 1].other + 1) ++end;
      for (std::int64_t j = 0; j < columns; j += side) {
        copy_band(b + depth[begin].other + j * stride, stride,
                  panels + (j - j % width) * depth_count + begin * width + j % width, width,
                  columns - j < side ? columns - j : side, end - begin);
      }
    }
  }

 private:
  // Up to one vector of columns, over adjacent depth steps.
  template <class T>
  [[gnu::always_inline]] static void copy_band(const T* from, std::int64_t stride, T* to,
                                               std::int64_t width, std::int64_t columns,
                                               std::int64_t steps) {
    constexpr std::int64_t side = lanes_of<V, T>;
    if (columns == side && steps >= side) {
      for (std::int64_t p = 0; p < steps; p += side) {
        const std::int64_t at = p + side <= steps ? p : steps - side;  // The last may overlap.
        transpose_square<V>(from + at, stride, to + at * width, width,
                            std::make_index_sequence<std::size_t{side}>{});
      }
      return;
    }
    for (std::int64_t p = 0; p < steps; ++p, ++from, to += width) {
      store_vector(to, V{});
#pragma GCC unroll 2
      for (std::int64_t j = 0; j < columns; ++j) to[j] = from[j * stride];
    }
  }
};

}  // namespace tfe::detail

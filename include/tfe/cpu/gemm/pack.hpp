#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/vector.hpp"

namespace tfe::detail {

/// A block of B to be copied into panels of `width` columns, each of which holds its depth steps
/// one after another. Columns past the last are left alone.
template <class T>
struct PanelCopy {
  const T* b;
  const OffsetPair* depth;
  std::int64_t depth_count, columns, column_stride, width;
  T* panels;
};

/// Packs a block whose columns are adjacent.
template <class V>
struct PackRows {
  template <class T>
  [[gnu::always_inline]] static void run(const PanelCopy<T>& block) {
    constexpr std::int64_t lanes = sizeof(V) / sizeof(T);
    const auto [b, depth, depth_count, columns, column_stride, width, panels] = block;
    for (std::int64_t p = 0; p < depth_count; ++p) {
      for (std::int64_t first = 0; first < columns; first += width) {
        const T* from = b + depth[p].other + first;
        T* to = panels + first * depth_count + p * width;
        const std::int64_t count = columns - first < width ? columns - first : width;
        std::int64_t j = 0;
        for (V values; j + lanes <= count; j += lanes) {
          load_vector(values, from + j);
          store_vector(to + j, values);
        }
        for (; j < count; ++j) to[j] = from[j];
      }
    }
  }
};

/// Transposes a square of one 16-byte vector a side.
template <class T>
[[gnu::always_inline]] inline void transpose_square(const T* from, std::int64_t from_stride, T* to,
                                                    std::int64_t to_stride) {
  using V = NativeVector<T, 16>;
  constexpr std::int64_t side = vector_lanes<T, 16>;
  const auto row = [&](std::int64_t index) {
    V values;
    load_vector(values, from + index * from_stride);
    return values;
  };
  if constexpr (side == 4) {
    const V even_low = __builtin_shufflevector(row(0), row(2), 0, 4, 1, 5);
    const V even_high = __builtin_shufflevector(row(0), row(2), 2, 6, 3, 7);
    const V odd_low = __builtin_shufflevector(row(1), row(3), 0, 4, 1, 5);
    const V odd_high = __builtin_shufflevector(row(1), row(3), 2, 6, 3, 7);
    store_vector(to, __builtin_shufflevector(even_low, odd_low, 0, 4, 1, 5));
    store_vector(to + to_stride, __builtin_shufflevector(even_low, odd_low, 2, 6, 3, 7));
    store_vector(to + 2 * to_stride, __builtin_shufflevector(even_high, odd_high, 0, 4, 1, 5));
    store_vector(to + 3 * to_stride, __builtin_shufflevector(even_high, odd_high, 2, 6, 3, 7));
  } else if constexpr (side == 2) {
    const V upper = row(0);
    const V lower = row(1);
    store_vector(to, __builtin_shufflevector(upper, lower, 0, 2));
    store_vector(to + to_stride, __builtin_shufflevector(upper, lower, 1, 3));
  } else {
    *to = row(0);
  }
}

inline bool are_adjacent(const OffsetPair* steps, std::int64_t count) {
  for (std::int64_t i = 1; i < count; ++i) {
    if (steps[i].other != steps[0].other + i) return false;
  }
  return true;
}

/// Packs a block whose columns lie apart. It is quick where depth steps are adjacent instead.
template <class T>
[[gnu::noinline]] void pack_columns(const PanelCopy<T>& block) {
  constexpr std::int64_t side = vector_lanes<T, 16>;
  // So many columns at a time fill a cache line of the panel, yet are few enough to prefetch.
  constexpr std::int64_t band = 64 / sizeof(T);
  const auto [b, depth, depth_count, columns, stride, width, panels] = block;
  for (std::int64_t first = 0, count = 0; first < columns; first += count) {
    count = std::min(band, std::min(columns - first, width - first % width));
    T* const panel = panels + (first - first % width) * depth_count + first % width;
    for (std::int64_t p = 0; p < depth_count; p += side) {
      const std::int64_t steps = std::min(side, depth_count - p);
      std::int64_t j = 0;
      if (steps == side && are_adjacent(depth + p, side)) {
        const T* from = b + depth[p].other + first * stride;
        for (; j + side <= count; j += side) {
          transpose_square(from + j * stride, stride, panel + p * width + j, width);
        }
      }
      for (; j < count; ++j) {
        for (std::int64_t q = p; q < p + steps; ++q) {
          panel[q * width + j] = b[depth[q].other + (first + j) * stride];
        }
      }
    }
  }
}

}  // namespace tfe::detail

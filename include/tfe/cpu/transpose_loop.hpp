#pragma once

// Permutes axes, keyed by element size. Where the innermost axis changes it moves square tiles,
// so that both sides use whole cache lines.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "tfe/cpu/strided.hpp"

namespace tfe::detail {

#if defined(__AVX512F__)
inline constexpr std::size_t shuffle_bytes = 64;
#else
// AVX can't interleave across its two halves in one step, and is no faster than SSE here.
inline constexpr std::size_t shuffle_bytes = 16;
#endif

/// Transposes a square of one vector by one vector in registers. Strides are in bytes.
template <class Word, std::size_t... Lane>
[[gnu::always_inline]] inline void transpose_square(const std::byte* from, std::int64_t from_stride,
                                                    std::byte* to, std::int64_t to_stride,
                                                    std::index_sequence<Lane...> /*lanes*/) {
  constexpr std::size_t n = sizeof...(Lane);
  struct Row {
    using Vector [[gnu::vector_size(shuffle_bytes)]] = Word;
    Vector lanes;
  };
  std::array<Row, n> rows;
  (std::memcpy(&rows[Lane], from + std::int64_t{Lane} * from_stride, sizeof(Row)), ...);
  // Interleaving the two halves of the rows log2(n) times is a transposition.
#pragma GCC unroll 4
  for (std::size_t round = 1; round < n; round *= 2) {
    const std::array<Row, n> old = rows;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < n / 2; ++i) {
      const auto a = old[i].lanes;
      const auto b = old[i + n / 2].lanes;
      rows[2 * i].lanes = __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * n)...);
      rows[2 * i + 1].lanes = __builtin_shufflevector(a, b, (n / 2 + Lane / 2 + Lane % 2 * n)...);
    }
  }
  (std::memcpy(to + std::int64_t{Lane} * to_stride, &rows[Lane], sizeof(Row)), ...);
}

inline constexpr std::int64_t transpose_tile = 16;

/// Transposes `rows` by `columns` elements, at most a tile. Strides are in bytes.
template <std::size_t Size>
void transpose_one_tile(const std::byte* from, std::int64_t from_stride, std::byte* to,
                        std::int64_t to_stride, std::int64_t rows, std::int64_t columns) {
  constexpr auto size = static_cast<std::int64_t>(Size);
  if constexpr (Size == 4 || Size == 8) {
    if (rows == transpose_tile && columns == transpose_tile) {
      using Word = std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>;
      constexpr auto side = static_cast<std::int64_t>(shuffle_bytes / Size);
      for (std::int64_t column = 0; column < transpose_tile; column += side) {
        for (std::int64_t row = 0; row < transpose_tile; row += side) {
          transpose_square<Word>(from + row * from_stride + column * size, from_stride,
                                 to + column * to_stride + row * size, to_stride,
                                 std::make_index_sequence<shuffle_bytes / Size>{});
        }
      }
      return;
    }
  }
  for (std::int64_t column = 0; column < columns; ++column) {
    for (std::int64_t row = 0; row < rows; ++row) {
      std::memcpy(to + column * to_stride + row * size, from + row * from_stride + column * size,
                  Size);
    }
  }
}

/// Fills `count` dense elements from a `permuted_walk` over `source`.
template <std::size_t Size>
Status transpose_elements(const Workers& workers, const Walk& walk, std::int64_t count,
                          const void* source, void* target) {
  if (count == 0 || walk.strides.back() <= 1)
    return gather_walk<Size>(workers, walk, count, source, target);

  // Each plane's rows are the loop that is innermost in the target, and its columns the one that is
  // innermost in the source. The other loops choose the plane.
  const int last = walk.depth() - 1;
  const Shape sizes = walk.sizes;
  Walk source_planes;
  Walk target_planes;
  std::int64_t columns = 1;
  std::int64_t to_stride = 0;
  for (int loop = 0; loop < last; ++loop) {
    const std::int64_t target_stride = sizes.num_elements(loop + 1, walk.depth());
    if (walk.strides[loop] == 1) {
      columns = sizes[loop];
      to_stride = target_stride * std::int64_t{Size};
    } else {
      source_planes.nest(sizes[loop], walk.strides[loop]);
      target_planes.nest(sizes[loop], target_stride);
    }
  }
  const std::int64_t rows = sizes[last];
  const std::int64_t from_stride = walk.strides[last] * std::int64_t{Size};

  constexpr std::int64_t block_rows = 2 * transpose_tile;
  constexpr std::int64_t block_columns = 1024;
  const std::int64_t row_blocks = divide_up(rows, block_rows);
  const std::int64_t blocks = row_blocks * divide_up(columns, block_columns);
  const auto move_block = [&](std::int64_t plane, std::int64_t top, std::int64_t left) {
    constexpr auto size = static_cast<std::int64_t>(Size);
    const auto* from =
        static_cast<const std::byte*>(source) + source_planes.offset_of(plane) * size;
    auto* to = static_cast<std::byte*>(target) + target_planes.offset_of(plane) * size;
    for (std::int64_t row = top; row < std::min(top + block_rows, rows); row += transpose_tile) {
      for (std::int64_t column = left; column < std::min(left + block_columns, columns);
           column += transpose_tile) {
        // The processor's own prefetcher doesn't follow strides that cross pages.
        const std::int64_t next = column + transpose_tile;
        for (std::int64_t ahead = next; ahead < std::min(next + transpose_tile, columns); ++ahead) {
          __builtin_prefetch(to + ahead * to_stride + row * size, 1);
        }
        transpose_one_tile<Size>(from + row * from_stride + column * size, from_stride,
                                 to + column * to_stride + row * size, to_stride,
                                 std::min(transpose_tile, rows - row),
                                 std::min(transpose_tile, columns - column));
      }
    }
  };
  return workers.parallel_for(
      count / (rows * columns) * blocks,
      items_per_chunk(std::min(rows, block_rows) * std::min(columns, block_columns)),
      [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t block = begin; block < end; ++block) {
          move_block(block / blocks, block % row_blocks * block_rows,
                     block % blocks / row_blocks * block_columns);
        }
      });
}

}  // namespace tfe::detail

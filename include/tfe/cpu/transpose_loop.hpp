#pragma once

// Permutes axes, keyed by element size. Where the innermost axis changes it moves blocks, so
// that both sides are read and written in runs of several cache lines.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "tfe/cpu/prefetch.hpp"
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
    using Vector [[gnu::vector_size(n * sizeof(Word))]] = Word;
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

/// A block of elements of `Size` bytes, and where its transpose goes. Strides are in bytes.
template <std::size_t Size>
struct TransposedBlock {
  static constexpr auto size = static_cast<std::int64_t>(Size);
  /// Unless the other side is shorter.
  static constexpr std::int64_t most_rows = 128, most_columns = 256 / size;

  const std::byte* from;
  std::int64_t from_stride;
  std::byte* to;
  std::int64_t to_stride, rows, columns;

  [[gnu::noinline]] void move() const {
    if constexpr (Size == 4 || Size == 8) {
      const std::int64_t shorter = std::min(rows, columns) * size;
      if (shorter >= 16) {
        alignas(64) std::array<std::byte, most_rows * staged_stride> buffer;
        const bool stages = columns == most_columns && rows > 16 && from_stride > staged_stride;
        const TransposedBlock close = stages ? staged(buffer.data()) : *this;
        shorter >= std::int64_t{shuffle_bytes} ? close.template move_squares<shuffle_bytes / Size>()
                                               : close.template move_squares<16 / Size>();
        return;
      }
    }
    const bool down = rows >= columns;
    for (std::int64_t line = 0; line < (down ? columns : rows); ++line) {
      down ? move_line(from + line * size, from_stride, to + line * to_stride, size, rows)
           : move_line(from + line * from_stride, size, to + line * size, to_stride, columns);
    }
  }

 private:
  static constexpr std::int64_t staged_stride = most_columns * size + 64;

  /// The same block in a buffer, since rows a power of two apart push each other out of the cache.
  TransposedBlock staged(std::byte* buffer) const {
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::byte* const source = from + row * from_stride;
#pragma GCC unroll 4
      for (std::int64_t at = 0; at < most_columns * size; at += 64) {
        prefetch_ahead(source, 8 * from_stride + at + 63);
        std::memcpy(buffer + row * staged_stride + at, source + at, 64);
      }
    }
    return {buffer, staged_stride, to, to_stride, rows, columns};
  }

  /// The last square along either side overlaps the one before.
  template <std::size_t Side>
  void move_squares() const {
    using Word = std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>;
    constexpr auto side = static_cast<std::int64_t>(Side);
    const TransposedBlock block = *this;
    for (std::int64_t left = 0; left < block.columns; left += side) {
      const std::int64_t column = std::min(left, block.columns - side);
      const std::byte* const source = block.from + column * size;
      std::byte* const target = block.to + column * block.to_stride;
      for (std::int64_t top = 0; top < block.rows; top += side) {
        const std::int64_t row = std::min(top, block.rows - side);
        // The processor's own prefetcher doesn't follow strides that cross pages.
        if (top * size % 64 == 0) {
#pragma GCC unroll 16
          for (std::int64_t next = side; next < 2 * side; ++next) {
            prefetch_ahead(target, next * block.to_stride + row * size + 63);
          }
        }
        transpose_square<Word>(source + row * block.from_stride, block.from_stride,
                               target + row * size, block.to_stride,
                               std::make_index_sequence<Side>{});
      }
    }
  }

  [[gnu::always_inline]] static void move_line(const std::byte* source, std::int64_t source_step,
                                               std::byte* target, std::int64_t target_step,
                                               std::int64_t count) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(target + i * target_step, source + i * source_step, Size);
    }
  }
};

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

  using Block = TransposedBlock<Size>;
  const std::int64_t block_rows = columns < 8 ? 8 * Block::most_rows : Block::most_rows;
  const std::int64_t block_columns = rows < 16 ? 16 * Block::most_columns : Block::most_columns;
  const std::int64_t row_blocks = divide_up(rows, block_rows);
  const std::int64_t blocks = row_blocks * divide_up(columns, block_columns);
  const auto move_block = [&](std::int64_t plane, std::int64_t top, std::int64_t left) {
    const std::int64_t from = (source_planes.offset_of(plane) + left) * Block::size;
    const std::int64_t to = (target_planes.offset_of(plane) + top) * Block::size;
    Block{static_cast<const std::byte*>(source) + from + top * from_stride,
          from_stride,
          static_cast<std::byte*>(target) + to + left * to_stride,
          to_stride,
          std::min(block_rows, rows - top),
          std::min(block_columns, columns - left)}
        .move();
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

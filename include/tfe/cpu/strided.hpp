#pragma once

// Copies between a dense array and a strided walk over another, keyed by element size.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tfe/core/walk.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// How many items of `size` elements make a chunk of about `elements`.
constexpr std::int64_t items_per_chunk(std::int64_t size, std::int64_t elements = light_grain) {
  return std::max<std::int64_t>(elements / std::max<std::int64_t>(size, 1), 1);
}

template <std::size_t Size>
void copy_run(std::byte* to, std::int64_t to_stride, const std::byte* from,
              std::int64_t from_stride, std::int64_t count) {
  constexpr auto size = static_cast<std::int64_t>(Size);
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, static_cast<std::size_t>(count) * Size);
    return;
  }
  std::int64_t i = 0;
  if (constexpr std::int64_t line = 64 / size;
      to_stride == 1 && from_stride == 0 && count >= line) {
    std::array<std::byte, 64> pattern;
    for (std::size_t at = 0; at < pattern.size(); at += Size) std::memcpy(&pattern[at], from, Size);
    for (; i + line <= count; i += line) std::memcpy(to + i * size, pattern.data(), pattern.size());
  }
  for (; i < count; ++i)
    std::memcpy(to + i * to_stride * size, from + i * from_stride * size, Size);
}

/// Rows of adjacent bytes that are too short to repay a call of memcpy each. Steps are in bytes.
struct ShortRows {
  static constexpr std::int64_t piece = 16, longest = 128;

  std::int64_t count, bytes, to_step, from_step;

  /// A row's last piece overlaps the one before.
  [[gnu::noinline]] void copy(std::byte* to, const std::byte* from) const {
    const auto [rows, length, to_stride, from_stride] = *this;
    for (std::int64_t row = 0; row < rows; ++row, to += to_stride) {
      const std::byte* const source = from + row * from_stride;
      for (std::int64_t at = 0; at < length - piece; at += piece) {
        std::memcpy(to + at, source + at, piece);
      }
      std::memcpy(to + length - piece, source + length - piece, piece);
    }
  }

  /// Fills each row of a dense array with one element. A row's last piece spills into the next.
  template <std::size_t Size>
  [[gnu::noinline]] void fill(std::byte* to, const std::byte* from) const {
    const auto [rows, length, to_stride, from_stride] = *this;
    for (std::int64_t row = 0; row < rows; ++row, to += to_stride) {
      std::array<std::byte, piece> pattern;
#pragma GCC unroll 16
      for (std::size_t at = 0; at < pattern.size(); at += Size) {
        std::memcpy(&pattern[at], from + row * from_stride, Size);
      }
      for (std::int64_t at = 0; at < length; at += piece) std::memcpy(to + at, &pattern, piece);
    }
  }
};

/// Copies steps [begin, begin + count) of a walk to or from the start of a dense array.
using WalkCopy = void (*)(const Walk& walk, std::int64_t begin, std::int64_t count,
                          const std::byte* from, std::byte* to);

template <std::size_t Size, bool WalksTarget>
void copy_walk(const Walk& walk, std::int64_t begin, std::int64_t count, const std::byte* from,
               std::byte* to) {
  constexpr auto size = static_cast<std::int64_t>(Size);
  const std::int64_t length = walk.sizes.back();
  const std::int64_t stride = walk.strides.back();
  const std::int64_t rows = walk.depth() > 1 ? walk.sizes[walk.depth() - 2] : 1;
  const std::int64_t row_stride = walk.depth() > 1 ? walk.strides[walk.depth() - 2] : 0;
  const bool is_short = rows > 2 && length <= ShortRows::longest / size;
  const bool fills = is_short && stride == 0 && !WalksTarget;
  const bool copies = is_short && stride == 1 && length * size >= ShortRows::piece;
  const std::int64_t spill = fills ? ShortRows::piece / size : 0;
  for (std::int64_t done = 0; done < count;) {
    // Dividing is slow, so it is done once for the two innermost loops.
    std::int64_t column = (begin + done) % length;
    std::int64_t row_start = walk.offset_of(begin + done - column);
    for (std::int64_t row = (begin + done) / length % rows; row < rows && done < count;) {
      const std::int64_t offset = row_start + column * stride;
      std::byte* const target = to + (WalksTarget ? offset : done) * size;
      const std::byte* const source = from + (WalksTarget ? done : offset) * size;
      std::int64_t taken = 1;
      if ((fills || copies) && column == 0 && count - done - spill >= length) {
        taken = std::min((count - done - spill) / length, rows - row);
        const ShortRows run = {taken, length * size, (WalksTarget ? row_stride : length) * size,
                               (WalksTarget ? length : row_stride) * size};
        fills ? run.fill<Size>(target, source) : run.copy(target, source);
        done += taken * length;
      } else {
        const std::int64_t run = std::min(length - column, count - done);
        copy_run<Size>(target, WalksTarget ? stride : 1, source, WalksTarget ? 1 : stride, run);
        done += run;
      }
      row += taken;
      row_start += taken * row_stride;
      column = 0;
    }
  }
}

/// Fills `count` dense elements from a walk over `from`.
template <std::size_t Size>
Status gather_walk(const Workers& workers, const Walk& walk, std::int64_t count, const void* from,
                   void* to) {
  return workers.parallel_for(count, light_grain, [&](std::int64_t begin, std::int64_t end) {
    copy_walk<Size, false>(walk, begin, end - begin, static_cast<const std::byte*>(from),
                           static_cast<std::byte*>(to) + begin * std::int64_t{Size});
  });
}

/// Writes `count` dense elements along a walk over `to`.
template <std::size_t Size>
Status scatter_walk(const Workers& workers, const Walk& walk, std::int64_t count, const void* from,
                    void* to) {
  return workers.parallel_for(count, light_grain, [&](std::int64_t begin, std::int64_t end) {
    copy_walk<Size, true>(walk, begin, end - begin,
                          static_cast<const std::byte*>(from) + begin * std::int64_t{Size},
                          static_cast<std::byte*>(to));
  });
}

template <std::size_t Size>
Status copy_dense(const Workers& workers, std::int64_t count, const void* from, void* to) {
  return gather_walk<Size>(workers, {{count}, {1}}, count, from, to);
}

template <class T>
Status fill_elements(const Workers& workers, T* to, std::int64_t count, T value) {
  return gather_walk<sizeof(T)>(workers, {{count}, {0}}, count, &value, to);
}

}  // namespace tfe::detail

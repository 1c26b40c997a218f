#pragma once

#include <array>
#include <cstdint>

#include "tfe/cpu/gemm/micro_kernels.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/tile.hpp"
#include "tfe/cpu/gemm/vector.hpp"

namespace tfe::detail {

/// The most rows in a stack: a multiple of every tile's height.
inline constexpr std::int64_t strip_rows = 48;
/// The most depth steps in a stack, which are summed in a register before they are added to C.
inline constexpr std::int64_t deepest_block = 640;

/// Copies or adds `count` elements.
template <class T>
void deposit(const T* from, T* to, std::int64_t count, bool accumulate) {
  constexpr std::int64_t lanes = vector_lanes<T, 16>;
  std::int64_t j = 0;
  for (NativeVector<T, 16> values, old; j + lanes <= count; j += lanes) {
    load_vector(values, from + j);
    if (accumulate) {
      load_vector(old, to + j);
      values += old;
    }
    store_vector(to + j, values);
  }
  for (; j < count; ++j) to[j] = accumulate ? from[j] + to[j] : from[j];
}

/// Sends a stack's sums to a buffer in place of C, `width` elements to a row.
template <class T>
class BufferedStack {
 public:
  BufferedStack(const TileStack<T>& stack, std::int64_t width) : stack_(stack) {
    OffsetPair* const rows = rows_.data();
    for (std::int64_t r = 0; r < stack.row_count; ++r) rows[r] = {stack.rows[r].a, r * width};
  }

  /// Multiplies the stack's rows by `b`, and returns the buffer.
  const T* multiply(StackKernel<T> kernel, const T* b) {
    kernel({stack_.a, b, sums_.data(), rows_.data(), stack_.depth, stack_.row_count,
            stack_.depth_count, false});
    return sums_.data();
  }

 private:
  alignas(64) std::array<T, strip_rows * widest_tile_bytes / sizeof(T)> sums_;
  std::array<OffsetPair, strip_rows> rows_;
  const TileStack<T>& stack_;
};

}  // namespace tfe::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/core/config.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/vector.hpp"

namespace tfe::detail {

/// A few rows of a product by a few whole vectors of columns, over at least one depth step.
template <class T>
struct TileStack {
  const T* a;
  const T* b;
  T* c;
  const OffsetPair* rows;
  const OffsetPair* depth;
  std::int64_t row_count, depth_count;
  bool accumulate;
};

/// The height of the tile that takes the rows which taller tiles leave over.
inline constexpr std::size_t short_tile_rows = 2;

// Instrumented, the unrolled loops take several times as long to compile.
#if defined(TFE_DETAIL_ADDRESS_SANITIZER)
inline constexpr bool unrolls_depth = false;
#else
inline constexpr bool unrolls_depth = true;
#endif

/// Adds the products of one depth step to a tile's sums.
template <class Factor, class V, std::size_t Rows, std::size_t Vectors, class T>
[[gnu::always_inline]] inline void add_step(V (&sums)[Rows][Vectors], const T* (&a_rows)[Rows],
                                            std::int64_t a_offset, const T* b_row) {
  V b[Vectors];
#pragma GCC unroll 4
  for (std::size_t v = 0; v < Vectors; ++v) load_vector(b[v], b_row + v * lanes_of<V, T>);
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    Factor factor;
    load_vector(factor, a_rows[r] + a_offset);
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vectors; ++v) sums[r][v] += factor * b[v];
  }
}

/// The micro-kernel: `Rows` by `Vectors` sums held in registers. It computes the rows from `first`
/// on, and repeats the stack's last row where it has too few. Each sum runs in order of depth, so
/// an element's value doesn't depend on the shape of the tile that it falls in. `Factor` is what
/// it reads from A: one element for all lanes, or a vector.
template <class V, class Factor, std::size_t Rows, std::size_t Vectors, class T>
[[gnu::always_inline]] inline void multiply_tile(const TileStack<T>& stack, std::int64_t first) {
  constexpr std::size_t lanes = lanes_of<V, T>;
  // Plain arrays, since std::array here costs compile time, and calls in debug builds.
  const T* a[Rows];
  T* c[Rows];
  V sums[Rows][Vectors];
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    const std::int64_t wanted = first + static_cast<std::int64_t>(r);
    const OffsetPair& row = stack.rows[wanted < stack.row_count ? wanted : stack.row_count - 1];
    a[r] = opaque(stack.a + row.a);
    c[r] = stack.c + row.other;
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vectors; ++v) {
      sums[r][v] = V{};
      __builtin_prefetch(c[r] + v * lanes, 1, 2);
    }
  }

  const OffsetPair* step = stack.depth;
  const OffsetPair* const end = step + stack.depth_count;
  if (step == end) __builtin_unreachable();
  // NOLINTNEXTLINE(bugprone-branch-clone): the pragma differs.
  if constexpr (unrolls_depth && std::is_floating_point_v<Factor> && Rows > short_tile_rows &&
                Vectors > 1) {
    // Unrolling costs compile time, so only the tiles that do the bulk of the work get it.
#pragma GCC unroll 4
    for (; step != end; ++step) add_step<Factor>(sums, a, step->a, stack.b + step->other);
  } else {
    for (; step != end; ++step) add_step<Factor>(sums, a, step->a, stack.b + step->other);
  }

  // All loads come before any store, so that a repeated row is added only once.
  if (stack.accumulate) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * Vectors; ++i) {
      V old;
      load_vector(old, c[i / Vectors] + i % Vectors * lanes);
      sums[i / Vectors][i % Vectors] += old;
    }
  }
#pragma GCC unroll 32
  for (std::size_t i = 0; i < Rows * Vectors; ++i) {
    store_vector(c[i / Vectors] + i % Vectors * lanes, sums[i / Vectors][i % Vectors]);
  }
}

/// Covers a stack with tiles of `Rows` rows, and what little remains with short ones.
template <class V, class Factor, std::size_t Rows, std::size_t Vectors>
struct MultiplyStack {
  template <class T>
  [[gnu::always_inline]] static void run(const TileStack<T>& stack) {
    std::int64_t first = 0;
    for (; stack.row_count - first > 2 * std::int64_t{short_tile_rows};
         first += std::int64_t{Rows}) {
      multiply_tile<V, Factor, Rows, Vectors>(stack, first);
    }
    for (; first < stack.row_count; first += std::int64_t{short_tile_rows}) {
      multiply_tile<V, Factor, short_tile_rows, Vectors>(stack, first);
    }
  }
};

}  // namespace tfe::detail

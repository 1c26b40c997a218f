#pragma once

// The micro-kernels of products whose B was packed beforehand.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tfe/cpu/gemm/epilogue.hpp"
#include "tfe/cpu/gemm/product.hpp"

namespace tfe::detail {

/// Depth steps that are adjacent in A, from `offset` elements after a row's start.
struct DepthRun {
  std::int64_t offset, length;
};

/// `count` tiles of one height, one below the other, over one block of a panel of B.
struct PackedTiles {
  const float* a;
  const OffsetPair* rows;
  const DepthRun* runs;
  const DepthRun* runs_end;
  const float* b;
  float* c;
  TilePlace place;
  std::int64_t count;
  bool accumulate;
  /// Null until the last block.
  const Epilogue* epilogue;
  /// Weights come from main memory, so each step asks for a few bytes of the next block.
  std::uintptr_t ahead, ahead_step;
};

/// Moves `tiles` on to the rows after its own.
template <class V, std::size_t Rows, std::size_t Vectors>
struct MultiplyPacked {
  [[gnu::always_inline]] static void run(PackedTiles* const& tiles) {
    for (std::int64_t left = tiles->count; left > 0; --left) {
      V sums[Rows][Vectors];
      start(sums, *tiles);
      add_products(sums, *tiles);
      const TilePlace place = tiles->place;
      if (tiles->accumulate) add_tile(sums, tiles->c, place);
      if (tiles->epilogue != nullptr) finish_tile(sums, *tiles->epilogue, place);
      store_tile(sums, tiles->c, place);
      tiles->rows += Rows;
      tiles->place.row += std::int64_t{Rows} * place.stride;
    }
  }

 private:
  [[gnu::always_inline]] static void start(V (&sums)[Rows][Vectors], const PackedTiles& tiles) {
    const bool adds = tiles.epilogue != nullptr && tiles.epilogue->residual != nullptr;
    const float* const residual = adds ? tiles.epilogue->residual : tiles.c;
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = V{};
    std::int64_t at = tiles.place.row + tiles.place.channel;
    for (std::size_t r = 0; r < Rows; ++r, at += tiles.place.stride) {
#pragma GCC unroll 4
      for (std::size_t byte = 0; byte < Vectors * sizeof(V); byte += 64) {
        __builtin_prefetch(tiles.c + at + byte / sizeof(float), 1, 3);
        __builtin_prefetch(residual + at + byte / sizeof(float), 0, 3);
      }
    }
  }

  [[gnu::always_inline]] static void add_products(V (&sums)[Rows][Vectors], PackedTiles& tiles) {
    const float* b = tiles.b;
    std::uintptr_t ahead = tiles.ahead;
    const std::uintptr_t ahead_step = tiles.ahead_step;
    const DepthRun* run = tiles.runs;
    do {
      const float* ends[Rows];
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) {
        ends[r] = opaque(tiles.a + tiles.rows[r].a + run->offset + run->length);
      }
      std::int64_t step = -run->length;
      do {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end of the weights.
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
        ahead += ahead_step;
        add_step<float>(sums, ends, step, b);
        b += std::int64_t{Vectors} * lanes_of<V, float>;
      } while (++step != 0);
    } while (++run != tiles.runs_end);
    tiles.ahead = ahead;
  }
};

/// Rows of B whose columns are adjacent, to be copied into one panel.
struct PanelRows {
  const float* from;
  float* to;
  std::int64_t rows, stride, vectors, last;
  /// Becomes false if an element is infinite or NaN.
  bool* finite;
};

template <class V>
struct CopyPanelRows {
  [[gnu::always_inline]] static void run(const PanelRows& copy) {
    constexpr std::int64_t lanes = lanes_of<V, float>;
    auto [from, to, rows, stride, vectors, last, finite] = copy;
    FiniteCheck<V> check;
    for (; rows > 0; --rows, from += stride) {
      for (std::int64_t v = 0; v < vectors; ++v, to += lanes) {
        V values;
        load_vector(values, from + (v + 1 == vectors ? last : v * lanes));
        store_vector(to, values);
        check.add(values);
      }
    }
    if (!check.passed()) *finite = false;
  }
};

inline constexpr std::size_t packed_tile_rows = 6;

struct PackedKernels {
  using Multiply = void (*)(PackedTiles* const&);

  std::int64_t lanes, tile_vectors, cached_elements;
  /// For tiles of `1 + i % packed_tile_rows` rows by `1 + i / packed_tile_rows` vectors.
  std::array<Multiply, packed_tile_rows * most_tile_vectors> multiply;
  void (*copy)(const PanelRows&);
};

template <class Target>
struct PackedKernelsOf {
  using V = NativeVector<float, Target::vector_bytes>;

  template <std::size_t... I>
  static constexpr PackedKernels table(std::index_sequence<I...> /*tiles*/) {
    return {lanes_of<V, float>,
            Target::tile_vectors,
            Target::block_bytes / sizeof(float),
            {&Target::template run<
                MultiplyPacked<V, 1 + I % packed_tile_rows, 1 + I / packed_tile_rows>,
                PackedTiles*>...},
            &Target::template run<CopyPanelRows<V>, PanelRows>};
  }

  static constexpr PackedKernels value =
      table(std::make_index_sequence<packed_tile_rows * Target::tile_vectors>{});
};

}  // namespace tfe::detail

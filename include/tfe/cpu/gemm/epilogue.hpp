#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "tfe/cpu/gemm/instruction_set.hpp"
#include "tfe/cpu/gemm/micro_kernels.hpp"
#include "tfe/cpu/gemm/vector.hpp"

namespace tfe::detail {

/// Applies a function in place to `rows` rows of `columns` elements, which start `stride` apart.
using Curve = void (*)(float* data, std::int64_t rows, std::int64_t columns, std::int64_t stride);

/// What a layer does to its sums before they leave the registers or, for `curve`, the cache:
/// `curve(clamp(sum * scale + bias + residual, low, high))`. A NaN stays one.
struct Epilogue {
  static constexpr float unbounded = std::numeric_limits<float>::infinity();

  /// One for each channel. Both are null, or neither.
  const float* scale = nullptr;
  const float* bias = nullptr;
  /// Null, or laid out like the output.
  const float* residual = nullptr;
  float low = -unbounded;
  float high = unbounded;
  Curve curve = nullptr;

  [[nodiscard]] bool clamps() const { return low != -unbounded || high != unbounded; }
};

/// Where a tile of sums lies in the output: its first channel, and the element that its first row
/// starts at. Its last vector is `last` channels after the first, and may overlap the one before.
struct TilePlace {
  std::int64_t channel, row, stride, last;
};

template <class V, std::size_t Vectors>
[[gnu::always_inline]] inline std::int64_t channel_of(const TilePlace& place, std::size_t vector) {
  return place.channel + (vector + 1 == Vectors
                              ? place.last
                              : static_cast<std::int64_t>(vector) * lanes_of<V, float>);
}

/// The element at which vector `index` of a tile lies, counting along its rows.
template <class V, std::size_t Vectors>
[[gnu::always_inline]] inline std::int64_t element_of(const TilePlace& place, std::size_t index) {
  return place.row + static_cast<std::int64_t>(index / Vectors) * place.stride +
         channel_of<V, Vectors>(place, index % Vectors);
}

template <class V, std::size_t Rows, std::size_t Vectors>
[[gnu::always_inline]] inline void add_tile(V (&sums)[Rows][Vectors], const float* from,
                                            const TilePlace& place) {
#pragma GCC unroll 32
  for (std::size_t i = 0; i < Rows * Vectors; ++i) {
    V term;
    load_vector(term, from + element_of<V, Vectors>(place, i));
    sums[i / Vectors][i % Vectors] += term;
  }
}

template <class V, std::size_t Rows, std::size_t Vectors>
[[gnu::always_inline]] inline void store_tile(V (&sums)[Rows][Vectors], float* to,
                                              const TilePlace& place) {
#pragma GCC unroll 32
  for (std::size_t i = 0; i < Rows * Vectors; ++i) {
    store_vector(to + element_of<V, Vectors>(place, i), sums[i / Vectors][i % Vectors]);
  }
}

/// All of `epilogue` but its curve.
template <class V, std::size_t Rows, std::size_t Vectors>
[[gnu::always_inline]] inline void finish_tile(V (&sums)[Rows][Vectors], const Epilogue& epilogue,
                                               const TilePlace& place) {
  if (epilogue.scale != nullptr) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vectors; ++v) {
      V scale;
      V bias;
      load_vector(scale, epilogue.scale + channel_of<V, Vectors>(place, v));
      load_vector(bias, epilogue.bias + channel_of<V, Vectors>(place, v));
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) sums[r][v] = sums[r][v] * scale + bias;
    }
  }
  if (epilogue.residual != nullptr) add_tile(sums, epilogue.residual, place);
  if (!epilogue.clamps()) return;
  const V low = epilogue.low - V{};
  const V high = epilogue.high - V{};
#pragma GCC unroll 32
  for (std::size_t i = 0; i < Rows * Vectors; ++i) {
    V& sum = sums[i / Vectors][i % Vectors];
    sum = sum < low ? low : sum;
    sum = high < sum ? high : sum;
  }
}

/// Kernels with an epilogue cover a ragged end with a vector that overlaps the one before, so they
/// need a vector's worth of channels.
inline constexpr std::int64_t fewest_vector_channels = 4;

/// `Table<Target>::value` for the widest target, up to `set`, whose vectors `channels` can fill.
template <template <class> class Table>
const auto& table_for_channels([[maybe_unused]] InstructionSet set,
                               [[maybe_unused]] std::int64_t channels) {
#if defined(__x86_64__)
  if (set == InstructionSet::Avx512 && channels >= 16) return Table<Avx512Target>::value;
  if (set != InstructionSet::Portable && channels >= 8) return Table<Avx2Target>::value;
#elif defined(__aarch64__)
  if (set == InstructionSet::Neon) return Table<NeonTarget>::value;
#endif
  return Table<PortableTarget>::value;
}

}  // namespace tfe::detail

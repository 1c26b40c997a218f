#pragma once

// The transforms of Winograd's F(2×2, 3×3), which makes four outputs with 16 products in place of
// 36. Each works on one vector of channels at a time, and writes or reads 16 planes that lie
// `plane` elements apart.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tfe/cpu/gemm/epilogue.hpp"
#include "tfe/cpu/gemm/vector.hpp"

namespace tfe::detail::winograd {

inline constexpr std::int64_t planes = 16;

/// One axis of each transform: `In` values give `Out`.
struct OfInput {
  static constexpr std::size_t in = 4, out = 4;
  template <class V>
  [[gnu::always_inline]] static void apply(const V (&x)[in], V (&y)[out]) {
    y[0] = x[0] - x[2];
    y[1] = x[1] + x[2];
    y[2] = x[2] - x[1];
    y[3] = x[1] - x[3];
  }
};

struct OfFilter {
  static constexpr std::size_t in = 3, out = 4;
  template <class V>
  [[gnu::always_inline]] static void apply(const V (&x)[in], V (&y)[out]) {
    y[0] = x[0];
    y[1] = (x[0] + x[2] + x[1]) * 0.5F;
    y[2] = (x[0] + x[2] - x[1]) * 0.5F;
    y[3] = x[2];
  }
};

struct ToOutput {
  static constexpr std::size_t in = 4, out = 2;
  template <class V>
  [[gnu::always_inline]] static void apply(const V (&x)[in], V (&y)[out]) {
    y[0] = x[0] + (x[1] + x[2]);
    y[1] = (x[1] - x[2]) - x[3];
  }
};

/// The transpose of `ToOutput`.
struct OfOutputGradient {
  static constexpr std::size_t in = 2, out = 4;
  template <class V>
  [[gnu::always_inline]] static void apply(const V (&x)[in], V (&y)[out]) {
    y[0] = x[0];
    y[1] = x[0] + x[1];
    y[2] = x[0] - x[1];
    y[3] = -x[1];
  }
};

/// The transpose of `OfFilter`.
struct ToFilterGradient {
  static constexpr std::size_t in = 4, out = 3;
  template <class V>
  [[gnu::always_inline]] static void apply(const V (&x)[in], V (&y)[out]) {
    y[0] = x[0] + (x[1] + x[2]) * 0.5F;
    y[1] = (x[1] - x[2]) * 0.5F;
    y[2] = x[3] + (x[1] + x[2]) * 0.5F;
  }
};

/// Transforms a square along both axes. `source[i] + at` is where its `i`th vector lies.
template <class Axis, class V>
[[gnu::always_inline]] inline void transform(const float* const* source, std::int64_t at,
                                             V (&result)[Axis::out][Axis::out]) {
  V half[Axis::out][Axis::in];
#pragma GCC unroll 4
  for (std::size_t j = 0; j < Axis::in; ++j) {
    V column[Axis::in];
    V changed[Axis::out];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Axis::in; ++i)
      load_vector(column[i], source[i * Axis::in + j] + at);
    Axis::apply(column, changed);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Axis::out; ++i) half[i][j] = changed[i];
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Axis::out; ++i) Axis::apply(half[i], result[i]);
}

/// A square of runs of `count` elements, at least a vector of them, to be spread over the planes.
struct ToPlanes {
  const float* source[planes];
  float* target;
  std::int64_t plane, count;
};

/// The last vector overlaps the one before.
template <class Axis, class V>
struct Spread {
  [[gnu::always_inline]] static void run(const ToPlanes& job) {
    constexpr std::int64_t lanes = lanes_of<V, float>;
    float* const target = job.target;
    const std::int64_t plane = job.plane;
    for (std::int64_t next = 0, count = job.count; next < count; next += lanes) {
      const std::int64_t at = std::min(next, count - lanes);
      V result[4][4];
      transform<Axis>(job.source, at, result);
      float* to = target + at;
#pragma GCC unroll 16
      for (std::size_t i = 0; i < planes; ++i, to += plane) store_vector(to, result[i / 4][i % 4]);
    }
  }
};

/// The other way. The results are elements `places[i] + channel` and on of `target`, as the
/// epilogue counts them, and those with a negative place are dropped.
struct FromPlanes {
  const float* source[planes];
  float* target;
  std::int64_t places[9];
  std::int64_t channel, count;
  const Epilogue* epilogue;
  /// Becomes false if a result is infinite or NaN before the epilogue.
  bool* finite;
};

template <class Axis, class V>
struct Collect {
  [[gnu::always_inline]] static void run(const FromPlanes& job) {
    constexpr std::int64_t lanes = lanes_of<V, float>;
    constexpr std::size_t side = Axis::out;
    const Epilogue epilogue = *job.epilogue;
    float* const target = job.target;
    FiniteCheck<V> check;
    for (std::int64_t next = 0, count = job.count; next < count; next += lanes) {
      const std::int64_t at = std::min(next, count - lanes);
      V result[side][side];
      transform<Axis>(job.source, at, result);
#pragma GCC unroll 9
      for (std::size_t i = 0; i < side * side; ++i) {
        if (job.places[i] < 0) continue;
        const TilePlace place = {job.channel + at, job.places[i], 0, 0};
        V sum[1][1] = {{result[i / side][i % side]}};
        check.add(sum[0][0]);
        if constexpr (side == 2) finish_tile(sum, epilogue, place);
        store_tile(sum, target, place);
      }
    }
    if (!check.passed()) *job.finite = false;
  }
};

struct Transforms {
  void (*of_input)(const ToPlanes&);
  void (*of_filter)(const ToPlanes&);
  void (*of_output_gradient)(const ToPlanes&);
  void (*to_output)(const FromPlanes&);
  void (*to_filter_gradient)(const FromPlanes&);
};

template <class Target>
struct TransformsOf {
  using V = NativeVector<float, Target::vector_bytes>;
  static constexpr Transforms value = {
      &Target::template run<Spread<OfInput, V>, ToPlanes>,
      &Target::template run<Spread<OfFilter, V>, ToPlanes>,
      &Target::template run<Spread<OfOutputGradient, V>, ToPlanes>,
      &Target::template run<Collect<ToOutput, V>, FromPlanes>,
      &Target::template run<Collect<ToFilterGradient, V>, FromPlanes>};
};

}  // namespace tfe::detail::winograd

#pragma once

// Reduces any set of axes. Long runs are reduced in blocks, and the blocks' results in turn, which
// keeps rounding error small and gives the same bits on any number of threads.

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/math/functors.hpp"
#include "tfe/ops/reduce.hpp"

namespace tfe::detail {

/// The value that `Combine` leaves any other unchanged with.
template <class Combine, class T>
constexpr T identity_for() {
  using Limits = std::numeric_limits<T>;
  if constexpr (requires { Combine::identity; }) {
    return Combine::identity;
  } else if constexpr (std::is_same_v<Combine, fn::Maximum>) {
    return Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
  } else if constexpr (std::is_same_v<Combine, fn::Minimum>) {
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  } else {
    return T(std::is_same_v<Combine, fn::Multiply> ? 1 : 0);
  }
}

/// The largest or smallest of a run of floats or doubles, or NaN if it holds one. Looking for NaN
/// apart lets the processor's own maximum do the rest.
template <bool Largest, class T>
T extreme(const T* x, std::int64_t count) {
  using S = Simd<T>;
  using Pack = typename S::Pack;
  constexpr T identity = std::numeric_limits<T>::infinity() * (Largest ? -1 : 1);
  const auto better = [](Pack a, Pack b) { return Largest ? xsimd::max(a, b) : xsimd::min(a, b); };
  Pack first(identity);
  Pack second(identity);
  auto ordered = first == second;
  std::int64_t i = 0;
  for (; i + 2 * S::lanes <= count; i += 2 * S::lanes) {
    const Pack a = S::load(x + i);
    const Pack b = S::load(x + i + S::lanes);
    first = better(first, a);
    second = better(second, b);
    ordered = ordered && (a == a && b == b);  // NOLINT(misc-redundant-expression)
  }
  for_each_pack<T>(i, count, [&](auto load, auto /*store*/) {
    const Pack a = load(x, identity);
    first = better(first, a);
    ordered = ordered && a == a;  // NOLINT(misc-redundant-expression)
  });
  return xsimd::all(ordered) ? S::fold(better(first, second), better)
                             : std::numeric_limits<T>::quiet_NaN();
}

/// The middle axis of [outer, length, inner] is reduced.
struct ReducedAxis {
  std::int64_t outer, length, inner;
};

template <class Combine, class T>
struct Reducer {
  using S = Simd<T>;
  using Pack = typename S::Pack;
  static constexpr T identity = identity_for<Combine, T>();

  static Pack combine(Pack a, Pack b) { return static_cast<Pack>(Combine::apply(a, b)); }

  /// One contiguous run.
  [[gnu::always_inline]] static T run(const T* x, std::int64_t count) {
    if constexpr (S::lanes > 1 && MemberOf<Combine, TypeList<fn::Maximum, fn::Minimum>>) {
      return extreme<std::is_same_v<Combine, fn::Maximum>>(x, count);
    } else {
      return combined(x, count);
    }
  }

  [[gnu::always_inline]] static T combined(const T* x, std::int64_t count) {
    Pack a(identity);
    std::int64_t i = 0;
    if (count >= 4 * S::lanes) {
      Pack b = a;
      Pack c = a;
      Pack d = a;
      for (; i + 4 * S::lanes <= count; i += 4 * S::lanes) {
        a = combine(a, S::load(x + i));
        b = combine(b, S::load(x + i + S::lanes));
        c = combine(c, S::load(x + i + 2 * S::lanes));
        d = combine(d, S::load(x + i + 3 * S::lanes));
      }
      a = combine(combine(a, b), combine(c, d));
    }
    for_each_pack<T>(i, count,
                     [&](auto load, auto /*store*/) { a = combine(a, load(x, identity)); });
    return S::fold(a, [](Pack p, Pack q) { return combine(p, q); });
  }

  /// `count` runs that follow one another.
  [[gnu::noinline]] static void runs(const T* x, std::int64_t count, std::int64_t length, T* y) {
    for (std::int64_t i = 0; i < count; ++i) y[i] = run(x + i * length, length);
  }

  /// `rows` rows of `width` elements, `stride` apart, into one.
  [[gnu::noinline]] static void rows(const T* x, std::int64_t count, std::int64_t stride,
                                     std::int64_t width, T* y) {
    std::copy_n(x, width, y);
    std::int64_t row = 1;
    for (; row + 4 <= count; row += 4) {
      const T* top = x + row * stride;
      for_each_pack<T>(0, width, [=](auto load, auto store) {
        store(y,
              combine(load(y), combine(combine(load(top), load(top + stride)),
                                       combine(load(top + 2 * stride), load(top + 3 * stride)))));
      });
    }
    for (; row < count; ++row) {
      const T* top = x + row * stride;
      for_each_pack<T>(0, width,
                       [=](auto load, auto store) { store(y, combine(load(y), load(top))); });
    }
  }

  static constexpr std::int64_t folded_width = 256;

  /// Adjacent short rows, read several at a time as one wide row so that they fill whole vectors.
  static void short_rows(const T* x, std::int64_t count, std::int64_t width, T* y) {
    const std::int64_t fold = folded_width / width;
    if (count < 2 * fold) return rows(x, count, width, width, y);
    std::array<T, 2 * folded_width> partial;
    const std::int64_t left_over = count % fold;
    rows(x, count / fold, fold * width, fold * width, partial.data());
    std::copy_n(x + (count - left_over) * width, left_over * width, partial.data() + fold * width);
    rows(partial.data(), fold + left_over, width, width, y);
  }

  /// How much of the axis one block reduces: at most 256 additions in a chain.
  static std::int64_t block_length(std::int64_t inner) {
    if (inner == 1) return 256 * 4 * S::lanes;
    return 256 * std::max<std::int64_t>(folded_width / inner, 1);
  }

  /// Reduces each block of the axis, giving [outer, blocks, inner].
  static Status blocks(const Workers& workers, ReducedAxis axis, const T* x, T* y) {
    constexpr std::int64_t strip = 2048;
    const std::int64_t block = std::min(block_length(axis.inner), axis.length);
    const std::int64_t per_axis = divide_up(axis.length, block);
    const std::int64_t strips = divide_up(axis.inner, strip);
    const auto reduce_tasks = [&](std::int64_t begin, std::int64_t end) {
      if (axis.inner == 1 && per_axis == 1) {
        runs(x + begin * block, end - begin, block, y + begin);
        return;
      }
      std::int64_t column = begin % strips * strip;
      std::int64_t start = begin / strips % per_axis * block;
      const T* slab = x + begin / strips / per_axis * axis.length * axis.inner;
      T* out = y + begin / strips * axis.inner + column;
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t count = std::min(block, axis.length - start);
        const std::int64_t width = std::min(strip, axis.inner - column);
        const T* in = slab + start * axis.inner + column;
        if (axis.inner == 1) {
          runs(in, 1, count, out);
        } else if (axis.inner <= folded_width / 2) {
          short_rows(in, count, width, out);
        } else {
          rows(in, count, axis.inner, width, out);
        }
        out += width;
        column = (column + width) == axis.inner ? 0 : column + width;
        if (column == 0) start = (start + count) == axis.length ? 0 : start + count;
        if (column == 0 && start == 0) slab += axis.length * axis.inner;
      }
    };
    return workers.parallel_for(
        axis.outer * per_axis * strips,
        items_per_chunk(block * std::min(strip, axis.inner), 2 * light_grain), reduce_tasks);
  }

  /// Reduces `axes` of `x` into `y`, which has `results` elements.
  static Status reduce(const Workers& workers, const Shape& shape, const Axes& axes, const T* x,
                       T* y, std::int64_t results) {
    if (shape.num_elements() == 0) return fill_elements(workers, y, results, identity);
    // Each pass shortens the last run of reduced axes that is left.
    Shape sizes = shape;
    Scratch<T> held;
    while (true) {
      const auto pending = [&](int axis) {
        return sizes[axis] > 1 && axes.contains(axis, sizes.rank());
      };
      int last = sizes.rank();
      while (last > 0 && !pending(last - 1)) --last;
      int first = last;
      while (first > 0 && (pending(first - 1) || sizes[first - 1] == 1)) --first;
      const ReducedAxis axis = {sizes.num_elements(0, first), sizes.num_elements(first, last),
                                sizes.num_elements(last, sizes.rank())};
      const std::int64_t left = divide_up(axis.length, block_length(axis.inner));
      if (axis.outer * left * axis.inner == results) return blocks(workers, axis, x, y);

      Scratch<T> partial = TFE_TRY(Scratch<T>::allocate(axis.outer * left * axis.inner));
      TFE_TRY(blocks(workers, axis, x, partial.data()));
      for (int merged = first; merged < last; ++merged)
        sizes[merged] = merged + 1 == last ? left : 1;
      held = std::move(partial);
      x = held.data();
    }
  }
};

}  // namespace tfe::detail

#pragma once

// TensorFlow's ways of turning Philox blocks into tensors, so that a seed gives its values.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "tfe/core/scratch.hpp"
#include "tfe/graph/ops/composer.hpp"
#include "tfe/math/philox.hpp"

namespace tfe::detail::randoms {

using composed::Composer;
using composed::Value;

constexpr std::uint32_t low_word(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
constexpr std::uint32_t high_word(std::uint64_t bits) { return low_word(bits >> 32); }
constexpr std::uint64_t from_words(std::uint32_t low, std::uint32_t high) {
  return std::uint64_t{high} << 32 | low;
}

/// How many blocks are set aside for each value that is drawn.
inline constexpr std::uint64_t blocks_per_value = 256;

struct Stream {
  /// The stream of a stateless op's seed.
  static Result<Stream> of_seed(const AnyTensor& seed) {
    const Ints pair = TFE_TRY(composed::integers_of(seed, "seed"));
    if (pair.size() != 2) return invalid_argument("seed needs 2 numbers, got {}", pair.size());
    const auto first = static_cast<std::uint64_t>(pair[0]);
    const auto second = static_cast<std::uint64_t>(pair[1]);
    const RandomBlock mixed = Stream{0x02461e293ec8f720, first, second}.block(0);
    return Stream{from_words(mixed[0], mixed[1]), 0, from_words(mixed[2], mixed[3])};
  }

  [[nodiscard]] Stream after(std::uint64_t blocks) const {
    return {key, low + blocks, low + blocks < low ? high + 1 : high};
  }

  [[nodiscard]] RandomBlock block(std::uint64_t index) const {
    const Stream at = after(index);
    return Philox::rounds(
        {low_word(at.low), high_word(at.low), low_word(at.high), high_word(at.high)}, low_word(key),
        high_word(key));
  }

  std::uint64_t key;
  /// The halves of the counter.
  std::uint64_t low;
  std::uint64_t high;
};

/// What a node with state has drawn so far.
struct Progress {
  Stream start{};
  std::atomic<std::uint64_t> used = 0;
};

/// Where one run of an op takes its blocks from.
struct Source {
  Stream stream{};
  /// Null for a stateless op.
  Progress* progress = nullptr;

  [[nodiscard]] Stream reserve(std::uint64_t blocks) const {
    return progress != nullptr ? progress->start.after(progress->used.fetch_add(blocks)) : stream;
  }
};

/// Makes an op's output.
using Giver = Status (*)(Composer&, const Source&);

inline constexpr std::int64_t philox_algorithm = 1;

inline Status check_algorithm(const AnyTensor& alg) {
  constexpr std::int64_t any_algorithm = 3;
  const std::int64_t algorithm = TFE_TRY(composed::integer_of(alg, "alg"));
  if (algorithm == philox_algorithm || algorithm == any_algorithm) return {};
  return fail(Code::Unimplemented, "the only algorithm is Philox (1), got {}", algorithm);
}

inline Result<AnyTensor> allocate_output(const Composer& c, DType dtype, DTypeSet allowed) {
  if (!allowed.contains(dtype)) return invalid_argument("it can't draw {} values", dtype);
  const Shape shape(TFE_TRY(composed::integers_of(c[0], "shape")));
  TFE_TRY(check_requested(shape));
  return c.call.allocate(dtype, shape);
}

/// Fills `y` a group at a time, with what `draw(stream, group)` gives.
template <class T, class Draw>
Status fill(const Composer& c, const Source& source, View<T> y, const Draw& draw) {
  const Stream stream = source.reserve(static_cast<std::uint64_t>(y.size()) * blocks_per_value);
  std::int64_t done = 0;
  for (std::uint64_t group = 0; done < y.size(); ++group) {
    if (group % 4096 == 0) TFE_TRY(c.call.check_stop());
    for (const auto value : draw(stream, group)) {
      if (done < y.size()) y[done++] = static_cast<T>(value);
    }
  }
  return {};
}

enum class Law : std::uint8_t { Uniform, Normal, TruncatedNormal };

template <class T>
Draws<Computed<T>> draw_reals(Law law, const Stream& stream, std::uint64_t group) {
  using Real = Computed<T>;
  if (law == Law::Normal) return normal_draws<Real>(stream.block(group));
  Draws<Real> draws{};
  if (law == Law::TruncatedNormal) {
    std::size_t found = 0;
    for (std::uint64_t i = group * draws.size() * blocks_per_value / 4; found < draws.size(); ++i) {
      for (const Real value : normal_draws<Real>(stream.block(i))) {
        if (std::abs(value) < 2 && found < draws.size()) draws[found++] = value;
      }
    }
    return draws;
  }
  RandomBlock bits = stream.block(group);
  // A short float's mantissa is the lowest bits of a word.
  if constexpr (is_short_float<T>) {
    for (std::uint32_t& word : bits) word <<= std::is_same_v<T, float16> ? 13 : 16;
  }
  return uniform_draws<Real>(bits);
}

template <Law law>
Status give_reals(Composer& c, const Source& source) {
  const DType dtype = TFE_TRY(c.attr("dtype", DType::Float32));
  const AnyTensor y = TFE_TRY(allocate_output(c, dtype, dtypes::floating));
  Status status;
  visit_dtype<dtypes::floating>(dtype, [&]<class T>(std::type_identity<T>) {
    status = fill(c, source, View<T>(y), [](const Stream& stream, std::uint64_t group) {
      return draw_reals<T>(law, stream, group);
    });
  });
  return status ? c.give(y) : status;
}

/// A `width` of zero stands for every value of the dtype.
inline Status fill_integers(Composer& c, const Source& source, const AnyTensor& y,
                            std::uint64_t least, std::uint64_t width) {
  const auto place = [=](std::uint64_t bits) { return width == 0 ? bits : least + bits % width; };
  const auto narrow = [&](const Stream& stream, std::uint64_t group) {
    const RandomBlock bits = stream.block(group);
    return std::array{place(bits[0]), place(bits[1]), place(bits[2]), place(bits[3])};
  };
  const auto wide = [&](const Stream& stream, std::uint64_t group) {
    const RandomBlock bits = stream.block(group);
    return std::array{place(from_words(bits[0], bits[1])), place(from_words(bits[2], bits[3]))};
  };
  TFE_TRY(size_of(y.dtype()) == 4 ? fill(c, source, View<std::uint32_t>(y), narrow)
                                  : fill(c, source, View<std::uint64_t>(y), wide));
  return c.give(y);
}

/// The bounds are the last two inputs.
inline Status give_integers(Composer& c, const Source& source) {
  const std::span<const AnyTensor> bounds = c.call.inputs.last(2);
  const AnyTensor y = TFE_TRY(allocate_output(c, bounds[0].dtype(), {DType::Int32, DType::Int64}));
  const std::int64_t least = TFE_TRY(composed::integer_of(bounds[0], "minval"));
  const std::int64_t end = TFE_TRY(composed::integer_of(bounds[1], "maxval"));
  if (y.size() > 0 && least >= end) {
    return invalid_argument("minval must be below maxval, got {} and {}", least, end);
  }
  const auto start = static_cast<std::uint64_t>(least);
  return fill_integers(c, source, y, start, static_cast<std::uint64_t>(end) - start);
}

inline Status give_bits(Composer& c, const Source& source) {
  constexpr DTypeSet allowed = {DType::Int32, DType::Int64, DType::UInt32, DType::UInt64};
  const DType dtype = TFE_TRY(c.attr("dtype", DType::UInt64));
  return fill_integers(c, source, TFE_TRY(allocate_output(c, dtype, allowed)), 0, 0);
}

/// Needs GatherV2.
inline Status give_shuffled(Composer& c, const Source& source) {
  const Shape shape = TFE_TRY(composed::shape_of(c[0]));
  if (shape.num_elements() <= 1 || shape[0] == 1) return c.give(c[0]);
  const AnyTensor permutation = TFE_TRY(c.call.allocate(DType::Int64, {shape[0]}));
  const View<std::int64_t> order(permutation);
  std::iota(order.begin(), order.end(), std::int64_t{0});
  const auto rows = static_cast<std::uint64_t>(shape[0]);
  const Stream stream = source.reserve((rows + 2) / 4);
  RandomBlock bits{};
  for (std::uint64_t i = 0; i + 1 < rows; ++i) {
    if (i % 4 == 0) bits = stream.block(i / 4);
    std::swap(order[i], order[i + bits[i % 4] % (rows - i)]);
  }
  return c.give(c("GatherV2", {c[0], permutation, c.integer(0)}));
}

/// Draws classes by their logits. One whose logit isn't finite is never drawn.
inline Status give_classes(Composer& c, const Source& source) {
  const AnyTensor logits = TFE_TRY(composed::host_input(c[0], dtypes::floating, "logits"));
  const Shape shape = TFE_TRY(with_rank(logits.shape(), 2, "logits"));
  const std::int64_t samples = TFE_TRY(composed::integer_of(c[1], "num_samples"));
  const DType dtype = TFE_TRY(c.attr("output_dtype", DType::Int64));
  TFE_TRY(composed::check_index_type(dtype));
  if (shape[1] == 0) return invalid_argument("logits need a class, got shape {}", shape);
  const AnyTensor y = TFE_TRY(c.call.allocate(dtype, {shape[0], samples}));
  if (y.size() == 0) return c.give(y);
  const std::int64_t per_row = (samples + 3) / 4 * 8;
  const Stream stream =
      source.reserve(static_cast<std::uint64_t>(shape[0] * per_row) * blocks_per_value);
  const auto totals = TFE_TRY(Scratch<double>::allocate(shape[1]));
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    double largest = std::numeric_limits<double>::lowest();
    for (std::int64_t i = 0; i < shape[1]; ++i) {
      totals[i] = composed::real_at(logits, row * shape[1] + i);
      if (std::isfinite(totals[i])) largest = std::max(largest, totals[i]);
    }
    double total = 0;
    for (std::int64_t i = 0; i < shape[1]; ++i) {
      totals[i] = total += std::isfinite(totals[i]) ? std::exp(totals[i] - largest) : 0;
    }
    for (std::int64_t i = row * samples; i < (row + 1) * samples; ++i) {
      if (i % 4096 == 0) TFE_TRY(c.call.check_stop());
      const auto draw = static_cast<std::uint64_t>(i);
      const double target = uniform_draws<double>(stream.block(draw / 2))[draw % 2] * total;
      const double* const found = std::upper_bound(totals.data(), totals.data() + shape[1], target);
      composed::set_integer(y, i, found - totals.data());
    }
  }
  return c.give(y);
}

}  // namespace tfe::detail::randoms

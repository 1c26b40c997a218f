#pragma once

// Runs a short list of elementwise steps over blocks that stay in the first-level cache. Each step
// is its op's own function, so the results are those of the separate ops.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tfe/core/result.hpp"
#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/simd.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail::formula {

inline constexpr std::size_t most_steps = 12;
inline constexpr std::size_t most_leaves = 2 * most_steps;

/// Rows of an operand, `stride` apart. One that `repeats` has one element for a whole row.
struct Rows {
  const float* data;
  std::int64_t stride;
  bool repeats;
};

/// Where a step writes.
struct Block {
  float* data;
  std::int64_t stride, rows, columns;
};

using Function = void (*)(const Rows& x, const Rows& y, const Block& out);

/// A `Function`. A functor of one operand ignores `y`.
template <class Functor, int Operands>
[[gnu::flatten]] void apply(const Rows& x, const Rows& y, const Block& out) {
  using Pack = Simd<float>::Pack;
  const bool x_repeats = x.repeats;
  const bool y_repeats = y.repeats;
  for (std::int64_t row = 0; row < out.rows; ++row) {
    const float* const left = x.data + row * x.stride;
    const float* const right = y.data + row * y.stride;
    float* const to = out.data + row * out.stride;
    for_each_pack<float>(0, out.columns, [=](auto load, auto store) {
      const Pack first = x_repeats ? Pack(*left) : load(left);
      if constexpr (Operands == 1) {
        store(to, Functor::apply(first));
      } else {
        store(to, Functor::apply(first, y_repeats ? Pack(*right) : load(right)));
      }
    });
  }
}

struct Step {
  Function function;
  /// They count the leaves, and from `most_leaves` on the earlier steps.
  std::size_t x, y;
};

/// Fills `out`, which isn't empty, with the last step's result.
inline Status evaluate(const Workers& workers, std::span<const Step> steps,
                       std::span<const Rows> leaves, const Block& out) {
  constexpr std::int64_t block_size = 512;
  const std::int64_t width = std::min(out.columns, block_size);
  const std::int64_t height = out.rows == 1 ? 1 : block_size / width;
  const std::int64_t across = divide_up(out.columns, block_size);
  const auto run_blocks = [&](std::int64_t begin, std::int64_t end) {
    alignas(64) std::array<std::array<float, block_size>, most_steps> results;
    std::array<Rows, most_leaves + most_steps> values;
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t row = index / across * height;
      const std::int64_t column = index % across * width;
      for (std::size_t i = 0; i < leaves.size(); ++i) {
        values[i] = leaves[i];
        values[i].data += row * leaves[i].stride + (leaves[i].repeats ? 0 : column);
      }
      const Block last = {out.data + row * out.stride + column, out.stride,
                          std::min(height, out.rows - row), std::min(width, out.columns - column)};
      for (std::size_t i = 0; i < steps.size(); ++i) {
        const Block kept = {results[i].data(), width, last.rows, last.columns};
        steps[i].function(values[steps[i].x], values[steps[i].y],
                          i + 1 < steps.size() ? kept : last);
        values[most_leaves + i] = {kept.data, width, false};
      }
    }
  };
  return workers.parallel_for(divide_up(out.rows, height) * across, 64, run_blocks);
}

}  // namespace tfe::detail::formula

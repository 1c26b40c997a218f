#pragma once

// Runs a short list of elementwise steps over blocks that stay in the first-level cache. Each step
// is its op's own function, so the results are those of the separate ops.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "tfe/core/result.hpp"
#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/prefetch.hpp"
#include "tfe/cpu/simd.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail::formula {

inline constexpr std::size_t most_steps = 12;
inline constexpr std::size_t most_leaves = 2 * most_steps;
inline constexpr std::int64_t block_size = 512;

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
  /// Elements that a later block will use, to be fetched meanwhile.
  const float* upcoming = data;
};

using Function = void (*)(const Rows& x, const Rows& y, const Block& out);

/// A `Function`. A functor of one operand ignores `y`.
template <class Functor, int Operands>
[[gnu::flatten]] void apply(const Rows& x, const Rows& y, const Block& out) {
  using S = Simd<float>;
  using Pack = S::Pack;
  const Block block = out;
  const auto apply_with = [&](auto x_repeats, auto y_repeats) {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      const float* const left = x.data + row * x.stride;
      const float* const right = y.data + row * y.stride;
      const Pack left_copies(*left);
      const Pack right_copies(*right);
      float* const to = block.data + row * block.stride;
      const auto step = [=](auto load, auto store) {
        const Pack first = x_repeats ? left_copies : load(left);
        if constexpr (Operands == 1) {
          store(to, Functor::apply(first));
        } else {
          store(to, Functor::apply(first, y_repeats ? right_copies : load(right)));
        }
      };
      std::int64_t line = 0;
      for (; line + 16 <= block.columns; line += 16) {
        prefetch_ahead(block.upcoming, (row * block.columns + line + block_size) * 4);
#pragma GCC unroll 4
        for (std::int64_t lane = 0; lane < 16; lane += S::lanes) {
          const std::int64_t i = line + lane;
          step([i](const float* from) { return S::load(from + i); },
               [i](float* into, Pack pack) { S::store(into + i, pack); });
        }
      }
      for_each_pack<float>(line, block.columns, step);
    }
  };
  if (x.repeats) {
    apply_with(std::true_type(), y.repeats);
  } else if (Operands == 2 && y.repeats) {
    if constexpr (Operands == 2) apply_with(std::false_type(), std::true_type());
  } else {
    apply_with(std::false_type(), std::false_type());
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
  const std::int64_t width = std::min(out.columns, block_size);
  const std::int64_t height = out.rows == 1 ? 1 : block_size / width;
  const std::int64_t across = divide_up(out.columns, block_size);
  std::array<std::size_t, most_steps> fetched{};
  for (std::size_t leaf = 0, step = 0; leaf < leaves.size() && step < steps.size(); ++leaf) {
    const auto is_same = [&](const Rows& other) { return other.data == leaves[leaf].data; };
    if (!leaves[leaf].repeats && std::ranges::none_of(leaves.first(leaf), is_same)) {
      fetched[step++] = leaf;
    }
  }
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
        // Each step fetches the next block of another operand, so that the misses are spread out.
        const Block kept = {results[i].data(), width, last.rows, last.columns,
                            values[fetched[i]].data};
        steps[i].function(values[steps[i].x], values[steps[i].y],
                          i + 1 < steps.size() ? kept : last);
        values[most_leaves + i] = {kept.data, width, false};
      }
    }
  };
  return workers.parallel_for(divide_up(out.rows, height) * across, 64, run_blocks);
}

}  // namespace tfe::detail::formula

#pragma once

// Shares the lines of [outer, length, inner] among blocks. A block's threads lie across the inner
// axis first, so that loads coalesce, then down the lines, and those left over take more slabs of
// the outer axis. So no shape leaves most of a block idle.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "line_packs.cuh"
#include "tfe/cuda/calls/reduce.hpp"

namespace tfe::detail::gpu {

struct LineTiles {
  AxisLines lines;
  /// The logarithms of a block's threads across the inner axis, and down the lines.
  int across_bits, down_bits;
  /// The blocks across the inner axis, and down a line.
  std::int64_t strips, parts;
  /// A whole number of a block's steps.
  std::int64_t part_length;
  std::int64_t jobs;

  [[nodiscard]] constexpr int across() const { return 1 << across_bits; }
  [[nodiscard]] constexpr int down() const { return 1 << down_bits; }
  /// The threads that share a slab.
  [[nodiscard]] constexpr int team() const { return 1 << (across_bits + down_bits); }
};

/// For threads that take `wide` columns and `deep` entries in each of at most `most_steps` steps.
inline LineTiles tile_lines(const Queue& queue, AxisLines lines, int wide, int deep,
                            std::int64_t most_steps) {
  // So little is in the cache or waits on latency, and narrow strips do it no harm.
  constexpr std::int64_t small_tensor = 1 << 20;
  constexpr int narrowest_strip = 8;
  // Neighbours that read whole sectors of memory between them.
  constexpr int smallest_team = 4;
  // About as long as another launch takes.
  constexpr std::int64_t few_steps = 8;
  const std::int64_t processors = queue.multiprocessors;
  const std::int64_t busy_blocks = 4 * processors;

  const std::int64_t columns = ceil_div(lines.inner, wide);
  const std::int64_t entries = ceil_div(lines.length, deep);
  const bool columns_suffice =
      columns >= line_warp && lines.outer * columns >= busy_blocks * block_threads;
  int down = columns_suffice
                 ? 1
                 : threads_covering(entries, block_threads / threads_covering(columns, line_warp));
  int across = threads_covering(columns, block_threads / down);
  const auto blocks = [&] {
    return ceil_div(lines.outer, block_threads / (across * down)) * ceil_div(columns, across);
  };
  if (lines.outer * lines.length * lines.inner <= small_tensor) {
    while (across * wide > narrowest_strip && down < entries && blocks() < processors) {
      across /= 2;
      down *= 2;
    }
  }

  // With blocks to spare, more steps for each thread spread the cost of finding its place.
  while (down > 1 && across * down > smallest_team && 2 * ceil_div(entries, down) < few_steps &&
         blocks() >= 4 * busy_blocks) {
    down /= 2;
  }

  const std::int64_t steps = std::max<std::int64_t>(ceil_div(entries, down), 1);
  std::int64_t part_steps = steps;
  if (steps > few_steps && blocks() < busy_blocks) {
    part_steps = std::max<std::int64_t>(ceil_div(steps * blocks(), 4 * busy_blocks), 2);
  }
  part_steps = std::min(part_steps, most_steps);
  const std::int64_t parts = ceil_div(steps, part_steps);
  return {.lines = lines,
          .across_bits = std::countr_zero(static_cast<unsigned>(across)),
          .down_bits = std::countr_zero(static_cast<unsigned>(down)),
          .strips = ceil_div(columns, across),
          .parts = parts,
          .part_length = part_steps * down * deep,
          .jobs = blocks() * parts};
}

/// A thread's share of a job. Its slab, or its place across, may be past the end.
struct LinePlace {
  __device__ LinePlace(const LineTiles& tiles, std::int64_t job) {
    const auto thread = static_cast<int>(threadIdx.x);
    const int team_bits = tiles.across_bits + tiles.down_bits;
    x = thread & (tiles.across() - 1);
    y = (thread >> tiles.across_bits) & (tiles.down() - 1);
    if (tiles.strips > 1) {
      strip = job % tiles.strips;
      job /= tiles.strips;
    }
    if (tiles.parts > 1) {
      part = job % tiles.parts;
      job /= tiles.parts;
    }
    slab = job * (block_threads >> team_bits) + (thread >> team_bits);
  }

  int x, y;
  std::int64_t slab;
  std::int64_t strip = 0;
  std::int64_t part = 0;
};

}  // namespace tfe::detail::gpu

// Strided copies and transposition.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "move_units.cuh"
#include "tfe/cuda/calls/copy.hpp"

namespace tfe::detail::gpu {
namespace {

struct CopyEnds {
  const std::byte* from;
  std::byte* to;
};

/// Loops as a kernel reads them: innermost first, with strides in bytes.
class CopyNest {
 public:
  CopyNest(std::span<const CopyLoop> loops, CopyEnds start) : start_(start) {
    for (const CopyLoop& loop : loops) {
      if (loop.size > 1)
        levels_[depth_++] = {UnitDivisor(loop.size), loop.from_stride, loop.to_stride};
    }
  }

  __device__ CopyEnds locate(std::uint32_t position) const {
    CopyEnds ends = start_;
    TFE_DETAIL_DONT_UNROLL
    for (int level = 0; level < depth_; ++level) {
      const std::int64_t step = levels_[level].size.divide(position);
      ends.from += step * levels_[level].from_stride;
      ends.to += step * levels_[level].to_stride;
    }
    return ends;
  }

 private:
  struct Level {
    UnitDivisor size;
    std::int64_t from_stride = 0;
    std::int64_t to_stride = 0;
  };

  CopyEnds start_;
  int depth_ = 0;
  Level levels_[narrow_count_bits];
};

struct StridedMap {
  using Position = std::uint32_t;

  template <class Unit>
  __device__ UnitMove<Unit> at(Position position) const {
    const CopyEnds ends = nest.locate(position);
    return {load_unit<Unit>(ends.from), ends.to};
  }

  CopyNest nest;
};

/// Stores units that are wider than those it loads, for a broadcast along the innermost loop.
struct RepeatingMap {
  using Position = std::uint32_t;

  template <class Unit>
  __device__ UnitMove<Unit> at(Position position) const {
    const CopyEnds ends = nest.locate(position);
    return {repeat_in_unit<Unit>(ends.from, loaded_bytes), ends.to};
  }

  CopyNest nest;
  std::int64_t loaded_bytes;
};

constexpr unsigned transpose_tile_bits = 10;
constexpr unsigned transpose_tile_units = 1U << transpose_tile_bits;
constexpr unsigned transpose_threads = 128;
constexpr unsigned warp_bits = 5;

/// Planes whose rows are dense in the source and whose columns are dense in the target. A tile is
/// square unless the planes are too thin to fill one.
struct TransposeTiles {
  TransposeTiles(const CopyLoop& down, const CopyLoop& across, const CopyNest& other_loops)
      : rows(static_cast<std::uint32_t>(down.size)),
        columns(static_cast<std::uint32_t>(across.size)),
        row_bits(rows < columns ? bits_for(rows) : transpose_tile_bits - bits_for(columns)),
        column_bits(transpose_tile_bits - row_bits),
        per_plane(ceil_div(rows, 1 << row_bits) * ceil_div(columns, 1 << column_bits)),
        tiles_down(ceil_div(rows, 1 << row_bits)),
        tiles_across(ceil_div(columns, 1 << column_bits)),
        row_stride(down.from_stride),
        column_stride(across.to_stride),
        planes(other_loops) {}

  static unsigned bits_for(std::uint32_t side) {
    return std::min(static_cast<unsigned>(std::bit_width(side - 1)), warp_bits);
  }

  /// Where a unit waits in shared memory. The gaps spread a warp over all banks in both passes.
  __device__ unsigned slot(unsigned row, unsigned column) const {
    const unsigned place = (row << column_bits) + column;
    return place + (column_bits > warp_bits ? row << (warp_bits - row_bits) : place >> warp_bits);
  }

  std::uint32_t rows;
  std::uint32_t columns;
  unsigned row_bits;
  unsigned column_bits;
  std::int64_t per_plane;
  UnitDivisor tiles_down;
  UnitDivisor tiles_across;
  std::int64_t row_stride;
  std::int64_t column_stride;
  CopyNest planes;
};

struct TilePlace {
  unsigned line;
  unsigned along;
};

/// What this thread handles in a turn over a tile whose lines have 2^`line_bits` units.
__device__ TilePlace tile_place(unsigned turn, unsigned line_bits) {
  const unsigned place = turn * transpose_threads + threadIdx.x;
  return {place >> line_bits, place & ((1U << line_bits) - 1)};
}

template <class Unit>
__global__ void __launch_bounds__(transpose_threads)
    transpose_tiles_kernel(const TransposeTiles tiles, std::uint32_t count) {
  constexpr unsigned turns = transpose_tile_units / transpose_threads;
  __shared__ Unit held[transpose_tile_units + (1U << warp_bits)];
  for (std::uint32_t tile = blockIdx.x; tile < count; tile += gridDim.x) {
    std::uint32_t plane = tile;
    const std::uint32_t top = tiles.tiles_down.divide(plane) << tiles.row_bits;
    const std::uint32_t left = tiles.tiles_across.divide(plane) << tiles.column_bits;
    const CopyEnds ends = tiles.planes.locate(plane);
    const std::byte* const from = ends.from + top * tiles.row_stride + left * sizeof(Unit);
    std::byte* const to = ends.to + left * tiles.column_stride + top * sizeof(Unit);
    const std::uint32_t rows = tiles.rows - top;
    const std::uint32_t columns = tiles.columns - left;

    // All of a thread's loads start before it waits for any.
    Unit loaded[turns] = {};
    TFE_DETAIL_UNROLL
    for (unsigned turn = 0; turn < turns; ++turn) {
      const auto [row, column] = tile_place(turn, tiles.column_bits);
      if (row < rows && column < columns) {
        loaded[turn] = load_unit<Unit>(from + row * tiles.row_stride + column * sizeof(Unit));
      }
    }
    TFE_DETAIL_UNROLL
    for (unsigned turn = 0; turn < turns; ++turn) {
      const auto [row, column] = tile_place(turn, tiles.column_bits);
      held[tiles.slot(row, column)] = loaded[turn];
    }
    __syncthreads();
    TFE_DETAIL_UNROLL
    for (unsigned turn = 0; turn < turns; ++turn) {
      const auto [column, row] = tile_place(turn, tiles.row_bits);
      if (row < rows && column < columns) {
        reinterpret_cast<Unit*>(to + column * tiles.column_stride)[row] =
            held[tiles.slot(row, column)];
      }
    }
    __syncthreads();
  }
}

/// A copy that is not empty, as loops over units in the target's order: innermost first, with
/// strides in bytes.
class CopyPlan {
 public:
  CopyPlan(std::int64_t element_size, std::span<const CopyLoop> loops, CopyEnds start)
      : start_(start) {
    loops_[0] = {element_size, 1, 1};
    for (const CopyLoop& loop : loops) {
      if (loop.size == 1) continue;
      insert({loop.size, loop.from_stride * element_size, loop.to_stride * element_size});
    }
    merge();
    widen_run();
    widen_repeats();
  }

  ErrorCode run(Queue& queue) {
    std::int64_t count = 1;
    for (const CopyLoop& loop : loops()) count *= loop.size;
    if (count > most_narrow_units(queue)) return run_halves(queue);
    if (stored_bytes_ != loaded_bytes_) {
      return move_units<WidestUnit>(queue, RepeatingMap{{loops(), start_}, loaded_bytes_}, count);
    }
    if (loops_[0].to_stride == stored_bytes_ && std::abs(loops_[0].from_stride) > loaded_bytes_) {
      for (CopyLoop& loop : loops()) {
        // Smaller planes would leave most of a tile idle, and the caches serve them well.
        if (loop.from_stride == loaded_bytes_ && loop.size * loops_[0].size >= 256) {
          return run_tiles(queue, loop, count);
        }
      }
    }
    return move_units(queue, stored_bytes_, StridedMap{{loops(), start_}}, count);
  }

 private:
  std::span<CopyLoop> loops() { return {loops_.data(), depth_}; }

  void insert(const CopyLoop& loop) {
    std::size_t place = depth_++;
    for (; place > 1 && std::abs(loops_[place - 1].to_stride) > std::abs(loop.to_stride); --place) {
      loops_[place] = loops_[place - 1];
    }
    loops_[place] = loop;
  }

  void merge() {
    std::size_t last = 0;
    for (const CopyLoop& outer : loops().subspan(1)) {
      CopyLoop& inner = loops_[last];
      if (outer.from_stride == inner.size * inner.from_stride &&
          outer.to_stride == inner.size * inner.to_stride) {
        inner.size *= outer.size;
      } else {
        loops_[++last] = outer;
      }
    }
    depth_ = last + 1;
  }

  /// Turns the innermost loop, over adjacent bytes, into one over units.
  void widen_run() {
    UnitSize unit = fitting_target();
    unit.fit(start_.from);
    for (const CopyLoop& loop : loops().subspan(1)) unit.fit(loop.from_stride);
    loaded_bytes_ = stored_bytes_ = unit.bytes();
    loops_[0] = {loops_[0].size / unit.bytes(), unit.bytes(), unit.bytes()};
    if (loops_[0].size > 1 || depth_ == 1) return;
    std::shift_left(loops_.data(), loops_.data() + depth_, 1);
    --depth_;
  }

  void widen_repeats() {
    constexpr std::int64_t widest = sizeof(WidestUnit);
    CopyLoop& inner = loops_[0];
    if (inner.from_stride != 0 || inner.to_stride != stored_bytes_) return;
    if (fitting_target().bytes() != widest) return;
    inner = {inner.size * stored_bytes_ / widest, 0, widest};
    stored_bytes_ = widest;
  }

  /// The innermost loop must be dense in the target.
  UnitSize fitting_target() {
    UnitSize unit;
    unit.fit(start_.to);
    unit.fit(loops_[0].size * loops_[0].to_stride);
    for (const CopyLoop& loop : loops().subspan(1)) unit.fit(loop.to_stride);
    return unit;
  }

  ErrorCode run_halves(Queue& queue) {
    CopyLoop& longest = *std::ranges::max_element(loops(), {}, &CopyLoop::size);
    const std::int64_t size = longest.size;
    longest.size = size / 2;
    TFE_DETAIL_LAUNCHED(CopyPlan(*this).run(queue));
    start_.from += longest.size * longest.from_stride;
    start_.to += longest.size * longest.to_stride;
    longest.size = size - longest.size;
    return run(queue);
  }

  ErrorCode run_tiles(Queue& queue, CopyLoop& dense_in_source, std::int64_t count) {
    const CopyLoop across = dense_in_source;
    dense_in_source.size = 1;
    const TransposeTiles tiles(loops_[0], across, {loops().subspan(1), start_});
    const std::int64_t blocks = count / (loops_[0].size * across.size) * tiles.per_plane;
    return with_unit(stored_bytes_, [&](auto unit) {
      return launch(queue, transpose_tiles_kernel<decltype(unit)>, blocks, transpose_threads, tiles,
                    static_cast<std::uint32_t>(blocks));
    });
  }

  /// Each but the first at least doubles a count that fits in 63 bits.
  std::array<CopyLoop, 64> loops_{};
  std::size_t depth_ = 1;
  CopyEnds start_;
  std::int64_t loaded_bytes_ = 1;
  std::int64_t stored_bytes_ = 1;
};

}  // namespace

ErrorCode copy_strided(Queue& queue, std::size_t element_size, std::span<const CopyLoop> loops,
                       const void* from, void* to) {
  for (const CopyLoop& loop : loops) {
    if (loop.size == 0) return cudaSuccess;
  }
  const CopyEnds start = {static_cast<const std::byte*>(from), static_cast<std::byte*>(to)};
  return CopyPlan(static_cast<std::int64_t>(element_size), loops, start).run(queue);
}

ErrorCode repeat_element(Queue& queue, std::size_t element_size, std::int64_t count,
                         const void* value, void* to) {
  if (count > 0 && value == nullptr) {
    return cudaMemsetAsync(to, 0, static_cast<std::size_t>(count) * element_size, queue.stream);
  }
  const CopyLoop loops[] = {{count, 0, 1}};
  return copy_strided(queue, element_size, loops, value, to);
}

}  // namespace tfe::detail::gpu

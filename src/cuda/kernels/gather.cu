// Copying picked rows, and one-hot rows.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "picks.cuh"

namespace tfe::detail::gpu {
namespace {

/// A thread takes several units only if that leaves no multiprocessor idle.
std::int64_t gather_blocks(const Queue& queue, std::int64_t units) {
  const std::int64_t blocks = ceil_div(units, block_threads);
  const std::int64_t resident = std::int64_t{queue.multiprocessors} * 4;
  return std::max(ceil_div(blocks, units_per_thread), std::min(blocks, resident));
}

__global__ void check_picks_kernel(Picks picks) {
  for (std::int64_t i = thread_index(); i < picks.count; i += thread_count()) {
    picked_entry(picks, i, true);
  }
}

template <class Unit>
__global__ void gather_kernel(PickWalk walk, const Unit* __restrict__ source,
                              Unit* __restrict__ rows) {
  const std::int64_t stride = thread_count();
  for (std::int64_t first = thread_index(); first < walk.units;
       first += stride * units_per_thread) {
    std::int64_t offsets[units_per_thread];
    TFE_DETAIL_UNROLL
    for (int k = 0; k < units_per_thread; ++k) {
      offsets[k] = -1;
      if (first + k * stride >= walk.units) continue;
      const PickedUnit picked = walk.at(first + k * stride);
      if (picked.entry >= 0) offsets[k] = picked.offset;
    }
    Unit loaded[units_per_thread] = {};
    TFE_DETAIL_UNROLL
    for (int k = 0; k < units_per_thread; ++k) {
      if (offsets[k] >= 0) loaded[k] = source[offsets[k]];
    }
    TFE_DETAIL_UNROLL
    for (int k = 0; k < units_per_thread; ++k) {
      if (first + k * stride < walk.units) rows[first + k * stride] = loaded[k];
    }
  }
}

struct HotWalk {
  HotLayout layout;
  std::int64_t count;
  CountDivisor by_inner, by_depth;
};

/// A thread fills 16 bytes with `off`, and then marks those of their elements that are hot.
template <class Unit>
__global__ void one_hot_kernel(Indices indices, HotWalk walk, const void* on, const void* off,
                               Unit* output) {
  constexpr int lanes = 16 / sizeof(Unit);
  // A complex number is aligned only as its parts are.
  Unit cold;
  memcpy(&cold, off, sizeof(Unit));
  Pack<Unit, lanes> all_cold;
  for (Unit& lane : all_cold.items) lane = cold;
  const HotLayout& layout = walk.layout;
  for (std::int64_t at = thread_index() * lanes; at < walk.count; at += thread_count() * lanes) {
    const std::int64_t end = at + lanes < walk.count ? at + lanes : walk.count;
    if (end - at == lanes) {
      *reinterpret_cast<Pack<Unit, lanes>*>(output + at) = all_cold;
    } else {
      for (std::int64_t i = at; i < end; ++i) output[i] = cold;
    }
    for (std::int64_t i = at; i < end;) {
      const std::int64_t line = walk.by_inner.quotient(i);
      const std::int64_t outer = walk.by_depth.quotient(line);
      const std::int64_t level = line - outer * layout.depth;
      const std::int64_t hot = index_at(indices, i - (line - outer) * layout.inner);
      // How many elements from here on have the same index.
      const std::int64_t run = layout.inner == 1 ? std::min(layout.depth - level, end - i) : 1;
      if (hot >= level && hot < level + run) {
        Unit mark;
        memcpy(&mark, on, sizeof(Unit));
        output[i + hot - level] = mark;
      }
      i += run;
    }
  }
}

}  // namespace

ErrorCode check_picks(Queue& queue, const Picks& picks) {
  if (picks.sink.record == nullptr) return 0;
  return launch_each(queue, check_picks_kernel, picks.count, picks);
}

ErrorCode copy_picked(Queue& queue, const Picks& picks, DType dtype, const void* source,
                      void* rows) {
  if (moves_nothing(picks)) return check_picks(queue, picks);
  const std::int64_t bytes = bytes_of(picks.width, dtype);
  return with_unit(unit_between(source, rows, bytes), [&]<class Unit>(Unit) {
    const PickWalk walk(picks, bytes / std::int64_t{sizeof(Unit)});
    return launch(queue, gather_kernel<Unit>, gather_blocks(queue, walk.units), block_threads, walk,
                  static_cast<const Unit*>(source), static_cast<Unit*>(rows));
  });
}

ErrorCode fill_one_hot(Queue& queue, Indices indices, const HotLayout& layout, DType dtype,
                       const void* on, const void* off, void* output) {
  const std::int64_t count = layout.outer * layout.depth * layout.inner;
  if (count == 0) return 0;
  const HotWalk walk = {layout, count, CountDivisor(layout.inner), CountDivisor(layout.depth)};
  return with_unit(bytes_of(1, dtype), [&]<class Unit>(Unit) {
    const std::int64_t blocks = gather_blocks(queue, ceil_div(count, 16 / sizeof(Unit)));
    return launch(queue, one_hot_kernel<Unit>, blocks, block_threads, indices, walk, on, off,
                  static_cast<Unit*>(output));
  });
}

}  // namespace tfe::detail::gpu

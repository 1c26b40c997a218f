// A merge sort. A block sorts a tile, which holds several short rows or a piece of a long one, and
// later launches merge the pieces in pairs. Every merge stops after the entries that are wanted.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "move_units.cuh"
#include "sort_items.cuh"

namespace tfe::detail::gpu {
namespace {

constexpr int sorted_per_thread = 8;
constexpr int sort_tile_size = block_threads * sorted_per_thread;
/// How many blocks a multiprocessor must have registers for. Turing's has threads for only four.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
constexpr int most_sort_blocks = 4;
#else
constexpr int most_sort_blocks = 5;
#endif
template <class Half>
constexpr int resident_sort_blocks = sizeof(Half) == 4 ? most_sort_blocks : 3;

template <class Count>
__host__ __device__ Count fewer_of(Count a, Count b) {
  return a < b ? a : b;
}

/// A gap after each thread's items spreads the threads over the banks of shared memory.
template <class Half>
struct SortTile {
  using Item = SortItem<Half>;
  using Held = Item[sorted_per_thread];

  __device__ Item& operator[](int slot) { return slots[slot + (slot >> 3)]; }

  __device__ void put(int first, const Held& held) {
    TFE_DETAIL_UNROLL
    for (int k = 0; k < sorted_per_thread; ++k) (*this)[first + k] = held[k];
  }

  /// The items from place `rank` on in the merger of the sorted slots [a, a_end) and [b, b_end).
  __device__ void merge(int a, int a_end, int b, int b_end, int rank, Held& held) {
    int low = rank - fewer_of(rank, b_end - b);
    for (int high = fewer_of(rank, a_end - a); low < high;) {
      const int middle = (low + high) >> 1;
      if ((*this)[a + middle].precedes((*this)[b + rank - 1 - middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    a += low;
    b += rank - low;
    Item from_a = before(a, a_end);
    Item from_b = before(b, b_end);
    TFE_DETAIL_UNROLL
    for (Item& item : held) {
      const bool takes_a = from_a.precedes(from_b);
      item = takes_a ? from_a : from_b;
      a += takes_a ? 1 : 0;
      b += takes_a ? 0 : 1;
      const Item next = before(takes_a ? a : b, takes_a ? a_end : b_end);
      from_a = takes_a ? next : from_a;
      from_b = takes_a ? from_b : next;
    }
  }

  __device__ Item before(int slot, int end) { return slot < end ? (*this)[slot] : Item::padding(); }

  Item slots[sort_tile_size + sort_tile_size / 8];
};

/// What every launch of one sort knows.
struct SortPlan {
  SortJob job;
  KeyFormat format;
  int element_size;
};

/// Rows of items in working memory. Null stands for the job's own input or outputs.
template <class Half>
struct ItemRows {
  SortItem<Half>* items;
  std::int64_t length;
};

/// Calls `body(Word{})` for the word that holds an element.
template <class Half, class Body>
__device__ void with_element_word(int size, const Body& body) {
  if (size == 4) {
    body(std::uint32_t{});
  } else if (size == 2) {
    body(std::uint16_t{});
  } else if (size == 1) {
    body(std::uint8_t{});
  } else if constexpr (sizeof(Half) == 8) {
    body(std::uint64_t{});
  }
}

template <class Half>
__device__ void emit_item(const SortPlan& plan, ItemRows<Half> to, std::int64_t row,
                          std::int64_t column, SortItem<Half> item) {
  const std::int64_t place = row * to.length + column;
  if (to.items != nullptr) {
    to.items[place] = item;
    return;
  }
  const SortJob& job = plan.job;
  const auto position = static_cast<std::int64_t>(item.position);
  if (job.position_dtype == DType::Int32) {
    static_cast<std::int32_t*>(job.positions)[place] = static_cast<std::int32_t>(position);
  } else {
    static_cast<std::int64_t*>(job.positions)[place] = position;
  }
  // A key has lost the sign of a zero.
  with_element_word<Half>(plan.element_size, [&](auto word) {
    using Word = decltype(word);
    static_cast<Word*>(job.values)[place] =
        static_cast<const Word*>(job.elements)[row * job.length + position];
  });
}

/// How tiles cover the rows.
struct SortTiling {
  /// A row, or a piece of one, is padded to 2 to this power slots.
  int shift;
  std::int64_t pieces_per_row;
  std::int64_t tiles;
  /// How many of each piece's first items are wanted.
  int kept;
};

/// Each thread loads every `block_threads`th slot.
template <class Half>
__device__ void load_sort_tile(const SortPlan& plan, ItemRows<Half> from, int shift,
                               std::int64_t first_row, std::int64_t first_column,
                               SortTile<Half>& tile) {
  const auto load_all = [&](const auto& load) {
    TFE_DETAIL_UNROLL
    for (int k = 0; k < sorted_per_thread; ++k) {
      const int slot = static_cast<int>(threadIdx.x) + k * block_threads;
      const std::int64_t row = first_row + (slot >> shift);
      const std::int64_t column = first_column + (slot & ((1 << shift) - 1));
      // Loading from the start in place of nothing leaves no branch between the loads.
      const bool exists = row < plan.job.rows && column < from.length;
      const SortItem<Half> item = load(exists ? row * from.length + column : 0, column);
      tile[slot] = exists ? item : SortItem<Half>::padding();
    }
  };
  if (from.items != nullptr) {
    load_all([&](std::int64_t place, std::int64_t /*column*/) { return from.items[place]; });
    return;
  }
  with_element_word<Half>(plan.element_size, [&](auto word) {
    const auto* elements = static_cast<const decltype(word)*>(plan.job.elements);
    load_all([&](std::int64_t place, std::int64_t column) {
      return SortItem<Half>{static_cast<Half>(column), plan.format.key(Half{elements[place]})};
    });
  });
}

/// Odd-even transposition, in registers.
template <class Item>
__device__ void sort_held(Item (&held)[sorted_per_thread]) {
  TFE_DETAIL_UNROLL
  for (int round = 0; round < sorted_per_thread; ++round) {
    TFE_DETAIL_UNROLL
    for (int k = round % 2; k + 1 < sorted_per_thread; k += 2) {
      const Item left = held[k];
      const Item right = held[k + 1];
      const bool swaps = right.precedes(left);
      held[k] = swaps ? right : left;
      held[k + 1] = swaps ? left : right;
    }
  }
}

template <class Half>
__global__ void __launch_bounds__(block_threads, resident_sort_blocks<Half>)
    sort_tiles_kernel(SortPlan plan, SortTiling tiling, ItemRows<Half> from, ItemRows<Half> to) {
  __shared__ SortTile<Half> tile;
  const int thread = static_cast<int>(threadIdx.x);
  const int first = thread * sorted_per_thread;
  const int span = 1 << tiling.shift;
  for (std::int64_t number = blockIdx.x; number < tiling.tiles; number += gridDim.x) {
    const std::int64_t band = number / tiling.pieces_per_row;
    const std::int64_t piece = number - band * tiling.pieces_per_row;
    const std::int64_t first_row = band * (sort_tile_size >> tiling.shift);
    load_sort_tile(plan, from, tiling.shift, first_row, piece * sort_tile_size, tile);
    __syncthreads();
    SortItem<Half> held[sorted_per_thread];
    TFE_DETAIL_UNROLL
    for (int k = 0; k < sorted_per_thread; ++k) held[k] = tile[first + k];
    sort_held(held);
    tile.put(first, held);
    __syncthreads();
    TFE_DETAIL_DONT_UNROLL
    for (int run = sorted_per_thread; run < span; run *= 2) {
      const int rank = first & (2 * run - 1);
      const int a = first - rank;
      const int count = fewer_of(run, tiling.kept);
      if (rank < tiling.kept) tile.merge(a, a + count, a + run, a + run + count, rank, held);
      __syncthreads();
      if (rank < tiling.kept) tile.put(first, held);
      __syncthreads();
    }
    TFE_DETAIL_DONT_UNROLL
    for (int slot = thread; slot < sort_tile_size; slot += block_threads) {
      const int rank = slot & (span - 1);
      const std::int64_t row = first_row + (slot >> tiling.shift);
      const std::int64_t column = piece * tiling.kept + rank;
      if (rank < tiling.kept && row < plan.job.rows && column < to.length) {
        emit_item(plan, to, row, column, tile[slot]);
      }
    }
    __syncthreads();
  }
}

/// How many of the first `rank` items in the merger of `a` and `b` come from `a`. The lanes of a
/// warp search together, since each look at global memory takes long.
template <class Item>
__device__ std::int64_t merge_split(const Item* a, std::int64_t a_count, const Item* b,
                                    std::int64_t b_count, std::int64_t rank) {
  std::int64_t low = rank - fewer_of(rank, b_count);
  for (std::int64_t high = fewer_of(rank, a_count); low < high;) {
    const std::int64_t step = (high - low + 31) / 32;
    const std::int64_t probe = low + threadIdx.x % 32 * step;
    const bool is_taken = probe < high && a[probe].precedes(b[rank - 1 - probe]);
    const int taken = __popc(__ballot_sync(~0U, is_taken));
    if (taken == 0) break;
    high = fewer_of(high, low + taken * step);
    low += (taken - 1) * step + 1;
  }
  return low;
}

/// Sorted runs of `run` items become half as many of `merged`. A row's last may be shorter.
struct RunMerger {
  std::int64_t run, merged;
  std::int64_t pairs_per_row, tiles_per_pair, tiles;
};

template <class Half>
__global__ void __launch_bounds__(block_threads, resident_sort_blocks<Half>)
    merge_runs_kernel(SortPlan plan, RunMerger merger, ItemRows<Half> from, ItemRows<Half> to) {
  __shared__ SortTile<Half> tile;
  __shared__ std::int64_t splits[2];
  const int thread = static_cast<int>(threadIdx.x);
  const int first = thread * sorted_per_thread;
  for (std::int64_t number = blockIdx.x; number < merger.tiles; number += gridDim.x) {
    const std::int64_t pairs = number / merger.tiles_per_pair;
    const std::int64_t row = pairs / merger.pairs_per_row;
    const std::int64_t pair = pairs - row * merger.pairs_per_row;
    const std::int64_t both = fewer_of(2 * merger.run, from.length - pair * 2 * merger.run);
    const std::int64_t rank = (number - pairs * merger.tiles_per_pair) * sort_tile_size;
    const std::int64_t end = fewer_of(rank + sort_tile_size, fewer_of(both, merger.merged));
    if (end <= rank) continue;
    const std::int64_t a_count = fewer_of(merger.run, both);
    const SortItem<Half>* a = from.items + row * from.length + pair * 2 * merger.run;
    const SortItem<Half>* b = a + a_count;
    if (thread < 64) {
      const std::int64_t split =
          merge_split(a, a_count, b, both - a_count, thread < 32 ? rank : end);
      if (thread % 32 == 0) splits[thread / 32] = split;
    }
    __syncthreads();
    const auto count = static_cast<int>(end - rank);
    const auto from_a = static_cast<int>(splits[1] - splits[0]);
    a += splits[0];
    b += rank - splits[0];
    TFE_DETAIL_UNROLL
    for (int k = 0; k < sorted_per_thread; ++k) {
      // Slots past the end repeat the last, which leaves no branch between the loads.
      const int slot = fewer_of(thread + k * block_threads, count - 1);
      tile[thread + k * block_threads] = *(slot < from_a ? a + slot : b + (slot - from_a));
    }
    __syncthreads();
    SortItem<Half> held[sorted_per_thread];
    if (first < count) tile.merge(0, from_a, from_a, count, first, held);
    __syncthreads();
    if (first < count) tile.put(first, held);
    __syncthreads();
    // The next tile's first barrier comes before it writes to the slots.
    TFE_DETAIL_DONT_UNROLL
    for (int slot = thread; slot < count; slot += block_threads) {
      emit_item(plan, to, row, pair * merger.merged + rank + slot, tile[slot]);
    }
  }
}

/// What is left of a row of `length` when each stretch of `span` keeps at most `kept`.
std::int64_t kept_length(std::int64_t length, std::int64_t span, std::int64_t kept) {
  return length / span * kept + std::min(length % span, kept);
}

template <class Half>
ErrorCode sort_tiles(Queue& queue, const SortPlan& plan, ItemRows<Half> from, ItemRows<Half> to) {
  const auto span = static_cast<int>(std::bit_ceil(static_cast<unsigned>(
      std::clamp<std::int64_t>(from.length, sorted_per_thread, sort_tile_size))));
  const std::int64_t pieces = ceil_div(from.length, span);
  const SortTiling tiling = {std::countr_zero(static_cast<unsigned>(span)), pieces,
                             ceil_div(plan.job.rows, sort_tile_size / span) * pieces,
                             static_cast<int>(std::min<std::int64_t>(plan.job.taken, span))};
  return launch(queue, sort_tiles_kernel<Half>, tiling.tiles, block_threads, plan, tiling, from,
                to);
}

/// The runs in `from` are each a tile's.
template <class Half>
ErrorCode merge_runs(Queue& queue, const SortPlan& plan, ItemRows<Half> from) {
  const SortJob& job = plan.job;
  SortItem<Half>* spare = nullptr;
  for (std::int64_t run = std::min<std::int64_t>(job.taken, sort_tile_size);;) {
    const std::int64_t merged = std::min(2 * run, job.taken);
    const std::int64_t pairs = ceil_div(from.length, 2 * run);
    const std::int64_t tiles_per_pair = ceil_div(merged, sort_tile_size);
    const RunMerger merger = {run, merged, pairs, tiles_per_pair,
                              job.rows * pairs * tiles_per_pair};
    ItemRows<Half> to = {nullptr, kept_length(from.length, 2 * run, merged)};
    if (pairs > 1) {
      to.items = spare != nullptr ? spare : queue.scratch<SortItem<Half>>(job.rows * to.length);
      if (to.items == nullptr) return out_of_memory;
    }
    const ErrorCode code =
        launch(queue, merge_runs_kernel<Half>, merger.tiles, block_threads, plan, merger, from, to);
    if (code != 0 || pairs == 1) return code;
    spare = from.items;
    from = to;
    run = merged;
  }
}

template <class Half>
ErrorCode sort_as(Queue& queue, const SortPlan& plan) {
  const SortJob& job = plan.job;
  const std::int64_t kept = std::min<std::int64_t>(job.taken, sort_tile_size);
  ItemRows<Half> from = {nullptr, job.length};
  while (from.length > sort_tile_size) {
    const std::int64_t length = kept_length(from.length, sort_tile_size, kept);
    const ItemRows<Half> to = {queue.scratch<SortItem<Half>>(job.rows * length), length};
    if (to.items == nullptr) return out_of_memory;
    TFE_DETAIL_LAUNCHED(sort_tiles(queue, plan, from, to));
    // Where tiles keep little, sorting that again takes fewer launches than merging it in pairs.
    if (kept > sort_tile_size / 4) return merge_runs(queue, plan, to);
    from = to;
  }
  return sort_tiles<Half>(queue, plan, from, {nullptr, job.taken});
}

}  // namespace

ErrorCode sort_rows(Queue& queue, const SortJob& job) {
  const SortPlan plan = {job, KeyFormat(job.dtype, job.descending),
                         static_cast<int>(size_of(job.dtype))};
  if (plan.element_size <= 4 && job.length <= UINT32_MAX)
    return sort_as<std::uint32_t>(queue, plan);
  return sort_as<std::uint64_t>(queue, plan);
}

}  // namespace tfe::detail::gpu

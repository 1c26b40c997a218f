// Writing and adding to picked rows. The work grows with the updates, never with the target.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "picks.cuh"

namespace tfe::detail::gpu {
namespace {

constexpr DTypeSet summed_dtypes = numbers | dtypes::boolean;

/// Of the positions in a batch that pick one entry, one is their leader.
struct Leaders {
  /// [batches, entries], set only where picked. If it is null, the last position is searched for.
  unsigned long long* table = nullptr;

  __device__ std::int64_t of(const Picks& picks, const PickedUnit& unit) const {
    if (table != nullptr) {
      return static_cast<std::int64_t>(table[unit.batch * picks.entries + unit.entry]);
    }
    std::int64_t last = (unit.batch + 1) * picks.per_table - 1;
    while (last > unit.position && index_at(picks.indices, last) != unit.entry) --last;
    return last;
  }
};

/// The first round leaves any one of the candidates, and the second the last of them.
__global__ void elect_leaders_kernel(PickWalk walk, unsigned long long* table, bool second_round) {
  for (std::int64_t i = thread_index(); i < walk.units; i += thread_count()) {
    const PickedUnit unit = walk.at(i);
    if (unit.entry < 0) continue;
    const auto candidate = static_cast<unsigned long long>(i);
    volatile unsigned long long& leader = table[unit.offset];
    if (!second_round) {
      leader = candidate;
    } else if (leader < candidate) {
      atomicMax(table + unit.offset, candidate);
    }
  }
}

ErrorCode elect_leaders(Queue& queue, const PickWalk& walk, bool must_be_last, Leaders& leaders) {
  // So short a search costs less than a launch.
  if (walk.picks.per_table <= 32 && walk.units <= 1 << 16) return 0;
  Picks batches = walk.picks;
  batches.tables /= batches.tables_per_batch;
  batches.tables_per_batch = 1;
  leaders.table = queue.scratch<unsigned long long>(batches.tables * batches.entries);
  if (leaders.table == nullptr) return out_of_memory;
  const PickWalk each(batches, 1);
  TFE_DETAIL_LAUNCHED(
      launch_each(queue, elect_leaders_kernel, each.units, each, leaders.table, false));
  if (!must_be_last) return 0;
  return launch_each(queue, elect_leaders_kernel, each.units, each, leaders.table, true);
}

/// `mask` keeps all of a unit's number, or as much as tells the parts of a scalar apart.
template <class Unit>
__global__ void overwrite_kernel(PickWalk walk, Leaders leaders, const Unit* updates,
                                 std::int64_t mask, Guard guard, Unit* target) {
  if (is_blocked(guard)) return;
  for (std::int64_t i = thread_index(); i < walk.units; i += thread_count()) {
    const Unit update = updates[i & mask];
    const PickedUnit unit = walk.at(i);
    if (unit.entry >= 0 && leaders.of(walk.picks, unit) == unit.position) {
      target[unit.offset] = update;
    }
  }
}

template <class T, int Lanes>
struct Addends {
  const Pack<T, Lanes>* packs;
  bool is_scalar;
  bool subtracts;

  __device__ Pack<Computed<T>, Lanes> at(std::int64_t unit) const {
    const Pack<T, Lanes> pack = packs[is_scalar ? 0 : unit];
    Pack<Computed<T>, Lanes> wide;
    TFE_DETAIL_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) {
      wide.items[lane] = widen(pack.items[lane]);
      if constexpr (!std::is_same_v<T, bool>) {
        if (subtracts) wide.items[lane] = -wide.items[lane];
      }
    }
    return wide;
  }
};

template <class T, int Lanes>
__device__ void add_atomically(Pack<T, Lanes>* total, Pack<T, Lanes> addend) {
  if constexpr (std::is_same_v<T, bool>) {
    if (addend.items[0]) *static_cast<volatile bool*>(total->items) = true;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  } else if constexpr (Lanes == 4) {
    const T* lanes = addend.items;
    atomicAdd(reinterpret_cast<float4*>(total), float4{lanes[0], lanes[1], lanes[2], lanes[3]});
#endif
  } else {
    TFE_DETAIL_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) atomicAdd(total->items + lane, addend.items[lane]);
  }
}

template <class T, int Lanes>
__global__ void scatter_sum_kernel(PickWalk walk, Addends<T, Lanes> addends, Guard guard,
                                   Pack<T, Lanes>* target) {
  if (is_blocked(guard)) return;
  for (std::int64_t i = thread_index(); i < walk.units; i += thread_count()) {
    const Pack<T, Lanes> addend = addends.at(i);
    const PickedUnit unit = walk.at(i);
    if (unit.entry >= 0) add_atomically(target + unit.offset, addend);
  }
}

/// A leader opens its entry's total, the others join it, and the leader rounds it.
enum class SumPhase : std::uint8_t { Open, Join, Round };

/// 16-bit floats add up in `totals`, which is laid out as the updates are.
template <class T, int Lanes>
__global__ void scatter_short_sum_kernel(PickWalk walk, Leaders leaders, Addends<T, Lanes> addends,
                                         SumPhase phase, Guard guard, Pack<float, Lanes>* totals,
                                         Pack<T, Lanes>* target) {
  if (is_blocked(guard)) return;
  for (std::int64_t i = thread_index(); i < walk.units; i += thread_count()) {
    const PickedUnit unit = walk.at(i);
    if (unit.entry < 0) continue;
    const std::int64_t ahead = leaders.of(walk.picks, unit) - unit.position;
    if (ahead != 0) {
      if (phase != SumPhase::Join) continue;
      add_atomically(totals + i + ahead * walk.row_units, addends.at(i));
    } else if (phase == SumPhase::Open) {
      const Pack<T, Lanes> start = target[unit.offset];
      Pack<float, Lanes> total = addends.at(i);
      TFE_DETAIL_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) total.items[lane] += widen(start.items[lane]);
      totals[i] = total;
    } else if (phase == SumPhase::Round) {
      const Pack<float, Lanes> total = totals[i];
      Pack<T, Lanes> rounded;
      TFE_DETAIL_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) rounded.items[lane] = narrow<T>(total.items[lane]);
      target[unit.offset] = rounded;
    }
  }
}

template <class T, int Lanes = 1>
ErrorCode scatter_sums(Queue& queue, const Picks& picks, const Updates& updates, bool subtracts,
                       void* target) {
  if constexpr (Lanes == 1 && std::is_same_v<Computed<T>, float>) {
    if (picks.width % 4 == 0 && !updates.is_scalar && is_aligned(updates.data, 4 * sizeof(T)) &&
        is_aligned(target, 4 * sizeof(T))) {
      return scatter_sums<T, 4>(queue, picks, updates, subtracts, target);
    }
  }
  const PickWalk walk(picks, picks.width / Lanes);
  const Addends<T, Lanes> addends = {static_cast<const Pack<T, Lanes>*>(updates.data),
                                     updates.is_scalar, subtracts};
  auto* packs = static_cast<Pack<T, Lanes>*>(target);
  if constexpr (is_short_float<T>) {
    auto* totals = queue.scratch<Pack<float, Lanes>>(walk.units);
    if (totals == nullptr) return out_of_memory;
    Leaders leaders;
    TFE_DETAIL_LAUNCHED(elect_leaders(queue, walk, false, leaders));
    for (const SumPhase phase : {SumPhase::Open, SumPhase::Join, SumPhase::Round}) {
      TFE_DETAIL_LAUNCHED(launch_each(queue, scatter_short_sum_kernel<T, Lanes>, walk.units, walk,
                                      leaders, addends, phase, updates.guard, totals, packs));
    }
    return 0;
  } else {
    return launch_each(queue, scatter_sum_kernel<T, Lanes>, walk.units, walk, addends,
                       updates.guard, packs);
  }
}

}  // namespace

ErrorCode start_scatter(Queue& queue, const void* source, void* target, std::size_t bytes) {
  if (bytes == 0) return 0;
  if (source == nullptr) return cudaMemsetAsync(target, 0, bytes, queue.stream);
  return cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, queue.stream);
}

ErrorCode overwrite_picked(Queue& queue, const Picks& picks, const Updates& updates, void* target) {
  if (moves_nothing(picks)) return check_picks(queue, picks);
  const std::int64_t run = bytes_of(updates.is_scalar ? 1 : picks.width, updates.dtype);
  const std::int64_t unit = unit_between(updates.data, target, run);
  const std::int64_t mask = updates.is_scalar ? run / unit - 1 : -1;
  const PickWalk walk(picks, bytes_of(picks.width, updates.dtype) / unit);
  Leaders leaders;
  TFE_DETAIL_LAUNCHED(elect_leaders(queue, walk, true, leaders));
  return with_unit(unit, [&]<class Unit>(Unit) {
    return launch_each(queue, overwrite_kernel<Unit>, walk.units, walk, leaders,
                       static_cast<const Unit*>(updates.data), mask, updates.guard,
                       static_cast<Unit*>(target));
  });
}

ErrorCode add_to_picked(Queue& queue, const Picks& picks, const Updates& updates, bool subtracts,
                        void* target) {
  if (moves_nothing(picks)) return check_picks(queue, picks);
  return with_dtype<summed_dtypes>(updates.dtype, [&]<class T>(std::type_identity<T>) {
    // Unsigned sums wrap, and are the ones that CUDA has for 64 bits.
    using Unsigned = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    using Added = std::conditional_t<is_integer<T>, Unsigned, T>;
    return scatter_sums<Added>(queue, picks, updates, subtracts, target);
  });
}

}  // namespace tfe::detail::gpu

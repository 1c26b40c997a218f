// Writing and adding to picked rows. Work and memory grow with the updates, not with the target.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "picks.cuh"

namespace tfe::detail::gpu {
namespace {

/// Of the positions in a batch that pick one entry, the last is their leader.
struct Leaders {
  /// One more than a leader's position, or zero for an empty slot.
  using Holder = unsigned long long;

  __device__ std::int64_t home_of(const Picks& picks, const PickedUnit& unit) const {
    const auto key = static_cast<std::uint64_t>(unit.batch * picks.entries + unit.entry);
    return static_cast<std::int64_t>(hash_shift == 0 ? key : key * hash_factor >> hash_shift);
  }

  __device__ std::int64_t after(std::int64_t slot) const { return (slot + 1) & (slots - 1); }

  /// Whether the search for the unit's slot ends at the one that has `holder`.
  __device__ bool ends_search(const Picks& picks, const PickedUnit& unit, Holder holder) const {
    const auto position = static_cast<std::int64_t>(holder) - 1;
    if (hash_shift == 0 || holder == 0 || position == unit.position) return true;
    const std::int64_t first = unit.batch * picks.per_table;
    return position >= first && position < first + picks.per_table &&
           index_at(picks.indices, position) == unit.entry;
  }

  __device__ std::int64_t of(const Picks& picks, const PickedUnit& unit) const {
    if (table == nullptr) {
      std::int64_t last = (unit.batch + 1) * picks.per_table - 1;
      while (last > unit.position && index_at(picks.indices, last) != unit.entry) --last;
      return last;
    }
    std::int64_t slot = home_of(picks, unit);
    while (!ends_search(picks, unit, table[slot])) slot = after(slot);
    return std::max(static_cast<std::int64_t>(table[slot]) - 1, unit.position);
  }

  static constexpr std::uint64_t hash_factor = 0x9E3779B97F4A7C15;

  /// If it is null, the indices are searched.
  Holder* table = nullptr;
  std::int64_t slots = 0;
  /// Zero if each entry has a slot of its own. Otherwise at most half of the slots are filled.
  int hash_shift = 0;
};

/// It starts from the last position, so that few candidates have to replace a holder.
__global__ void elect_leaders_kernel(PickWalk walk, Leaders leaders) {
  for (std::int64_t i = thread_index(); i < walk.units; i += thread_count()) {
    const PickedUnit unit = walk.at(walk.units - 1 - i);
    if (unit.entry < 0) continue;
    const auto candidate = static_cast<Leaders::Holder>(unit.position) + 1;
    for (std::int64_t slot = leaders.home_of(walk.picks, unit);; slot = leaders.after(slot)) {
      Leaders::Holder holder = *static_cast<volatile Leaders::Holder*>(leaders.table + slot);
      if (holder == 0) holder = atomicCAS(leaders.table + slot, 0, candidate);
      if (!leaders.ends_search(walk.picks, unit, holder)) continue;
      if (holder != 0 && holder < candidate) atomicMax(leaders.table + slot, candidate);
      break;
    }
  }
}

ErrorCode elect_leaders(Queue& queue, const PickWalk& walk, Leaders& leaders) {
  // So short a search costs less than a launch.
  if (walk.picks.per_table <= 32 && walk.units <= 1 << 16) return 0;
  Picks batches = walk.picks;
  batches.tables /= batches.tables_per_batch;
  batches.tables_per_batch = 1;
  const PickWalk each(batches, 1);
  const auto hashed_slots = std::bit_ceil(2 * static_cast<std::uint64_t>(each.units));
  leaders.slots = batches.tables * batches.entries;
  if (std::cmp_greater(leaders.slots, hashed_slots)) {
    leaders.slots = static_cast<std::int64_t>(hashed_slots);
    leaders.hash_shift = 64 - std::countr_zero(hashed_slots);
  }
  leaders.table = queue.scratch<Leaders::Holder>(leaders.slots);
  if (leaders.table == nullptr) return out_of_memory;
  const std::size_t bytes = static_cast<std::size_t>(leaders.slots) * sizeof(Leaders::Holder);
  TFE_DETAIL_LAUNCHED(start_scatter(queue, nullptr, leaders.table, bytes));
  return launch_each(queue, elect_leaders_kernel, each.units, each, leaders);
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
    TFE_DETAIL_LAUNCHED(elect_leaders(queue, walk, leaders));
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
  TFE_DETAIL_LAUNCHED(elect_leaders(queue, walk, leaders));
  return with_unit(unit, [&]<class Unit>(Unit) {
    return launch_each(queue, overwrite_kernel<Unit>, walk.units, walk, leaders,
                       static_cast<const Unit*>(updates.data), mask, updates.guard,
                       static_cast<Unit*>(target));
  });
}

ErrorCode add_to_picked(Queue& queue, const Picks& picks, const Updates& updates, bool subtracts,
                        void* target) {
  if (moves_nothing(picks)) return check_picks(queue, picks);
  return with_dtype<numbers_and_bool>(updates.dtype, [&]<class T>(std::type_identity<T>) {
    // Unsigned sums wrap, and are the ones that CUDA has for 64 bits.
    using Unsigned = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    using Added = std::conditional_t<is_integer<T>, Unsigned, T>;
    return scatter_sums<Added>(queue, picks, updates, subtracts, target);
  });
}

}  // namespace tfe::detail::gpu

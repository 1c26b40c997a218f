#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "tfe/cuda/calls/updates.hpp"
#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/faults.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {
namespace {

template <class T>
constexpr int update_lanes = 16 / sizeof(T);

/// The elements that a block takes at a time.
template <class T>
constexpr int update_tile = update_lanes<T> * block_threads;

/// The targets of one launch. They travel as its parameters, so nothing is uploaded.
struct UpdateBatch {
  static constexpr int capacity = 16;

  struct Entry {
    UpdateTarget target;
    /// Counting the tiles of the entries before it.
    std::int64_t first_tile;
    bool aligned;
  };

  int size;
  std::int64_t tiles;
  Entry entries[capacity];
};

/// Updates the `Lanes` elements from `first` on.
template <class T, int Lanes, class Rule, std::size_t... V>
__device__ void update_pack(const Rule& rule, const UpdateTarget& target, std::int64_t first,
                            std::index_sequence<V...> /*variables*/) {
  using Group = Pack<T, Lanes>;
  Group* const places[] = {
      reinterpret_cast<Group*>(static_cast<T*>(target.variables[V]) + first)...};
  const Group input = *reinterpret_cast<const Group*>(static_cast<const T*>(target.input) + first);
  Group packs[] = {*places[V]...};
  TFE_DETAIL_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) {
    Computed<T> values[] = {widen(packs[V].items[lane])...};
    rule(widen(input.items[lane]), values[V]...);
    ((packs[V].items[lane] = narrow<T>(values[V])), ...);
  }
  ((*places[V] = packs[V]), ...);
}

template <class T, class Rule>
__global__ void update_kernel(Rule rule, UpdateBatch batch, Guard guard) {
  if (is_blocked(guard)) return;
  constexpr int lanes = update_lanes<T>;
  constexpr auto variables = std::make_index_sequence<Rule::variables>{};
  const auto thread = static_cast<int>(threadIdx.x);
  int entry = 0;
  TFE_DETAIL_DONT_UNROLL
  for (std::int64_t tile = blockIdx.x; tile < batch.tiles; tile += gridDim.x) {
    while (entry + 1 < batch.size && tile >= batch.entries[entry + 1].first_tile) ++entry;
    const UpdateTarget target = batch.entries[entry].target;
    const std::int64_t first = (tile - batch.entries[entry].first_tile) * update_tile<T>;
    const std::int64_t left = target.count - first;
    const int length = left < update_tile<T> ? static_cast<int>(left) : update_tile<T>;
    const int packed = batch.entries[entry].aligned ? length / lanes * lanes : 0;
    if (thread * lanes < packed)
      update_pack<T, lanes>(rule, target, first + thread * lanes, variables);
    TFE_DETAIL_DONT_UNROLL
    for (int i = packed + thread; i < length; i += block_threads) {
      update_pack<T, 1>(rule, target, first + i, variables);
    }
  }
}

/// `parts` is the number of `T`s in an element.
template <class T, class Rule>
ErrorCode launch_batches(Queue& queue, Rule rule, std::span<const UpdateTarget> targets, int parts,
                         Guard guard) {
  for (std::size_t next = 0; next < targets.size();) {
    UpdateBatch batch{};
    for (; next < targets.size() && batch.size < UpdateBatch::capacity; ++next) {
      UpdateTarget target = targets[next];
      target.count *= parts;
      bool aligned = is_aligned(target.input, 16);
      for (const void* variable : target.variables) aligned = aligned && is_aligned(variable, 16);
      batch.entries[batch.size++] = {target, batch.tiles, aligned};
      batch.tiles += ceil_div(target.count, update_tile<T>);
    }
    TFE_DETAIL_LAUNCHED(
        launch(queue, update_kernel<T, Rule>, batch.tiles, block_threads, rule, batch, guard));
  }
  return 0;
}

}  // namespace

ErrorCode launch_updates(Queue& queue, Accumulation rule, DType dtype,
                         std::span<const UpdateTarget> targets, Guard guard) {
  return with_dtype<dtypes::numeric>(dtype, [&]<class T>(std::type_identity<T>) {
    // Integers wrap, and a complex number's parts are added apart.
    using Part = typename Signless<RealOf<T>>::type;
    return launch_batches<Part>(queue, rule, targets, is_complex<T> ? 2 : 1, guard);
  });
}

template <template <class> class Rule>
ErrorCode launch_updates(Queue& queue, Rule<double> rule, DType dtype,
                         std::span<const UpdateTarget> targets, Guard guard) {
  return with_dtype<dtypes::floating>(dtype, [&]<class T>(std::type_identity<T>) {
    return launch_batches<T>(queue, rule.template rounded<Computed<T>>(), targets, 1, guard);
  });
}

template ErrorCode launch_updates(Queue&, fn::DescentUpdate<double>, DType,
                                  std::span<const UpdateTarget>, Guard);
template ErrorCode launch_updates(Queue&, fn::MomentumUpdate<double>, DType,
                                  std::span<const UpdateTarget>, Guard);
template ErrorCode launch_updates(Queue&, fn::AdamUpdate<double>, DType,
                                  std::span<const UpdateTarget>, Guard);

}  // namespace tfe::detail::gpu

// One kernel reduces rows, columns and middle axes. Lines that are too few to fill the GPU, or too
// long to add up in one chain, are reduced in parts, and the parts by another pass.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "line_tiles.cuh"
#include "reducers.cuh"

namespace tfe::detail::gpu {
namespace {

constexpr int packs_per_reduce_step = 4;
/// No chain of additions is longer than this, as on the CPU.
constexpr int most_reduce_steps = 256;

/// A pack lies along its line if the inner size is 1, and else across several lines.
struct ReducePass {
  LineTiles tiles;
  const void* x;
  PackSpacing loads;
  /// [outer, parts, inner], or null if only positions are wanted.
  void* y;
  DType result;
  PackSpacing stores;
  std::int64_t mean_of;
  /// Where in their lines the pass before found the elements of `x`; null in the first pass.
  const std::int64_t* origins;
  void* positions;
  DType position_dtype;
};

template <class Reducer>
concept FindsPositions = requires(typename Reducer::State state) { state.position; };

/// Leaves the threads at the top of a tile with the first `live` states of all those below them.
template <class Reducer, std::size_t Size>
__device__ void merge_down_tile(const LineTiles& tiles, bool is_top, int live,
                                typename Reducer::State (&states)[Size]) {
  const auto thread = static_cast<int>(threadIdx.x);
  for (int bit = tiles.across(); bit < tiles.team() && bit < line_warp; bit *= 2) {
    TFE_DETAIL_UNROLL
    for (int k = 0; k < int{Size}; ++k) {
      if (k < live) states[k] = Reducer::merge(states[k], value_of_lane(states[k], thread ^ bit));
    }
  }
  const int apart = tiles.across() > line_warp ? tiles.across() : line_warp;
  if (tiles.team() <= apart) return;

  __shared__ typename Reducer::State posted[Size][block_threads];
  TFE_DETAIL_UNROLL
  for (int k = 0; k < int{Size}; ++k) {
    if (k < live) posted[k][thread] = states[k];
  }
  __syncthreads();
  TFE_DETAIL_DONT_UNROLL
  for (int other = thread + apart; is_top && other < thread + tiles.team(); other += apart) {
    TFE_DETAIL_UNROLL
    for (int k = 0; k < int{Size}; ++k) {
      if (k < live) states[k] = Reducer::merge(states[k], posted[k][other]);
    }
  }
  __syncthreads();
}

template <class Value, std::size_t Size>
__device__ void store_reduced(const ReducePass& pass, std::int64_t at, int room,
                              const Value (&values)[Size]) {
  const auto store_as = [&](auto* y) { store_line_pack(y + at, values, room, pass.stores); };
  if constexpr (std::is_same_v<Value, float>) {
    if (pass.result == DType::Float16) return store_as(static_cast<float16*>(pass.y));
    if (pass.result == DType::BFloat16) return store_as(static_cast<bfloat16*>(pass.y));
  } else if constexpr (std::is_same_v<Value, std::int64_t>) {
    if (pass.result == DType::Int32) return store_as(static_cast<std::int32_t*>(pass.y));
  }
  store_as(static_cast<Value*>(pass.y));
}

template <class Value>
__device__ Value mean_from(Value total, std::int64_t count) {
  if (std::is_integral_v<Value> && count == 0) return 0;
  return total / static_cast<Value>(count);
}

/// `line` is the offset of the line's first element.
__device__ void store_position(const ReducePass& pass, std::int64_t at, std::int64_t line,
                               std::int64_t position) {
  if (pass.origins != nullptr) position = pass.origins[line + position * pass.tiles.lines.inner];
  if (pass.position_dtype == DType::Int32) {
    static_cast<std::int32_t*>(pass.positions)[at] = static_cast<std::int32_t>(position);
  } else {
    static_cast<std::int64_t*>(pass.positions)[at] = position;
  }
}

template <class Reducer, class T>
__global__ void __launch_bounds__(block_threads)
    reduce_kernel(ReducePass pass, Reducer reducer, T padding) {
  using State = typename Reducer::State;
  using Value = typename Reducer::Value;
  constexpr int size = line_pack_size(sizeof(T));
  const LineTiles& tiles = pass.tiles;
  const AxisLines& lines = tiles.lines;
  const bool along = lines.inner == 1;
  const int gap = pass.loads.gap;
  const int between_threads = gap == 1 ? size : 1;
  const int hop = along ? tiles.down() * size : tiles.down();

  for (std::int64_t job = blockIdx.x; job < tiles.jobs; job += gridDim.x) {
    const LinePlace place(tiles, job);
    const std::int64_t column = place.strip * tiles.across() * size + place.x * between_threads;
    const std::int64_t line = place.slab * lines.length * lines.inner + column;
    const std::int64_t start = place.part * tiles.part_length;
    const bool has_line = place.slab < lines.outer && column < lines.inner;
    const int count = has_line ? at_most(lines.length - start, tiles.part_length) : 0;
    const int columns = at_most(lines.inner - column, size * block_threads);
    const int first = along ? place.y * between_threads : place.y;

    State states[size];
    TFE_DETAIL_UNROLL
    for (State& state : states) state = reducer.enter(reducer.neutral, first);
    TFE_DETAIL_DONT_UNROLL
    for (int entry = first; entry < count; entry += packs_per_reduce_step * hop) {
      int room[packs_per_reduce_step];
      TFE_DETAIL_UNROLL
      for (int i = 0; i < packs_per_reduce_step; ++i) {
        const int left = count - (entry + i * hop);
        room[i] = along || left <= 0 ? left : columns;
      }
      Computed<T> packs[packs_per_reduce_step][size];
      load_line_packs(packs, static_cast<const T*>(pass.x), line + (start + entry) * lines.inner,
                      hop * lines.inner, room, pass.loads, padding);
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) {
        const auto at = [&](int i) { return reducer.enter(packs[i][k], entry + i * hop); };
        states[k] = Reducer::follow(states[k], Reducer::follow(Reducer::follow(at(0), at(1)),
                                                               Reducer::follow(at(2), at(3))));
      }
    }

    if (along) {
      TFE_DETAIL_UNROLL
      for (int k = 1; k < size; ++k) {
        if constexpr (FindsPositions<Reducer>) states[k].position += k * gap;
        states[0] = Reducer::merge(states[0], states[k]);
      }
    }
    merge_down_tile<Reducer>(tiles, place.y == 0, along ? 1 : size, states);
    if (place.y != 0 || !has_line) continue;

    const std::int64_t at = (place.slab * tiles.parts + place.part) * lines.inner + column;
    Value values[size];
    TFE_DETAIL_UNROLL
    for (int k = 0; k < size; ++k) {
      values[k] = reducer.value_of(states[k]);
      if constexpr (FindsPositions<Reducer>) {
        if (k * gap >= columns) continue;
        store_position(pass, at + k * gap, line + k * gap, start + states[k].position);
      } else if constexpr (std::is_same_v<Reducer, TotalReducer<fn::Add, Value>>) {
        if (pass.mean_of == ReduceCall::no_mean || k * gap >= columns) continue;
        values[k] = mean_from(values[k], pass.mean_of);
      }
    }
    if constexpr (FindsPositions<Reducer>) {
      auto* partial = static_cast<Value*>(pass.y);
      if (partial != nullptr) store_line_pack(partial + at, values, columns, pass.stores);
    } else {
      store_reduced(pass, at, columns, values);
    }
  }
}

template <class T>
ErrorCode launch_reduce_pass(Queue& queue, ReduceKind how, const ReducePass& pass) {
  using Wide = Computed<T>;
  const auto run = [&]<class Reducer>(Reducer reducer) {
    return launch(queue, reduce_kernel<Reducer, T>, pass.tiles.jobs, block_threads, pass, reducer,
                  static_cast<T>(reducer.neutral));
  };
  if constexpr (!std::is_same_v<T, bool>) {
    if (how == ReduceKind::Prod) return run(TotalReducer<fn::Multiply, Wide>{1});
    if (how == ReduceKind::Sum) {
      using Total = std::conditional_t<is_integer<T>, std::int64_t, Wide>;
      // As on the CPU, a column of negative zeros keeps its sign and a row doesn't.
      return run(TotalReducer<fn::Add, Total>{pass.tiles.lines.inner > 1 ? -Total{0} : Total{0}});
    }
  }
  if (pass.positions != nullptr) return run(PositionReducer<Wide>(how == ReduceKind::ArgMin));
  return run(ExtremeReducer<Wide>(how == ReduceKind::Min));
}

ErrorCode reduce_in_passes(Queue& queue, const ReduceCall& call, const std::int64_t* origins) {
  const AxisLines& lines = call.lines;
  const bool along = lines.inner == 1;
  const int size = line_pack_size(size_of(call.dtype));
  const LineTiles tiles = tile_lines(queue, lines, along ? 1 : size,
                                     packs_per_reduce_step * (along ? size : 1), most_reduce_steps);
  const bool divides = (along ? lines.length : lines.inner) % size == 0;
  const int interleaved = along ? tiles.down() : tiles.across();
  const auto spacing = [&](const void* data, DType dtype, bool may_be_whole) {
    const std::size_t bytes = size_of(dtype) * static_cast<std::size_t>(size);
    return PackSpacing{divides ? 1 : interleaved, may_be_whole && is_aligned(data, bytes)};
  };

  ReducePass pass{};
  pass.tiles = tiles;
  pass.x = call.x;
  pass.loads = spacing(call.x, call.dtype, divides);
  pass.origins = origins;
  const bool finds = call.how == ReduceKind::ArgMax || call.how == ReduceKind::ArgMin;
  const bool is_last = tiles.parts == 1;
  if (is_last) {
    (finds ? pass.positions : pass.y) = call.y;
    pass.result = pass.position_dtype = call.result;
    pass.mean_of = call.mean_of;
  } else {
    const std::int64_t partials = lines.outer * tiles.parts * lines.inner;
    pass.result = partial_dtype(call.how, call.dtype);
    pass.y = queue.scratch<std::byte>(partials * static_cast<std::int64_t>(size_of(pass.result)));
    pass.position_dtype = DType::Int64;
    if (finds) pass.positions = queue.scratch<std::int64_t>(partials);
    if (pass.y == nullptr || (finds && pass.positions == nullptr)) return out_of_memory;
    pass.mean_of = ReduceCall::no_mean;
  }
  pass.stores = spacing(pass.y, pass.result, divides && !along);
  const auto run = [&]<class T>(std::type_identity<T>) {
    return launch_reduce_pass<T>(queue, call.how, pass);
  };
  TFE_DETAIL_LAUNCHED(with_dtype<numbers_and_bool>(call.dtype, run));
  if (is_last) return cudaSuccess;

  ReduceCall rest = call;
  rest.lines.length = tiles.parts;
  rest.dtype = pass.result;
  rest.x = pass.y;
  return reduce_in_passes(queue, rest, static_cast<const std::int64_t*>(pass.positions));
}

}  // namespace

ErrorCode reduce_lines(Queue& queue, const ReduceCall& call) {
  return reduce_in_passes(queue, call, nullptr);
}

}  // namespace tfe::detail::gpu

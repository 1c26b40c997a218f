// Running totals, kept in 64 bits as on the CPU. Lines that are too few to fill the GPU are cut
// into parts: one pass totals the parts, those totals are scanned, and a last pass starts each part
// from the total before it.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "line_tiles.cuh"
#include "tfe/math/functors.hpp"

namespace tfe::detail::gpu {
namespace {

// A scanner `enter`s each `Value` as a `State`, and `follow`s a state with a later one.

template <class Combine, class Wide>
struct TotalScanner {
  using Value = Wide;
  using State = Wide;

  static __device__ State start() { return std::is_same_v<Combine, fn::Multiply> ? 1 : 0; }
  static __device__ State enter(Value value) { return value; }
  static __device__ Value value_of(State state) { return state; }
  static __device__ State follow(State a, State b) {
    return static_cast<State>(Combine::apply(a, b));
  }
};

/// The product of a stretch may overflow though no running product does, as after a zero. So the
/// exponent is kept apart.
struct ProductScanner {
  using Value = double;
  struct State {
    double fraction;
    std::int64_t exponent;
  };

  static __device__ State start() { return {0.5, 1}; }
  static __device__ State enter(double value) {
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    return {fraction, exponent};
  }
  static __device__ double value_of(State state) {
    constexpr int past_range = 4096;
    return std::ldexp(state.fraction, state.exponent < -past_range
                                          ? -past_range
                                          : at_most(state.exponent, past_range));
  }
  static __device__ State follow(State a, State b) {
    const double fraction = a.fraction * b.fraction;
    const bool is_low = std::fabs(fraction) < 0.5;
    return {is_low ? 2 * fraction : fraction, a.exponent + b.exponent - (is_low ? 1 : 0)};
  }
};

struct RecurrenceScanner {
  using Value = double;
  /// A stretch turns the result before it into `link * result + term`.
  struct State {
    double link, term;
  };

  static __device__ State start() { return {1, 0}; }
  static __device__ State enter(double term) { return {0, term}; }
  static __device__ double value_of(State state) { return state.term; }
  static __device__ State follow(State a, State b) {
    return {times(a.link, b.link), b.term + times(b.link, a.term)};
  }

 private:
  static __device__ double times(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }
};

/// The neighbouring entries that a thread takes in one step.
template <class Scanner>
constexpr int scan_run = 64 / static_cast<int>(sizeof(typename Scanner::State));

struct ScanPass {
  /// In place of a dtype, for the totals of parts.
  static constexpr DType states = DType::Invalid;

  LineTiles tiles;
  /// Its `y` is null in the pass that totals the parts.
  ScanCall call;
  /// Whether each run is one aligned pack.
  bool is_whole;
  /// [outer, parts, inner] states: each part's own total, and later that of the parts before it.
  void* part_totals;
};

/// A thread's entries of one line, counted in the direction of the scan.
struct ScanRun {
  __device__ ScanRun(const ScanCall& call, std::int64_t length, std::int64_t slab,
                     std::int64_t column, std::int64_t entry)
      : offset((slab * length + (call.reverse ? length - 1 - entry : entry)) * call.lines.inner +
               column),
        step(call.reverse ? -call.lines.inner : call.lines.inner) {}

  std::int64_t offset, step;
};

// The dtype is a value here, so that the floats share one kernel and the integers another.
template <class Value, class Visit>
__device__ void with_scanned_type(DType dtype, const Visit& visit) {
  if constexpr (std::is_integral_v<Value>) {
    if (dtype == DType::Int32) return visit(std::int32_t{});
  } else {
    if (dtype == DType::Float32) return visit(float{});
    if (dtype == DType::Float16) return visit(float16{});
    if (dtype == DType::BFloat16) return visit(bfloat16{});
  }
  visit(Value{});
}

/// Loads the entries from `skipped` up to `count`. The others become zeros.
template <class Value, std::size_t Size>
__device__ void load_scan_run(Value (&values)[Size], DType dtype, const void* data, ScanRun run,
                              int skipped, int count, bool is_whole) {
  with_scanned_type<Value>(dtype, [&]<class T>(T) {
    constexpr int size = int{Size};
    const T* from = static_cast<const T*>(data);
    if (is_whole) {
      const bool is_backwards = run.step < 0;
      const auto pack = *reinterpret_cast<const Pack<T, size>*>(from + run.offset -
                                                                (is_backwards ? size - 1 : 0));
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) {
        const T item = pack.items[k];
        const T mirrored = pack.items[size - 1 - k];
        values[k] = is_backwards ? widen(mirrored) : widen(item);
      }
      return;
    }
    T items[Size];
    TFE_DETAIL_UNROLL
    for (int k = 0; k < size; ++k) {
      items[k] = T{};
      if (k >= skipped && k < count) items[k] = from[run.offset + k * run.step];
    }
    TFE_DETAIL_UNROLL
    for (int k = 0; k < size; ++k) values[k] = widen(items[k]);
  });
}

template <class Value, std::size_t Size>
__device__ void store_scan_run(const Value (&values)[Size], DType dtype, void* data, ScanRun run,
                               int count, bool is_whole) {
  with_scanned_type<Value>(dtype, [&]<class T>(T) {
    constexpr int size = int{Size};
    T* to = static_cast<T*>(data) + run.offset;
    Pack<T, size> pack;
    TFE_DETAIL_UNROLL
    for (int k = 0; k < size; ++k) pack.items[k] = narrow<T>(static_cast<Computed<T>>(values[k]));
    if (is_whole) {
      Pack<T, size> stored = pack;
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) {
        if (run.step < 0) stored.items[k] = pack.items[size - 1 - k];
      }
      *reinterpret_cast<Pack<T, size>*>(to - (run.step < 0 ? size - 1 : 0)) = stored;
    } else {
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) {
        if (k < count) to[k * run.step] = pack.items[k];
      }
    }
  });
}

/// Returns `carry` followed by the states of the threads above this one in its tile, and moves
/// `carry` past the whole tile.
template <class Scanner, class State>
__device__ State scan_down_tile(const LineTiles& tiles, State own, State& carry) {
  const auto thread = static_cast<int>(threadIdx.x);
  const int across = tiles.across();
  const int lanes = tiles.team() < line_warp ? tiles.team() : line_warp;
  const int lane = thread & (lanes - 1);
  State in_warp = Scanner::start();
  if (across < lanes) {
    for (int bit = across; bit < lanes; bit *= 2) {
      const State earlier = value_of_lane(own, thread - bit + line_warp);
      if (lane >= bit) own = Scanner::follow(earlier, own);
    }
    const State earlier = value_of_lane(own, thread - across + line_warp);
    if (lane >= across) in_warp = earlier;
    own = value_of_lane(own, thread | (lanes - across));
  }

  State before = carry;
  const int apart = across > line_warp ? across : line_warp;
  if (tiles.team() <= apart) {
    carry = Scanner::follow(carry, own);
  } else {
    __shared__ State posted[block_threads];
    posted[thread] = own;
    __syncthreads();
    const int top = thread & ~(tiles.team() - apart);
    TFE_DETAIL_DONT_UNROLL
    for (int other = top; other < top + tiles.team(); other += apart) {
      if (other == thread) before = carry;
      carry = Scanner::follow(carry, posted[other]);
    }
    __syncthreads();
  }
  return Scanner::follow(before, in_warp);
}

template <class Scanner>
__global__ void __launch_bounds__(block_threads) scan_kernel(ScanPass pass) {
  using State = typename Scanner::State;
  constexpr int size = scan_run<Scanner>;
  const LineTiles& tiles = pass.tiles;
  const AxisLines& lines = tiles.lines;
  const ScanCall& call = pass.call;
  auto* const part_totals = static_cast<State*>(pass.part_totals);

  for (std::int64_t job = blockIdx.x; job < tiles.jobs; job += gridDim.x) {
    const LinePlace place(tiles, job);
    const std::int64_t column = place.strip * tiles.across() + place.x;
    const bool has_line = place.slab < lines.outer && column < lines.inner;
    const std::int64_t part = (place.slab * tiles.parts + place.part) * lines.inner + column;
    const std::int64_t start = place.part * tiles.part_length;
    State carry = Scanner::start();
    if (has_line && place.part > 0 && call.y != nullptr) carry = part_totals[part];

    TFE_DETAIL_DONT_UNROLL
    for (std::int64_t top = start; top < start + tiles.part_length && top < lines.length;
         top += tiles.down() * size) {
      const std::int64_t entry = top + place.y * size;
      const int count = has_line ? at_most(lines.length - entry, size) : 0;
      const ScanRun run(call, lines.length, place.slab, column, entry);
      typename Scanner::Value values[size];
      State states[size];
      if (count > 0 && call.dtype != ScanPass::states) {
        load_scan_run(values, call.dtype, call.x, run, 0, count, pass.is_whole);
        TFE_DETAIL_UNROLL
        for (int k = 0; k < size; ++k) states[k] = Scanner::enter(values[k]);
        if constexpr (std::is_same_v<Scanner, RecurrenceScanner>) {
          const ScanRun links(call, lines.length - 1, place.slab, column, entry - 1);
          load_scan_run(values, call.dtype, call.links, links, entry == 0 ? 1 : 0, count, false);
          TFE_DETAIL_UNROLL
          for (int k = 0; k < size; ++k) states[k].link = values[k];
        }
      }
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) {
        if (k >= count) {
          states[k] = Scanner::start();
        } else if (call.dtype == ScanPass::states) {
          states[k] = static_cast<const State*>(call.x)[run.offset + k * run.step];
        }
      }

      State own = states[0];
      TFE_DETAIL_UNROLL
      for (int k = 1; k < size; ++k) own = Scanner::follow(own, states[k]);
      State running = scan_down_tile<Scanner>(tiles, own, carry);
      if (count <= 0 || call.y == nullptr) continue;

      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) {
        const State next = Scanner::follow(running, states[k]);
        states[k] = running;
        if (!call.exclusive) states[k] = next;
        running = next;
      }
      if (call.dtype == ScanPass::states) {
        TFE_DETAIL_UNROLL
        for (int k = 0; k < size; ++k) {
          if (k < count) static_cast<State*>(call.y)[run.offset + k * run.step] = states[k];
        }
      } else {
        TFE_DETAIL_UNROLL
        for (int k = 0; k < size; ++k) values[k] = Scanner::value_of(states[k]);
        store_scan_run(values, call.dtype, call.y, run, count, pass.is_whole);
      }
    }
    if (has_line && place.y == 0 && call.y == nullptr) part_totals[part] = carry;
  }
}

template <class Scanner>
ErrorCode scan_in_passes(Queue& queue, const ScanCall& call) {
  constexpr int size = scan_run<Scanner>;
  const AxisLines& lines = call.lines;
  const std::size_t bytes = size_of(call.dtype) * size;
  ScanPass pass = {.tiles = tile_lines(queue, lines, 1, size, INT64_MAX),
                   .call = call,
                   .is_whole = call.dtype != ScanPass::states && lines.inner == 1 &&
                               lines.length % size == 0 && is_aligned(call.x, bytes) &&
                               is_aligned(call.y, bytes),
                   .part_totals = nullptr};
  const std::int64_t parts = pass.tiles.parts;
  if (parts > 1) {
    pass.part_totals = queue.scratch<typename Scanner::State>(lines.outer * parts * lines.inner);
    if (pass.part_totals == nullptr) return out_of_memory;
    ScanPass totals = pass;
    totals.call.y = nullptr;
    TFE_DETAIL_LAUNCHED(
        launch(queue, scan_kernel<Scanner>, pass.tiles.jobs, block_threads, totals));
    TFE_DETAIL_LAUNCHED(scan_in_passes<Scanner>(queue, {.how = call.how,
                                                        .lines = {lines.outer, parts, lines.inner},
                                                        .exclusive = true,
                                                        .reverse = false,
                                                        .dtype = ScanPass::states,
                                                        .x = pass.part_totals,
                                                        .y = pass.part_totals}));
  }
  return launch(queue, scan_kernel<Scanner>, pass.tiles.jobs, block_threads, pass);
}

}  // namespace

ErrorCode scan_lines(Queue& queue, const ScanCall& call) {
  if (call.how == ScanKind::Recurrence) return scan_in_passes<RecurrenceScanner>(queue, call);
  const bool adds = call.how == ScanKind::Sum;
  if (integers.contains(call.dtype)) {
    return adds ? scan_in_passes<TotalScanner<fn::Add, std::int64_t>>(queue, call)
                : scan_in_passes<TotalScanner<fn::Multiply, std::int64_t>>(queue, call);
  }
  return adds ? scan_in_passes<TotalScanner<fn::Add, double>>(queue, call)
              : scan_in_passes<ProductScanner>(queue, call);
}

}  // namespace tfe::detail::gpu

#pragma once

// Holds rows in registers while they are measured and rewritten, so that memory is read once. Short
// rows share a warp, and others take a block. A row that no block can hold is cut into parts, which
// one launch measures and, once the measures are merged, another finishes.

#include <cstddef>
#include <cstdint>

#include "line_packs.cuh"
#include "tfe/cuda/calls/row_layers.hpp"

namespace tfe::detail::gpu {

inline constexpr int most_row_threads = 1024;

/// The packs in sixteen registers, so that the widest block can hold two inputs.
constexpr int most_held_packs(std::size_t element_bytes) { return element_bytes == 2 ? 2 : 4; }

enum class RowPhase : std::uint8_t { Whole, Measure, Finish };

/// The blocks have a row's threads along x, and rows along y.
struct RowPlan {
  std::int64_t rows, length;
  /// In each row.
  std::int64_t parts;
  std::int64_t jobs;
  int part_length;
  /// In each thread.
  int packs;
  /// Whether a row is a whole number of packs.
  bool divides;
  RowPhase phase;
  /// [rows, parts] to be written while measuring, and [rows] to be read while finishing.
  void* measures;
};

/// Merges `value` over the threads of a row, which all get the result. The whole block must call.
template <class Value, class Merge>
__device__ Value merge_across_row(Value value, Value nothing, Merge merge) {
  const auto thread = static_cast<int>(threadIdx.x);
  const auto width = static_cast<int>(blockDim.x);
  const auto merge_lanes = [&](int lanes) {
    TFE_DETAIL_ROLLED
    for (int bit = 1; bit < lanes; bit *= 2) {
      value = merge(value, value_of_lane(value, (thread + width * int(threadIdx.y)) ^ bit));
    }
  };
  merge_lanes(width < line_warp ? width : line_warp);
  if (width <= line_warp) return value;

  __shared__ Value of_warps[most_row_threads / line_warp];
  const int warps = width / line_warp;
  if (thread % line_warp == 0) of_warps[thread / line_warp] = value;
  __syncthreads();
  value = nothing;
  if (thread % line_warp < warps) value = of_warps[thread % line_warp];
  __syncthreads();
  merge_lanes(line_warp);
  return value;
}

template <class Value>
__device__ Value sum_across_row(Value value) {
  return merge_across_row(value, Value{}, [](Value a, Value b) { return a + b; });
}

/// One thread's share of a row, or of a part of one. Threads past the last row hold nothing, but
/// must join in the merges.
template <class T>
class HeldRow {
  static constexpr int size = line_pack_size(sizeof(T));
  static constexpr int most_packs = most_held_packs(sizeof(T));

 public:
  using Real = Computed<T>;
  using Values = Real[static_cast<std::size_t>(most_packs)][static_cast<std::size_t>(size)];

  __device__ HeldRow(const RowPlan& plan, std::int64_t job)
      : plan_(plan), row_(job * blockDim.y + threadIdx.y) {
    if (plan.parts > 1) {
      // What was measured last is the likeliest to be in the cache.
      if (plan.phase == RowPhase::Finish) job = plan.jobs - 1 - job;
      row_ = job / plan.parts;
      part_ = job - row_ * plan.parts;
    }
    const int first = static_cast<int>(threadIdx.x) * (plan.divides ? size : 1);
    column_ = part_ * plan.part_length + first;
    room_ = exists() ? part_length() - first : 0;
  }

  [[nodiscard]] __device__ std::int64_t row() const { return row_; }
  [[nodiscard]] __device__ bool exists() const { return row_ < plan_.rows; }
  /// This part's place in [rows, parts].
  [[nodiscard]] __device__ std::int64_t part_index() const { return row_ * plan_.parts + part_; }
  [[nodiscard]] __device__ int part_length() const {
    return at_most(plan_.length - part_ * plan_.part_length, plan_.part_length);
  }
  /// Each holds for one thread.
  [[nodiscard]] __device__ bool leads_part() const { return threadIdx.x == 0 && exists(); }
  [[nodiscard]] __device__ bool leads_row() const { return leads_part() && part_ == 0; }

  /// How far element `k` of pack `i` is from this thread's first.
  [[nodiscard]] __device__ int distance(int i, int k) const { return i * hop() + k * gap(); }
  /// The same for a column; negative if it isn't in this part.
  [[nodiscard]] __device__ int distance_to(std::int64_t column) const {
    return column >= column_ && column - column_ < room_ ? static_cast<int>(column - column_) : -1;
  }
  [[nodiscard]] __device__ bool is_padding(int i, int k) const { return distance(i, k) >= room_; }

  /// Calls `visit(i, k)` for the elements in use, some of which may be padding.
  template <class Visit>
  __device__ void each(const Visit& visit) const {
    TFE_DETAIL_UNROLL
    for (int i = 0; i < most_packs; ++i) {
      if (i > 0 && i >= plan_.packs) break;
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) visit(i, k);
    }
  }

  __device__ void load(Values& values, RowInput input, Real padding) const {
    const int step = input.varies_by_column ? 1 : 0;
    const std::int64_t row_start = input.varies_by_column ? row_ * plan_.length : row_;
    int room[most_packs];
    TFE_DETAIL_UNROLL
    for (int i = 0; i < most_packs; ++i) room[i] = room_ - i * hop();
    LinePack<T> packs[most_packs];
    load_line_packs(packs, static_cast<const T*>(input.data),
                    (input.varies_by_row ? row_start : 0) + column_ * step, hop() * step, room,
                    {gap(), input.varies_by_column && has_whole_packs(input.data)},
                    narrow<T>(padding), step);
    TFE_DETAIL_UNROLL
    for (int i = 0; i < most_packs; ++i) {
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) values[i][k] = widen(packs[i].items[k]);
    }
  }

  __device__ void store(void* y, const Values& values) const {
    const PackSpacing spacing = {gap(), has_whole_packs(y)};
    TFE_DETAIL_UNROLL
    for (int i = 0; i < most_packs; ++i) {
      if (room_ <= i * hop()) break;
      store_line_pack(static_cast<T*>(y) + (row_ * plan_.length + column_) + i * hop(), values[i],
                      room_ - i * hop(), spacing);
    }
  }

  [[nodiscard]] __device__ T element(const void* x, std::int64_t column) const {
    return static_cast<const T*>(x)[row_ * plan_.length + column];
  }

  /// If not, `merged` has the whole row's measure.
  [[nodiscard]] __device__ bool needs_measuring() const { return plan_.phase != RowPhase::Finish; }

  template <class Measure>
  [[nodiscard]] __device__ Measure merged() const {
    return static_cast<const Measure*>(plan_.measures)[row_];
  }

  /// Saves a measure that is only a part's, and says so: the rest is then for a later launch.
  template <class Measure>
  [[nodiscard]] __device__ bool defers(const Measure& measure) const {
    if (plan_.phase != RowPhase::Measure) return false;
    if (leads_part()) static_cast<Measure*>(plan_.measures)[part_index()] = measure;
    return true;
  }

 private:
  [[nodiscard]] __device__ int hop() const { return static_cast<int>(blockDim.x) * size; }
  [[nodiscard]] __device__ int gap() const {
    return plan_.divides ? 1 : static_cast<int>(blockDim.x);
  }
  [[nodiscard]] __device__ bool has_whole_packs(const void* data) const {
    return plan_.divides && reinterpret_cast<std::uintptr_t>(data) % sizeof(LinePack<T>) == 0;
  }

  RowPlan plan_;
  std::int64_t row_;
  std::int64_t part_ = 0;
  std::int64_t column_;
  int room_;
};

/// `Measure` has `nothing()` and `merge(a, b)`.
template <class Measure>
__global__ void merge_measures_kernel(const Measure* of_parts, std::int64_t rows,
                                      std::int64_t parts, Measure* of_rows) {
  for (std::int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    Measure whole = Measure::nothing();
    TFE_DETAIL_ROLLED
    for (std::int64_t part = threadIdx.x; part < parts; part += blockDim.x) {
      whole = Measure::merge(whole, of_parts[row * parts + part]);
    }
    whole = merge_across_row(whole, Measure::nothing(),
                             [](Measure a, Measure b) { return Measure::merge(a, b); });
    if (threadIdx.x == 0) of_rows[row] = whole;
  }
}

/// It depends on the rows' length alone, so a row's result doesn't depend on its batch.
class RowLaunches {
 public:
  explicit RowLaunches(LayerRows rows) {
    // Two threads read whole sectors of memory, and four read them in pairs.
    constexpr int fewest_threads = 4;
    const int size = line_pack_size(size_of(rows.dtype));
    const int most_packs = most_held_packs(size_of(rows.dtype));
    const bool is_long = rows.length > most_row_threads * most_packs * size;
    const auto part_length =
        static_cast<int>(is_long ? block_threads * most_packs * size : rows.length);
    const std::int64_t packs = ceil_div(part_length, size);
    const std::int64_t threads = ceil_div(packs, most_packs);
    const std::int64_t width = threads > line_warp
                                   ? ceil_div(threads, line_warp) * line_warp
                                   : std::max(threads_covering(threads, line_warp),
                                              threads_covering(packs, fewest_threads));
    const std::int64_t height = width > line_warp ? 1 : block_threads / width;
    const std::int64_t parts = is_long ? ceil_div(rows.length, part_length) : 1;
    block_ = dim3(static_cast<unsigned>(width), static_cast<unsigned>(height));
    plan_ = {.rows = rows.count,
             .length = rows.length,
             .parts = parts,
             .jobs = ceil_div(rows.count, height) * parts,
             .part_length = part_length,
             .packs = static_cast<int>(ceil_div(packs, width)),
             .divides = rows.length % size == 0,
             .phase = RowPhase::Whole,
             .measures = nullptr};
  }

  [[nodiscard]] std::int64_t parts() const { return plan_.parts; }

  template <class Measure, class Operands>
  ErrorCode run(Queue& queue, void (*kernel)(RowPlan, Operands), const Operands& operands) const {
    RowPlan plan = plan_;
    if (plan.parts > 1) {
      auto* const of_parts = queue.scratch<Measure>(plan.jobs + plan.rows);
      if (of_parts == nullptr) return out_of_memory;
      plan.phase = RowPhase::Measure;
      plan.measures = of_parts;
      TFE_DETAIL_LAUNCHED(launch(queue, kernel, plan.jobs, block_, plan, operands));
      const int width = std::max(threads_covering(plan.parts, block_threads), line_warp);
      TFE_DETAIL_LAUNCHED(launch(queue, merge_measures_kernel<Measure>, plan.rows,
                                 static_cast<unsigned>(width), of_parts, plan.rows, plan.parts,
                                 of_parts + plan.jobs));
      plan.phase = RowPhase::Finish;
      plan.measures = of_parts + plan.jobs;
    }
    return launch(queue, kernel, plan.jobs, block_, plan, operands);
  }

 private:
  RowPlan plan_;
  dim3 block_;
};

}  // namespace tfe::detail::gpu

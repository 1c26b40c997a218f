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

/// A kernel whose threads hold one pack is for short rows, where its few registers and little
/// bookkeeping matter most. The others must fit the widest block.
constexpr int row_threads_for(int packs) { return packs == 1 ? block_threads : most_row_threads; }

/// The packs in sixteen registers, for a kernel that holds two inputs.
template <class T>
inline constexpr int paired_packs = sizeof(T) == 2 ? 2 : 4;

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
template <bool WithinWarp, class Value, class Merge>
__device__ Value merge_across_row(Value value, Value nothing, Merge merge) {
  const auto thread = static_cast<int>(threadIdx.x);
  const auto width = static_cast<int>(blockDim.x);
  const auto merge_lanes = [&](int lanes) {
    TFE_DETAIL_DONT_UNROLL
    for (int bit = 1; bit < lanes; bit *= 2) {
      value = merge(value,
                    value_of_lane(value, (thread + width * static_cast<int>(threadIdx.y)) ^ bit));
    }
  };
  merge_lanes(width < line_warp ? width : line_warp);
  if (WithinWarp || width <= line_warp) return value;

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

/// One thread's share of a row, or of a part of one. Threads past the last row hold nothing, but
/// must join in the merges.
template <class T, int MostPacks>
class HeldRow {
  static constexpr int size = line_pack_size(sizeof(T));
  static constexpr bool is_short = MostPacks == 1;

 public:
  using Real = Computed<T>;
  using Values = Real[static_cast<std::size_t>(MostPacks)][static_cast<std::size_t>(size)];

  __device__ HeldRow(const RowPlan& plan, std::int64_t job)
      : plan_(plan), row_(job * blockDim.y + threadIdx.y) {
    if (!is_short && plan.parts > 1) {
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
    if (is_short) return plan_.part_length;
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
    for (int i = 0; i < MostPacks; ++i) {
      if (i > 0 && i >= plan_.packs) break;
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) visit(i, k);
    }
  }

  __device__ void load(Values& values, RowInput input, Real padding) const {
    const int step = input.varies_by_column ? 1 : 0;
    const std::int64_t row_start = input.varies_by_column ? row_ * plan_.length : row_;
    int room[MostPacks];
    TFE_DETAIL_UNROLL
    for (int i = 0; i < MostPacks; ++i) room[i] = room_ - i * hop();
    load_line_packs(values, static_cast<const T*>(input.data),
                    (input.varies_by_row ? row_start : 0) + column_ * step, hop() * step, room,
                    {gap(), input.varies_by_column && has_whole_packs(input.data)},
                    narrow<T>(padding), step);
  }

  __device__ void store(void* y, const Values& values) const {
    const PackSpacing spacing = {gap(), has_whole_packs(y)};
    TFE_DETAIL_UNROLL
    for (int i = 0; i < MostPacks; ++i) {
      if (room_ <= i * hop()) break;
      store_line_pack(static_cast<T*>(y) + (row_ * plan_.length + column_) + i * hop(), values[i],
                      room_ - i * hop(), spacing);
    }
  }

  [[nodiscard]] __device__ T element(const void* x, std::int64_t column) const {
    return static_cast<const T*>(x)[row_ * plan_.length + column];
  }

  /// Both are for the whole block to call, and give every thread of a row the result.
  template <class Value, class Merge>
  [[nodiscard]] __device__ Value across(Value value, Value nothing, Merge merge) const {
    return merge_across_row<is_short>(value, nothing, merge);
  }
  template <class Value>
  [[nodiscard]] __device__ Value sum(Value value) const {
    return across(value, Value{}, [](Value a, Value b) { return a + b; });
  }

  /// If not, `merged` has the whole row's measure.
  [[nodiscard]] __device__ bool needs_measuring() const {
    return is_short || plan_.phase != RowPhase::Finish;
  }

  template <class Measure>
  [[nodiscard]] __device__ Measure merged() const {
    return static_cast<const Measure*>(plan_.measures)[row_];
  }

  /// Saves a measure that is only a part's, and says so: the rest is then for a later launch.
  template <class Measure>
  [[nodiscard]] __device__ bool defers(const Measure& measure) const {
    if (is_short || plan_.phase != RowPhase::Measure) return false;
    if (leads_part()) static_cast<Measure*>(plan_.measures)[part_index()] = measure;
    return true;
  }

 private:
  [[nodiscard]] __device__ int hop() const { return static_cast<int>(blockDim.x) * size; }
  [[nodiscard]] __device__ int gap() const {
    return plan_.divides ? 1 : static_cast<int>(blockDim.x);
  }
  [[nodiscard]] __device__ bool has_whole_packs(const void* data) const {
    return plan_.divides && reinterpret_cast<std::uintptr_t>(data) % (sizeof(T) * size) == 0;
  }

  RowPlan plan_;
  std::int64_t row_;
  std::int64_t part_ = 0;
  std::int64_t column_;
  int room_;
};

}  // namespace tfe::detail::gpu

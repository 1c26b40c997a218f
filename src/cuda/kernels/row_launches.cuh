#pragma once

// Launches a kernel that holds rows. The plan depends on the rows' length alone, so a row's result
// doesn't depend on its batch.

#include <algorithm>
#include <cstdint>

#include "held_rows.cuh"

namespace tfe::detail::gpu {

/// `Measure` has `nothing()` and `merge(a, b)`.
template <class Measure>
__global__ void merge_measures_kernel(const Measure* of_parts, std::int64_t rows,
                                      std::int64_t parts, Measure* of_rows) {
  for (std::int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    Measure whole = Measure::nothing();
    TFE_DETAIL_DONT_UNROLL
    for (std::int64_t part = threadIdx.x; part < parts; part += blockDim.x) {
      whole = Measure::merge(whole, of_parts[row * parts + part]);
    }
    whole = merge_across_row<false>(whole, Measure::nothing(),
                                    [](Measure a, Measure b) { return Measure::merge(a, b); });
    if (threadIdx.x == 0) of_rows[row] = whole;
  }
}

struct RowLaunches {
  /// For a kernel whose threads hold up to `most_packs`.
  RowLaunches(LayerRows rows, int most_packs) {
    constexpr int most_short_packs = 8;
    const int size = line_pack_size(size_of(rows.dtype));
    const bool is_long = rows.length > most_row_threads * most_packs * size;
    const auto part_length =
        static_cast<int>(is_long ? block_threads * most_packs * size : rows.length);
    const std::int64_t packs = ceil_div(part_length, size);
    is_short = packs <= most_short_packs;
    const std::int64_t threads = is_short ? packs : ceil_div(packs, most_packs);
    const std::int64_t width = threads > line_warp ? ceil_div(threads, line_warp) * line_warp
                                                   : threads_covering(threads, line_warp);
    const std::int64_t height = width > line_warp ? 1 : block_threads / width;
    const std::int64_t parts = is_long ? ceil_div(rows.length, part_length) : 1;
    block = dim3(static_cast<unsigned>(width), static_cast<unsigned>(height));
    whole = {.rows = rows.count,
             .length = rows.length,
             .parts = parts,
             .jobs = ceil_div(rows.count, height) * parts,
             .part_length = part_length,
             .packs = static_cast<int>(ceil_div(packs, width)),
             .divides = rows.length % size == 0,
             .phase = RowPhase::Whole,
             .measures = nullptr};
  }

  template <class Measure, class Operands>
  ErrorCode run(Queue& queue, void (*short_kernel)(RowPlan, Operands),
                void (*kernel)(RowPlan, Operands), const Operands& operands) const {
    RowPlan plan = whole;
    if (plan.parts > 1) {
      auto* const of_parts = queue.scratch<Measure>(plan.jobs + plan.rows);
      if (of_parts == nullptr) return out_of_memory;
      plan.phase = RowPhase::Measure;
      plan.measures = of_parts;
      TFE_DETAIL_LAUNCHED(launch(queue, kernel, plan.jobs, block, plan, operands));
      const int width = std::max(threads_covering(plan.parts, block_threads), line_warp);
      TFE_DETAIL_LAUNCHED(launch(queue, merge_measures_kernel<Measure>, plan.rows,
                                 static_cast<unsigned>(width), of_parts, plan.rows, plan.parts,
                                 of_parts + plan.jobs));
      plan.phase = RowPhase::Finish;
      plan.measures = of_parts + plan.jobs;
    }
    return launch(queue, is_short ? short_kernel : kernel, plan.jobs, block, plan, operands);
  }

  RowPlan whole;
  dim3 block;
  bool is_short;
};

}  // namespace tfe::detail::gpu

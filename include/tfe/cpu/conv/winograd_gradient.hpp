#pragma once

// The gradient of winograd.hpp's convolution with respect to its filter: for each plane, the sum
// over all tiles of the transformed input times the transformed gradient.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/conv/winograd_tiles.hpp"
#include "tfe/cpu/gemm/multiply.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail::winograd {

/// A task is a slice of the tiles, for a group of input channels and one of output channels. The
/// shape alone decides the slices, whose results are added in order.
class FilterGradient {
 public:
  FilterGradient(const Workers& workers, const ConvGeometry& conv, const float* input,
                 const float* d_output, InstructionSet set)
      : workers_(workers),
        conv_(conv),
        kernels_(micro_kernels<float>(set)),
        transforms_(table_for_channels<TransformsOf>(set, fewest_channels)),
        input_(input),
        d_output_(d_output) {}

  /// Tells whether all of it is finite, and is to be ignored otherwise.
  Result<bool> run(float* d_filter) {
    const std::int64_t inputs = conv_.window.channels;
    const std::int64_t outputs = conv_.out_channels;
    const std::int64_t size = 9 * inputs * outputs;
    const std::int64_t tiles = tile_count(conv_.window);
    const std::int64_t slices = std::max<std::int64_t>(
        std::min({tiles / 768, 4 * most_partial_sums / size, std::int64_t{128}}), 1);
    const std::int64_t across = divide_up(outputs, widest_group);
    const std::int64_t wanted =
        tasks_for_work(workers_.threads(), product_work(tiles, 2 * outputs, inputs));
    const std::int64_t down = std::max(
        divide_up(inputs, widest_group),
        std::min(divide_up(std::min<std::int64_t>(wanted, workers_.threads()), slices * across),
                 inputs / fewest_channels));
    const auto others = TFE_TRY(Scratch<float>::allocate((slices - 1) * size));
    const auto run_task = [&](std::int64_t task, std::int64_t /*end*/) {
      const std::int64_t slice = task / down / across;
      return correlate(part_of(tiles, 1, slices, slice), part_of(inputs, 2, down, task % down),
                       part_of(outputs, fewest_channels, across, task / down % across),
                       slice == 0 ? d_filter : &others[(slice - 1) * size]);
    };
    TFE_TRY(workers_.parallel_for(slices * down * across, 1, run_task));
    if (!finite_) return false;
    for (std::int64_t slice = 1; slice < slices; ++slice) {
      deposit(&others[(slice - 1) * size], d_filter, size, true);
    }
    return true;
  }

 private:
  static constexpr std::int64_t widest_group = 128;
  static constexpr std::int64_t block_tiles = 96;

  Status correlate(IndexRange tiles, IndexRange inputs, IndexRange outputs, float* d_filter) {
    const std::int64_t block = even_block(tiles.size(), block_tiles, 1);
    const OffsetPair length = {plane_stride(inputs.size()), plane_stride(outputs.size())};
    const OffsetPair plane = {plane_stride(block * length.a), plane_stride(block * length.other)};
    const std::int64_t sums_plane = plane_stride(inputs.size() * length.other);
    const auto left = TFE_TRY(Scratch<float>::allocate(planes * plane.a));
    const auto right = TFE_TRY(Scratch<float>::allocate(planes * plane.other));
    const auto sums = TFE_TRY(Scratch<float>::allocate(planes * sums_plane));
    // The products read whole vectors.
    if (outputs.size() % kernels_.lanes != 0) std::fill_n(right.data(), planes * plane.other, 0.0F);
    const std::array<float, 2 * widest_group> zeros{};
    const OffsetTable<2 * widest_group> rows(inputs.size(), {1, length.other});
    const OffsetTable<block_tiles> depth(block, length);
    for (std::int64_t first = tiles.begin; first < tiles.end; first += block) {
      const IndexRange some = {first, std::min(first + block, tiles.end)};
      spread_tiles<4>(transforms_, conv_.window, some,
                      {input_ + inputs.begin, conv_.window.channels, inputs.size(), zeros.data()},
                      left.data(), length.a, plane.a);
      spread_tiles<2>(transforms_, conv_.window, some,
                      {d_output_ + outputs.begin, conv_.out_channels, outputs.size(), zeros.data()},
                      right.data(), length.other, plane.other);
      for (std::int64_t p = 0; p < planes; ++p) {
        if (workers_.stop_requested()) return cancelled();
        for (std::int64_t j = 0; j < outputs.size(); j += kernels_.panel_width) {
          kernel_for(kernels_, std::min(kernels_.panel_width, outputs.size() - j))(
              {&left[p * plane.a], &right[p * plane.other + j], &sums[p * sums_plane + j],
               rows.offsets.data(), depth.offsets.data(), inputs.size(), some.size(),
               first != tiles.begin});
        }
      }
    }
    collect(inputs, outputs, sums.data(), length.other, sums_plane, d_filter);
    return {};
  }

  void collect(IndexRange inputs, IndexRange outputs, const float* sums, std::int64_t row_length,
               std::int64_t plane, float* d_filter) {
    const Epilogue none;
    bool finite = true;
    FromPlanes job = {{}, nullptr, {}, outputs.begin, outputs.size(), &none, &finite};
    job.target = d_filter;
    for (std::int64_t row = 0; row < inputs.size(); ++row) {
      for (std::int64_t p = 0; p < planes; ++p) job.source[p] = sums + p * plane + row * row_length;
      for (std::int64_t t = 0; t < 9; ++t) {
        job.places[t] = (t * conv_.window.channels + inputs.begin + row) * conv_.out_channels;
      }
      transforms_.to_filter_gradient(job);
    }
    if (!finite) finite_ = false;
  }

  const Workers& workers_;
  const ConvGeometry& conv_;
  const MicroKernels<float>& kernels_;
  const Transforms& transforms_;
  const float* input_;
  const float* d_output_;
  std::atomic<bool> finite_ = true;
};

}  // namespace tfe::detail::winograd

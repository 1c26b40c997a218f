#pragma once

// The convolutions of float images in which each channel has one filter of its own. They need
// `fewest_vector_channels` or more, and nothing may be empty. Padding is skipped.

#include <algorithm>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/conv/depthwise_kernels.hpp"
#include "tfe/cpu/gemm/multiply.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// The target's rows. Long ones are cut, for threads to share them and for a stop to be seen.
class RowPieces {
 public:
  RowPieces(const SlidingFilter& slide, std::int64_t most_pixels)
      : slide_(slide),
        taps_(std::max<std::int64_t>(slide.rows.axis.window * slide.columns.axis.window, 1)),
        length_(std::min({slide.columns.axis.output, most_pixels,
                          std::max<std::int64_t>((1 << 20) / (taps_ * slide.target.column), 6)})),
        per_row_(divide_up(slide.columns.axis.output, length_)) {}

  [[nodiscard]] std::int64_t count() const {
    return slide_.batch * slide_.rows.axis.output * per_row_;
  }
  [[nodiscard]] std::int64_t length() const { return length_; }
  [[nodiscard]] std::int64_t work() const {
    return product_work(count() * length_, divide_up(slide_.target.column, 8), taps_);
  }

  /// Calls `visit(region)` on the regions of one piece.
  template <class Visit>
  void for_each_region(std::int64_t piece, const Visit& visit) const {
    const std::int64_t row = piece / per_row_;
    const std::int64_t image = row / slide_.rows.axis.output;
    const WindowRun down = window_run(slide_.rows.axis, row % slide_.rows.axis.output);
    const std::int64_t first = piece % per_row_ * length_;
    const std::int64_t last = std::min(first + length_, slide_.columns.axis.output);
    for (std::int64_t x = first; x < last;) {
      WindowRun across = window_run(slide_.columns.axis, x);
      across.outputs = std::min(across.outputs, last - x);
      ConvRegion region = conv_region(slide_, down, across);
      region.source += image * slide_.source.image;
      region.target += image * slide_.target.image;
      visit(region);
      x += across.outputs;
    }
  }

 private:
  const SlidingFilter& slide_;
  std::int64_t taps_, length_, per_row_;
};

/// Slides the filter over `source`: forward, or for one phase of the input's gradient.
template <class = void>
Status slide_depthwise(const Workers& workers, const SlidingFilter& slide, const float* source,
                       const float* filter, const Epilogue& epilogue, float* target,
                       InstructionSet set = best_instruction_set()) {
  const std::int64_t channels = slide.target.column;
  const auto kernel = table_for_channels<DepthwiseKernelsOf>(set, channels).convolve;
  const RowPieces pieces(slide, INT64_MAX);
  const auto convolve = [&](std::int64_t begin, std::int64_t end) -> Status {
    for (std::int64_t piece = begin; piece < end; ++piece) {
      if (workers.stop_requested()) return cancelled();
      pieces.for_each_region(piece, [&](const ConvRegion& region) {
        kernel({source, filter, target, &region, channels, &epilogue});
        if (epilogue.curve == nullptr) return;
        epilogue.curve(target + region.target, 1, region.pixels.inner.count * channels, 0);
      });
    }
    return {};
  };
  return workers.parallel_for(
      pieces.count(), divide_up(pieces.count(), tasks_for_work(workers.threads(), pieces.work())),
      convolve);
}

/// Adds the filter's gradient to `d_filter`. Sums go from runs of pixels to slices, and from those
/// to the whole, which keeps them accurate. The shape alone decides the slices.
template <class = void>
Status depthwise_add_filter_gradient(const Workers& workers, SlidingFilter slide,
                                     const float* input, const float* d_output, float* d_filter,
                                     InstructionSet set) {
  constexpr std::int64_t run_pixels = 512;
  const std::int64_t channels = slide.target.column;
  const DepthwiseKernels& kernels = table_for_channels<DepthwiseKernelsOf>(set, channels);
  const std::int64_t width = round_up_to(channels, kernels.lanes);
  const std::int64_t taps = slide.rows.axis.window * slide.columns.axis.window;
  const std::int64_t size = taps * width;
  slide.filter_column_stride = width;
  slide.filter_row_stride = slide.columns.axis.window * width;
  const RowPieces pieces(slide, run_pixels);
  const std::int64_t run = run_pixels / pieces.length();
  const std::int64_t slice = std::max(
      run, divide_up(pieces.count(), std::clamp<std::int64_t>(most_partial_sums / size, 1, 128)));
  const std::int64_t slices = divide_up(pieces.count(), slice);
  const auto totals = TFE_TRY(Scratch<float>::allocate(slices * size));
  const auto correlate = [&](std::int64_t begin, std::int64_t end) -> Status {
    const auto sums = TFE_TRY(Scratch<float>::allocate(size));
    for (std::int64_t first = begin; first < end; first += run) {
      std::fill_n(sums.data(), size, 0.0F);
      for (std::int64_t piece = first; piece < std::min(first + run, end); ++piece) {
        if (workers.stop_requested()) return cancelled();
        pieces.for_each_region(piece, [&](const ConvRegion& region) {
          kernels.correlate({input, d_output, sums.data(), &region, channels});
        });
      }
      deposit(sums.data(), &totals[begin / slice * size], size, first != begin);
    }
    return {};
  };
  TFE_TRY(workers.parallel_for(pieces.count(), slice, correlate));
  const std::int64_t whole = width - kernels.lanes;
  for (std::int64_t row = 0; row < slices * taps; ++row) {
    const float* const from = &totals[row * width];
    float* const to = d_filter + row % taps * channels;
    deposit(from, to, whole, true);
    deposit(from + width - (channels - whole), to + whole, channels - whole, true);
  }
  return {};
}

}  // namespace tfe::detail

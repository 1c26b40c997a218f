#pragma once

#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/cpu/conv/taps.hpp"
#include "tfe/cpu/gemm/product.hpp"

namespace tfe::detail {

/// The strides, in elements, of an NHWC tensor.
struct ImageStrides {
  std::int64_t image, row, column;
};

constexpr ImageStrides image_strides(std::int64_t rows, std::int64_t columns,
                                     std::int64_t channels) {
  return {rows * columns * channels, columns * channels, channels};
}

/// A filter that slides over a source to make a target: the input and the output of a convolution,
/// or their gradients the other way round.
struct SlidingFilter {
  std::int64_t batch;
  SampledAxis rows, columns;
  ImageStrides source, target;
  std::int64_t filter_row_stride, filter_column_stride;
  StridedLoop channels;  ///< One group's channels, in the source and in the filter.
};

/// A rectangle of pixels, in every image, whose windows have the same taps inside the source. It
/// meets no padding, so it is a plain matrix product of pixels by taps.
struct ConvRegion {
  LoopNest pixels;                      ///< In the source and the target.
  LoopNest taps;                        ///< In the source and the filter.
  std::int64_t source, target, filter;  ///< Where the first pixel and tap lie.
};

/// `count` steps, each of `step` units in either tensor. A step that is never taken may be too
/// large to multiply.
constexpr StridedLoop scaled_loop(std::int64_t count, OffsetPair step, OffsetPair unit) {
  if (count <= 1) return {count, {}};
  return {count, {step.a * unit.a, step.other * unit.other}};
}

[[gnu::noinline]] inline ConvRegion conv_region(const SlidingFilter& slide, const WindowRun& down,
                                                const WindowRun& across) {
  const bool reads = down.taps != 0 && across.taps != 0;
  ConvRegion region{.pixels = {.outer = {slide.batch, {slide.source.image, slide.target.image}}},
                    .taps = {.inner = slide.channels},
                    .source = 0,
                    .target = 0,
                    .filter = 0};
  const auto add_axis = [&](const SampledAxis& along, const WindowRun& run, OffsetPair pixel_unit,
                            std::int64_t filter_unit, StridedLoop& pixels, StridedLoop& taps) {
    pixels =
        scaled_loop(run.outputs, {reads ? along.axis.stride : 0, along.output_step}, pixel_unit);
    taps =
        scaled_loop(run.taps, {along.axis.dilation, along.tap_step}, {pixel_unit.a, filter_unit});
    region.target += (along.first_output + run.first_output * along.output_step) * pixel_unit.other;
    if (!reads) return;
    region.source += run.first_input * pixel_unit.a;
    region.filter += (along.first_tap + run.first_tap * along.tap_step) * filter_unit;
  };
  add_axis(slide.rows, down, {slide.source.row, slide.target.row}, slide.filter_row_stride,
           region.pixels.middle, region.taps.outer);
  add_axis(slide.columns, across, {slide.source.column, slide.target.column},
           slide.filter_column_stride, region.pixels.inner, region.taps.middle);
  return region;
}

/// Calls `visit(region)`, which returns a `Status`, on regions that cover the target once.
template <class Visit>
Status for_each_region(const SlidingFilter& slide, const Visit& visit) {
  for (std::int64_t y = 0; y < slide.rows.axis.output;) {
    const WindowRun down = window_run(slide.rows.axis, y);
    for (std::int64_t x = 0; x < slide.columns.axis.output;) {
      const WindowRun across = window_run(slide.columns.axis, x);
      TFE_TRY(visit(conv_region(slide, down, across)));
      x += across.outputs;
    }
    y += down.outputs;
  }
  return {};
}

}  // namespace tfe::detail

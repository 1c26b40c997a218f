#pragma once

// The forward convolution of float images in which each channel has one filter of its own.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/cpu/conv/regions.hpp"
#include "tfe/cpu/gemm/epilogue.hpp"
#include "tfe/cpu/gemm/multiply.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// A region that lies within one row of one image.
struct DepthwiseStrip {
  const float* input;
  const float* filter;
  float* output;
  const ConvRegion* region;
  std::int64_t channels;
  const Epilogue* epilogue;
};

template <class V>
struct ConvolveStrip {
  [[gnu::always_inline]] static void run(const DepthwiseStrip& strip) {
    const std::int64_t pixels = strip.region->pixels.inner.count;
    if (pixels >= 6) {
      cover<6>(strip);
    } else if (pixels >= 3) {
      cover<3>(strip);
    } else {
      cover<1>(strip);
    }
  }

 private:
  // The last tile along the pixels, and along the channels, overlaps the one before.
  template <std::size_t Pixels>
  [[gnu::always_inline]] static void cover(const DepthwiseStrip& strip) {
    constexpr std::int64_t lanes = lanes_of<V, float>;
    const ConvRegion region = *strip.region;
    const Epilogue epilogue = *strip.epilogue;
    const StridedLoop pixels = region.pixels.inner;
    const std::int64_t channels = strip.channels;
    const float* const filter = strip.filter + region.filter;
    for (std::int64_t next = 0; next < pixels.count; next += std::int64_t{Pixels}) {
      const std::int64_t pixel = std::min(next, pixels.count - std::int64_t{Pixels});
      const float* const input = strip.input + region.source + pixel * pixels.step.a;
      for (std::int64_t first = 0; first < channels; first += lanes) {
        const TilePlace place = {std::min(first, channels - lanes),
                                 region.target + pixel * channels, channels, 0};
        V sums[Pixels][1];
        add_taps(sums, region.taps, input + place.channel, pixels.step.a, filter + place.channel);
        finish_tile(sums, epilogue, place);
        store_tile(sums, strip.output, place);
      }
    }
  }

  template <std::size_t Pixels>
  [[gnu::always_inline]] static void add_taps(V (&sums)[Pixels][1], const LoopNest& taps,
                                              const float* input, std::int64_t pixel_step,
                                              const float* filter) {
    const float* windows[Pixels];
#pragma GCC unroll 8
    for (std::size_t p = 0; p < Pixels; ++p) {
      sums[p][0] = V{};
      windows[p] = opaque(input + static_cast<std::int64_t>(p) * pixel_step);
    }
    for (std::int64_t i = 0; i < taps.outer.count; ++i) {
      OffsetPair at = {i * taps.outer.step.a, i * taps.outer.step.other};
      for (std::int64_t j = taps.middle.count; j > 0; --j) {
        add_step<V>(sums, windows, at.a, filter + at.other);
        at = {at.a + taps.middle.step.a, at.other + taps.middle.step.other};
      }
    }
  }
};

template <class Target>
struct DepthwiseKernelOf {
  static constexpr void (*value)(const DepthwiseStrip&) = &Target::template run<
      ConvolveStrip<NativeVector<float, Target::vector_bytes>>, DepthwiseStrip>;
};

/// There are `fewest_vector_channels` or more, and nothing is empty. Padding is skipped.
template <class = void>
Status depthwise_forward(const Workers& workers, const SlidingFilter& slide, const float* input,
                         const float* filter, const Epilogue& epilogue, float* output,
                         InstructionSet set = best_instruction_set()) {
  const WindowAxis& rows = slide.rows.axis;
  const WindowAxis& columns = slide.columns.axis;
  const std::int64_t channels = slide.target.column;
  const auto kernel = table_for_channels<DepthwiseKernelOf>(set, channels);
  const std::int64_t taps = rows.window * columns.window;
  // Long rows are cut, for threads to share them and for a stop to be seen.
  const std::int64_t piece =
      std::min(columns.output, std::max<std::int64_t>((1 << 20) / (taps * channels), 6));
  const std::int64_t pieces = divide_up(columns.output, piece);
  const std::int64_t units = slide.batch * rows.output * pieces;

  const auto convolve = [&](std::int64_t begin, std::int64_t end) -> Status {
    for (std::int64_t unit = begin; unit < end; ++unit) {
      if (workers.stop_requested()) return cancelled();
      const std::int64_t row = unit / pieces;
      const std::int64_t image = row / rows.output;
      const WindowRun down = window_run(rows, row % rows.output);
      const std::int64_t first = unit % pieces * piece;
      const std::int64_t last = std::min(first + piece, columns.output);
      for (std::int64_t x = first; x < last;) {
        WindowRun across = window_run(columns, x);
        across.outputs = std::min(across.outputs, last - x);
        ConvRegion region = conv_region(slide, down, across);
        region.source += image * slide.source.image;
        region.target += image * slide.target.image;
        kernel({input, filter, output, &region, channels, &epilogue});
        x += across.outputs;
      }
      if (epilogue.curve != nullptr) {
        epilogue.curve(output + row * slide.target.row + first * channels, 1,
                       (last - first) * channels, 0);
      }
    }
    return {};
  };
  const std::int64_t work = product_work(units * piece, divide_up(channels, 8), taps);
  return workers.parallel_for(units, divide_up(units, tasks_for_work(workers.threads(), work)),
                              convolve);
}

}  // namespace tfe::detail

#pragma once

// The inner loops of depthwise.hpp.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tfe/cpu/conv/regions.hpp"
#include "tfe/cpu/gemm/epilogue.hpp"
#include "tfe/cpu/prefetch.hpp"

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

/// Asks for a share of what the tile after next will be the first to touch. Channels are taken a
/// vector at a time across several pixels, an order that the processor's prefetcher doesn't follow.
template <std::size_t Pixels, class V>
[[gnu::always_inline]] inline void prefetch_tile(const ConvRegion& region, const float* input,
                                                 const float* output, std::int64_t channel) {
  constexpr auto pixels = static_cast<std::int64_t>(Pixels);
  const OffsetPair step = region.pixels.inner.step;
  const std::int64_t last_row = (region.taps.outer.count - 1) * region.taps.outer.step.a;
#pragma GCC unroll 8
  for (std::int64_t byte = 0; byte < pixels * std::int64_t{sizeof(V)}; byte += 64) {
    prefetch_ahead(input, (last_row + (2 * step.a + channel) * pixels) * 4 + byte);
    prefetch_ahead(output, (2 * step.other + channel) * pixels * 4 + byte);
  }
}

template <class V>
struct ConvolveStrip {
  [[gnu::always_inline]] static void run(const DepthwiseStrip& strip) {
    const std::int64_t pixels = strip.region->pixels.inner.count;
    if (pixels >= 6) {
      cover<6>(strip);
    } else if (pixels == 5) {
      cover<5>(strip);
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
    const bool slides =
        Pixels > 1 && region.taps.middle.count == 3 && region.taps.middle.step.a == pixels.step.a;
    for (std::int64_t next = 0; next < pixels.count; next += std::int64_t{Pixels}) {
      const std::int64_t pixel = std::min(next, pixels.count - std::int64_t{Pixels});
      const float* const input = strip.input + region.source + pixel * pixels.step.a;
      for (std::int64_t first = 0; first < channels; first += lanes) {
        const TilePlace place = {std::min(first, channels - lanes),
                                 region.target + pixel * pixels.step.other, pixels.step.other, 0};
        prefetch_tile<Pixels, V>(region, input, strip.output + place.row, first);
        V sums[Pixels][1];
        if (slides) {
          add_sliding(sums, region.taps, input + place.channel, filter + place.channel);
        } else {
          add_taps(sums, region.taps, input + place.channel, pixels.step.a, filter + place.channel);
        }
        finish_tile(sums, epilogue, place);
        store_tile(sums, strip.output, place);
      }
    }
  }

  /// For windows three wide that move by a tap, so that one load serves up to three of them.
  template <std::size_t Pixels>
  [[gnu::always_inline]] static void add_sliding(V (&sums)[Pixels][1], const LoopNest& taps,
                                                 const float* input, const float* filter) {
#pragma GCC unroll 8
    for (std::size_t p = 0; p < Pixels; ++p) sums[p][0] = V{};
    for (std::int64_t i = 0; i < taps.outer.count; ++i) {
      V weights[3];
#pragma GCC unroll 3
      for (std::int64_t j = 0; j < 3; ++j) {
        load_vector(weights[j], filter + i * taps.outer.step.other + j * taps.middle.step.other);
      }
      const float* const row = opaque(input + i * taps.outer.step.a);
#pragma GCC unroll 9
      for (std::size_t q = 0; q < Pixels + 2; ++q) {
        V value;
        load_vector(value, row + static_cast<std::int64_t>(q) * taps.middle.step.a);
#pragma GCC unroll 3
        for (std::size_t j = 0; j < 3; ++j) {
          if (q >= j && q - j < Pixels) sums[q - j][0] += value * weights[j];
        }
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

/// Like a `DepthwiseStrip`, for the filter's gradient. `sums` is laid out like the filter, with
/// each tap's channels rounded up to whole vectors, of which the last overlaps the one before.
struct DepthwiseGradientStrip {
  const float* input;
  const float* d_output;
  float* sums;
  const ConvRegion* region;
  std::int64_t channels;
};

template <class V>
struct CorrelateStrip {
  [[gnu::always_inline]] static void run(const DepthwiseGradientStrip& strip) {
    const std::int64_t pixels = strip.region->pixels.inner.count;
    std::int64_t pixel = 0;
    for (; pixel + 6 <= pixels; pixel += 6) add_pixels<6>(strip, pixel);
    for (; pixel < pixels; ++pixel) add_pixels<1>(strip, pixel);
  }

 private:
  template <std::size_t Pixels>
  [[gnu::always_inline]] static void add_pixels(const DepthwiseGradientStrip& strip,
                                                std::int64_t pixel) {
    constexpr std::int64_t lanes = lanes_of<V, float>;
    const ConvRegion region = *strip.region;
    const OffsetPair step = region.pixels.inner.step;
    const float* const input = strip.input + region.source + pixel * step.a;
    const float* const d_output = strip.d_output + region.target + pixel * step.other;
    for (std::int64_t first = 0; first < strip.channels; first += lanes) {
      const std::int64_t channel = std::min(first, strip.channels - lanes);
      prefetch_tile<Pixels, V>(region, input, d_output, first);
      V slopes[Pixels];
      const float* windows[Pixels];
#pragma GCC unroll 8
      for (std::size_t p = 0; p < Pixels; ++p) {
        load_vector(slopes[p], d_output + static_cast<std::int64_t>(p) * step.other + channel);
        windows[p] = opaque(input + static_cast<std::int64_t>(p) * step.a + channel);
      }
      add_taps(slopes, windows, region.taps, strip.sums + region.filter + first);
    }
  }

  template <std::size_t Pixels>
  [[gnu::always_inline]] static void add_taps(const V (&slopes)[Pixels],
                                              const float* (&windows)[Pixels], const LoopNest& taps,
                                              float* sums) {
    for (std::int64_t i = 0; i < taps.outer.count; ++i) {
      OffsetPair at = {i * taps.outer.step.a, i * taps.outer.step.other};
      for (std::int64_t j = taps.middle.count; j > 0; --j) {
        V sum;
        load_vector(sum, sums + at.other);
#pragma GCC unroll 8
        for (std::size_t p = 0; p < Pixels; ++p) {
          V value;
          load_vector(value, windows[p] + at.a);
          sum += value * slopes[p];
        }
        store_vector(sums + at.other, sum);
        at = {at.a + taps.middle.step.a, at.other + taps.middle.step.other};
      }
    }
  }
};

struct DepthwiseKernels {
  std::int64_t lanes;
  void (*convolve)(const DepthwiseStrip&);
  void (*correlate)(const DepthwiseGradientStrip&);
};

template <class Target>
struct DepthwiseKernelsOf {
  using V = NativeVector<float, Target::vector_bytes>;
  static constexpr DepthwiseKernels value = {
      lanes_of<V, float>, &Target::template run<ConvolveStrip<V>, DepthwiseStrip>,
      &Target::template run<CorrelateStrip<V>, DepthwiseGradientStrip>};
};

}  // namespace tfe::detail

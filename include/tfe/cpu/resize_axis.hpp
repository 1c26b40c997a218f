#pragma once

// Which pixels along one axis of an image make each pixel of the resized one, and their weights.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "tfe/ops/resize.hpp"

namespace tfe::detail {

struct WeightedPixel {
  std::int64_t pixel;
  float weight;
};

/// Positions are floats, as in TensorFlow, so that ties between two pixels break the same way.
class ResizeAxis {
 public:
  /// Entries that are not needed have no weight.
  using Blend = std::array<WeightedPixel, 4>;

  ResizeAxis(GridAttrs grid, std::int64_t before, std::int64_t after)
      : grid_(grid), before_(before) {
    const int shared_ends = grid.align_corners && after > 1 ? 1 : 0;
    scale_ = static_cast<float>(before - shared_ends) / static_cast<float>(after - shared_ends);
  }

  [[nodiscard]] std::int64_t nearest(std::int64_t resized) const {
    const float at = scaled(resized);
    return clamped(static_cast<std::int64_t>(grid_.align_corners ? std::round(at) : at));
  }

  [[nodiscard]] Blend blend(ResizeFilter filter, std::int64_t resized) const {
    if (filter == ResizeFilter::Nearest) return {{{nearest(resized), 1}}};
    const float at = scaled(resized) - half_pixel();
    const auto below = static_cast<std::int64_t>(std::floor(at));
    const float fraction = at - std::floor(at);
    if (filter == ResizeFilter::Cubic) return cubic(below, std::rint(fraction * 1024) / 1024);
    if (below < 0 || below + 1 >= before_) return {{{clamped(below), 1}}};
    return {{{below, 1 - fraction}, {below + 1, fraction}}};
  }

 private:
  [[nodiscard]] float half_pixel() const { return grid_.half_pixel_centers ? 0.5F : 0.0F; }

  [[nodiscard]] float scaled(std::int64_t resized) const {
    return (static_cast<float>(resized) + half_pixel()) * scale_;
  }

  [[nodiscard]] std::int64_t clamped(std::int64_t pixel) const {
    return std::clamp<std::int64_t>(pixel, 0, before_ - 1);
  }

  /// Keys's cubic convolution (1981). With half-pixel centres, pixels beyond the edge give their
  /// weight up to the others; otherwise the edge repeats.
  [[nodiscard]] Blend cubic(std::int64_t below, double fraction) const {
    const double a = grid_.half_pixel_centers ? -0.5 : -0.75;
    Blend result{};
    float total = 0;
    // Past 2^24, a float can round a position to beyond the last pixel.
    const std::int64_t first = std::min(below, before_ - 1) - 1;
    for (std::size_t tap = 0; tap < result.size(); ++tap) {
      const std::int64_t pixel = first + static_cast<std::int64_t>(tap);
      if (grid_.half_pixel_centers && pixel != clamped(pixel)) continue;
      const double d = std::abs(static_cast<double>(tap) - 1 - fraction);
      const double weight =
          d <= 1 ? (d - 1) * ((a + 2) * d * d - d - 1) : a * (d - 1) * (d - 2) * (d - 2);
      result[tap] = {clamped(pixel), static_cast<float>(weight)};
      total += result[tap].weight;
    }
    for (WeightedPixel& each : result) each.weight /= total;
    return result;
  }

  GridAttrs grid_;
  std::int64_t before_;
  float scale_;
};

}  // namespace tfe::detail

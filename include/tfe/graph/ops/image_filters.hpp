#pragma once

// Resizing by a filter along each axis in turn. Gradients flow to the images.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string_view>
#include <vector>

#include "tfe/graph/ops/image_batch.hpp"

namespace tfe {
namespace detail::media {

/// The pixels from `first` to `last` that one output pixel reads; none if `last` is less.
struct PixelSpan {
  std::int64_t first = 0;
  std::int64_t last = -1;
  /// Multiplies every weight.
  float gain = 1;
};

/// Pixel i along `axis` is the sum of `weight(i, source)` times the pixels in its span. Sources
/// past the edge read the edge. It goes tap by tap, so that no temporary outgrows the result.
template <class Weight>
Result<AnyTensor> filter_axis(const NodeCall& call, const AnyTensor& images, int axis,
                              const std::vector<PixelSpan>& spans, const Weight& weight) {
  std::int64_t taps = 1;
  for (const PixelSpan& span : spans) taps = std::max(taps, span.last - span.first + 1);
  const Shape broadcast = axis == 1 ? Shape{spans.size(), 1, 1} : Shape{spans.size(), 1};
  AnyTensor total;
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    const Indices sources = TFE_TRY(filled(call, {spans.size()}));
    const Array<float> weights = TFE_TRY(filled<float>(call, broadcast));
    for (std::int64_t i = 0; i < sources.size; ++i) {
      const PixelSpan& span = spans[static_cast<std::size_t>(i)];
      const std::int64_t source = span.first + tap;
      sources[i] =
          std::clamp<std::int64_t>(std::min(source, span.last), 0, images.shape()[axis] - 1);
      if (source <= span.last) weights[i] = weight(i, static_cast<float>(source)) * span.gain;
    }
    const AnyTensor pixels = TFE_TRY(picked(call, images, sources, axis));
    const AnyTensor term = TFE_TRY(call.compute("Mul", {pixels, weights.tensor}));
    total = tap == 0 ? term : TFE_TRY(call.compute("AddV2", {total, term}));
  }
  return total;
}

inline Status resize_by_area(NodeCall& call, bool align_corners) {
  const Shape shape = TFE_TRY(resized_shape(call, call.inputs[0], call.inputs[1]));
  AnyTensor images = TFE_TRY(cast_to(call, call.inputs[0], DType::Float32));
  for (int axis = 1; axis <= 2; ++axis) {
    const int inset = align_corners && shape[axis] > 1 ? 1 : 0;
    const float step =
        static_cast<float>(images.shape()[axis] - inset) / static_cast<float>(shape[axis] - inset);
    const auto edge = [&](std::int64_t i) { return static_cast<float>(i) * step; };
    std::vector<PixelSpan> spans;
    spans.reserve(static_cast<std::size_t>(shape[axis]));
    for (std::int64_t i = 0; i < shape[axis]; ++i) {
      spans.push_back({static_cast<std::int64_t>(edge(i)),
                       static_cast<std::int64_t>(std::ceil(edge(i + 1))) - 1, 1 / step});
    }
    images = TFE_TRY(filter_axis(call, images, axis, spans, [&](std::int64_t i, float source) {
      return std::min(source + 1, edge(i + 1)) - std::max(source, edge(i));
    }));
  }
  return give(call, images);
}

inline Result<NodeKernel> bind_area_resize(const NodeBinding& binding) {
  const bool align_corners = TFE_TRY(binding.attr("align_corners", false));
  return [align_corners](NodeCall& call) { return resize_by_area(call, align_corners); };
}

struct SamplingFilter {
  float radius;
  /// For a distance that is not negative.
  float (*at)(float distance);
};

template <int Lobes>
float lanczos(float x) {
  constexpr float lobes = Lobes;
  if (x > lobes) return 0;
  const float angle = std::numbers::pi_v<float> * x;
  return x <= 1e-3F ? 1 : lobes * std::sin(angle) * std::sin(angle / lobes) / (angle * angle);
}

/// Mitchell and Netravali's family, with B and C in sixths.
template <int B, int C>
float cubic_spline(float x) {
  constexpr float b = B / 6.0F;
  constexpr float c = C / 6.0F;
  if (x >= 2) return 0;
  if (x >= 1) return (2 - x) * (2 - x) * ((b / 6 + c) * (2 - x) - c);
  return ((2 - 1.5F * b - c) * x + 2 * b + c - 3) * x * x + 1 - b / 3;
}

inline Status scale_and_translate(NodeCall& call, const SamplingFilter& filter, bool antialias) {
  const Shape shape = TFE_TRY(resized_shape(call, call.inputs[0], call.inputs[1]));
  const auto scales = TFE_TRY(reals(call, call.inputs[2], 1, "scale"));
  const auto shifts = TFE_TRY(reals(call, call.inputs[3], 1, "translation"));
  if (scales.size != 2 || shifts.size != 2) {
    return invalid_argument("scale and translation need 2 numbers each, got {} and {}", scales.size,
                            shifts.size);
  }
  AnyTensor images = TFE_TRY(cast_to(call, call.inputs[0], DType::Float32));
  Pace pace(call);
  for (int axis = 1; axis <= 2; ++axis) {
    const float step = 1 / scales[axis - 1];
    const float origin = -step * shifts[axis - 1];
    if (!std::isfinite(origin) || step <= 0) {
      return invalid_argument("scales must be positive and translations finite, got {} and {}",
                              scales[axis - 1], shifts[axis - 1]);
    }
    const auto side = static_cast<float>(images.shape()[axis]);
    const float stretch = antialias ? std::max(step, 1.0F) : 1;
    const auto center = [&](std::int64_t i) {
      return (static_cast<float>(i) + 0.5F) * step + origin;
    };
    const auto weight = [&](std::int64_t i, float source) {
      return filter.at(std::abs((source + 0.5F - center(i)) * (1 / stretch)));
    };
    const auto pixel = [&](float position) {
      return static_cast<std::int64_t>(std::clamp(position, 0.0F, side - 1));
    };
    std::vector<PixelSpan> spans(static_cast<std::size_t>(shape[axis]));
    for (std::int64_t i = 0; i < shape[axis]; ++i) {
      if (center(i) < 0 || center(i) > side) continue;
      PixelSpan& span = spans[static_cast<std::size_t>(i)];
      span.first = pixel(std::ceil(center(i) - filter.radius * stretch - 0.5F));
      span.last = pixel(std::floor(center(i) + filter.radius * stretch - 0.5F));
      TFE_TRY(pace.after(span.last - span.first));
      float sum = 0;
      for (std::int64_t source = span.first; source <= span.last; ++source)
        sum += weight(i, static_cast<float>(source));
      span.gain = std::abs(sum) >= 1000 * std::numeric_limits<float>::min() ? 1 / sum : 0;
    }
    images = TFE_TRY(filter_axis(call, images, axis, spans, weight));
  }
  return give(call, images);
}

inline Result<NodeKernel> bind_filtered_resize(const NodeBinding& binding) {
  static constexpr std::array<SamplingFilter, 8> filters = {{
      {1, lanczos<1>},
      {3, lanczos<3>},
      {5, lanczos<5>},
      {1.5F, [](float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }},
      {1, [](float x) { return x == 0.5F ? 0.5F : static_cast<float>(x < 0.5F); }},
      {1, [](float x) { return std::max(1 - x, 0.0F); }},
      {2, cubic_spline<0, 3>},
      {2, cubic_spline<2, 2>},
  }};
  const int kind = TFE_TRY(chosen_attr(binding, "kernel_type",
                                       {"lanczos1", "lanczos3", "lanczos5", "gaussian", "box",
                                        "triangle", "keyscubic", "mitchellcubic"},
                                       1));
  const SamplingFilter filter = filters[static_cast<std::size_t>(kind)];
  const bool antialias = TFE_TRY(binding.attr("antialias", true));
  return [=](NodeCall& call) { return scale_and_translate(call, filter, antialias); };
}

}  // namespace detail::media

namespace ops {

struct ResizeArea : detail::GraphOpBase {
  static constexpr std::string_view name = "ResizeArea";
  static constexpr std::string_view arguments = "images:T size:int32";
  static constexpr std::string_view results = "resized_images:float32";
  static constexpr std::string_view uses = "AddV2 Cast GatherV2 Mul";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_area_resize(binding);
  }
};

struct ScaleAndTranslate : detail::GraphOpBase {
  static constexpr std::string_view name = "ScaleAndTranslate";
  static constexpr std::string_view arguments =
      "images:T size:int32 scale:float32 translation:float32";
  static constexpr std::string_view results = "resized_images:float32";
  static constexpr std::string_view uses = "AddV2 Cast GatherV2 Mul";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_filtered_resize(binding);
  }
};

}  // namespace ops

namespace detail {
using ImageFilterOps = TypeList<ops::ResizeArea, ops::ScaleAndTranslate>;
}  // namespace detail
}  // namespace tfe

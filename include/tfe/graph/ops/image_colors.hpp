#pragma once

// Colour spaces, and adjustments of hue, saturation and contrast.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tfe/graph/ops/node_arrays.hpp"

namespace tfe {
namespace detail::media {

using Pixel = std::array<double, 3>;

/// A hue in [0, 1], and the lowest and highest of the channels.
struct Hue {
  explicit Hue(const Pixel& rgb) : low(std::ranges::min(rgb)), high(std::ranges::max(rgb)) {
    if (high <= low) return;
    const auto [red, green, blue] = rgb;
    const double sixth = 1 / (6 * (high - low));
    if (red == high) {
      hue = (green - blue) * sixth;
    } else if (green == high) {
      hue = (blue - red) * sixth + 2.0 / 6;
    } else {
      hue = (red - green) * sixth + 4.0 / 6;
    }
    if (hue < 0) hue += 1;
  }

  [[nodiscard]] double saturation() const { return high > 0 ? (high - low) / high : 0; }

  double hue = 0;
  double low;
  double high;
};

inline Pixel rgb_between(double hue, double low, double high) {
  const auto channel = [&](double share) {
    return low + (high - low) * std::clamp(share, 0.0, 1.0);
  };
  return {channel(std::abs(6 * hue - 3) - 1), channel(2 - std::abs(6 * hue - 2)),
          channel(2 - std::abs(6 * hue - 4))};
}

inline Pixel to_hsv(const Pixel& rgb, double /*amount*/) {
  const Hue color(rgb);
  return {color.hue, color.saturation(), color.high};
}

inline Pixel to_rgb(const Pixel& hsv, double /*amount*/) {
  return rgb_between(hsv[0], (1 - hsv[1]) * hsv[2], hsv[2]);
}

inline Pixel turn_hue(const Pixel& rgb, double turns) {
  const Hue color(rgb);
  const double hue = color.hue + turns;
  return rgb_between(hue - std::floor(hue), color.low, color.high);
}

inline Pixel scale_saturation(const Pixel& rgb, double factor) {
  const Hue color(rgb);
  return to_rgb({color.hue, std::clamp(color.saturation() * factor, 0.0, 1.0), color.high}, 0);
}

/// Input 1, if there is one, is the amount.
inline Status recolor(NodeCall& call, Pixel (*change)(const Pixel& pixel, double amount)) {
  const AnyTensor& images = call.inputs[0];
  TFE_TRY(expect(images, dtypes::floating, "floats", any_rank, "the images"));
  const bool adjusts = call.inputs.size() > 1;
  const int least = adjusts ? 3 : 1;
  if (images.rank() < least || images.shape().sizes().back() != 3) {
    return invalid_argument("the images need {} or more axes and 3 channels, got shape {}", least,
                            images.shape());
  }
  double amount = 0;
  if (adjusts) amount = TFE_TRY(number_in(call.inputs[1], "the adjustment"));
  const AnyTensor result = TFE_TRY(call.allocate(images.dtype(), images.shape()));
  visit_dtype<dtypes::floating>(images.dtype(), [&]<class T>(std::type_identity<T>) {
    const View<const T> from(images);
    const View<T> to(result);
    const auto wide = [&](std::int64_t i) { return static_cast<double>(from[i]); };
    for (std::int64_t i = 0; i < from.size();) {
      for (const double level : change({wide(i), wide(i + 1), wide(i + 2)}, amount)) {
        to[i++] = static_cast<T>(static_cast<Computed<T>>(level));
      }
    }
  });
  return give(call, result);
}

inline Status scale_contrast(NodeCall& call) {
  const AnyTensor& images = call.inputs[0];
  TFE_TRY(expect(images, dtypes::floating, "floats", any_rank, "the images"));
  TFE_TRY(with_rank(call.inputs[1].shape(), 0, "contrast_factor"));
  if (images.rank() < 3)
    return invalid_argument("the images need 3 or more axes, got shape {}", images.shape());
  const AnyTensor sides = TFE_TRY(vector_of(call, {-3, -2}));
  const AnyTensor means = TFE_TRY(call.compute("Mean", {images, sides}, {{"keep_dims", true}}));
  const AnyTensor factor = TFE_TRY(cast_to(call, call.inputs[1], images.dtype()));
  const AnyTensor spread = TFE_TRY(call.compute("Sub", {images, means}));
  const AnyTensor scaled = TFE_TRY(call.compute("Mul", {spread, factor}));
  return give(call, call.compute("AddV2", {scaled, means}));
}

}  // namespace detail::media

namespace ops {

struct RGBToHSV : detail::GraphOpBase {
  static constexpr std::string_view name = "RGBToHSV";
  static constexpr std::string_view arguments = "images:T";
  static constexpr std::string_view results = "output:T";

  static Status run(detail::NodeCall& call) {
    return detail::media::recolor(call, detail::media::to_hsv);
  }
};

struct HSVToRGB : detail::GraphOpBase {
  static constexpr std::string_view name = "HSVToRGB";
  static constexpr std::string_view arguments = "images:T";
  static constexpr std::string_view results = "output:T";

  static Status run(detail::NodeCall& call) {
    return detail::media::recolor(call, detail::media::to_rgb);
  }
};

struct AdjustHue : detail::GraphOpBase {
  static constexpr std::string_view name = "AdjustHue";
  static constexpr std::string_view arguments = "images:T delta:float32";
  static constexpr std::string_view results = "output:T";

  static Status run(detail::NodeCall& call) {
    return detail::media::recolor(call, detail::media::turn_hue);
  }
};

struct AdjustSaturation : detail::GraphOpBase {
  static constexpr std::string_view name = "AdjustSaturation";
  static constexpr std::string_view arguments = "images:T scale:float32";
  static constexpr std::string_view results = "output:T";

  static Status run(detail::NodeCall& call) {
    return detail::media::recolor(call, detail::media::scale_saturation);
  }
};

struct AdjustContrastv2 : detail::GraphOpBase {
  static constexpr std::string_view name = "AdjustContrastv2";
  static constexpr std::string_view arguments = "images:T contrast_factor:float32";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "AddV2 Cast Mean Mul Sub";

  static Status run(detail::NodeCall& call) { return detail::media::scale_contrast(call); }
};

}  // namespace ops

namespace detail {
using ImageColorOps = TypeList<ops::RGBToHSV, ops::HSVToRGB, ops::AdjustHue, ops::AdjustSaturation,
                               ops::AdjustContrastv2>;
}  // namespace detail
}  // namespace tfe

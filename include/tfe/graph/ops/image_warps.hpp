#pragma once

// Reading images at computed places: projective transforms and glimpses.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string_view>

#include "tfe/graph/ops/image_batch.hpp"

namespace tfe {
namespace detail::media {

enum class Outside : std::uint8_t { Constant, Reflect, Wrap, Nearest };

/// Where `position` lands on an axis of `side` pixels. Any that isn't finite stays outside.
inline float brought_inside(float position, float side, Outside mode) {
  const float last = side - 1;
  if (mode == Outside::Constant || (position >= 0 && position <= last)) return position;
  if (side <= 1) return 0;
  if (mode == Outside::Reflect) {
    position = std::fmod(position, 2 * side);
    if (position < 0) {
      position = position < -side ? position + 2 * side : -position - 1;
    } else if (position >= side) {
      position = 2 * side - position - 1;
    }
  } else if (mode == Outside::Wrap) {
    // TensorFlow counts turns by the last pixel, but takes whole sides off.
    position -= side * (std::trunc(position / last) - (position < 0 ? 1.0F : 0.0F));
  }
  return std::clamp(position, 0.0F, last);
}

struct Projection {
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    Projection op;
    op.bilinear = TFE_TRY(chosen_attr(binding, "interpolation", {"NEAREST", "BILINEAR"})) == 1;
    op.outside = static_cast<Outside>(
        TFE_TRY(chosen_attr(binding, "fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}, 0)));
    return op;
  }

  Status operator()(NodeCall& call) const {
    const Shape shape = TFE_TRY(resized_shape(call, call.inputs[0], call.inputs[2]));
    const DType dtype = call.inputs[0].dtype();
    const auto images = TFE_TRY(reals<double>(call, call.inputs[0], 4, "the images"));
    const auto transforms = TFE_TRY(reals(call, call.inputs[1], 2, "the transforms"));
    if (transforms.shape() != Shape{transforms.size == 8 ? 1 : shape[0], 8}) {
      return invalid_argument(
          "{} images need a row of 8 numbers each, or one for all, got shape {}", shape[0],
          transforms.shape());
    }
    double fill = 0;
    if (call.inputs.size() > 3) {
      fill = TFE_TRY(
          reals<double>(call, TFE_TRY(cast_to(call, call.inputs[3], dtype)), 0, "fill_value"))[0];
    }
    const Array<double> result = TFE_TRY(filled<double>(call, shape, fill));
    Pace pace(call);
    for (std::int64_t at = 0; at * shape[3] < result.size; ++at) {
      TFE_TRY(pace.after(shape[3]));
      const std::int64_t image = at / (shape[1] * shape[2]);
      const float* const t = &transforms[transforms.size == 8 ? 0 : 8 * image];
      const auto column = static_cast<float>(at % shape[2]);
      const auto row = static_cast<float>(at / shape[2] % shape[1]);
      const float depth = t[6] * column + t[7] * row + 1;
      if (depth == 0) continue;
      sample(images, image, (t[3] * column + t[4] * row + t[5]) / depth,
             (t[0] * column + t[1] * row + t[2]) / depth, &result[at * shape[3]]);
    }
    return give(call, cast_to(call, result.tensor, dtype));
  }

  /// `pixel` holds the fill value at first.
  void sample(const Array<const double>& images, std::int64_t image, float y, float x,
              double* pixel) const {
    const Shape& shape = images.shape();
    const auto height = static_cast<float>(shape[1]);
    const auto width = static_cast<float>(shape[2]);
    y = brought_inside(y, height, outside);
    x = brought_inside(x, width, outside);
    const float top = bilinear ? std::floor(y) : std::round(y);
    const float left = bilinear ? std::floor(x) : std::round(x);
    for (std::int64_t channel = 0; channel < shape[3]; ++channel) {
      const auto read = [&](float row, float column) {
        const bool inside = row >= 0 && row < height && column >= 0 && column < width;
        if (!inside) return pixel[channel];
        const std::int64_t line = image * shape[1] + static_cast<std::int64_t>(row);
        return images[(line * shape[2] + static_cast<std::int64_t>(column)) * shape[3] + channel];
      };
      const auto along = [&](float row) {
        return (left + 1 - x) * static_cast<float>(read(row, left)) +
               (x - left) * static_cast<float>(read(row, left + 1));
      };
      pixel[channel] =
          bilinear ? (top + 1 - y) * along(top) + (y - top) * along(top + 1) : read(top, left);
    }
  }

  bool bilinear = false;
  Outside outside = Outside::Constant;
};

struct Glimpse {
  enum class Noise : std::uint8_t { Uniform, Gaussian, Zero };

  static Result<NodeKernel> bind(const NodeBinding& binding, bool first_version) {
    Glimpse op;
    op.first_version = first_version;
    op.centered = TFE_TRY(binding.attr("centered", true));
    op.normalized = TFE_TRY(binding.attr("normalized", true));
    const bool uniform = TFE_TRY(binding.attr("uniform_noise", true));
    const int named =
        TFE_TRY(chosen_attr(binding, "noise", {"uniform", "gaussian", "zero", ""}, 0));
    op.noise = uniform ? Noise::Uniform : Noise::Gaussian;
    if (named < 3) op.noise = static_cast<Noise>(named);
    if (uniform && op.noise != Noise::Uniform)
      return invalid_argument("uniform_noise contradicts attribute noise");
    return op;
  }

  Status operator()(NodeCall& call) const {
    const Shape shape = TFE_TRY(resized_shape(call, call.inputs[0], call.inputs[1], 0));
    const auto images = TFE_TRY(reals(call, call.inputs[0], 4, "the images"));
    const auto offsets = TFE_TRY(reals(call, call.inputs[2], 2, "the offsets"));
    if (offsets.shape() != Shape{shape[0], 2}) {
      return invalid_argument("{} images need 2 offsets each, got shape {}", shape[0],
                              offsets.shape());
    }
    const Array<float> result = TFE_TRY(filled<float>(call, shape));
    const Shape& from = images.shape();
    for (std::int64_t i = 0; result.size > 0 && images.size > 0 && i < shape[0]; ++i) {
      TFE_TRY(call.check_stop());
      const std::span<const float> image = part(images, i);
      const std::span<float> glimpse = part(result, i);
      const std::int64_t top = corner(offsets[2 * i], from[1], shape[1]);
      const std::int64_t left = corner(offsets[2 * i + 1], from[2], shape[2]);
      const std::int64_t first = std::max<std::int64_t>(left, 0);
      const std::int64_t count = std::min(left + shape[2], from[2]) - first;
      if (count < shape[2] || top < 0 || top + shape[1] > from[1])
        scatter_noise(image, glimpse, static_cast<std::size_t>(shape[3]));
      for (std::int64_t row = std::max<std::int64_t>(top, 0);
           count > 0 && row < std::min(top + shape[1], from[1]); ++row) {
        std::copy_n(image.data() + (row * from[2] + first) * shape[3], count * shape[3],
                    glimpse.data() + ((row - top) * shape[2] + first - left) * shape[3]);
      }
    }
    return give(call, result.tensor);
  }

  template <class T>
  static std::span<T> part(const Array<T>& images, std::int64_t index) {
    const std::int64_t size = images.size / images.shape()[0];
    return {&images[index * size], static_cast<std::size_t>(size)};
  }

  [[nodiscard]] std::int64_t corner(float offset, std::int64_t pixels, std::int64_t wanted) const {
    const auto side = static_cast<float>(pixels);
    if (normalized) offset *= side;
    if (centered) offset = (first_version || normalized ? offset / 2 : offset) + side / 2;
    if (first_version || (normalized && centered)) offset -= static_cast<float>(wanted) / 2;
    constexpr float far_off = 2 * max_image_side;
    return static_cast<std::int64_t>(std::fmax(std::fmin(offset, far_off), -far_off));
  }

  /// The noise is the same on every run, and stays within the image's range.
  void scatter_noise(std::span<const float> image, std::span<float> glimpse,
                     std::size_t channels) const {
    if (noise == Noise::Zero) return;
    std::mt19937 bits(static_cast<std::uint32_t>(image.size()));
    const std::size_t step = noise == Noise::Uniform ? 1 : channels;
    const auto count = static_cast<double>(image.size()) / static_cast<double>(step);
    for (std::size_t channel = 0; channel < step; ++channel) {
      double low = image[channel];
      double high = low;
      double mean = 0;
      double square = 0;
      for (std::size_t i = channel; i < image.size(); i += step) {
        const double level = image[i];
        low = std::min(low, level);
        high = std::max(high, level);
        mean += level / count;
        square += level * level / count;
      }
      const double deviation = std::sqrt(std::max(square - mean * mean, 0.0));
      for (std::size_t i = channel; i < glimpse.size(); i += step) {
        const double level = noise == Noise::Uniform
                                 ? low + (high - low) * std::uniform_real_distribution()(bits)
                                 : mean + deviation * std::normal_distribution()(bits);
        glimpse[i] = static_cast<float>(std::min(std::max(level, low), high));
      }
    }
  }

  bool first_version = false;
  bool centered = true;
  bool normalized = true;
  Noise noise = Noise::Uniform;
};

}  // namespace detail::media

namespace ops {

struct ImageProjectiveTransformV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "ImageProjectiveTransformV2";
  static constexpr std::string_view arguments =
      "images:dtype transforms:float32 output_shape:int32";
  static constexpr std::string_view results = "transformed_images:dtype";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::Projection::bind(binding);
  }
};

struct ImageProjectiveTransformV3 : detail::GraphOpBase {
  static constexpr std::string_view name = "ImageProjectiveTransformV3";
  static constexpr std::string_view arguments =
      "images:dtype transforms:float32 output_shape:int32 fill_value:float32";
  static constexpr std::string_view results = "transformed_images:dtype";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::Projection::bind(binding);
  }
};

struct ExtractGlimpse : detail::GraphOpBase {
  static constexpr std::string_view name = "ExtractGlimpse";
  static constexpr std::string_view arguments = "input:float32 size:int32 offsets:float32";
  static constexpr std::string_view results = "glimpse:float32";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::Glimpse::bind(binding, /*first_version=*/true);
  }
};

struct ExtractGlimpseV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "ExtractGlimpseV2";
  static constexpr std::string_view arguments = "input:float32 size:int32 offsets:float32";
  static constexpr std::string_view results = "glimpse:float32";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::Glimpse::bind(binding, /*first_version=*/false);
  }
};

}  // namespace ops

namespace detail {
using ImageWarpOps = TypeList<ops::ImageProjectiveTransformV2, ops::ImageProjectiveTransformV3,
                              ops::ExtractGlimpse, ops::ExtractGlimpseV2>;
}  // namespace detail
}  // namespace tfe

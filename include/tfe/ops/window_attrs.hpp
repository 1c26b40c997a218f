#pragma once

// The attributes of ops that slide a window over images, and the geometry that follows from them.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "tfe/core/shape.hpp"
#include "tfe/ops/window.hpp"

namespace tfe {

/// What a convolution or a pool adds around its images.
enum class Padding : std::uint8_t {
  Valid,     ///< None: the window stays inside the image.
  Same,      ///< Enough for ceil(size / stride) outputs; an odd one goes after.
  Explicit,  ///< As the op's explicit paddings say.
};

/// The order of an image batch's axes: batch, height, width, channels. Volumes have a depth too.
enum class DataFormat : std::uint8_t { NHWC = 0, NCHW = 1, NDHWC = NHWC, NCDHW = NCHW };

/// A size along both image axes: `{2, 3}`, or one number for both.
struct HeightWidth {
  /// The same along both.
  constexpr HeightWidth(std::int64_t both) : height(both), width(both) {}
  /// One for each.
  constexpr HeightWidth(std::int64_t rows, std::int64_t columns) : height(rows), width(columns) {}
  std::int64_t height;  ///< Along the rows.
  std::int64_t width;   ///< Along the columns.
};

namespace detail {

/// Where height, width and channels are.
struct ImageAxes {
  int rows, columns, channels;
};

constexpr ImageAxes image_axes(DataFormat format) {
  return format == DataFormat::NHWC ? ImageAxes{1, 2, 3} : ImageAxes{2, 3, 1};
}

/// TensorFlow's form, with one entry for each of the four axes.
inline Ints per_axis(HeightWidth sizes, DataFormat format) {
  Ints all = {1, 1, 1, 1};
  all[image_axes(format).rows] = sizes.height;
  all[image_axes(format).columns] = sizes.width;
  return all;
}

/// TensorFlow's form of {top, bottom, left, right}. Sides that are given without
/// `Padding::Explicit` are kept, for `check_paddings` to refuse.
inline Ints per_axis(const std::array<std::int64_t, 4>& sides, Padding padding, DataFormat format) {
  if (padding != Padding::Explicit && sides == std::array<std::int64_t, 4>{}) return {};
  Ints all;
  all.resize(8);
  std::copy(sides.begin(), sides.end(), &all[2 * image_axes(format).rows]);
  return all;
}

inline void describe_layout(auto& fields, Padding& padding, DataFormat& format) {
  fields.choice("padding", padding, {"VALID", "SAME", "EXPLICIT"}, true);
  fields.choice("data_format", format, {"NHWC", "NCHW"});
}

/// The attributes that convolutions and pools share, each with an entry per axis.
struct Sliding {
  const Ints& strides;
  const Ints& dilations;
  Padding padding;
  const Ints& explicit_paddings;
  DataFormat format;
};

/// Keeps every product of window, dilation, stride and padding far from overflow.
inline constexpr std::int64_t largest_window_setting = (std::int64_t{1} << 31) - 1;

inline Status check_per_axis(const Ints& values, std::string_view what, DataFormat format) {
  const auto in_range = [](std::int64_t v) { return v >= 1 && v <= largest_window_setting; };
  if (values.size() != 4 || !std::all_of(values.begin(), values.end(), in_range) ||
      values[0] != 1 || values[image_axes(format).channels] != 1) {
    return invalid_argument(
        "{} must be from 1 to {} along height and width, and 1 along batch and channels, got {}",
        what, largest_window_setting, values);
  }
  return {};
}

inline Status check_paddings(const Sliding& sliding) {
  const Ints& sides = sliding.explicit_paddings;
  if (sliding.padding != Padding::Explicit) {
    if (sides.empty()) return {};
    return invalid_argument("explicit paddings {} need Padding::Explicit", sides);
  }
  const int channels = 2 * image_axes(sliding.format).channels;
  const auto in_range = [](std::int64_t v) { return v >= 0 && v <= largest_window_setting; };
  if (sides.size() != 8 || !std::all_of(sides.begin(), sides.end(), in_range) ||
      sides[0] + sides[1] + sides[channels] + sides[channels + 1] != 0) {
    return invalid_argument(
        "explicit paddings must be from 0 to {} on both sides of height and width, and 0 around "
        "batch and channels, got {}",
        largest_window_setting, sides);
  }
  return {};
}

/// One axis. The output is unknown if the input or the window is.
inline Result<WindowAxis> slide(const Sliding& sliding, const Shape& images, int axis,
                                std::int64_t window) {
  WindowAxis result{images[axis],          Shape::unknown,          window,
                    sliding.strides[axis], sliding.dilations[axis], 0};
  if (window == 0 || window > largest_window_setting || result.input > (std::int64_t{1} << 61)) {
    return invalid_argument("a window of {} can't slide along axis {} of shape {}", window, axis,
                            images);
  }
  if (result.input < 0 || window < 0) return result;
  const std::int64_t reach = (window - 1) * result.dilation + 1;
  if (sliding.padding == Padding::Same) {
    result.output = (result.input + result.stride - 1) / result.stride;
    const std::int64_t needed = (result.output - 1) * result.stride + reach - result.input;
    result.pad_before = std::max<std::int64_t>(needed, 0) / 2;
    return result;
  }
  std::int64_t padded = result.input;
  if (sliding.padding == Padding::Explicit) {
    result.pad_before = sliding.explicit_paddings[2 * axis];
    padded += result.pad_before + sliding.explicit_paddings[2 * axis + 1];
  }
  // As in TensorFlow, a window that only just doesn't fit gives an empty output.
  result.output = (padded - reach + result.stride) / result.stride;
  if (result.output < 0) {
    return invalid_argument("a window that spans {} doesn't fit along axis {} of shape {}", reach,
                            axis, images);
  }
  return result;
}

inline Result<WindowGeometry> window_geometry(const Sliding& sliding, const Shape& input,
                                              HeightWidth window) {
  const Shape images = TFE_TRY(with_rank(input, 4, "the images"));
  TFE_TRY(check_per_axis(sliding.strides, "strides", sliding.format));
  TFE_TRY(check_per_axis(sliding.dilations, "dilations", sliding.format));
  TFE_TRY(check_paddings(sliding));
  const ImageAxes axes = image_axes(sliding.format);
  const WindowAxis rows = TFE_TRY(slide(sliding, images, axes.rows, window.height));
  const WindowAxis columns = TFE_TRY(slide(sliding, images, axes.columns, window.width));
  return WindowGeometry{images[0], rows, columns, images[axes.channels]};
}

inline Shape output_shape(const WindowGeometry& geometry, std::int64_t channels,
                          DataFormat format) {
  Shape shape = {geometry.batch, channels, channels, channels};
  shape[image_axes(format).rows] = geometry.rows.output;
  shape[image_axes(format).columns] = geometry.columns.output;
  return shape;
}

/// Checks an operand of a backward op against the shape that the forward op implies.
inline Status check_matches(const Shape& given, const Result<Shape>& expected,
                            std::string_view what) {
  if (!expected) return Failure(expected.error());
  if (may_equal(given, *expected)) return {};
  return invalid_argument("{} must have shape {}, got {}", what, *expected, given);
}

}  // namespace detail
}  // namespace tfe

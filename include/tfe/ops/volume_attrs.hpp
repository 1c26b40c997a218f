#pragma once

// The attributes of ops that slide a window over volumes, and the geometry that follows from them.

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "tfe/ops/window_attrs.hpp"

namespace tfe {

/// A size along a volume's three axes: `{1, 2, 3}`, or one number for all.
struct DepthHeightWidth {
  /// The same along all three.
  constexpr DepthHeightWidth(std::int64_t all) : depth(all), height(all), width(all) {}
  /// One for each.
  constexpr DepthHeightWidth(std::int64_t planes, std::int64_t rows, std::int64_t columns)
      : depth(planes), height(rows), width(columns) {}
  std::int64_t depth;   ///< Along the planes.
  std::int64_t height;  ///< Along the rows.
  std::int64_t width;   ///< Along the columns.
};

namespace detail {

/// Height and width follow it.
constexpr int depth_axis(DataFormat format) { return format == DataFormat::NDHWC ? 1 : 2; }
constexpr int volume_channel_axis(DataFormat format) { return format == DataFormat::NDHWC ? 4 : 1; }

/// TensorFlow's form, with one entry for each of the five axes.
inline Ints per_volume_axis(DepthHeightWidth sizes, DataFormat format) {
  if (format == DataFormat::NDHWC) return {1, sizes.depth, sizes.height, sizes.width, 1};
  return {1, 1, sizes.depth, sizes.height, sizes.width};
}

inline void describe_volume_layout(auto& fields, Padding& padding, DataFormat& format) {
  fields.choice("padding", padding, {"VALID", "SAME"}, true);
  fields.choice("data_format", format, {"NDHWC", "NCDHW"});
}

/// Undoes `per_volume_axis`, for a list that is valid.
inline Result<DepthHeightWidth> along_volume(const Ints& values, std::string_view what,
                                             DataFormat format) {
  const auto in_range = [](std::int64_t v) { return v >= 1 && v <= largest_window_setting; };
  if (values.size() != 5 || !std::all_of(values.begin(), values.end(), in_range) ||
      values[0] != 1 || values[volume_channel_axis(format)] != 1) {
    return invalid_argument(
        "{} must be from 1 to {} along depth, height and width, and 1 along batch and channels, "
        "got {}",
        what, largest_window_setting, values);
  }
  const int first = depth_axis(format);
  return DepthHeightWidth(values[first], values[first + 1], values[first + 2]);
}

/// A window that slides through the planes of volumes, and over each plane.
struct VolumeGeometry {
  WindowAxis depth;
  WindowGeometry plane;
};

inline Result<VolumeGeometry> volume_geometry(const Sliding& sliding, const Shape& input,
                                              DepthHeightWidth window) {
  const Shape volumes = TFE_TRY(with_rank(input, 5, "the volumes"));
  TFE_TRY(along_volume(sliding.strides, "strides", sliding.format));
  TFE_TRY(along_volume(sliding.dilations, "dilations", sliding.format));
  if (sliding.padding == Padding::Explicit) {
    return invalid_argument("volumes take Padding::Valid or Same, got Explicit: use pad first");
  }
  const int first = depth_axis(sliding.format);
  const WindowAxis depth = TFE_TRY(slide(sliding, volumes, first, window.depth));
  const WindowAxis rows = TFE_TRY(slide(sliding, volumes, first + 1, window.height));
  const WindowAxis columns = TFE_TRY(slide(sliding, volumes, first + 2, window.width));
  return VolumeGeometry{depth,
                        {volumes[0], rows, columns, volumes[volume_channel_axis(sliding.format)]}};
}

inline Shape output_shape(const VolumeGeometry& geometry, std::int64_t channels,
                          DataFormat format) {
  const WindowGeometry& plane = geometry.plane;
  Shape shape =
      per_volume_axis({geometry.depth.output, plane.rows.output, plane.columns.output}, format);
  shape[0] = plane.batch;
  shape[volume_channel_axis(format)] = channels;
  return shape;
}

}  // namespace detail
}  // namespace tfe

#pragma once

#include <cstdint>

namespace tfe::detail {

/// How a window slides along one axis. Tap `t` of output `o` reads input
/// `o * stride + t * dilation - pad_before`, which is padding unless it lies in [0, input).
struct WindowAxis {
  std::int64_t input, output, window, stride, dilation, pad_before;
};

/// A window that slides over NHWC images.
struct WindowGeometry {
  std::int64_t batch;
  WindowAxis rows, columns;
  std::int64_t channels;
};

/// A convolution whose filter is [rows.window, columns.window, channels / groups, out_channels].
struct ConvGeometry {
  WindowGeometry window;
  std::int64_t out_channels, groups;
};

/// A convolution of NDHWC volumes: a 2-D one of their planes for each tap along the depth.
struct VolumeConvGeometry {
  WindowAxis depth;
  ConvGeometry plane;
};

}  // namespace tfe::detail

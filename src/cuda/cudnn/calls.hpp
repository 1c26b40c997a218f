#pragma once

// What tfe asks of cuDNN, without cuDNN's header. No tensor here is empty.

#include <array>
#include <compare>
#include <cstdint>

#include "tfe/cuda/convolutions.hpp"

namespace tfe::detail::gpu {

/// cuDNN pads both ends alike, by `pad`. Any other padding is in a copy of the input, which has
/// `padded` entries, the first `lead` of them zeros.
struct ConvAxis {
  auto operator<=>(const ConvAxis&) const = default;

  int input = 1, output = 1, window = 1, stride = 1, dilation = 1;
  int pad = 0, lead = 0, padded = 1;
};

/// All that the choice of an algorithm depends on. Each tensor has fewer than 2^31 elements.
struct Convolution {
  auto operator<=>(const Convolution&) const = default;

  ConvResult result;
  DType dtype;
  bool allows_tf32;
  /// Of the images that the op has.
  DataFormat format;
  /// If not, the first axis is a depth of one.
  bool has_depth;
  int batch, channels, out_channels, groups;
  std::array<ConvAxis, 3> axes;
};

/// The filter is [taps, channels / groups, out_channels]. Any alignment will do.
struct ConvOperands {
  void* x;
  void* filter;
  void* y;
  /// Whether to add to the filter, which is the result, instead of replacing it.
  bool accumulates = false;
};

/// The first time that it meets a large convolution, it times cuDNN's algorithms, and so waits.
Status convolve_in_cudnn(Launch& launch, const Convolution& conv, const ConvOperands& operands);

/// An average pool, or backwards its gradient, from `y` to `x`.
struct Averaging {
  WindowGeometry window;
  DataFormat format;
  DType dtype;
  bool backwards;
  void* x;
  void* y;
};

/// False if cuDNN didn't give the CPU's result, which is then for another kernel to compute.
Result<bool> average_in_cudnn(Launch& launch, const Averaging& pool);

}  // namespace tfe::detail::gpu

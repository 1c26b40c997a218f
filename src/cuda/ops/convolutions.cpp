// Brings a convolution within what cuDNN takes: even padding, 32-bit sizes and no empty tensor.

#include "tfe/cuda/convolutions.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "../cudnn/calls.hpp"
#include "../kernel_table.hpp"
#include "tfe/cuda/calls/copy.hpp"

namespace tfe::detail::gpu {
namespace {

struct ConvTensors {
  const AnyTensor& x;
  const AnyTensor& filter;
  const AnyTensor& y;
};

Result<ConvAxis> evenly_padded(const WindowAxis& axis) {
  const std::int64_t reach = (axis.window - 1) * axis.dilation + 1;
  const std::int64_t before = axis.pad_before;
  std::int64_t after =
      std::max<std::int64_t>((axis.output - 1) * axis.stride + reach - axis.input - before, 0);
  // More padding after the last window is harmless, until another window fits.
  if (after < before && axis.input + 2 * before < axis.output * axis.stride + reach) after = before;
  const std::int64_t pad = std::min({before, after, reach - 1});
  const std::int64_t whole = before + axis.input + after;
  if (whole > INT32_MAX) {
    return fail(Code::Unimplemented,
                "cuDNN takes at most {} entries along an axis, got {} with the padding", INT32_MAX,
                whole);
  }
  const auto as_int = [](std::int64_t size) { return static_cast<int>(size); };
  return ConvAxis{.input = as_int(axis.input),
                  .output = as_int(axis.output),
                  .window = as_int(axis.window),
                  .stride = as_int(std::min(axis.stride, whole)),
                  .dilation = axis.window == 1 ? 1 : as_int(axis.dilation),
                  .pad = as_int(pad),
                  .lead = as_int(before - pad),
                  .padded = as_int(whole - 2 * pad)};
}

/// The images in each call, which are about as many in all of them.
Result<std::int64_t> images_per_call(const WindowGeometry& window,
                                     const std::array<ConvAxis, 3>& axes,
                                     const ConvTensors& tensors) {
  const std::int64_t limit = cudnn_element_limit.load(std::memory_order_relaxed);
  std::int64_t image = std::min(window.channels, limit + 1);
  for (const ConvAxis& axis : axes) image = std::min(image * axis.padded, limit + 1);
  image = std::max(image, tensors.y.size() / window.batch);
  if (image > limit || tensors.filter.size() > limit) {
    return fail(Code::Unimplemented,
                "cuDNN takes at most {} elements in a filter and in each padded image, got input "
                "{}, filter {} and output {}",
                limit, tensors.x.shape(), tensors.filter.shape(), tensors.y.shape());
  }
  const std::int64_t calls = (window.batch - 1) / (limit / image) + 1;
  return (window.batch - 1) / calls + 1;
}

Status convolve_batch(Launch& launch, ConvResult result, DataFormat format,
                      const VolumeConvGeometry& geometry, const ConvTensors& tensors) {
  const auto& [x, filter, y] = tensors;
  if (x.size() == 0 || filter.size() == 0 || y.size() == 0) {
    const AnyTensor& zeros = *std::array{&y, &x, &filter}[static_cast<std::size_t>(result)];
    if (zeros.size() == 0) return {};
    return launch.check(
        repeat_element(launch, size_of(x.dtype()), zeros.size(), nullptr, address_of(zeros)));
  }

  const WindowGeometry& window = geometry.plane.window;
  const ConvAxis depth = TFE_TRY(evenly_padded(geometry.depth));
  const ConvAxis rows = TFE_TRY(evenly_padded(window.rows));
  const ConvAxis columns = TFE_TRY(evenly_padded(window.columns));
  const std::array axes = {depth, rows, columns};
  const std::int64_t step = TFE_TRY(images_per_call(window, axes, tensors));
  Convolution conv = {.result = result,
                      .dtype = x.dtype(),
                      .allows_tf32 = x.dtype() == DType::Float32 && launch.options().allow_tf32,
                      .format = format,
                      .has_depth = x.shape().rank() == 5,
                      .batch = 0,
                      .channels = static_cast<int>(window.channels),
                      .out_channels = static_cast<int>(geometry.plane.out_channels),
                      .groups = static_cast<int>(geometry.plane.groups),
                      .axes = axes};
  for (std::int64_t first = 0; first < window.batch; first += step) {
    const auto from_first = [&](const AnyTensor& images) {
      return address_of(images, images.size() / window.batch * first);
    };
    conv.batch = static_cast<int>(std::min(step, window.batch - first));
    TFE_TRY(convolve_in_cudnn(launch, conv,
                              {from_first(x), address_of(filter), from_first(y),
                               result == ConvResult::Filter && first > 0}));
  }
  return {};
}

}  // namespace

Status run_convolution(KernelContext& context, ConvResult result, const ops::Conv2D::Attrs& attrs,
                       const AnyTensor& x, const AnyTensor& filter, const AnyTensor& y) {
  const ConvGeometry plane = TFE_TRY(conv_geometry(attrs, x.shape(), filter.shape()));
  return convolve_batch(Launch::of(context), result, attrs.data_format, {{1, 1, 1, 1, 1, 0}, plane},
                        {x, filter, y});
}

Status run_convolution(KernelContext& context, ConvResult result, const ops::Conv3D::Attrs& attrs,
                       const AnyTensor& x, const AnyTensor& filter, const AnyTensor& y) {
  const VolumeConvGeometry volume = TFE_TRY(conv_geometry(attrs, x.shape(), filter.shape()));
  return convolve_batch(Launch::of(context), result, attrs.data_format, volume, {x, filter, y});
}

void add_convolutions(KernelTable& table) {
  table.add(ConvOps{});
  table.add(Conv3DOps{});
  table.add(PoolOps{});
}

}  // namespace tfe::detail::gpu

#pragma once

// A 3-D convolution is the sum, over the taps along the depth, of 2-D ones between planes.

#include <algorithm>
#include <cstdint>

#include "tfe/cpu/channels_last.hpp"
#include "tfe/cpu/conv/conv2d.hpp"
#include "tfe/ops/conv3d.hpp"

namespace tfe {
namespace detail {

/// Where a 2-D convolution starts within the tensors of a 3-D one.
struct PlaneOffsets {
  std::int64_t input, filter, output;
};

/// The outputs for which `tap` lies inside the input.
inline IndexRange outputs_with_tap(const WindowAxis& axis, std::int64_t tap) {
  const std::int64_t first = tap * axis.dilation - axis.pad_before;
  const auto outputs_before = [&](std::int64_t position) {
    return position <= first ? 0 : std::min(axis.output, divide_up(position - first, axis.stride));
  };
  return {outputs_before(0), outputs_before(axis.input)};
}

/// Zeroes the `count` elements of `result`, then calls `add(products, offsets)` on batches of
/// planes that pair each output plane once with each of its taps.
template <class T, class Add>
Status sum_over_planes(const Workers& workers, const VolumeConvGeometry& conv, T* result,
                       std::int64_t count, const Add& add) {
  TFE_TRY(fill_with_zeros(workers, result, count));
  const WindowAxis& depth = conv.depth;
  if (depth.input == 0 || depth.output == 0 || ConvSizes(conv.plane).empty()) return {};
  ConvProducts<T> products(workers, conv.plane, best_instruction_set());
  products.accumulate = true;
  SlidingFilter& batch = products.slide;
  const PlaneOffsets plane = {batch.source.image, products.sizes.filter, batch.target.image};
  const std::int64_t volumes = conv.plane.window.batch;
  for (std::int64_t tap = 0; tap < depth.window; ++tap) {
    const IndexRange planes = outputs_with_tap(depth, tap);
    if (planes.size() == 0) continue;
    // A batch runs through the planes of a volume or across the volumes, whichever is longer.
    const bool through = planes.size() > volumes;
    batch.batch = std::max(planes.size(), volumes);
    batch.source.image = plane.input * (through ? depth.stride : depth.input);
    batch.target.image = plane.output * (through ? 1 : depth.output);
    for (std::int64_t i = 0; i < std::min(planes.size(), volumes); ++i) {
      if (workers.stop_requested()) return cancelled();
      const std::int64_t volume = through ? i : 0;
      const std::int64_t output = planes.begin + (through ? 0 : i);
      const std::int64_t input = output * depth.stride + tap * depth.dilation - depth.pad_before;
      TFE_TRY(add(products,
                  PlaneOffsets{(volume * depth.input + input) * plane.input, tap * plane.filter,
                               (volume * depth.output + output) * plane.output}));
    }
  }
  return {};
}

}  // namespace detail

template <class T>
struct Kernel<ops::Conv3D, Cpu, T> {
  static Status run(KernelContext& context, const ops::Conv3D::Attrs& attrs, View<const T> input,
                    View<const T> filter, View<T> output) {
    const auto conv = TFE_TRY(detail::conv_geometry(attrs, input.shape(), filter.shape()));
    const auto compute = [&](auto* x, auto* w, auto* y) {
      return detail::sum_over_planes(context, conv, y, output.size(), [&](auto& planes, auto at) {
        return planes.forward(x + at.input, w + at.filter, y + at.output);
      });
    };
    return detail::compute_channels_last<detail::Computed<T>>(
        context, compute, detail::Images<const T>{input, attrs.data_format},
        detail::Images<const T>{filter}, detail::Images<T>{output, attrs.data_format});
  }
};

template <class T>
struct Kernel<ops::Conv3DBackpropInputV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::Conv3DBackpropInputV2::Attrs& attrs,
                    View<const T> filter, View<const T> d_output, View<T> d_input) {
    const auto conv = TFE_TRY(detail::conv_geometry(attrs.conv, d_input.shape(), filter.shape()));
    const auto compute = [&](auto* w, auto* dy, auto* dx) {
      return detail::sum_over_planes(context, conv, dx, d_input.size(), [&](auto& planes, auto at) {
        return planes.backprop_input(w + at.filter, dy + at.output, dx + at.input);
      });
    };
    const DataFormat format = attrs.conv.data_format;
    return detail::compute_channels_last<detail::Computed<T>>(
        context, compute, detail::Images<const T>{filter},
        detail::Images<const T>{d_output, format}, detail::Images<T>{d_input, format});
  }
};

template <class T>
struct Kernel<ops::Conv3DBackpropFilterV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::Conv3DBackpropFilterV2::Attrs& attrs,
                    View<const T> input, View<const T> d_output, View<T> d_filter) {
    const auto conv = TFE_TRY(detail::conv_geometry(attrs.conv, input.shape(), d_filter.shape()));
    const auto compute = [&](auto* x, auto* dy, auto* dw) {
      return detail::sum_over_planes(
          context, conv, dw, d_filter.size(), [&](auto& planes, auto at) {
            return planes.backprop_filter(x + at.input, dy + at.output, dw + at.filter);
          });
    };
    const DataFormat format = attrs.conv.data_format;
    return detail::compute_channels_last<detail::Computed<T>>(
        context, compute, detail::Images<const T>{input, format},
        detail::Images<const T>{d_output, format}, detail::Images<T>{d_filter});
  }
};

}  // namespace tfe

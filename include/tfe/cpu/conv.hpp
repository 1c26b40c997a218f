#pragma once

#include "tfe/cpu/channels_last.hpp"
#include "tfe/cpu/conv/conv2d.hpp"
#include "tfe/ops/conv.hpp"

namespace tfe {

template <class T>
struct Kernel<ops::Conv2D, Cpu, T> {
  static Status run(KernelContext& context, const ops::Conv2D::Attrs& attrs, View<const T> input,
                    View<const T> filter, View<T> output) {
    const auto geometry = TFE_TRY(detail::conv_geometry(attrs, input.shape(), filter.shape()));
    return detail::compute_channels_last<detail::Arithmetic<T>>(
        context, [&](auto... data) { return detail::conv2d(context, geometry, data...); },
        detail::Images<const T>{input, attrs.data_format}, detail::Images<const T>{filter},
        detail::Images<T>{output, attrs.data_format});
  }
};

template <class T>
struct Kernel<ops::Conv2DBackpropInput, Cpu, T> {
  static Status run(KernelContext& context, const ops::Conv2DBackpropInput::Attrs& attrs,
                    View<const T> filter, View<const T> dy, View<T> dx) {
    const auto geometry = TFE_TRY(detail::conv_geometry(attrs.conv, dx.shape(), filter.shape()));
    const DataFormat format = attrs.conv.data_format;
    return detail::compute_channels_last<detail::Arithmetic<T>>(
        context,
        [&](auto... data) { return detail::conv2d_backprop_input(context, geometry, data...); },
        detail::Images<const T>{filter}, detail::Images<const T>{dy, format},
        detail::Images<T>{dx, format});
  }
};

template <class T>
struct Kernel<ops::Conv2DBackpropFilter, Cpu, T> {
  static Status run(KernelContext& context, const ops::Conv2DBackpropFilter::Attrs& attrs,
                    View<const T> input, View<const T> dy, View<T> d_filter) {
    const auto geometry =
        TFE_TRY(detail::conv_geometry(attrs.conv, input.shape(), d_filter.shape()));
    const DataFormat format = attrs.conv.data_format;
    return detail::compute_channels_last<detail::Arithmetic<T>>(
        context,
        [&](auto... data) { return detail::conv2d_backprop_filter(context, geometry, data...); },
        detail::Images<const T>{input, format}, detail::Images<const T>{dy, format},
        detail::Images<T>{d_filter});
  }
};

}  // namespace tfe

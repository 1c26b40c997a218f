#pragma once

// Depthwise convolution, which is a grouped one with a group for each channel.

#include <string_view>
#include <utility>

#include "tfe/ops/conv.hpp"
#include "tfe/ops/known_sizes.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace detail {

struct Depthwise {
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr bool composite = true;
  using Inputs = SameArgs<2>;
  using Outputs = SameArgs<1>;

  /// The shape under which `Conv2D` takes the elements of `filter`.
  static Result<Shape> grouped(const Shape& filter, const Shape& images, DataFormat format) {
    const Shape sizes = TFE_TRY(with_rank(images, 4, "the images"));
    TFE_TRY(with_rank(filter, 4, "the filter"));
    TFE_TRY(check_requested(filter));
    if (filter[2] == 0 || filter[2] != sizes[image_axes(format).channels]) {
      return invalid_argument(
          "the filter's third axis must match the images' channels, of which there must be some; "
          "got images {} and filter {}",
          images, filter);
    }
    return Shape{filter[0], filter[1], 1, filter[2] * filter[3]};
  }

  static Result<Shape> grouped(const Shape& filter, const AnyTensor& images, DataFormat format) {
    const Ints channels = {image_axes(format).channels};
    return grouped(filter, TFE_TRY(shape_known_along(images, channels)), format);
  }
};

}  // namespace detail

namespace ops {

struct DepthwiseConv2dNative : detail::Depthwise {
  static constexpr std::string_view name = "DepthwiseConv2dNative";
  static constexpr std::string_view arguments = "input:T filter:T";
  using Attrs = Conv2D::Attrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& images, const Tensor& filter) {
    const Shape given = TFE_TRY(detail::full_shape(filter));
    const Shape sizes = TFE_TRY(grouped(given, images, attrs.data_format));
    return detail::invoke<Conv2D>(attrs, {}, images, tfe::reshape(filter, sizes));
  }
};

/// (filter, dy): the gradient for the input.
struct DepthwiseConv2dNativeBackpropInput : detail::Depthwise {
  static constexpr std::string_view name = "DepthwiseConv2dNativeBackpropInput";
  static constexpr std::string_view arguments = "input_sizes:int32 filter:T out_backprop:T";
  using Attrs = Conv2DBackpropInput::Attrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& filter, const Tensor& dy) {
    const Shape given = TFE_TRY(detail::full_shape(filter));
    const Shape sizes = TFE_TRY(grouped(given, attrs.input_sizes, attrs.conv.data_format));
    return detail::invoke<Conv2DBackpropInput>(attrs, {}, tfe::reshape(filter, sizes), dy);
  }
};

/// (input, dy): the gradient for the filter.
struct DepthwiseConv2dNativeBackpropFilter : detail::Depthwise {
  static constexpr std::string_view name = "DepthwiseConv2dNativeBackpropFilter";
  static constexpr std::string_view arguments = "input:T filter_sizes:int32 out_backprop:T";
  using Attrs = Conv2DBackpropFilter::Attrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& images, const Tensor& dy) {
    const Shape sizes = TFE_TRY(grouped(attrs.filter_sizes, images, attrs.conv.data_format));
    return tfe::reshape(detail::invoke<Conv2DBackpropFilter>({attrs.conv, sizes}, {}, images, dy),
                        attrs.filter_sizes);
  }
};

}  // namespace ops

namespace detail {
struct DepthwiseOps : TypeList<ops::DepthwiseConv2dNative, ops::DepthwiseConv2dNativeBackpropInput,
                               ops::DepthwiseConv2dNativeBackpropFilter> {
  static PrecompiledTable precompiled();
};
template <MemberOf<DepthwiseOps> Def>
struct OpFamily<Def> : std::type_identity<DepthwiseOps> {};
}  // namespace detail

/// Cross-correlates each channel on its own with a filter of shape [height, width, channels,
/// multiplier]. Channel `c` gives the output channels from `c * multiplier` on. Unlike
/// TensorFlow's, the two strides may differ.
template <TensorLike X, TensorLike Filter>
auto depthwise_conv2d(X&& images, Filter&& filter, const Conv2DOptions& options = {},
                      Location caller = Location::current()) {
  return detail::invoke<ops::DepthwiseConv2dNative>(
      detail::conv_attrs(options), {caller}, std::forward<X>(images), std::forward<Filter>(filter));
}

}  // namespace tfe

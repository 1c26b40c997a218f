#pragma once

// Two-dimensional convolution. It and its two backward ops are each other's gradients.

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/window_attrs.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {

/// The options of `conv2d` and `depthwise_conv2d`.
struct Conv2DOptions {
  HeightWidth strides = 1;           ///< How far the window moves at a time.
  Padding padding = Padding::Valid;  ///< What is added around the images.
  /// Top, bottom, left and right, for `Padding::Explicit`.
  std::array<std::int64_t, 4> explicit_paddings{};
  HeightWidth dilations = 1;                  ///< How far apart the filter's taps are.
  DataFormat data_format = DataFormat::NHWC;  ///< Where the channels are.
};

namespace detail {

/// Base of the op (filter, dy) that gives the gradient for the input of `Conv`.
template <class Conv>
struct ConvInputGradient {
  struct Attrs {
    typename Conv::Attrs conv{};
    Shape input_sizes{};
    void describe(auto& fields) {
      fields.host_input("input_sizes", input_sizes);
      conv.describe(fields);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& filter, const Shape& dy) {
    TFE_TRY(check_requested(attrs.input_sizes));
    TFE_TRY(check_matches(dy, Conv::shape(attrs.conv, attrs.input_sizes, filter), "dy"));
    return attrs.input_sizes;
  }
};

/// Base of the op (input, dy) that gives the gradient for its filter.
template <class Conv, class InputGradient>
struct ConvFilterGradient {
  struct Attrs {
    typename Conv::Attrs conv{};
    Shape filter_sizes{};
    void describe(auto& fields) {
      fields.host_input("filter_sizes", filter_sizes);
      conv.describe(fields);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& input, const Shape& dy) {
    TFE_TRY(check_requested(attrs.filter_sizes));
    TFE_TRY(check_matches(dy, Conv::shape(attrs.conv, input, attrs.filter_sizes), "dy"));
    return attrs.filter_sizes;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    if (op.wrt() == 1) return detail::invoke<Conv>(attrs.conv, {}, op.input(0), op.dy());
    return detail::invoke<InputGradient>({attrs.conv, op.shape()}, {}, op.dy(), op.input(1));
  }
};

}  // namespace detail

namespace ops {

struct Conv2D {
  static constexpr std::string_view name = "Conv2D";
  static constexpr std::string_view arguments = "input:T filter:T";
  static constexpr DTypeSet dtypes = dtypes::floating | DTypeSet{DType::Int32};
  /// The lists have an entry, or a pair, for each of the four axes.
  struct Attrs {
    Ints strides = {1, 1, 1, 1};
    Padding padding = Padding::Valid;
    Ints explicit_paddings{};
    DataFormat data_format = DataFormat::NHWC;
    Ints dilations = {1, 1, 1, 1};
    void describe(auto& fields) {
      fields.required("strides", strides);
      fields.ignored("use_cudnn_on_gpu");
      fields.attribute("explicit_paddings", explicit_paddings);
      fields.attribute("dilations", dilations);
      detail::describe_layout(fields, padding, data_format);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& input, const Shape& filter);

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op);
};

/// (filter, dy): the gradient for the input.
struct Conv2DBackpropInput : detail::ConvInputGradient<Conv2D> {
  static constexpr std::string_view name = "Conv2DBackpropInput";
  static constexpr std::string_view arguments = "input_sizes:int32 filter:T out_backprop:T";
  static constexpr DTypeSet dtypes = Conv2D::dtypes;

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op);
};

/// (input, dy): the gradient for the filter.
struct Conv2DBackpropFilter : detail::ConvFilterGradient<Conv2D, Conv2DBackpropInput> {
  static constexpr std::string_view name = "Conv2DBackpropFilter";
  static constexpr std::string_view arguments = "input:T filter_sizes:int32 out_backprop:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
};

template <class Tensor>
Result<Tensor> Conv2D::gradient(const Attrs& attrs, Backward<Tensor>& op) {
  if (op.wrt() == 0) {
    return detail::invoke<Conv2DBackpropInput>({attrs, op.shape()}, {}, op.input(1), op.dy());
  }
  return detail::invoke<Conv2DBackpropFilter>({attrs, op.shape()}, {}, op.input(0), op.dy());
}

template <class Tensor>
Result<Tensor> Conv2DBackpropInput::gradient(const Attrs& attrs, Backward<Tensor>& op) {
  if (op.wrt() == 1) return detail::invoke<Conv2D>(attrs.conv, {}, op.dy(), op.input(0));
  return detail::invoke<Conv2DBackpropFilter>({attrs.conv, op.shape()}, {}, op.dy(), op.input(1));
}

}  // namespace ops

namespace detail {

/// Adds the groups that follow from the last two axes of `filter`.
inline Result<ConvGeometry> with_groups(const WindowGeometry& window, const Shape& input,
                                        const Shape& filter) {
  const std::int64_t inputs = filter[filter.rank() - 2];
  const std::int64_t outputs = filter[filter.rank() - 1];
  if (window.channels < 0 || inputs < 0) return ConvGeometry{window, outputs, 1};
  const std::int64_t groups = inputs == 0 ? 0 : window.channels / inputs;
  if (groups == 0 || window.channels % inputs != 0 || (outputs > 0 && outputs % groups != 0)) {
    return invalid_argument(
        "the filter's input channels must divide the images' channels, into a number of groups "
        "that divides its output channels; got images {} and filter {}",
        input, filter);
  }
  return ConvGeometry{window, outputs, groups};
}

inline Result<ConvGeometry> conv_geometry(const ops::Conv2D::Attrs& attrs, const Shape& input,
                                          const Shape& filter_shape) {
  const Shape filter = TFE_TRY(with_rank(filter_shape, 4, "the filter"));
  const WindowGeometry window = TFE_TRY(window_geometry(
      {attrs.strides, attrs.dilations, attrs.padding, attrs.explicit_paddings, attrs.data_format},
      input, {filter[0], filter[1]}));
  return with_groups(window, input, filter);
}

inline ops::Conv2D::Attrs conv_attrs(const Conv2DOptions& options) {
  const DataFormat format = options.data_format;
  return {per_axis(options.strides, format), options.padding,
          per_axis(options.explicit_paddings, options.padding, format), format,
          per_axis(options.dilations, format)};
}

struct ConvOps : TypeList<ops::Conv2D, ops::Conv2DBackpropInput, ops::Conv2DBackpropFilter> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ConvOps> Def>
struct OpFamily<Def> : std::type_identity<ConvOps> {};

}  // namespace detail

inline Result<Shape> ops::Conv2D::shape(const Attrs& attrs, const Shape& input,
                                        const Shape& filter) {
  const detail::ConvGeometry geometry = TFE_TRY(detail::conv_geometry(attrs, input, filter));
  return detail::output_shape(geometry.window, geometry.out_channels, attrs.data_format);
}

/// Cross-correlates images with a filter of shape [height, width, in channels, out channels]. A
/// filter with a fraction of the images' channels makes a grouped convolution.
template <TensorLike X, TensorLike Filter>
auto conv2d(X&& images, Filter&& filter, const Conv2DOptions& options = {},
            Location caller = Location::current()) {
  return detail::invoke<ops::Conv2D>(detail::conv_attrs(options), {caller}, std::forward<X>(images),
                                     std::forward<Filter>(filter));
}

}  // namespace tfe

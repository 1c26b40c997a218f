#pragma once

// The adjoint of `conv2d`, as a layer that enlarges images.

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "tfe/ops/conv.hpp"
#include "tfe/ops/tile.hpp"

namespace tfe {

/// Those of the convolution that is transposed, and what they leave open about its input.
struct Conv2DTransposeOptions {
  HeightWidth strides = 1;           ///< As in `Conv2DOptions`.
  Padding padding = Padding::Valid;  ///< As in `Conv2DOptions`.
  /// Top, bottom, left and right, for `Padding::Explicit`. They are cut from the result.
  std::array<std::int64_t, 4> explicit_paddings{};
  HeightWidth dilations = 1;                  ///< As in `Conv2DOptions`.
  DataFormat data_format = DataFormat::NHWC;  ///< As in `Conv2DOptions`.
  std::int64_t groups = 1;                    ///< How many groups its channels fall into.
  /// Any size that the convolution takes to that of the images. If left out, it is their size times
  /// the stride under `Padding::Same`, and otherwise the smallest.
  std::optional<HeightWidth> output_size{};
};

namespace detail {

/// The default size of a transposed convolution's result along `axis`.
inline Result<std::int64_t> transposed_size(const ops::Conv2D::Attrs& conv, const Shape& images,
                                            int axis, std::int64_t window) {
  if (images[axis] > largest_window_setting || window > largest_window_setting) {
    return invalid_argument("a window of {} can't spread axis {} of shape {}", window, axis,
                            images);
  }
  if (conv.padding == Padding::Same) return images[axis] * conv.strides[axis];
  const std::int64_t whole =
      (images[axis] - 1) * conv.strides[axis] + (window - 1) * conv.dilations[axis] + 1;
  if (conv.padding == Padding::Valid) return whole;
  return whole - conv.explicit_paddings[2 * axis] - conv.explicit_paddings[2 * axis + 1];
}

inline Result<ops::Conv2DBackpropInput::Attrs> transposed_attrs(
    const Conv2DTransposeOptions& options, const Shape& images, const Shape& filter) {
  const DataFormat format = options.data_format;
  const ops::Conv2D::Attrs conv = conv_attrs(
      {options.strides, options.padding, options.explicit_paddings, options.dilations, format});
  TFE_TRY(ops::Conv2D::shape(conv, Shape::unknown_rank(), filter));
  Shape result = TFE_TRY(with_rank(images, 4, "the images"));
  const ImageAxes axes = image_axes(format);
  if (options.groups < 1 || filter[3] != images[axes.channels]) {
    return invalid_argument(
        "the filter's last axis must match the images' channels, in one group or more; got images "
        "{}, filter {} and {} groups",
        images, filter, options.groups);
  }
  result[axes.channels] = TFE_TRY(multiply_sizes(filter[2], options.groups));
  if (options.output_size) {
    result[axes.rows] = options.output_size->height;
    result[axes.columns] = options.output_size->width;
  } else {
    result[axes.rows] = TFE_TRY(transposed_size(conv, images, axes.rows, filter[0]));
    result[axes.columns] = TFE_TRY(transposed_size(conv, images, axes.columns, filter[1]));
  }
  TFE_TRY(check_requested(result));
  if (const Shape back = TFE_TRY(ops::Conv2D::shape(conv, result, filter)); back != images) {
    return invalid_argument("a convolution takes images {} to {}, not to {}", result, back, images);
  }
  return ops::Conv2DBackpropInput::Attrs{conv, result};
}

}  // namespace detail

/// Spreads each pixel over a window of the result: the gradient of `conv2d` for its input. The
/// filter is that convolution's, so its shape is [height, width, out channels / groups, in
/// channels].
template <TensorLike X, TensorLike Filter>
Result<detail::HandleOf<X>> conv2d_transpose(X&& images, Filter&& filter,
                                             const Conv2DTransposeOptions& options = {},
                                             Location caller = Location::current()) {
  using Def = ops::Conv2DBackpropInput;
  const auto x = TFE_TRY(detail::handle_of(std::forward<X>(images), Def::name, caller));
  const auto w = TFE_TRY(detail::handle_of(std::forward<Filter>(filter), Def::name, caller));
  const Shape x_shape = TFE_TRY(detail::full_shape(x));
  const Shape w_shape = TFE_TRY(detail::full_shape(w));
  const auto attrs = detail::transposed_attrs(options, x_shape, w_shape);
  if (!attrs) return detail::attribute(attrs.error(), Def::name, caller);
  return detail::invoke<Def>(*attrs, {caller}, w, x);
}

}  // namespace tfe

#pragma once

// Three-dimensional convolution. It and its two backward ops are each other's gradients.

#include <string_view>
#include <utility>

#include "tfe/ops/conv.hpp"
#include "tfe/ops/volume_attrs.hpp"

namespace tfe {

/// The options of `conv3d`.
struct Conv3DOptions {
  DepthHeightWidth strides = 1;  ///< How far the window moves at a time.
  /// `Valid` or `Same`.
  Padding padding = Padding::Valid;
  DepthHeightWidth dilations = 1;              ///< How far apart the filter's taps are.
  DataFormat data_format = DataFormat::NDHWC;  ///< Where the channels are.
};

namespace ops {

struct Conv3D {
  static constexpr std::string_view name = "Conv3D";
  static constexpr std::string_view arguments = "input:T filter:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  /// The lists have an entry for each of the five axes.
  struct Attrs {
    Ints strides = {1, 1, 1, 1, 1};
    Padding padding = Padding::Valid;
    DataFormat data_format = DataFormat::NDHWC;
    Ints dilations = {1, 1, 1, 1, 1};
    void describe(auto& fields) {
      fields.required("strides", strides);
      fields.attribute("dilations", dilations);
      detail::describe_volume_layout(fields, padding, data_format);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& input, const Shape& filter);

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op);
};

/// (filter, dy): the gradient for the input.
struct Conv3DBackpropInputV2 : detail::ConvInputGradient<Conv3D> {
  static constexpr std::string_view name = "Conv3DBackpropInputV2";
  static constexpr std::string_view arguments = "input_sizes:Tshape filter:T out_backprop:T";
  static constexpr DTypeSet dtypes = dtypes::floating;

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op);
};

/// (input, dy): the gradient for the filter.
struct Conv3DBackpropFilterV2 : detail::ConvFilterGradient<Conv3D, Conv3DBackpropInputV2> {
  static constexpr std::string_view name = "Conv3DBackpropFilterV2";
  static constexpr std::string_view arguments = "input:T filter_sizes:int32 out_backprop:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
};

template <class Tensor>
Result<Tensor> Conv3D::gradient(const Attrs& attrs, Backward<Tensor>& op) {
  if (op.wrt() == 0) {
    return detail::invoke<Conv3DBackpropInputV2>({attrs, op.shape()}, {}, op.input(1), op.dy());
  }
  return detail::invoke<Conv3DBackpropFilterV2>({attrs, op.shape()}, {}, op.input(0), op.dy());
}

template <class Tensor>
Result<Tensor> Conv3DBackpropInputV2::gradient(const Attrs& attrs, Backward<Tensor>& op) {
  if (op.wrt() == 1) return detail::invoke<Conv3D>(attrs.conv, {}, op.dy(), op.input(0));
  return detail::invoke<Conv3DBackpropFilterV2>({attrs.conv, op.shape()}, {}, op.dy(), op.input(1));
}

}  // namespace ops

namespace detail {

inline Result<VolumeConvGeometry> conv_geometry(const ops::Conv3D::Attrs& attrs, const Shape& input,
                                                const Shape& filter_shape) {
  const Shape filter = TFE_TRY(with_rank(filter_shape, 5, "the filter"));
  const VolumeGeometry window = TFE_TRY(
      volume_geometry({attrs.strides, attrs.dilations, attrs.padding, {}, attrs.data_format}, input,
                      {filter[0], filter[1], filter[2]}));
  const ConvGeometry plane = TFE_TRY(with_groups(window.plane, input, filter));
  return VolumeConvGeometry{window.depth, plane};
}

struct Conv3DOps : TypeList<ops::Conv3D, ops::Conv3DBackpropInputV2, ops::Conv3DBackpropFilterV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<Conv3DOps> Def>
struct OpFamily<Def> : std::type_identity<Conv3DOps> {};

}  // namespace detail

inline Result<Shape> ops::Conv3D::shape(const Attrs& attrs, const Shape& input,
                                        const Shape& filter) {
  const auto [depth, plane] = TFE_TRY(detail::conv_geometry(attrs, input, filter));
  return detail::output_shape(detail::VolumeGeometry{depth, plane.window}, plane.out_channels,
                              attrs.data_format);
}

/// Cross-correlates volumes with a filter of shape [depth, height, width, in channels, out
/// channels]. A filter with a fraction of the volumes' channels makes a grouped convolution.
template <TensorLike X, TensorLike Filter>
auto conv3d(X&& volumes, Filter&& filter, const Conv3DOptions& options = {},
            Location caller = Location::current()) {
  const DataFormat format = options.data_format;
  return detail::invoke<ops::Conv3D>(
      {detail::per_volume_axis(options.strides, format), options.padding, format,
       detail::per_volume_axis(options.dilations, format)},
      {caller}, std::forward<X>(volumes), std::forward<Filter>(filter));
}

}  // namespace tfe

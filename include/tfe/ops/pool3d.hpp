#pragma once

// Three-dimensional pooling. The part of a window that lies inside a volume is a box, so pooling
// each plane and then along the depth gives the same maximum, first position and mean.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/known_sizes.hpp"
#include "tfe/ops/pool.hpp"
#include "tfe/ops/reshape.hpp"
#include "tfe/ops/tile.hpp"
#include "tfe/ops/volume_attrs.hpp"

namespace tfe {

/// The options of `max_pool3d` and `avg_pool3d`.
struct Pool3DOptions {
  DepthHeightWidth window = 2;  ///< In voxels.
  /// The window's size, if left out.
  DepthHeightWidth strides = window;
  /// `Valid` or `Same`.
  Padding padding = Padding::Valid;
  DataFormat data_format = DataFormat::NDHWC;  ///< Where the channels are.
};

namespace detail {

/// A 2-D pool, and the shape in which it takes its input.
struct PoolStage {
  Shape images;
  Pooling::Attrs attrs;
};

struct VolumePoolPlan {
  PoolStage planes, depth;
  Shape result;
};

struct VolumePoolAttrs {
  /// The lists have an entry for each of the five axes.
  Ints ksize{};
  Ints strides{};
  Padding padding = Padding::Valid;
  DataFormat data_format = DataFormat::NDHWC;
  void describe(auto& fields) {
    fields.required("ksize", ksize);
    fields.required("strides", strides);
    describe_volume_layout(fields, padding, data_format);
  }

  static VolumePoolAttrs from(const Pool3DOptions& options) {
    const DataFormat format = options.data_format;
    return {per_volume_axis(options.window, format), per_volume_axis(options.strides, format),
            options.padding, format};
  }

  /// Only the batch size of `x` may be unknown, which `reshape` then works out.
  [[nodiscard]] Result<VolumePoolPlan> plan(const Shape& x) const {
    const DepthHeightWidth window = TFE_TRY(along_volume(ksize, "the window", data_format));
    const VolumeGeometry geometry =
        TFE_TRY(volume_geometry({strides, {1, 1, 1, 1, 1}, padding, {}, data_format}, x, window));
    const auto& [batch, rows, columns, channels] = geometry.plane;
    const WindowAxis& depth = geometry.depth;
    const Shape result = output_shape(geometry, channels, data_format);

    const int axis = depth_axis(data_format);
    const bool channels_last = data_format == DataFormat::NDHWC;
    const std::int64_t stacks = TFE_TRY(multiply_sizes(batch, channels_last ? 1 : channels));
    const std::int64_t planes =
        TFE_TRY(multiply_sizes(channels_last ? batch : channels, depth.input));
    const Shape images = channels_last ? Shape{planes, rows.input, columns.input, channels}
                                       : Shape{batch, planes, rows.input, columns.input};
    return VolumePoolPlan{{images, Pooling::from({{rows.window, columns.window},
                                                  {rows.stride, columns.stride},
                                                  padding,
                                                  {},
                                                  data_format})},
                          {{stacks, depth.input, 1, result.num_elements(axis + 1, 5)},
                           Pooling::from({{depth.window, 1}, {depth.stride, 1}, padding})},
                          result};
  }
};

template <class PlanePool>
struct VolumePool {
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr bool composite = true;
  using Attrs = VolumePoolAttrs;
  using Inputs = SameArgs<1>;
  using Outputs = SameArgs<1>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    const Shape volumes = TFE_TRY(shape_known_along(x, {1, 2, 3, 4}));
    const VolumePoolPlan plan = TFE_TRY(attrs.plan(volumes));
    Result<Tensor> y = x;
    for (const PoolStage* stage : {&plan.planes, &plan.depth}) {
      y = detail::invoke<PlanePool>(stage->attrs, {}, tfe::reshape(y, stage->images));
    }
    return tfe::reshape(y, plan.result);
  }
};

}  // namespace detail

namespace ops {

struct MaxPool3D : detail::VolumePool<MaxPool> {
  static constexpr std::string_view name = "MaxPool3D";
  static constexpr std::string_view arguments = "input:T";
};

struct AvgPool3D : detail::VolumePool<AvgPool> {
  static constexpr std::string_view name = "AvgPool3D";
  static constexpr std::string_view arguments = "input:T";
};

}  // namespace ops

namespace detail {
struct Pool3DOps : TypeList<ops::MaxPool3D, ops::AvgPool3D> {
  static PrecompiledTable precompiled();
};
template <MemberOf<Pool3DOps> Def>
struct OpFamily<Def> : std::type_identity<Pool3DOps> {};
}  // namespace detail

/// `max_pool` over volumes.
template <TensorLike X>
auto max_pool3d(X&& volumes, const Pool3DOptions& options = {},
                Location caller = Location::current()) {
  return detail::invoke<ops::MaxPool3D>(detail::VolumePoolAttrs::from(options), {caller},
                                        std::forward<X>(volumes));
}

/// `avg_pool` over volumes.
template <TensorLike X>
auto avg_pool3d(X&& volumes, const Pool3DOptions& options = {},
                Location caller = Location::current()) {
  return detail::invoke<ops::AvgPool3D>(detail::VolumePoolAttrs::from(options), {caller},
                                        std::forward<X>(volumes));
}

}  // namespace tfe

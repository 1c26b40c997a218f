#pragma once

// Two-dimensional pooling.

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/window_attrs.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {

/// The options of `max_pool` and `avg_pool`.
struct PoolOptions {
  HeightWidth window = 2;  ///< In pixels.
  /// The window's size, if left out.
  HeightWidth strides = window;
  Padding padding = Padding::Valid;  ///< What is added around the images.
  /// Top, bottom, left and right, for `Padding::Explicit`; each smaller than the window.
  std::array<std::int64_t, 4> explicit_paddings{};
  DataFormat data_format = DataFormat::NHWC;  ///< Where the channels are.
};

namespace detail {

struct Pooling {
  /// The lists have an entry, or a pair, for each of the four axes.
  struct Attrs {
    Ints ksize{};
    Ints strides{};
    Padding padding = Padding::Valid;
    Ints explicit_paddings{};
    DataFormat data_format = DataFormat::NHWC;
    void describe(auto& fields) {
      fields.required("ksize", ksize);
      fields.required("strides", strides);
      fields.attribute("explicit_paddings", explicit_paddings);
      describe_layout(fields, padding, data_format);
    }
  };

  static Result<WindowGeometry> geometry(const Attrs& attrs, const Shape& input) {
    TFE_TRY(check_per_axis(attrs.ksize, "the window", attrs.data_format));
    const ImageAxes axes = image_axes(attrs.data_format);
    Result<WindowGeometry> result = window_geometry(
        {attrs.strides, {1, 1, 1, 1}, attrs.padding, attrs.explicit_paddings, attrs.data_format},
        input, {attrs.ksize[axes.rows], attrs.ksize[axes.columns]});
    for (std::size_t side = 0; result && side < attrs.explicit_paddings.size(); ++side) {
      if (attrs.explicit_paddings[side] >= attrs.ksize[side / 2]) {
        return invalid_argument("paddings {} must be smaller than the window {}",
                                attrs.explicit_paddings, attrs.ksize);
      }
    }
    return result;
  }

  static Result<Shape> shape(const Attrs& attrs, const Shape& input) {
    const WindowGeometry window = TFE_TRY(geometry(attrs, input));
    return output_shape(window, window.channels, attrs.data_format);
  }

  static Attrs from(const PoolOptions& options) {
    const DataFormat format = options.data_format;
    return {per_axis(options.window, format), per_axis(options.strides, format), options.padding,
            per_axis(options.explicit_paddings, options.padding, format), format};
  }
};

/// Base of the ops (input, output, values) that move values between each window and its maximum.
/// They are linear in the values, and each other's gradients.
template <class Reverse>
struct FollowsMaxima {
  using Attrs = Pooling::Attrs;
  static constexpr DTypeSet dtypes = dtypes::real;

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    if (op.wrt() != 2) return zeros_like(op.input(op.wrt()));
    return detail::invoke<Reverse>(attrs, {}, op.input(0), op.input(1), op.dy());
  }
};

}  // namespace detail

namespace ops {

struct MaxPoolGradGrad;

struct MaxPoolGrad : detail::FollowsMaxima<MaxPoolGradGrad> {
  static constexpr std::string_view name = "MaxPoolGrad";
  static constexpr std::string_view arguments = "orig_input:T orig_output:T grad:T";
  static Result<Shape> shape(const Attrs& attrs, const Shape& input, const Shape& output,
                             const Shape& dy) {
    const Result<Shape> pooled = detail::Pooling::shape(attrs, input);
    TFE_TRY(detail::check_matches(output, pooled, "the pooled output"));
    TFE_TRY(detail::check_matches(dy, pooled, "dy"));
    return input;
  }
};

struct MaxPoolGradGrad : detail::FollowsMaxima<MaxPoolGrad> {
  static constexpr std::string_view name = "MaxPoolGradGrad";
  static constexpr std::string_view arguments = "orig_input:T orig_output:T grad:T";
  static Result<Shape> shape(const Attrs& attrs, const Shape& input, const Shape& output,
                             const Shape& ddx) {
    Result<Shape> pooled = detail::Pooling::shape(attrs, input);
    TFE_TRY(detail::check_matches(output, pooled, "the pooled output"));
    TFE_TRY(detail::check_matches(ddx, input, "the gradient"));
    return pooled;
  }
};

struct MaxPool : detail::Pooling {
  static constexpr std::string_view name = "MaxPool";
  static constexpr std::string_view arguments = "input:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<MaxPoolGrad>(attrs, {}, op.input(0), op.output(), op.dy());
  }
};

struct AvgPool : detail::Pooling {
  static constexpr std::string_view name = "AvgPool";
  static constexpr std::string_view arguments = "value:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op);
};

struct AvgPoolGrad {
  static constexpr std::string_view name = "AvgPoolGrad";
  static constexpr std::string_view arguments = "orig_input_shape:int32 grad:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    AvgPool::Attrs pool{};
    Shape orig_input_shape{};
    void describe(auto& fields) {
      fields.host_input("orig_input_shape", orig_input_shape);
      pool.describe(fields);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& dy) {
    TFE_TRY(detail::check_requested(attrs.orig_input_shape));
    TFE_TRY(detail::check_matches(dy, AvgPool::shape(attrs.pool, attrs.orig_input_shape), "dy"));
    return attrs.orig_input_shape;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<AvgPool>(attrs.pool, {}, op.dy());
  }
};

template <class Tensor>
Result<Tensor> AvgPool::gradient(const Attrs& attrs, Backward<Tensor>& op) {
  return detail::invoke<AvgPoolGrad>({attrs, op.shape()}, {}, op.dy());
}

}  // namespace ops

namespace detail {
struct PoolOps : TypeList<ops::MaxPool, ops::MaxPoolGrad, ops::MaxPoolGradGrad, ops::AvgPool,
                          ops::AvgPoolGrad> {
  static PrecompiledTable precompiled();
};
template <MemberOf<PoolOps> Def>
struct OpFamily<Def> : std::type_identity<PoolOps> {};
}  // namespace detail

/// The largest value in each window of each channel; NaN if there is one. The gradient goes to the
/// first such value.
template <TensorLike X>
auto max_pool(X&& images, const PoolOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::MaxPool>(detail::Pooling::from(options), {caller},
                                      std::forward<X>(images));
}

/// The mean of each window of each channel. Padding is not counted.
template <TensorLike X>
auto avg_pool(X&& images, const PoolOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::AvgPool>(detail::Pooling::from(options), {caller},
                                      std::forward<X>(images));
}

}  // namespace tfe

#pragma once

// Other spellings of normalisation, pooling and convolution.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/ops/composer.hpp"

namespace tfe {
namespace detail::composed {

/// The positions [first, last) that each window covers along an axis.
struct WindowAxis {
  WindowAxis(std::int64_t inputs, std::int64_t outputs, std::int64_t window, std::int64_t step,
             bool padded)
      : size(inputs), width(window), stride(step) {
    if (padded) before = std::max<std::int64_t>((outputs - 1) * step - inputs + window, 0) / 2;
  }

  [[nodiscard]] std::pair<std::int64_t, std::int64_t> operator[](std::int64_t output) const {
    const std::int64_t first = output * stride - before;
    return {std::max<std::int64_t>(first, 0), first + std::min(width, size - first)};
  }

  std::int64_t size;
  std::int64_t width;
  std::int64_t stride;
  std::int64_t before = 0;
};

/// Where the first largest element is in each window of NHWC `images` that MaxPool has accepted.
inline Value places_of_maxima(const Composer& c, const AnyTensor& images, const Shape& pooled) {
  const Ints window = TFE_TRY(c.attr<Ints>("ksize"));
  const Ints strides = TFE_TRY(c.attr<Ints>("strides"));
  if (window[0] != 1 || window[3] != 1 || strides[0] != 1 || strides[3] != 1) {
    return invalid_argument("it pools over rows and columns only, got ksize {}", window);
  }
  const bool padded = TFE_TRY(c.attr<std::string>("padding")) == "SAME";
  const bool counts_batch = TFE_TRY(c.attr("include_batch_in_index", false));
  const Shape& shape = images.shape();
  const WindowAxis rows(shape[1], pooled[1], window[1], strides[1], padded);
  const WindowAxis columns(shape[2], pooled[2], window[2], strides[2], padded);
  Ints places;
  for (std::int64_t i = 0; i < pooled.num_elements(); ++i) {
    TFE_TRY(c.call.check_stop());
    const std::int64_t pixel = i / pooled[3];
    const std::int64_t image = pixel / pooled[2] / pooled[1] * shape.num_elements(1, 4);
    const auto [top, bottom] = rows[pixel / pooled[2] % pooled[1]];
    const auto [left, right] = columns[pixel % pooled[2]];
    std::int64_t best = -1;
    for (std::int64_t y = top; y < bottom; ++y) {
      for (std::int64_t x = left; x < right; ++x) {
        const std::int64_t at = image + (y * shape[2] + x) * shape[3] + i % pooled[3];
        if (best < 0 || real_at(images, at) > real_at(images, best)) best = at;
      }
    }
    places.push_back(counts_batch ? best : best - image);
  }
  return make_integers(c.call, places, TFE_TRY(c.attr("Targmax", DType::Int64)), pooled);
}

}  // namespace detail::composed

namespace ops {

struct FusedBatchNormV2 : detail::composed::Op<FusedBatchNormV2> {
  static constexpr std::string_view name = "FusedBatchNormV2";
  static constexpr std::string_view arguments = "x:T scale:U offset:U mean:U variance:U";
  static constexpr std::string_view results =
      "y:T batch_mean:U batch_variance:U reserve_space_1:U reserve_space_2:U";
  static constexpr std::string_view uses = "FusedBatchNormV3";
  static Status compose(Composer& c) {
    TFE_TRY(c.give_all(c.call.run(uses, c.call.inputs, c.attrs)));
    c.call.outputs.pop_back();
    return {};
  }
};

struct FusedBatchNormGradV2 : detail::composed::Op<FusedBatchNormGradV2> {
  static constexpr std::string_view name = "FusedBatchNormGradV2";
  static constexpr std::array aliases = {"FusedBatchNormGrad"};
  static constexpr std::string_view arguments =
      "y_backprop:T x:T scale:float32 reserve_space_1:U reserve_space_2:U";
  static constexpr std::string_view results =
      "x_backprop:T scale_backprop:U offset_backprop:U reserve_space_3:U reserve_space_4:U";
  static constexpr std::string_view uses = "FusedBatchNormGradV3";
  static Status compose(Composer& c) {
    return c.give_all(c.all(uses, {c[0], c[1], c[2], c[3], c[4], c[4]}, c.attrs));
  }
};

struct BatchNormWithGlobalNormalization : detail::composed::Op<BatchNormWithGlobalNormalization> {
  static constexpr std::string_view name = "BatchNormWithGlobalNormalization";
  static constexpr std::string_view arguments = "t:T m:T v:T beta:T gamma:T";
  static constexpr std::string_view results = "result:T";
  static constexpr std::string_view uses = "AddV2 Mul Rsqrt Sub";
  static Status compose(Composer& c) {
    TFE_TRY(detail::with_rank(c[0].shape(), 4, "t"));
    for (std::size_t i = 1; i < 5; ++i) TFE_TRY(detail::with_rank(c[i].shape(), 1, "a statistic"));
    if (!dtypes::floating.contains(c[0].dtype())) {
      return invalid_argument("it doesn't take {} tensors", c[0].dtype());
    }
    const Value epsilon = c.number(TFE_TRY(c.attr<double>("variance_epsilon")));
    Value scale = c("Rsqrt", {c("AddV2", {c[2], epsilon})});
    if (TFE_TRY(c.attr<bool>("scale_after_normalization"))) scale = c("Mul", {scale, c[4]});
    return c.give(c("AddV2", {c("Mul", {c("Sub", {c[0], c[1]}), scale}), c[3]}));
  }
};

/// The sums over nearby channels are products with a band of ones.
struct LRNGrad : detail::composed::Op<LRNGrad> {
  static constexpr std::string_view name = "LRNGrad";
  static constexpr std::string_view arguments = "input_grads:T input_image:T output_image:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "AddV2 BatchMatMulV2 Div Mul Pow Sub";
  static constexpr std::int64_t max_channels = 4096;
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const Shape shape = TFE_TRY(detail::with_rank(TFE_TRY(shape_of(c[0])), 4, "input_grads"));
    const std::int64_t radius = TFE_TRY(c.attr("depth_radius", std::int64_t{5}));
    if (TFE_TRY(shape_of(c[1])) != shape || TFE_TRY(shape_of(c[2])) != shape) {
      return invalid_argument("the images must have shape {}, got {} and {}", shape, c[1].shape(),
                              c[2].shape());
    }
    if (!dtypes::floating.contains(c[0].dtype()) || radius < 0) {
      return invalid_argument("it takes floats and a radius of at least 0, got {} and {}",
                              c[0].dtype(), radius);
    }
    if (shape.num_elements() == 0) return c.give(c[0]);
    const std::int64_t depth = shape[3];
    if (depth > max_channels) {
      return fail(Code::ResourceExhausted, "it takes at most {} channels, got {}", max_channels,
                  depth);
    }
    const AnyTensor band = TFE_TRY(c.call.allocate(c[0].dtype(), {depth, depth}));
    for (std::int64_t i = 0; i < band.size(); ++i) {
      set_number(band, i, std::abs(i / depth - i % depth) <= radius ? 1 : 0);
    }
    const auto nearby = [&](const Value& x, double factor) {
      return c("Mul", {c("BatchMatMulV2", {x, band}), c.number(factor)});
    };
    const double alpha = TFE_TRY(c.attr("alpha", 1.0));
    const double beta = TFE_TRY(c.attr("beta", 0.5));
    const Value bias = c.number(TFE_TRY(c.attr("bias", 1.0)));
    const Value norm = c("AddV2", {nearby(c("Mul", {c[1], c[1]}), alpha), bias});
    const Value direct = c("Mul", {c[0], c("Pow", {norm, c.number(-beta)})});
    const Value shared = nearby(c("Div", {c("Mul", {c[0], c[2]}), norm}), 2 * alpha * beta);
    return c.give(c("Sub", {direct, c("Mul", {c[1], shared})}));
  }
};

struct MaxPoolV2 : detail::composed::Op<MaxPoolV2> {
  static constexpr std::string_view name = "MaxPoolV2";
  static constexpr std::string_view arguments = "input:T ksize:int32 strides:int32";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MaxPool";
  static Status compose(Composer& c) {
    detail::ByName<AttrValue> attrs = c.attrs;
    attrs.insert_or_assign("ksize", TFE_TRY(detail::composed::integers_of(c[1], "ksize")));
    attrs.insert_or_assign("strides", TFE_TRY(detail::composed::integers_of(c[2], "strides")));
    return c.give(c(uses, {c[0]}, std::move(attrs)));
  }
};

struct MaxPoolWithArgmax : detail::composed::Op<MaxPoolWithArgmax> {
  static constexpr std::string_view name = "MaxPoolWithArgmax";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:T argmax:Targmax";
  static constexpr std::string_view uses = "MaxPool";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    detail::ByName<AttrValue> attrs = c.attrs;
    attrs.erase("data_format");
    attrs.erase("explicit_paddings");
    TFE_TRY(c.give(c(uses, {c[0]}, std::move(attrs))));
    // An executor reports here what MaxPool refused.
    const Shape pooled = TFE_TRY(detail::resolve(c.call.outputs[0])).shape();
    return c.give(places_of_maxima(c, TFE_TRY(detail::on_host(c[0])), pooled));
  }
};

struct InTopK : detail::composed::Op<InTopK> {
  static constexpr std::string_view name = "InTopK";
  static constexpr std::string_view arguments = "predictions:float32 targets:T";
  static constexpr std::string_view results = "precision:bool";
  static constexpr std::string_view uses = "InTopKV2";
  static Status compose(Composer& c) {
    const std::int64_t k = TFE_TRY(c.attr<std::int64_t>("k"));
    return c.give(c(uses, {c[0], c[1], detail::composed::make_integer(c.call, k, c[1].dtype())}));
  }
};

struct Conv3DBackpropInput : detail::composed::Op<Conv3DBackpropInput> {
  static constexpr std::string_view name = "Conv3DBackpropInput";
  static constexpr std::string_view arguments = "input:T filter:T out_backprop:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Conv3DBackpropInputV2";
  static Status compose(Composer& c) {
    const Value sizes = c.integers(TFE_TRY(detail::composed::shape_of(c[0])).sizes());
    return c.give(c(uses, {sizes, c[1], c[2]}, c.attrs));
  }
};

struct Conv3DBackpropFilter : detail::composed::Op<Conv3DBackpropFilter> {
  static constexpr std::string_view name = "Conv3DBackpropFilter";
  static constexpr std::string_view arguments = "input:T filter:T out_backprop:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Conv3DBackpropFilterV2";
  static Status compose(Composer& c) {
    const Value sizes = c.integers(TFE_TRY(detail::composed::shape_of(c[1])).sizes());
    return c.give(c(uses, {c[0], sizes, c[2]}, c.attrs));
  }
};

/// Over two or three axes, after any number of batch axes.
struct Conv : detail::composed::Op<Conv> {
  static constexpr std::string_view name = "Conv";
  static constexpr std::string_view arguments = "input:T filter:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Conv2D Conv3D Reshape";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const Shape shape = TFE_TRY(shape_of(c[0]));
    const int rank = TFE_TRY(shape_of(c[1])).rank();
    const int batch_axes = TFE_TRY(c.attr("batch_dims", 1));
    if ((rank != 4 && rank != 5) || batch_axes < 0 || shape.rank() - rank + 1 != batch_axes) {
      return invalid_argument("input {} with {} batch axes doesn't suit a 2-D or 3-D filter {}",
                              shape, batch_axes, c[1].shape());
    }
    const bool first = TFE_TRY(c.attr("data_format", std::string())) == "CHANNELS_FIRST";
    constexpr std::array formats = {"NHWC", "NCHW", "NDHWC", "NCDHW"};
    detail::ByName<AttrValue> attrs = c.attrs;
    attrs.insert_or_assign("data_format", formats[(rank == 4 ? 0U : 2U) + (first ? 1U : 0U)]);
    if (TFE_TRY(c.attr("dilations", Ints())).empty()) attrs.erase("dilations");
    const Shape each = detail::axes_of(shape, batch_axes, shape.rank());
    const Value x = c.reshape(c[0], detail::joined({shape.num_elements(0, batch_axes)}, each));
    const AnyTensor y = TFE_TRY(c(rank == 4 ? "Conv2D" : "Conv3D", {x, c[1]}, std::move(attrs)));
    const Shape result = detail::axes_of(TFE_TRY(shape_of(y)), 1, rank);
    return c.give(c.reshape(y, detail::joined(detail::axes_of(shape, 0, batch_axes), result)));
  }
};

/// This and the next are what TensorFlow 1's `optimize_for_inference` leaves.
struct FusedPadConv2D : detail::composed::Op<FusedPadConv2D> {
  static constexpr std::string_view name = "FusedPadConv2D";
  static constexpr std::string_view arguments = "input:T paddings:int32 filter:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Conv2D MirrorPad";
  static Status compose(Composer& c) {
    return c.give(c("Conv2D", {c("MirrorPad", {c[0], c[1]}, c.attrs), c[2]}, c.attrs));
  }
};

struct FusedResizeAndPadConv2D : detail::composed::Op<FusedResizeAndPadConv2D> {
  static constexpr std::string_view name = "FusedResizeAndPadConv2D";
  static constexpr std::string_view arguments = "input:T size:int32 paddings:int32 filter:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Conv2D MirrorPad ResizeBilinear";
  static Status compose(Composer& c) {
    const bool corners = TFE_TRY(c.attr("resize_align_corners", false));
    const Value resized = c("ResizeBilinear", {c[0], c[1]}, {{"align_corners", corners}});
    return c.give(c("Conv2D", {c("MirrorPad", {resized, c[2]}, c.attrs), c[3]}, c.attrs));
  }
};

}  // namespace ops

namespace detail {
using OlderLayerOps = TypeList<
    ops::FusedBatchNormV2, ops::FusedBatchNormGradV2, ops::BatchNormWithGlobalNormalization,
    ops::LRNGrad, ops::MaxPoolV2, ops::MaxPoolWithArgmax, ops::InTopK, ops::Conv3DBackpropInput,
    ops::Conv3DBackpropFilter, ops::Conv, ops::FusedPadConv2D, ops::FusedResizeAndPadConv2D>;
}  // namespace detail
}  // namespace tfe

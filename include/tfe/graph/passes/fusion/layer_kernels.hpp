#pragma once

// The kernels of fused layers: a product or a convolution with constant weights, and its tail.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tfe/cpu/conv/conv2d.hpp"
#include "tfe/cpu/conv/packed_conv.hpp"
#include "tfe/cpu/gemm/packed.hpp"
#include "tfe/graph/passes/fusion/fused_op.hpp"
#include "tfe/graph/passes/fusion/weights.hpp"
#include "tfe/ops/conv.hpp"

namespace tfe::detail::fusion {

/// The ranks and last axes that a tensor must have.
struct ShapeRule {
  int least_rank = 0;
  int most_rank = Shape::max_rank;
  Shape last_axes{};

  [[nodiscard]] bool admits(const Shape& shape) const {
    return shape.rank() >= std::max(least_rank, last_axes.rank()) && shape.rank() <= most_rank &&
           std::equal(last_axes.begin(), last_axes.end(), shape.end() - last_axes.rank());
  }
};

/// What follows a layer's sums. After the layer's own input, a call has those of `view` and then
/// the residual.
struct Tail {
  /// Only reshapes the sums.
  std::optional<BoundOp> view{};
  /// For the result, so that the constants that went into `scale` and `bias` are per channel.
  ShapeRule rule{};
  std::vector<float> scale{}, bias{};
  bool has_residual = false;
  Epilogue activation{};

  /// An uninitialised result for sums of this shape, or null if the tail doesn't suit them.
  [[nodiscard]] Result<AnyTensor> allocate(const Call& call, const Shape& sums) const {
    AnyTensor result = TFE_TRY(call.site.device->allocate(DType::Float32, sums));
    if (view) {
      Tensors inputs;
      inputs.push_back(result);
      if (call.inputs.size() > (has_residual ? 2U : 1U)) inputs.push_back(call.input(1));
      // It shares its input's buffer, and reads no element.
      const Result<Tensors> viewed = (*view)({inputs.data(), inputs.size()}, call.site);
      if (!viewed) return AnyTensor();
      result = (*viewed)[0];
    }
    const AnyTensor& last = call.inputs.back().tensor();
    const bool adds = !has_residual || (holds_floats(last) && last.shape() == result.shape());
    if (!adds || !rule.admits(result.shape())) return AnyTensor();
    return result;
  }

  [[nodiscard]] Epilogue epilogue(const Call& call) const {
    Epilogue all = activation;
    if (!scale.empty()) {
      all.scale = scale.data();
      all.bias = bias.data();
    }
    if (has_residual) all.residual = floats_of(call.inputs.back().tensor());
    return all;
  }
};

/// Sums the input's last axes, which `input_rule` gives, against the weights' first.
class DenseKernel final : public FusedKernel {
 public:
  DenseKernel(std::shared_ptr<const Weights> weights, ShapeRule input_rule, Shape channels,
              Tail tail)
      : weights_(std::move(weights)),
        input_rule_(std::move(input_rule)),
        channels_(std::move(channels)),
        tail_(std::move(tail)) {}

  [[nodiscard]] Result<AnyTensor> run(const KernelContext& context,
                                      const Call& call) const override {
    const View<const float> x(call.input(0));
    if (!input_rule_.admits(x.shape())) return AnyTensor();
    const Shape rows = axes_of(x.shape(), 0, x.rank() - input_rule_.last_axes.rank());
    AnyTensor result = TFE_TRY(tail_.allocate(call, joined(rows, channels_)));
    if (result.is_null()) return result;
    Weights::Packed temporary;
    const Weights::Packed* packed = TFE_TRY(weights_->packed(context, temporary));
    const std::int64_t depth = weights_->layout().depth();
    const PackedProduct product = {.a = x.data(),
                                   .packed_b = floats_of(packed->elements),
                                   .c = View<float>(result).data(),
                                   .rows = {.inner = {rows.num_elements(), {depth, 0}}},
                                   .depth = {.inner = {depth, {1, 0}}},
                                   .epilogue = tail_.epilogue(call)};
    TFE_TRY(PackedMultiplier(context, weights_->layout(), product).run());
    return result;
  }

 private:
  std::shared_ptr<const Weights> weights_;
  ShapeRule input_rule_;
  Shape channels_;
  Tail tail_;
};

/// A convolution of NHWC images with one group, or with one for each channel. An unfused one skips
/// its own padding and multiplies that of a Pad, which differs only if a weight isn't finite.
class ConvKernel final : public FusedKernel {
 public:
  /// `filter_shape` is as `Conv2D` takes it. `channels`, unless it is unknown, is the input's.
  ConvKernel(const std::shared_ptr<Weights>& filter, Shape filter_shape, ops::Conv2D::Attrs attrs,
             std::int64_t channels, Tail tail)
      : filter_(filter),
        filter_shape_(std::move(filter_shape)),
        attrs_(std::move(attrs)),
        channels_(channels),
        tail_(std::move(tail)),
        may_be_depthwise_(filter_shape_[2] == 1 && filter->is_finite()) {}

  [[nodiscard]] Result<AnyTensor> run(const KernelContext& context,
                                      const Call& call) const override {
    const View<const float> x(call.input(0));
    const Result<ConvGeometry> conv = conv_geometry(attrs_, x.shape(), filter_shape_);
    if (!conv || !may_equal(channels_, conv->window.channels)) return AnyTensor();
    const WindowGeometry& window = conv->window;
    const bool depthwise = may_be_depthwise_ && is_plain_depthwise(*conv);
    if (window.rows.output == 0 || window.columns.output == 0 ||
        (!depthwise && (conv->groups != 1 || !is_lightly_padded(window)))) {
      return AnyTensor();
    }
    AnyTensor result =
        TFE_TRY(tail_.allocate(call, output_shape(window, conv->out_channels, DataFormat::NHWC)));
    if (result.is_null()) return result;
    float* const y = View<float>(result).data();
    if (depthwise) {
      TFE_TRY(slide_depthwise(context, forward_slide(*conv, ConvSizes(*conv)), x.data(),
                              floats_of(filter_->source()), tail_.epilogue(call), y));
      return result;
    }
    Weights::Packed temporary;
    if (winograd::pays_off(*conv) && winograd::tile_count(window) >= fewest_winograd_tiles) {
      const winograd::FilterLayout layout(window.channels, conv->out_channels);
      const Weights::Packed* planes = TFE_TRY(filter_->transformed(context, layout, temporary));
      const Epilogue epilogue = tail_.epilogue(call);
      winograd::Convolution convolution(context, *conv, layout, x.data(), epilogue, y);
      if (TFE_TRY(convolution.run(floats_of(planes->elements)))) return result;
    }
    const Weights::Packed* packed = TFE_TRY(filter_->packed(context, temporary));
    if (!packed->finite && meets_padding(window)) return AnyTensor();
    TFE_TRY(packed_conv2d(context, window, x.data(), filter_->layout(), floats_of(packed->elements),
                          tail_.epilogue(call), y));
    return result;
  }

 private:
  /// With fewer, reading the larger filter from memory costs what the products save.
  static constexpr std::int64_t fewest_winograd_tiles = 24;

  std::shared_ptr<const Weights> filter_;
  Shape filter_shape_;
  ops::Conv2D::Attrs attrs_;
  std::int64_t channels_;
  Tail tail_;
  bool may_be_depthwise_;
};

}  // namespace tfe::detail::fusion

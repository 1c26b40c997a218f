#pragma once

// Finds the products and convolutions whose weights are constant.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/passes/fusion/layer_kernels.hpp"
#include "tfe/graph/passes/fusion/rewriter.hpp"
#include "tfe/graph/passes/fusion/tails.hpp"
#include "tfe/ops/depthwise.hpp"
#include "tfe/ops/einsum.hpp"
#include "tfe/ops/matmul.hpp"
#include "tfe/ops/slice.hpp"

namespace tfe::detail::fusion {

/// A product of an input's last axes with the weights' first, or with a transposed matrix.
struct Contraction {
  int axes = 1;
  int least_rank = 2;
  int most_rank = Shape::max_rank;
  int weights_rank = 2;
  bool transposed = false;
};

/// For equations such as "abc,cde->abde" and "...c,cd->...d".
inline std::optional<Contraction> contraction_of(std::string_view equation) {
  const std::size_t comma = equation.find(',');
  const std::size_t arrow = equation.find("->");
  if (arrow == std::string_view::npos || comma > arrow) return std::nullopt;
  std::string_view input = equation.substr(0, comma);
  const std::string_view weights = equation.substr(comma + 1, arrow - comma - 1);
  std::string_view result = equation.substr(arrow + 2);
  const bool any_rank = input.starts_with("...") && result.starts_with("...");
  if (any_rank) {
    input.remove_prefix(3);
    result.remove_prefix(3);
  }
  const std::size_t first = input.find(weights.substr(0, 1));
  if (first == std::string_view::npos || !weights.starts_with(input.substr(first))) {
    return std::nullopt;
  }
  const std::size_t axes = input.size() - first;
  std::string letters = std::string(input).append(weights.substr(axes));
  const auto is_lone_letter = [&](char each) {
    return ((each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z')) &&
           std::ranges::count(letters, each) == 1;
  };
  if (!std::ranges::all_of(letters, is_lone_letter) || result != letters.erase(first, axes)) {
    return std::nullopt;
  }
  const auto rank = static_cast<int>(input.size());
  return Contraction{static_cast<int>(axes), rank, any_rank ? Shape::max_rank : rank,
                     static_cast<int>(weights.size())};
}

inline std::optional<Contraction> contraction_of(const Rewriter& plan, Value sums) {
  if (const auto* attrs = plan.as<ops::MatMul>(sums); attrs != nullptr && !attrs->transpose_a) {
    return Contraction{.most_rank = 2, .transposed = attrs->transpose_b};
  }
  if (const auto* attrs = plan.as<ops::BatchMatMulV2>(sums); attrs != nullptr && !attrs->adj_x) {
    return Contraction{.transposed = attrs->adj_y};
  }
  if (const auto* attrs = plan.as<ops::Einsum>(sums)) return contraction_of(attrs->equation);
  return std::nullopt;
}

/// Turns a Pad around the images of a convolution that has no padding into its own.
inline void absorb_pad(const Rewriter& plan, Layer& layer, ops::Conv2D::Attrs& attrs) {
  const Value padded = layer.inputs[0];
  const auto* pad = plan.as<ops::Pad>(padded);
  if (pad == nullptr || attrs.padding != Padding::Valid || !attrs.explicit_paddings.empty() ||
      !check_paddings(
          {attrs.strides, attrs.dilations, Padding::Explicit, pad->paddings, DataFormat::NHWC})) {
    return;
  }
  attrs.padding = Padding::Explicit;
  attrs.explicit_paddings = pad->paddings;
  layer.nodes.push_back(padded.node);
  layer.inputs[0] = plan.input(padded, 0);
}

class LayerFuser {
 public:
  LayerFuser(Rewriter& plan, const Activations& activations)
      : plan_(plan), activations_(activations) {}

  /// Fuses the layer whose product or convolution gives `sums`, if there is one.
  void fuse(Value sums) {
    if (plan_.node(sums).inputs.size() != 2) return;
    const AnyTensor* weights = plan_.floats(plan_.input(sums, 1));
    if (weights == nullptr) return;
    if (plan_.is<ops::Conv2D, ops::DepthwiseConv2dNative>(sums)) {
      fuse_convolution(sums, *weights);
    } else {
      fuse_product(sums, *weights);
    }
  }

 private:
  void fuse_product(Value sums, const AnyTensor& source) {
    static constexpr OpInfo op = fused_op("FusedMatMul");
    const std::optional<Contraction> product = contraction_of(plan_, sums);
    const Shape& shape = source.shape();
    if (!product || shape.rank() != product->weights_rank) return;
    ShapeRule rule = {product->least_rank, product->most_rank, axes_of(shape, 0, product->axes)};
    Shape channels = axes_of(shape, product->axes, shape.rank());
    if (product->transposed) std::swap(rule.last_axes, channels);
    const auto weights = store_.find(source, channels.num_elements(), product->transposed);
    if (!weights) return;
    Layer layer = {{sums.node}, {plan_.input(sums, 0)}};
    Tail tail = TailMatcher::match(plan_, activations_, sums, channels.num_elements(), layer);
    plan_.replace(std::move(layer.nodes), std::move(layer.inputs), op,
                  std::make_shared<DenseKernel>(weights, rule, channels, std::move(tail)));
  }

  void fuse_convolution(Value sums, const AnyTensor& source) {
    static constexpr OpInfo plain_op = fused_op("FusedConv2D");
    static constexpr OpInfo depthwise_op = fused_op("FusedDepthwiseConv2D");
    const auto* depthwise = plan_.as<ops::DepthwiseConv2dNative>(sums);
    ops::Conv2D::Attrs attrs = depthwise != nullptr ? *depthwise : *plan_.as<ops::Conv2D>(sums);
    Shape shape = source.shape();
    if (shape.rank() != 4 || attrs.data_format != DataFormat::NHWC) return;
    std::int64_t input_channels = Shape::unknown;
    if (depthwise != nullptr) {
      if (shape[3] != 1) return;
      input_channels = shape[2];
      std::swap(shape[2], shape[3]);
    }
    const auto filter = store_.find(source, shape[3], false);
    if (!filter) return;
    Layer layer = {{sums.node}, {plan_.input(sums, 0)}};
    absorb_pad(plan_, layer, attrs);
    Tail tail = TailMatcher::match(plan_, activations_, sums, shape[3], layer);
    plan_.replace(
        std::move(layer.nodes), std::move(layer.inputs),
        depthwise != nullptr ? depthwise_op : plain_op,
        std::make_shared<ConvKernel>(filter, shape, attrs, input_channels, std::move(tail)));
  }

  Rewriter& plan_;
  const Activations& activations_;
  WeightStore store_;
};

}  // namespace tfe::detail::fusion

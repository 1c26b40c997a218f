#pragma once

// Follows a layer's sums through the nodes that an epilogue can do, in this order: a reshape, any
// arithmetic with per-channel constants, a residual add, more biases, and an activation.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tfe/graph/passes/fusion/activations.hpp"
#include "tfe/graph/passes/fusion/layer_kernels.hpp"
#include "tfe/graph/passes/fusion/rewriter.hpp"
#include "tfe/ops/batch_norm.hpp"
#include "tfe/ops/bias.hpp"
#include "tfe/ops/squeeze.hpp"

namespace tfe::detail::fusion {

/// The nodes of a layer so far, and their inputs other than weights.
struct Layer {
  Nodes nodes;
  std::vector<Value> inputs;
};

class TailMatcher {
 public:
  /// Adds to `layer` what it can take after `sums`.
  static Tail match(const Rewriter& plan, const Activations& activations, Value sums,
                    std::int64_t channels, Layer& layer) {
    TailMatcher matcher(plan, layer, sums, static_cast<std::size_t>(channels));
    matcher.advance(&TailMatcher::take_view);
    while (matcher.advance(&TailMatcher::take_affine)) {
    }
    matcher.advance(&TailMatcher::take_residual);
    while (matcher.advance(&TailMatcher::take_affine)) {
    }
    if (!matcher.advance(&TailMatcher::take_activation)) matcher.take_gate(activations);
    return std::move(matcher.tail_);
  }

 private:
  using PerChannel = std::vector<float>;

  TailMatcher(const Rewriter& plan, Layer& layer, Value sums, std::size_t channels)
      : plan_(plan), layer_(layer), value_(sums), channels_(channels) {}

  bool advance(bool (TailMatcher::*take)(Value)) {
    const std::optional<Value> user = plan_.only_user(value_);
    if (!user || !(this->*take)(*user)) return false;
    layer_.nodes.push_back(user->node);
    value_ = *user;
    return true;
  }

  [[nodiscard]] bool comes_first(Value user) const { return plan_.input(user, 0) == value_; }
  [[nodiscard]] Value other_operand(Value user) const {
    return plan_.input(user, comes_first(user) ? 1 : 0);
  }

  // By name, since a Reshape whose sizes are computed has no attributes yet.
  bool take_view(Value user) {
    const PlanNode& node = plan_.node(user);
    const bool computed = !node.op->is_traced() && node.op->name() == ops::Reshape::name;
    if (!(computed || plan_.is<ops::Reshape, ops::Squeeze>(user)) || !comes_first(user))
      return false;
    tail_.view = node.op;
    if (node.inputs.size() > 1) layer_.inputs.push_back(node.inputs[1]);
    return true;
  }

  bool take_residual(Value user) {
    if (!plan_.is<ops::AddV2>(user) || plan_.is_constant(other_operand(user))) return false;
    tail_.has_residual = true;
    layer_.inputs.push_back(other_operand(user));
    return true;
  }

  bool take_activation(Value user) {
    Epilogue& activation = tail_.activation;
    if (plan_.is<ops::Relu, ops::Relu6>(user)) activation.low = 0;
    if (plan_.is<ops::Relu6>(user)) activation.high = 6;
    if (plan_.is<ops::Tanh>(user)) activation.curve = curves::apply<fn::Tanh>;
    if (plan_.is<ops::Sigmoid>(user)) activation.curve = curves::apply<fn::Sigmoid>;
    return activation.clamps() || activation.curve != nullptr;
  }

  void take_gate(const Activations& activations) {
    const auto found = activations.find(value_);
    if (found == activations.end()) return;
    const Activation& gate = found->second;
    if (gate.uses != plan_.uses(value_) || !is_intact(plan_, gate)) return;
    tail_.activation.curve = gate.curve;
    layer_.nodes.insert(layer_.nodes.end(), gate.nodes.begin(), gate.nodes.end());
  }

  bool take_affine(Value user) {
    // Bounds the work that a long chain of them can ask for.
    constexpr std::size_t most_nodes = 16;
    if (layer_.nodes.size() > most_nodes) return false;
    ShapeRule rule = tail_.rule;
    PerChannel scale(channels_, 1);
    PerChannel bias(channels_, 0);
    if (!read_arithmetic(user, rule, scale, bias) && !read_batch_norm(user, rule, scale, bias)) {
      return false;
    }
    for (std::size_t c = 0; c < channels_; ++c) {
      if (tail_.has_residual && scale[c] != 1) return false;
      if (!tail_.scale.empty()) {
        bias[c] += tail_.bias[c] * scale[c];
        scale[c] *= tail_.scale[c];
      }
      if (!std::isfinite(scale[c]) || !std::isfinite(bias[c])) return false;
    }
    tail_.rule = std::move(rule);
    tail_.scale = std::move(scale);
    tail_.bias = std::move(bias);
    return true;
  }

  /// Reads a constant that has one value for all channels, or one for each.
  bool read(Value value, ShapeRule& rule, PerChannel& values) const {
    const AnyTensor* constant = plan_.floats(value);
    if (constant == nullptr) return false;
    const Shape& shape = constant->shape();
    const std::span<const float> elements = View<const float>(*constant).span();
    rule.least_rank = std::max(rule.least_rank, shape.rank());
    if (elements.size() == 1) {
      std::ranges::fill(values, elements[0]);
      return true;
    }
    if (elements.size() != channels_) return false;
    int first = 0;
    while (shape[first] == 1) ++first;
    const Shape axes = axes_of(shape, first, shape.rank());
    if (rule.last_axes.rank() > 0 && rule.last_axes != axes) return false;
    rule.last_axes = axes;
    std::ranges::copy(elements, values.begin());
    return true;
  }

  bool read_vector(Value value, ShapeRule& rule, PerChannel& values) const {
    return read(value, rule, values) && plan_.floats(value)->shape() == Shape{channels_};
  }

  bool read_arithmetic(Value user, ShapeRule& rule, PerChannel& scale, PerChannel& bias) const {
    if (plan_.is<ops::Mul>(user)) return read(other_operand(user), rule, scale);
    if (plan_.is<ops::AddV2>(user)) return read(other_operand(user), rule, bias);
    if (plan_.is<ops::Sub>(user)) {
      if (!read(other_operand(user), rule, bias)) return false;
      for (float& each : comes_first(user) ? bias : scale) each = -each;
      return true;
    }
    const BiasOptions* options = plan_.as<ops::BiasAdd>(user);
    if (options == nullptr || options->data_format != DataFormat::NHWC) return false;
    rule.least_rank = std::max(rule.least_rank, 2);
    return read_vector(plan_.input(user, 1), rule, bias);
  }

  bool read_batch_norm(Value user, ShapeRule& rule, PerChannel& scale, PerChannel& bias) const {
    const BatchNormAttrs* attrs = plan_.as<ops::FusedBatchNormV3>(user);
    if (attrs == nullptr) attrs = plan_.as<ops::FusedBatchNorm>(user);
    if (attrs == nullptr || attrs->is_training || !check_epsilon(attrs->epsilon) ||
        attrs->data_format != BatchNormAttrs::Layout::NHWC) {
      return false;
    }
    rule.least_rank = std::max(rule.least_rank, 4);
    rule.most_rank = 5;
    PerChannel mean(channels_);
    PerChannel variance(channels_);
    std::size_t input = 0;
    for (PerChannel* vector : {&scale, &bias, &mean, &variance}) {
      if (!read_vector(plan_.input(user, ++input), rule, *vector)) return false;
    }
    for (std::size_t c = 0; c < channels_; ++c) {
      scale[c] /= std::sqrt(variance[c] + static_cast<float>(attrs->epsilon));
      bias[c] -= mean[c] * scale[c];
    }
    return true;
  }

  const Rewriter& plan_;
  Layer& layer_;
  Value value_;
  std::size_t channels_;
  Tail tail_;
};

}  // namespace tfe::detail::fusion

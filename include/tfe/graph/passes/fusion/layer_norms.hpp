#pragma once

// Layer normalisation, as Keras and `tf.nn.batch_normalization` spell it after `tf.nn.moments`:
// `x * factor + (offset - mean * factor)`, where `factor` is `rsqrt(variance + epsilon) * gain`.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "tfe/cpu/layer_norm.hpp"
#include "tfe/graph/passes/fusion/rewriter.hpp"
#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/powers.hpp"
#include "tfe/ops/reduce.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe::detail::fusion {

struct LayerNormKernel final : FusedKernel {
  [[nodiscard]] Result<AnyTensor> run(const KernelContext& context,
                                      const Call& call) const override {
    const Shape& shape = call.input(0).shape();
    const int rank = shape.rank();
    const auto is_row = [&](const AnyTensor& vector) {
      const Shape& sizes = vector.shape();
      return sizes.rank() >= 1 && sizes.rank() <= rank && vector.size() == shape[rank - 1] &&
             vector.size() == sizes[sizes.rank() - 1];
    };
    if (!is_row(gain) || !is_row(offset) || (axis != -1 && axis != rank - 1)) return AnyTensor();
    AnyTensor result = TFE_TRY(call.site.device->allocate(DType::Float32, shape));
    TFE_TRY(NormalizedRows<float>(context, shape, epsilon)
                .forward(floats_of(call.input(0)), floats_of(gain), floats_of(offset),
                         View<float>(result).data()));
    return result;
  }

  AnyTensor gain, offset;
  std::int64_t axis = 0;
  double epsilon = 0;
};

class LayerNormMatcher {
 public:
  explicit LayerNormMatcher(const Rewriter& plan) : plan_(plan) {}

  bool match(Value root) {
    return either_way<ops::AddV2>(root, [&](Value scaled, Value shift) {
      return either_way<ops::Mul>(scaled, [&](Value input, Value factor) {
        x = input;
        return is_factor(factor) && is_shift(shift, factor);
      });
    });
  }

  Value x;
  Nodes nodes;
  LayerNormKernel kernel;

 private:
  /// Whether `value` comes from a `Def` whose first and last operands pass `test`.
  template <class Def, class Test>
  bool in_order(Value value, const Test& test) {
    if (!plan_.is<Def>(value)) return false;
    const std::size_t before = nodes.size();
    nodes.push_back(value.node);
    if (test(plan_.node(value).inputs.front(), plan_.node(value).inputs.back())) return true;
    nodes.resize(before);
    return false;
  }

  template <class Def, class Test>
  bool either_way(Value value, const Test& test) {
    return in_order<Def>(value, test) ||
           in_order<Def>(value, [&](Value a, Value b) { return test(b, a); });
  }

  bool read(Value value, AnyTensor& vector) const {
    const AnyTensor* constant = plan_.floats(value);
    if (constant != nullptr) vector = *constant;
    return constant != nullptr;
  }

  [[nodiscard]] std::optional<std::int64_t> axis_of_mean(Value value) const {
    const ReduceOptions* mean = plan_.as<ops::Mean>(value);
    if (mean == nullptr || !mean->keep_dims || mean->axes.list().size() != 1) return std::nullopt;
    return mean->axes.list()[0];
  }

  bool is_mean(Value value) {
    const auto is_plain = [&](Value mean, Value /*same*/) {
      return axis_of_mean(mean) == kernel.axis &&
             in_order<ops::Mean>(mean, [&](Value input, Value /*same*/) { return input == x; });
    };
    return is_plain(value, value) || in_order<ops::StopGradient>(value, is_plain);
  }

  bool is_variance(Value value) {
    const std::optional<std::int64_t> axis = axis_of_mean(value);
    if (!axis) return false;
    kernel.axis = *axis;
    return in_order<ops::Mean>(value, [&](Value squares, Value /*same*/) {
      return either_way<ops::SquaredDifference>(
          squares, [&](Value input, Value mean) { return input == x && is_mean(mean); });
    });
  }

  bool is_factor(Value value) {
    const auto is_padded_variance = [&](Value sum, Value /*same*/) {
      return either_way<ops::AddV2>(sum, [&](Value variance, Value epsilon) {
        kernel.epsilon = plan_.scalar(epsilon).value_or(0);
        return kernel.epsilon > 0 && is_variance(variance);
      });
    };
    return either_way<ops::Mul>(value, [&](Value inverse, Value gain) {
      return read(gain, kernel.gain) && in_order<ops::Rsqrt>(inverse, is_padded_variance);
    });
  }

  bool is_shift(Value value, Value factor) {
    const auto is_scaled_mean = [&](Value mean, Value by) { return by == factor && is_mean(mean); };
    const auto is_scaled_negative = [&](Value negative, Value by) {
      return in_order<ops::Neg>(
          negative, [&](Value mean, Value /*same*/) { return is_scaled_mean(mean, by); });
    };
    const auto subtracts = [&](Value offset, Value term) {
      return read(offset, kernel.offset) && either_way<ops::Mul>(term, is_scaled_mean);
    };
    const auto adds = [&](Value offset, Value term) {
      return read(offset, kernel.offset) && either_way<ops::Mul>(term, is_scaled_negative);
    };
    return in_order<ops::Sub>(value, subtracts) || either_way<ops::AddV2>(value, adds);
  }

  const Rewriter& plan_;
};

/// Fuses the layer normalisation whose last node is `root`, if there is one.
inline void fuse_layer_norm(Rewriter& plan, std::uint32_t root) {
  static constexpr OpInfo op = fused_op("FusedLayerNorm");
  LayerNormMatcher matcher(plan);
  if (!matcher.match({root})) return;
  plan.replace(std::move(matcher.nodes), {matcher.x}, op,
               std::make_shared<LayerNormKernel>(matcher.kernel));
}

}  // namespace tfe::detail::fusion

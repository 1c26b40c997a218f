#pragma once

// The stages of a transformer, for which TensorFlow has no single ops.

#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "with_tensorflow/stages.hpp"

namespace bench::tf {

/// The ops that these stages share.
struct Arithmetic {
  Op add{"AddV2"};
  Op subtract{"Sub"};
  Op multiply{"Mul"};
  Op mean{"Mean", with_flag("keep_dims")};
  Op sum{"Sum", with_flag("keep_dims")};
  Handle last_axis = integers({-1});
};

class Gelu final : public Stage, Arithmetic {
 public:
  Handle forward(const Handle& x) override {
    gate_ = add(multiply(erf_(multiply(x, root_of_half_)), half_), half_);
    return multiply(x, gate_);
  }
  Handle backward(const Handle& x, const Handle&, Handle dy, bool) override {
    const Handle density = multiply(exp_(multiply(multiply(x, x), minus_half_)), peak_);
    return multiply(dy, add(multiply(x, density), std::exchange(gate_, nullptr)));
  }

 private:
  Handle gate_;
  Handle half_ = scalar(0.5F);
  Handle minus_half_ = scalar(-0.5F);
  Handle root_of_half_ = scalar(std::numbers::sqrt2_v<float> / 2);
  Handle peak_ = scalar(std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>);
  Op erf_{"Erf"};
  Op exp_{"Exp"};
};

/// A layer norm without its offset, which a `Bias` adds.
class LayerNorm final : public Stage, Arithmetic {
 public:
  explicit LayerNorm(Parameter& gain) : gain_(gain) {}
  Handle forward(const Handle& x) override {
    const Handle centered = subtract(x, mean(x, last_axis));
    scale_ = inverse_root_(add(mean(square_(centered), last_axis), epsilon_));
    normal_ = multiply(centered, scale_);
    return multiply(normal_, gain_.value.read());
  }
  Handle backward(const Handle&, const Handle&, Handle dy, bool wanted) override {
    gain_.gradient = column_sums_(multiply(dy, normal_));
    if (!wanted) return nullptr;
    const Handle slope = multiply(dy, gain_.value.read());
    const Handle stretch = multiply(normal_, mean(multiply(slope, normal_), last_axis));
    return multiply(subtract(subtract(slope, mean(slope, last_axis)), stretch), scale_);
  }

 private:
  Parameter& gain_;
  Handle scale_;
  Handle normal_;
  Handle epsilon_ = scalar(layer_norm_epsilon);
  Op square_{"Square"};
  Op inverse_root_{"Rsqrt"};
  Op column_sums_{"BiasAddGrad"};
};

class Attention : Arithmetic {
 public:
  explicit Attention(std::int64_t width)
      : scale_(scalar(1 / std::sqrt(static_cast<float>(width)))) {}

  Handle forward(const Handle& q, const Handle& k, const Handle& v) {
    weights_ = softmax_(times_transposed_(multiply(q, scale_), k));
    return times_(weights_, v);
  }

  /// The gradients of the queries, keys and values.
  std::array<Handle, 3> backward(const std::array<Handle, 3>& in, const Handle& dy) {
    const Handle weights = std::move(weights_);
    const Handle d_weights = times_transposed_(dy, in[2]);
    const Handle d_scores =
        multiply(subtract(d_weights, sum(multiply(d_weights, weights), last_axis)), weights);
    return {multiply(times_(d_scores, in[1]), scale_),
            multiply(transposed_times_(d_scores, in[0]), scale_), transposed_times_(weights, dy)};
  }

 private:
  Handle scale_;
  Handle weights_;
  Op softmax_{"Softmax"};
  Op times_{"BatchMatMulV2"};
  Op times_transposed_{"BatchMatMulV2", with_flag("adj_y")};
  Op transposed_times_{"BatchMatMulV2", with_flag("adj_x")};
};

/// From rows of tokens to their heads' joined results.
class SelfAttention final : public Stage, Arithmetic {
 public:
  SelfAttention(std::span<Parameter> weights, const Sizes& heads)
      : projections_{MatMul(weights[0]), MatMul(weights[1]), MatMul(weights[2])},
        attention_(heads[3]),
        heads_(integers(heads)),
        rows_(integers({heads[0] * heads[1], -1})) {}

  Handle forward(const Handle& x) override {
    for (std::size_t i = 0; i < 3; ++i) projected_[i] = split(projections_[i].forward(x));
    return join(attention_.forward(projected_[0], projected_[1], projected_[2]));
  }
  Handle backward(const Handle& x, const Handle& y, Handle dy, bool) override {
    const std::array slopes = attention_.backward(std::exchange(projected_, {}), split(dy));
    const auto share = [&](std::size_t i) {
      return projections_[i].backward(x, y, join(slopes[i]), true);
    };
    return add(add(share(0), share(1)), share(2));
  }

 private:
  Handle split(const Handle& rows) { return transpose_(reshape_(rows, heads_), swap_); }
  Handle join(const Handle& heads) { return reshape_(transpose_(heads, swap_), rows_); }

  std::array<MatMul, 3> projections_;
  std::array<Handle, 3> projected_;
  Attention attention_;
  Handle heads_;
  Handle rows_;
  Handle swap_ = integers({0, 2, 1, 3});
  Op reshape_{"Reshape"};
  Op transpose_{"Transpose"};
};

/// Adds what `branch` makes of its input to that input.
class Residual final : public Stage, Arithmetic {
 public:
  Handle forward(const Handle& x) override { return add(branch.forward(x), x); }
  Handle backward(const Handle& x, const Handle& y, Handle dy, bool wanted) override {
    const Handle dx = branch.backward(x, y, same_(dy), wanted);
    return wanted ? add(dx, dy) : nullptr;
  }

  Sequence branch;

 private:
  Op same_{"Identity"};
};

inline void add_transformer_block(Sequence& stages, std::span<Parameter> p, const Sizes& heads) {
  Sequence& attention = stages.add<Residual>().branch;
  attention.add<LayerNorm>(p[AttentionGain]);
  attention.add<Bias>(p[AttentionOffset]);
  attention.add<SelfAttention>(p.subspan(QueryWeights), heads);
  attention.add<MatMul>(p[MixWeights]);
  attention.add<Bias>(p[MixBias]);
  Sequence& network = stages.add<Residual>().branch;
  network.add<LayerNorm>(p[NetworkGain]);
  network.add<Bias>(p[NetworkOffset]);
  network.add<MatMul>(p[UpWeights]);
  network.add<Bias>(p[UpBias]);
  network.add<Gelu>();
  network.add<MatMul>(p[DownWeights]);
  network.add<Bias>(p[DownBias]);
}

}  // namespace bench::tf

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "fashion_mnist/model.hpp"
#include "with_tfe/variants.hpp"

namespace bench::with_tfe {
namespace {

using Activations = tfe::Result<Tensor>;
using Layer = fashion_mnist::Layer<tfe::Cpu>;
using Parameters = std::vector<tfe::Variable<float>>;

/// Steps that lower the cross-entropy of `logits(batch)`.
Variants step_variants(const Tensors& in, auto optimizer, const auto& logits) {
  const auto read = [parameters = optimizer.variables()](float loss) {
    Outputs outputs = {{loss}};
    for (const auto& each : parameters) outputs.push_back(tfe::unwrap(tfe::to_vector(each)));
    return outputs;
  };
  auto step = [optimizer = std::move(optimizer), logits, batch = in[0],
               labels = tfe::unwrap(tfe::cast<std::int32_t>(in[1]))]() mutable {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::cross_entropy(logits(batch), labels));
    tfe::unwrap(optimizer.apply(tape.gradient(loss, optimizer.variables())));
    return tfe::unwrap(tfe::item(loss));
  };
  return {Variant("default", std::move(step), read)};
}

/// The demo's layers: convolutions, if there are any, and then dense ones.
auto layered_network(const Parameters& p) {
  std::vector<Layer> layers;
  for (std::size_t i = 0; i < p.size(); i += 2) layers.push_back({p[i], p[i + 1]});
  return [layers](const Tensor& batch) {
    Activations x = batch;
    for (const Layer& layer : std::span(layers).first(layers.size() - 1)) {
      if (layer.weights.shape().rank() == 4) {
        x = layer.conv_block(x);
      } else {
        if (x->rank() == 4) x = tfe::reshape(x, {batch.shape()[0], -1});
        x = tfe::relu(layer.dense(x));
      }
    }
    return layers.back().dense(x);
  };
}

Activations transformer_block(const Activations& x, std::span<const tfe::Variable<float>> p,
                              const tfe::Ints& heads) {
  constexpr tfe::LayerNormOptions norm = {.epsilon = layer_norm_epsilon};
  const auto normal = tfe::layer_norm(x, p[AttentionGain], p[AttentionOffset], norm);
  const auto per_head = [&](BlockParameter weights) {
    return tfe::transpose(tfe::reshape(tfe::matmul(normal, p[weights]), heads), {0, 2, 1, 3});
  };
  const auto attended =
      tfe::attention(per_head(QueryWeights), per_head(KeyWeights), per_head(ValueWeights));
  const auto joined = tfe::reshape(tfe::transpose(attended, {0, 2, 1, 3}), x->shape());
  const auto y = tfe::matmul(joined, p[MixWeights]) + p[MixBias] + x;
  const auto hidden = tfe::gelu(
      tfe::matmul(tfe::layer_norm(y, p[NetworkGain], p[NetworkOffset], norm), p[UpWeights]) +
      p[UpBias]);
  return tfe::matmul(hidden, p[DownWeights]) + p[DownBias] + y;
}

auto transformer(const Parameters& p, const tfe::Ints& heads) {
  return [=](const Tensor& batch) {
    Activations x = batch;
    std::span rest = p;
    for (; rest.size() > 2; rest = rest.subspan(BlockParameterCount)) {
      x = transformer_block(x, rest, heads);
    }
    return tfe::matmul(x, rest[0]) + rest[1];
  };
}

}  // namespace

Variants prepare_step(const Case& chosen, const Tensors& in) {
  Parameters p;
  for (const Tensor& initial : std::span(in).subspan(2)) {
    p.push_back(tfe::unwrap(tfe::variable(initial)));
  }
  if (chosen.workload == Workload::DemoStep) {
    return step_variants(in,
                         tfe::Adam(p, {.learning_rate = adam_learning_rate,
                                       .beta1 = adam_beta1,
                                       .beta2 = adam_beta2,
                                       .epsilon = adam_epsilon}),
                         layered_network(p));
  }
  tfe::Sgd sgd(p, {.learning_rate = sgd_learning_rate});
  if (chosen.workload == Workload::TransformerStep) {
    return step_variants(in, std::move(sgd), transformer(p, tfe::Ints(chosen.options.axes)));
  }
  return step_variants(in, std::move(sgd), layered_network(p));
}

}  // namespace bench::with_tfe

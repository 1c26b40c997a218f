// The cases in tfe: header-only, on the default context, and written as a user would.

#include <cstdint>
#include <tfe/tfe.hpp>
#include <utility>
#include <vector>

#include "fashion_mnist/model.hpp"
#include "fashion_mnist/training.hpp"
#include "harness.hpp"

namespace bench {
namespace {

using Batch = fashion_mnist::Batch<tfe::Cpu>;
using Floats = fashion_mnist::Floats<tfe::Cpu>;
using Layer = fashion_mnist::Layer<tfe::Cpu>;
using Tensors = std::vector<Floats>;
using Variables = std::vector<tfe::Variable<float>>;

template <class Compute>
std::vector<Variant> op_variants(const Compute& compute) {
  return {Variant(
      "default", [compute] { return tfe::unwrap(compute()); },
      [](const Floats& y) { return Outputs{tfe::unwrap(tfe::to_vector(y))}; })};
}

/// `step` returns the loss, and updates `variables`.
template <class Step>
std::vector<Variant> step_variants(const Variables& variables, Step step) {
  return {Variant("default", std::move(step), [variables](float loss) {
    Outputs outputs = {{loss}};
    for (const auto& variable : variables) outputs.push_back(tfe::unwrap(tfe::to_vector(variable)));
    return outputs;
  })};
}

Batch batch_of(const Tensors& in) { return {in[0], tfe::unwrap(tfe::cast<std::int32_t>(in[1]))}; }

Layer layer_of(const Tensors& in, std::size_t layer) {
  return {tfe::unwrap(tfe::variable(in[2 + 2 * layer])),
          tfe::unwrap(tfe::variable(in[3 + 2 * layer]))};
}

std::vector<Variant> mlp_step(const Tensors& in) {
  const Layer hidden = layer_of(in, 0);
  const Layer output = layer_of(in, 1);
  const Variables variables = {hidden.weights, hidden.bias, output.weights, output.bias};
  tfe::Sgd optimizer(variables, {.learning_rate = sgd_learning_rate});
  return step_variants(variables,
                       [=, optimizer = std::move(optimizer), batch = batch_of(in)]() mutable {
                         tfe::GradientTape tape;
                         auto logits = output.dense(tfe::relu(hidden.dense(batch.images)));
                         auto loss = tfe::mean(tfe::cross_entropy(logits, batch.labels));
                         tfe::unwrap(optimizer.apply(tape.gradient(loss, optimizer.variables())));
                         return tfe::unwrap(tfe::item(loss));
                       });
}

std::vector<Variant> demo_step(const Tensors& in) {
  const fashion_mnist::Model<tfe::Cpu> model = {layer_of(in, 0), layer_of(in, 1), layer_of(in, 2),
                                                layer_of(in, 3)};
  tfe::Adam optimizer(model.variables(), {.learning_rate = adam_learning_rate,
                                          .beta1 = adam_beta1,
                                          .beta2 = adam_beta2,
                                          .epsilon = adam_epsilon});
  return step_variants(model.variables(),
                       [=, optimizer = std::move(optimizer), batch = batch_of(in)]() mutable {
                         return tfe::unwrap(tfe::item(train_step(model, optimizer, batch)));
                       });
}

}  // namespace

std::vector<Variant> prepare(Workload workload, const std::vector<Array>& inputs) {
  Tensors in;
  for (const Array& array : inputs) {
    in.push_back(tfe::unwrap(tfe::tensor<float>(array.values, array.shape)));
  }

  using enum Workload;
  switch (workload) {
    case Add: return op_variants([in] { return in[0] + in[1]; });
    case Exp: return op_variants([in] { return tfe::exp(in[0]); });
    case Tanh: return op_variants([in] { return tfe::tanh(in[0]); });
    case SumRows: return op_variants([in] { return tfe::sum(in[0], {.axes = {1}}); });
    case SumColumns: return op_variants([in] { return tfe::sum(in[0], {.axes = {0}}); });
    case Softmax: return op_variants([in] { return tfe::softmax(in[0]); });
    case Transpose: return op_variants([in] { return tfe::transpose(in[0]); });
    case MatMul: return op_variants([in] { return tfe::matmul(in[0], in[1]); });
    case Conv2d:
      return op_variants(
          [in] { return tfe::conv2d(in[0], in[1], {.padding = tfe::Padding::Same}); });
    case MlpStep: return mlp_step(in);
    case DemoStep: return demo_step(in);
  }
  return {};
}

}  // namespace bench

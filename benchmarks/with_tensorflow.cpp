// The cases in TensorFlow's C API.

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "harness.hpp"
#include "tensorflow_eager.hpp"
#include "tensorflow_network.hpp"

namespace bench {
namespace {

using tf::Handle;
using tf::Op;
using tf::Parameter;

template <class... Inputs>
std::vector<Variant> op_variants(Op op, Inputs... inputs) {
  return {Variant(
      "default", [op = std::move(op), ... in = std::move(inputs)]() mutable { return op(in...); },
      [](const Handle& y) { return Outputs{tf::elements_of(y)}; })};
}

class Sgd {
 public:
  void apply(std::vector<Parameter>& parameters) {
    for (const Parameter& p : parameters) update_.run<0>(p.value, learning_rate_, p.gradient);
  }

 private:
  Handle learning_rate_ = tf::scalar(sgd_learning_rate);
  Op update_{"ResourceApplyGradientDescent"};
};

class Adam {
 public:
  void apply(std::vector<Parameter>& parameters) {
    const Handle beta1_power = tf::scalar(std::pow(adam_beta1, ++steps_));
    const Handle beta2_power = tf::scalar(std::pow(adam_beta2, steps_));
    for (const Parameter& p : parameters) {
      update_.run<0>(p.value, p.mean, p.variance, beta1_power, beta2_power, learning_rate_, beta1_,
                     beta2_, epsilon_, p.gradient);
    }
  }

 private:
  float steps_ = 0;
  Handle learning_rate_ = tf::scalar(adam_learning_rate);
  Handle beta1_ = tf::scalar(adam_beta1);
  Handle beta2_ = tf::scalar(adam_beta2);
  Handle epsilon_ = tf::scalar(adam_epsilon);
  Op update_{"ResourceApplyAdam"};
};

template <class Optimizer>
std::vector<Variant> step_variants(const std::vector<Array>& inputs) {
  const auto network = std::make_shared<tf::Network>(inputs);
  auto step = [network, optimizer = Optimizer()]() mutable {
    const float loss = network->backpropagate();
    optimizer.apply(network->parameters());
    return loss;
  };
  return {Variant("default", std::move(step), [network](float loss) {
    Outputs outputs = {{loss}};
    for (Parameter& p : network->parameters()) outputs.push_back(tf::elements_of(p.value.read()));
    return outputs;
  })};
}

}  // namespace

std::vector<Variant> prepare(Workload workload, const std::vector<Array>& inputs) {
  const auto in = [&](std::size_t i) { return tf::constant(inputs[i].shape, inputs[i].values); };
  switch (workload) {
    case Workload::Add: return op_variants(Op("AddV2"), in(0), in(1));
    case Workload::Exp: return op_variants(Op("Exp"), in(0));
    case Workload::Tanh: return op_variants(Op("Tanh"), in(0));
    case Workload::SumRows: return op_variants(Op("Sum"), in(0), tf::integers({1}));
    case Workload::SumColumns: return op_variants(Op("Sum"), in(0), tf::integers({0}));
    case Workload::Softmax: return op_variants(Op("Softmax"), in(0));
    case Workload::Transpose: return op_variants(Op("Transpose"), in(0), tf::integers({1, 0}));
    case Workload::MatMul: return op_variants(Op("MatMul"), in(0), in(1));
    case Workload::Conv2d: return op_variants(Op("Conv2D", tf::same_convolution), in(0), in(1));
    case Workload::MlpStep: return step_variants<Sgd>(inputs);
    case Workload::DemoStep: return step_variants<Adam>(inputs);
  }
  return {};
}

}  // namespace bench

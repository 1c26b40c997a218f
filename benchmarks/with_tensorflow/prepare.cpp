// The cases in TensorFlow's C API.

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "harness.hpp"
#include "with_tensorflow/eager.hpp"
#include "with_tensorflow/network.hpp"

namespace bench {
namespace {

using tf::Handle;
using tf::Op;
using tf::Parameter;

/// `op` is an `Op`, or a function of several.
template <class Callable, class... Inputs>
std::vector<Variant> op_variants(Callable op, Inputs... inputs) {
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
std::vector<Variant> step_variants(const Case& chosen, const std::vector<Array>& inputs) {
  const auto network = std::make_shared<tf::Network>(chosen, inputs);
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

auto chain() {
  return [with = tf::Arithmetic(), relu = Op("Relu")](const Handle& a, const Handle& b,
                                                      const Handle& c) mutable {
    return with.subtract(with.multiply(relu(with.add(with.multiply(a, b), c)), a), b);
  };
}

auto layer_norm(const Array& gain, const Array& offset) {
  auto parameters =
      std::make_unique<std::array<Parameter, 2>>(std::array{Parameter(gain), Parameter(offset)});
  return [norm = tf::LayerNorm((*parameters)[0]), bias = tf::Bias((*parameters)[1]),
          held = std::move(parameters)](const Handle& x) mutable {
    return bias.forward(norm.forward(x));
  };
}

template <class Stage>
auto forward_of(Stage stage) {
  return [stage = std::move(stage)](const auto&... in) mutable { return stage.forward(in...); };
}

auto largest_values() {
  return [op = Op("TopKV2")](const Handle& x, const Handle& count) mutable {
    return std::move(op.run<2>(x, count)[0]);
  };
}

Op product(const Options& options, bool batched) {
  return Op(batched ? "BatchMatMulV2" : "MatMul", [=](TFE_Op* op) {
    TFE_OpSetAttrBool(op, batched ? "adj_x" : "transpose_a", options.transpose_a);
    TFE_OpSetAttrBool(op, batched ? "adj_y" : "transpose_b", options.transpose_b);
  });
}

}  // namespace

std::vector<Variant> prepare(const Case& chosen, const std::vector<Array>& inputs) {
  const Options& options = chosen.options;
  const auto in = [&](std::size_t i) {
    const auto& [shape, values] = inputs[i];
    if (!options.doubles) return tf::constant(shape, values);
    return tf::constant(shape, std::vector<double>(values.begin(), values.end()));
  };
  const auto shape = [&](std::size_t i) { return tf::integers(inputs[i].shape); };
  const auto conv = [&](const char* plain, const char* depthwise) {
    return Op(options.depthwise ? depthwise : plain, tf::sliding(options.stride));
  };
  const std::int64_t row_length = inputs[0].shape.back();

  using enum Workload;
  switch (chosen.workload) {
    case Add: return op_variants(Op("AddV2"), in(0), in(1));
    case Exp: return op_variants(Op("Exp"), in(0));
    case Tanh: return op_variants(Op("Tanh"), in(0));
    case Gelu: return op_variants(forward_of(tf::Gelu()), in(0));
    case MappedChain:
    case TracedChain: return op_variants(chain(), in(0), in(1), in(2));
    case Sum: return op_variants(Op("Sum"), in(0), tf::integers(options.axes));
    case Max: return op_variants(Op("Max"), in(0), tf::integers(options.axes));
    case ArgMax: return op_variants(Op("ArgMax"), in(0), tf::integer(options.axes[0]));
    case Softmax: return op_variants(Op("Softmax"), in(0));
    case LayerNorm: return op_variants(layer_norm(inputs[1], inputs[2]), in(0));
    case Transpose: return op_variants(Op("Transpose"), in(0), tf::integers(options.axes));
    case Gather:
      return op_variants(Op("GatherV2"), in(0),
                         tf::integers({inputs[1].values.begin(), inputs[1].values.end()}),
                         tf::integer(options.axes[0]));
    case Concat: {
      std::vector<Handle> parts;
      for (std::size_t i = 0; i < inputs.size(); ++i) parts.push_back(in(i));
      return op_variants(Op("ConcatV2"), std::move(parts), tf::integer(options.axes[0]));
    }
    case TopK: return op_variants(largest_values(), in(0), tf::integer(options.count));
    case Sort: return op_variants(largest_values(), in(0), tf::integer(row_length));
    case MatMul: return op_variants(product(options, inputs[0].shape.size() > 2), in(0), in(1));
    case Conv: return op_variants(conv("Conv2D", "DepthwiseConv2dNative"), in(0), in(1));
    case ConvInputGradient:
      return op_variants(conv("Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput"),
                         shape(0), in(1), in(2));
    case ConvFilterGradient:
      return op_variants(conv("Conv2DBackpropFilter", "DepthwiseConv2dNativeBackpropFilter"), in(0),
                         shape(1), in(2));
    case MaxPool: return op_variants(Op("MaxPool", tf::halving_pool(3)), in(0));
    case Attention: return op_variants(forward_of(tf::Attention(row_length)), in(0), in(1), in(2));
    case DemoStep: return step_variants<Adam>(chosen, inputs);
    case MlpStep:
    case CnnStep:
    case TransformerStep: return step_variants<Sgd>(chosen, inputs);
  }
  return {};
}

}  // namespace bench

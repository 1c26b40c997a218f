#pragma once

#include <span>
#include <utility>
#include <vector>

#include "with_tensorflow/stages.hpp"
#include "with_tensorflow/transformer.hpp"

namespace bench::tf {

/// The network of a training case, with its batch.
class Network {
 public:
  Network(const Case& chosen, const std::vector<Array>& in)
      : batch_(constant(in[0].shape, in[0].values)),
        labels_(integers({in[1].values.begin(), in[1].values.end()})),
        share_(scalar(1 / static_cast<float>(in[1].values.size()))),
        parameters_(in.begin() + 2, in.end()) {
    if (chosen.workload == Workload::TransformerStep) {
      add_transformer(chosen.options.axes);
    } else {
      add_layers(in);
    }
  }

  /// Sets every parameter's gradient, and returns the loss.
  float backpropagate() {
    const Handle logits = stages_.forward(batch_);
    const auto [losses, logits_gradient] = cross_entropy_.run<2>(logits, labels_);
    stages_.backward(batch_, logits, multiply_(logits_gradient, share_), false);
    return elements_of(mean_(losses, batch_axis_)).front();
  }

  std::vector<Parameter>& parameters() { return parameters_; }

 private:
  /// A filter makes a convolution and a pooling, a matrix makes a dense layer, and every layer but
  /// the last ends in ReLU.
  void add_layers(const std::vector<Array>& in) {
    Sizes shape = in[0].shape;
    for (std::size_t i = 0; i < parameters_.size(); i += 2) {
      const Sizes& weights = in[i + 2].shape;
      if (i > 0) stages_.add<Relu>();
      if (weights.size() == 4) {
        stages_.add<Convolution>(parameters_[i], shape, weights);
        stages_.add<MaxPool>();
        shape = {shape[0], shape[1] / 2, shape[2] / 2, weights.back()};
      } else {
        if (shape.size() == 4) stages_.add<Flatten>(shape);
        stages_.add<MatMul>(parameters_[i]);
        shape = {shape[0], weights.back()};
      }
      stages_.add<Bias>(parameters_[i + 1]);
    }
  }

  void add_transformer(const Sizes& heads) {
    std::span rest = parameters_;
    for (; rest.size() > 2; rest = rest.subspan(BlockParameterCount)) {
      add_transformer_block(stages_, rest, heads);
    }
    stages_.add<MatMul>(rest[0]);
    stages_.add<Bias>(rest[1]);
  }

  Handle batch_;
  Handle labels_;
  Handle share_;
  Handle batch_axis_ = integers({0});
  std::vector<Parameter> parameters_;
  Sequence stages_;
  Op cross_entropy_{"SparseSoftmaxCrossEntropyWithLogits"};
  Op multiply_{"Mul"};
  Op mean_{"Mean"};
};

}  // namespace bench::tf

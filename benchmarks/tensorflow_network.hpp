#pragma once

// TensorFlow's C API has no gradient tape, so each stage runs the backward ops that a tape would.

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "cases.hpp"
#include "tensorflow_eager.hpp"

namespace bench::tf {

inline Op::Attributes transposing(const char* operand) {
  return [operand](TFE_Op* op) { TFE_OpSetAttrBool(op, operand, 1); };
}

inline void set_window(TFE_Op* op, const char* attribute, std::int64_t side) {
  const std::int64_t nhwc[] = {1, side, side, 1};
  TFE_OpSetAttrIntList(op, attribute, nhwc, 4);
}

inline void same_convolution(TFE_Op* op) {
  set_window(op, "strides", 1);
  TFE_OpSetAttrString(op, "padding", "SAME", 4);
}

inline void halving_pool(TFE_Op* op) {
  set_window(op, "ksize", 2);
  set_window(op, "strides", 2);
  TFE_OpSetAttrString(op, "padding", "VALID", 5);
}

/// A variable, with its gradient and what its optimiser keeps.
struct Parameter {
  explicit Parameter(const Array& initial)
      : value(initial), mean(zeros_like(initial)), variance(zeros_like(initial)) {}

  static Array zeros_like(const Array& array) {
    return {array.shape, std::vector<float>(array.values.size())};
  }

  Variable value;
  Variable mean;
  Variable variance;
  Handle gradient;
};

/// One stage of a network, from `x` to `y`.
class Stage {
 public:
  virtual ~Stage() = default;
  virtual Handle forward(const Handle& x) = 0;
  /// Sets its parameter's gradient, and returns that of `x` if it is `wanted`.
  virtual Handle backward(const Handle& x, const Handle& y, Handle dy, bool wanted) = 0;
};

class MatMul final : public Stage {
 public:
  explicit MatMul(Parameter& weights) : weights_(weights) {}
  Handle forward(const Handle& x) override { return product_(x, read_ = weights_.value.read()); }
  Handle backward(const Handle& x, const Handle&, Handle dy, bool wanted) override {
    const Handle weights = std::move(read_);
    weights_.gradient = weights_gradient_(x, dy);
    return wanted ? input_gradient_(dy, weights) : nullptr;
  }

 private:
  Parameter& weights_;
  Handle read_;
  Op product_{"MatMul"};
  Op weights_gradient_{"MatMul", transposing("transpose_a")};
  Op input_gradient_{"MatMul", transposing("transpose_b")};
};

class Convolution final : public Stage {
 public:
  Convolution(Parameter& filter, const Sizes& input_shape, const Sizes& filter_shape)
      : filter_(filter),
        input_shape_(integers(input_shape)),
        filter_shape_(integers(filter_shape)) {}
  Handle forward(const Handle& x) override { return convolve_(x, read_ = filter_.value.read()); }
  Handle backward(const Handle& x, const Handle&, Handle dy, bool wanted) override {
    const Handle filter = std::move(read_);
    filter_.gradient = filter_gradient_(x, filter_shape_, dy);
    return wanted ? input_gradient_(input_shape_, filter, dy) : nullptr;
  }

 private:
  Parameter& filter_;
  Handle read_;
  Handle input_shape_;
  Handle filter_shape_;
  Op convolve_{"Conv2D", same_convolution};
  Op filter_gradient_{"Conv2DBackpropFilter", same_convolution};
  Op input_gradient_{"Conv2DBackpropInput", same_convolution};
};

class Bias final : public Stage {
 public:
  explicit Bias(Parameter& bias) : bias_(bias) {}
  Handle forward(const Handle& x) override { return add_(x, bias_.value.read()); }
  Handle backward(const Handle&, const Handle&, Handle dy, bool) override {
    bias_.gradient = gradient_(dy);
    return dy;
  }

 private:
  Parameter& bias_;
  Op add_{"BiasAdd"};
  Op gradient_{"BiasAddGrad"};
};

class Relu final : public Stage {
 public:
  Handle forward(const Handle& x) override { return relu_(x); }
  Handle backward(const Handle&, const Handle& y, Handle dy, bool) override {
    return gradient_(dy, y);
  }

 private:
  Op relu_{"Relu"};
  Op gradient_{"ReluGrad"};
};

class MaxPool final : public Stage {
 public:
  Handle forward(const Handle& x) override { return pool_(x); }
  Handle backward(const Handle& x, const Handle& y, Handle dy, bool) override {
    return gradient_(x, y, dy);
  }

 private:
  Op pool_{"MaxPool", halving_pool};
  Op gradient_{"MaxPoolGrad", halving_pool};
};

class Flatten final : public Stage {
 public:
  explicit Flatten(const Sizes& shape)
      : shape_(integers(shape)), flat_shape_(integers({shape.front(), -1})) {}
  Handle forward(const Handle& x) override { return reshape_(x, flat_shape_); }
  Handle backward(const Handle&, const Handle&, Handle dy, bool) override {
    return reshape_(dy, shape_);
  }

 private:
  Handle shape_;
  Handle flat_shape_;
  Op reshape_{"Reshape"};
};

/// The network that a training case's weights describe: a filter makes a convolution and a pooling,
/// a matrix makes a dense layer, and every layer but the last ends in ReLU.
class Network {
 public:
  explicit Network(const std::vector<Array>& in)
      : batch_(constant(in[0].shape, in[0].values)),
        labels_(integers({in[1].values.begin(), in[1].values.end()})),
        share_(scalar(1 / static_cast<float>(in[1].values.size()))),
        parameters_(in.begin() + 2, in.end()) {
    Sizes shape = in[0].shape;
    for (std::size_t i = 0; i < parameters_.size(); i += 2) {
      const Sizes& weights = in[i + 2].shape;
      if (i > 0) add<Relu>();
      if (weights.size() == 4) {
        add<Convolution>(parameters_[i], shape, weights);
        add<MaxPool>();
        shape = {shape[0], shape[1] / 2, shape[2] / 2, weights.back()};
      } else {
        if (shape.size() == 4) add<Flatten>(shape);
        add<MatMul>(parameters_[i]);
        shape = {shape[0], weights.back()};
      }
      add<Bias>(parameters_[i + 1]);
    }
  }

  /// Sets every parameter's gradient, and returns the loss.
  float backpropagate() {
    std::vector<Handle> outputs(stages_.size());
    const auto input = [&](std::size_t i) -> Handle& { return i == 0 ? batch_ : outputs[i - 1]; };
    for (std::size_t i = 0; i < stages_.size(); ++i) outputs[i] = stages_[i]->forward(input(i));

    const auto [losses, logits_gradient] = cross_entropy_.run<2>(outputs.back(), labels_);
    Handle gradient = multiply_(logits_gradient, share_);
    for (std::size_t i = stages_.size(); i-- > 0;) {
      gradient = stages_[i]->backward(input(i), outputs[i], std::move(gradient), i > 0);
      outputs.pop_back();
    }
    return elements_of(mean_(losses, batch_axis_)).front();
  }

  std::vector<Parameter>& parameters() { return parameters_; }

 private:
  template <class Kind>
  void add(auto&... arguments) {
    stages_.push_back(std::make_unique<Kind>(arguments...));
  }

  Handle batch_;
  Handle labels_;
  Handle share_;
  Handle batch_axis_ = integers({0});
  std::vector<Parameter> parameters_;
  std::vector<std::unique_ptr<Stage>> stages_;
  Op cross_entropy_{"SparseSoftmaxCrossEntropyWithLogits"};
  Op multiply_{"Mul"};
  Op mean_{"Mean"};
};

}  // namespace bench::tf

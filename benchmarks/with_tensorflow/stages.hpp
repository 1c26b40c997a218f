#pragma once

// TensorFlow's C API has no gradient tape, so each stage runs the backward ops that a tape would.

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "cases.hpp"
#include "with_tensorflow/eager.hpp"

namespace bench::tf {

inline Op::Attributes with_flag(const char* attribute) {
  return [attribute](TFE_Op* op) { TFE_OpSetAttrBool(op, attribute, 1); };
}

inline void set_window(TFE_Op* op, const char* attribute, std::int64_t side) {
  const std::int64_t nhwc[] = {1, side, side, 1};
  TFE_OpSetAttrIntList(op, attribute, nhwc, 4);
}

/// It pads only at a stride of 1.
inline Op::Attributes sliding(std::int64_t stride) {
  return [stride](TFE_Op* op) {
    const std::string_view padding = stride == 1 ? "SAME" : "VALID";
    set_window(op, "strides", stride);
    TFE_OpSetAttrString(op, "padding", padding.data(), padding.size());
  };
}

inline Op::Attributes halving_pool(std::int64_t window) {
  return [window](TFE_Op* op) {
    set_window(op, "ksize", window);
    sliding(2)(op);
  };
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
  Stage() = default;
  Stage(Stage&&) = default;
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
  Op weights_gradient_{"MatMul", with_flag("transpose_a")};
  Op input_gradient_{"MatMul", with_flag("transpose_b")};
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
  Op convolve_{"Conv2D", sliding(1)};
  Op filter_gradient_{"Conv2DBackpropFilter", sliding(1)};
  Op input_gradient_{"Conv2DBackpropInput", sliding(1)};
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
  Op pool_{"MaxPool", halving_pool(2)};
  Op gradient_{"MaxPoolGrad", halving_pool(2)};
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

/// Stages, one after another.
class Sequence final : public Stage {
 public:
  template <class Kind>
  Kind& add(auto&&... arguments) {
    stages_.push_back(std::make_unique<Kind>(arguments...));
    return static_cast<Kind&>(*stages_.back());
  }

  Handle forward(const Handle& x) override {
    for (std::size_t i = 0; i + 1 < stages_.size(); ++i) {
      between_.push_back(stages_[i]->forward(i == 0 ? x : between_.back()));
    }
    return stages_.back()->forward(between_.empty() ? x : between_.back());
  }

  Handle backward(const Handle& x, const Handle& y, Handle dy, bool wanted) override {
    for (std::size_t i = stages_.size(); i-- > 0;) {
      const bool last = i + 1 == stages_.size();
      dy = stages_[i]->backward(i == 0 ? x : between_[i - 1], last ? y : between_[i], std::move(dy),
                                wanted || i > 0);
      if (!last) between_.pop_back();
    }
    return dy;
  }

 private:
  std::vector<std::unique_ptr<Stage>> stages_;
  std::vector<Handle> between_;
};

}  // namespace bench::tf

#pragma once

// The arithmetic of activation functions. Each `Grad` takes dy and the function's input x, or its
// output y.

#include <numbers>

#include "tfe/math/functors.hpp"

namespace tfe {

/// The options of `leaky_relu`.
struct LeakyReluOptions {
  /// The slope below zero. The default is TensorFlow's, a float.
  double alpha = 0.2F;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) { fields.attribute("alpha", alpha); }
};

namespace detail::fn {

struct Relu6 {
  static constexpr auto apply(auto x) { return math::clamp(x, constant(x, 0), constant(x, 6)); }
};

struct Relu6Grad {
  static constexpr auto apply(auto dy, auto x) {
    return math::select(x > constant(x, 0) && x < constant(x, 6), dy, constant(x, 0));
  }
};

struct LeakyReluGrad {
  using Options = LeakyReluOptions;
  static constexpr auto apply(const auto& options, auto dy, auto x) {
    return math::select(x > constant(x, 0), dy, dy * constant(x, options.alpha));
  }
};

struct LeakyRelu {
  using Options = LeakyReluOptions;
  static constexpr auto apply(const auto& options, auto x) {
    return LeakyReluGrad::apply(options, x, x);
  }
};

struct Elu {
  static constexpr auto apply(auto x) {
    return math::select(x < constant(x, 0), math::expm1(x), x);
  }
};

struct EluGrad {
  static constexpr auto apply(auto dy, auto y) {
    return math::select(y < constant(y, 0), dy * (y + constant(y, 1)), dy);
  }
};

struct Selu {
  // From Klambauer et al., "Self-Normalizing Neural Networks": these keep mean 0 and variance 1.
  static constexpr double slope = 1.0507009873554805;
  static constexpr double depth = slope * 1.6732632423543772;

  static constexpr auto apply(auto x) {
    return math::select(x < constant(x, 0), constant(x, depth) * math::expm1(x),
                        constant(x, slope) * x);
  }
};

struct SeluGrad {
  static constexpr auto apply(auto dy, auto y) {
    return dy *
           math::select(y < constant(y, 0), y + constant(y, Selu::depth), constant(y, Selu::slope));
  }
};

struct Softplus {
  static constexpr auto apply(auto x) {
    return Relu::apply(x) + math::log1p(math::exp(-math::abs(x)));
  }
};

struct SoftplusGrad {
  static constexpr auto apply(auto dy, auto x) { return dy * math::sigmoid(x); }
};

struct Softsign {
  static constexpr auto apply(auto x) {
    const auto finite = math::clamp(x, constant(x, -1e30), constant(x, 1e30));
    return finite / (constant(x, 1) + math::abs(finite));
  }
};

struct SoftsignGrad {
  static constexpr auto apply(auto dy, auto x) {
    return dy / Square::apply(constant(x, 1) + math::abs(x));
  }
};

/// The distribution function of a standard normal variable, and its density.
struct NormalGate {
  static constexpr double peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

  static constexpr auto value(auto x) {
    return constant(x, 0.5) *
           (constant(x, 1) + math::erf(x * constant(x, std::numbers::sqrt2 / 2)));
  }
  static constexpr auto slope(auto x, auto /*gate*/) {
    return constant(x, peak) * math::exp(constant(x, -0.5) * x * x);
  }
};

/// Hendrycks and Gimpel's approximation of it, (1 + tanh(u)) / 2 for a cubic u. That is
/// sigmoid(2u), which doesn't cancel.
struct TanhGate {
  static constexpr double linear = 4 * NormalGate::peak;
  static constexpr double cubic = 0.044715 * linear;

  static constexpr auto value(auto x) {
    return math::sigmoid(x * (constant(x, linear) + constant(x, cubic) * x * x));
  }
  static constexpr auto slope(auto x, auto gate) {
    return MultiplyNoNan::apply(constant(x, linear) + constant(x, 3 * cubic) * x * x,
                                Sigmoid::derivative(x, gate));
  }
};

template <class Gate>
struct Gelu {
  static constexpr auto apply(auto x) { return MultiplyNoNan::apply(x, Gate::value(x)); }
};

template <class Gate>
struct GeluGrad {
  static constexpr auto apply(auto dy, auto x) {
    const auto gate = Gate::value(x);
    return dy * (gate + MultiplyNoNan::apply(x, Gate::slope(x, gate)));
  }
};

}  // namespace detail::fn
}  // namespace tfe

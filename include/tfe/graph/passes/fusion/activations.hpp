#pragma once

// Recognises the activations that TensorFlow spells in several ops: GELU and the swishes.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "tfe/cpu/gemm/curves.hpp"
#include "tfe/cpu/gemm/epilogue.hpp"
#include "tfe/graph/passes/fusion/rewriter.hpp"
#include "tfe/ops/activation.hpp"
#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/division.hpp"
#include "tfe/ops/exponential.hpp"
#include "tfe/ops/rectifiers.hpp"
#include "tfe/ops/special.hpp"

namespace tfe::detail::fusion {

struct Activation {
  Value input;
  Curve curve;
  /// The first gives the result, and nothing else uses the others.
  Nodes nodes;
  /// How many of their inputs are `input`.
  std::uint32_t uses = 0;
};

/// By their inputs.
using Activations = std::multimap<Value, Activation>;

/// Matches `x * gate(x)`, however its products are grouped and wherever their constants stand.
class GateMatcher {
 public:
  static std::optional<Activation> match(const Rewriter& plan, Value root) {
    if (!plan.is<ops::Mul, ops::Div>(root)) return std::nullopt;
    GateMatcher outer(plan, root);
    const Product product = outer.product_of(root);
    if (product.factors.size() != 2) return std::nullopt;
    // The gate comes after the value that it is computed from.
    const auto [x, gate] = std::minmax(product.factors[0], product.factors[1]);
    const Curve curve = outer.curve_of(x, gate, product.coefficient);
    if (curve == nullptr) return std::nullopt;
    Activation found = {x, curve, std::move(outer.nodes_)};
    for (const std::uint32_t node : found.nodes) {
      found.uses += static_cast<std::uint32_t>(std::ranges::count(plan.node({node}).inputs, x));
    }
    return found;
  }

 private:
  struct Product {
    double coefficient = 1;
    std::vector<Value> factors{};
  };

  GateMatcher(const Rewriter& plan, Value root) : plan_(plan), root_(root) {}

  static bool is_near(double a, double b) { return std::abs(a - b) <= 3e-7 * std::abs(b); }

  template <class Def>
  bool take(Value value) {
    constexpr std::size_t most_nodes = 16;
    if (!plan_.is<Def>(value) || (value != root_ && plan_.uses(value) != 1) ||
        nodes_.size() == most_nodes) {
      return false;
    }
    nodes_.push_back(value.node);
    return true;
  }

  template <class Def>
  std::optional<Value> operand_of(Value value) {
    return take<Def>(value) ? std::optional(plan_.input(value, 0)) : std::nullopt;
  }

  template <class Def>
  [[nodiscard]] std::optional<double> right_scalar(Value value) const {
    return plan_.is<Def>(value) ? plan_.scalar(plan_.input(value, 1)) : std::nullopt;
  }

  Product product_of(Value whole) {
    Product product;
    for (std::vector<Value> open = {whole}; !open.empty();) {
      const Value value = open.back();
      open.pop_back();
      if (const auto number = plan_.scalar(value)) {
        product.coefficient *= *number;
      } else if (take<ops::Mul>(value)) {
        open.insert(open.end(), {plan_.input(value, 0), plan_.input(value, 1)});
      } else if (take<ops::Neg>(value)) {
        product.coefficient = -product.coefficient;
        open.push_back(plan_.input(value, 0));
      } else if (const auto by = right_scalar<ops::Div>(value); by && take<ops::Div>(value)) {
        product.coefficient /= *by;
        open.push_back(plan_.input(value, 0));
      } else if (right_scalar<ops::Pow>(value) == 3.0 && take<ops::Pow>(value)) {
        product.factors.insert(product.factors.end(), 3, plan_.input(value, 0));
      } else {
        product.factors.push_back(value);
      }
    }
    return product;
  }

  /// Whether `value` is `coefficient` times `x` to the `power`.
  bool is_term(std::optional<Value> value, double coefficient, Value x, std::size_t power = 1) {
    if (!value) return false;
    const Product product = product_of(*value);
    return is_near(product.coefficient, coefficient) && product.factors == std::vector(power, x);
  }

  /// The other operand, if `value` is a sum with one for which `matches` holds.
  template <class Matches>
  std::optional<Value> added_to(std::optional<Value> value, const Matches& matches) {
    if (!value || !take<ops::AddV2>(*value)) return std::nullopt;
    if (matches(plan_.input(*value, 0))) return plan_.input(*value, 1);
    if (matches(plan_.input(*value, 1))) return plan_.input(*value, 0);
    return std::nullopt;
  }

  Curve curve_of(Value x, Value gate, double coefficient) {
    constexpr double root_half = std::numbers::sqrt2 / 2;
    const auto equals = [this](double number) {
      return [this, number](Value value) { return plan_.scalar(value) == number; };
    };
    if (is_near(coefficient, 1)) {
      return is_term(operand_of<ops::Sigmoid>(gate), 1, x) ? curves::apply<curves::Swish> : nullptr;
    }
    if (is_near(coefficient, 1.0 / 6)) {
      const bool hard = added_to(operand_of<ops::Relu6>(gate), equals(3)) == x;
      return hard ? curves::apply<curves::HardSwish> : nullptr;
    }
    if (!is_near(coefficient, 0.5)) return nullptr;
    if (is_term(operand_of<ops::Erfc>(gate), -root_half, x)) return curves::apply<curves::Gelu>;
    const std::optional<Value> odd = added_to(gate, equals(1));
    if (!odd) return nullptr;
    if (is_term(operand_of<ops::Erf>(*odd), root_half, x)) return curves::apply<curves::Gelu>;
    return is_gelu_cubic(operand_of<ops::Tanh>(*odd), x) ? curves::apply<curves::GeluTanh>
                                                         : nullptr;
  }

  bool is_gelu_cubic(std::optional<Value> value, Value x) {
    using Gate = fn::TanhGate;
    if (!value) return false;
    const Product product = product_of(*value);
    if (product.factors.size() != 1 || !is_near(product.coefficient, Gate::linear / 2))
      return false;
    return is_term(added_to(product.factors[0], [x](Value term) { return term == x; }),
                   Gate::cubic / Gate::linear, x, 3);
  }

  const Rewriter& plan_;
  Value root_;
  Nodes nodes_;
};

inline Activations find_activations(const Rewriter& plan) {
  Activations found;
  for (std::uint32_t node = 0; node < plan.size(); ++node) {
    if (auto activation = GateMatcher::match(plan, {node})) {
      found.emplace(activation->input, std::move(*activation));
    }
  }
  return found;
}

class ActivationKernel final : public FusedKernel {
 public:
  explicit ActivationKernel(Curve curve) : curve_(curve) {}

  [[nodiscard]] Result<AnyTensor> run(const KernelContext& context,
                                      const Call& call) const override {
    const View<const float> x(call.input(0));
    AnyTensor result = TFE_TRY(call.site.device->allocate(DType::Float32, x.shape()));
    float* const y = View<float>(result).data();
    TFE_TRY(context.parallel_for(x.size(), 1 << 13, [&](std::int64_t begin, std::int64_t end) {
      std::copy(x.data() + begin, x.data() + end, y + begin);
      curve_(y + begin, 1, end - begin, 0);
    }));
    return result;
  }

 private:
  Curve curve_;
};

inline bool is_intact(const Rewriter& plan, const Activation& activation) {
  return std::ranges::all_of(activation.nodes,
                             [&](std::uint32_t node) { return plan.is_free({node}); });
}

/// Makes one op of an activation that no layer has taken.
inline void fuse_alone(Rewriter& plan, const Activation& activation) {
  static constexpr OpInfo op = fused_op("FusedActivation");
  if (!is_intact(plan, activation)) return;
  plan.replace(activation.nodes, {activation.input}, op,
               std::make_shared<ActivationKernel>(activation.curve));
}

}  // namespace tfe::detail::fusion

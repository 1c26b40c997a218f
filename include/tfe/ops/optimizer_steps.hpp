#pragma once

// The in-place updates behind the optimisers. Each takes variables' resources, then a gradient.

#include <cmath>
#include <span>
#include <string_view>

#include "tfe/math/update_rules.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {
namespace detail {

template <class... Resources>
struct OptimizerStep {
  static constexpr DTypeSet dtypes = dtypes::floating;
  using Inputs = Args<Resources..., arg::Same>;
  using Outputs = Args<>;
  // A variable's shape can change, so the kernel checks it under the variable's lock.
  static Status shape(const auto& /*attrs*/, const auto&... /*inputs*/) { return {}; }
};

}  // namespace detail

namespace ops {

/// (variable, gradient): variable -= alpha * gradient.
struct ResourceApplyGradientDescent : detail::OptimizerStep<detail::ResourceArg> {
  static constexpr std::string_view name = "ResourceApplyGradientDescent";
  static constexpr std::string_view arguments = "var:resource alpha:T delta:T";
  struct Attrs {
    double alpha = 0;
    void describe(auto& fields) {
      fields.host_input("alpha", alpha);
      fields.ignored("use_locking");
    }
  };
};

/// (variable, velocity, gradient): velocity = momentum * velocity + gradient, then
/// variable -= lr * velocity.
struct ResourceApplyMomentum : detail::OptimizerStep<detail::ResourceArg, detail::ResourceArg> {
  static constexpr std::string_view name = "ResourceApplyMomentum";
  static constexpr std::string_view arguments =
      "var:resource accum:resource lr:T grad:T momentum:T";
  struct Attrs {
    double lr = 0;
    double momentum = 0;
    bool use_nesterov = false;
    void describe(auto& fields) {
      fields.host_input("lr", lr);
      fields.host_input("momentum", momentum);
      fields.attribute("use_nesterov", use_nesterov);
      fields.ignored("use_locking");
    }
  };
};

/// (variable, m, v, gradient): one step of Adam. The powers are the betas to the step's number.
struct ResourceApplyAdam
    : detail::OptimizerStep<detail::ResourceArg, detail::ResourceArg, detail::ResourceArg> {
  static constexpr std::string_view name = "ResourceApplyAdam";
  static constexpr std::string_view arguments =
      "var:resource m:resource v:resource beta1_power:T beta2_power:T lr:T beta1:T beta2:T "
      "epsilon:T grad:T";
  struct Attrs {
    double beta1_power = 0;
    double beta2_power = 0;
    double lr = 0;
    double beta1 = 0;
    double beta2 = 0;
    double epsilon = 0;
    void describe(auto& fields) {
      fields.host_input("beta1_power", beta1_power);
      fields.host_input("beta2_power", beta2_power);
      fields.host_input("lr", lr);
      fields.host_input("beta1", beta1);
      fields.host_input("beta2", beta2);
      fields.host_input("epsilon", epsilon);
      fields.ignored("use_locking");
    }
  };
};

}  // namespace ops

namespace detail {
struct OptimizerOps : TypeList<ops::ResourceApplyGradientDescent, ops::ResourceApplyMomentum,
                               ops::ResourceApplyAdam> {
  static PrecompiledTable precompiled();
};
template <MemberOf<OptimizerOps> Def>
struct OpFamily<Def> : std::type_identity<OptimizerOps> {};

inline fn::DescentUpdate<double> update_rule(
    const ops::ResourceApplyGradientDescent::Attrs& attrs) {
  return {attrs.alpha};
}

inline fn::MomentumUpdate<double> update_rule(const ops::ResourceApplyMomentum::Attrs& attrs) {
  return {attrs.lr, attrs.momentum, attrs.use_nesterov};
}

inline fn::AdamUpdate<double> update_rule(const ops::ResourceApplyAdam::Attrs& attrs) {
  return {attrs.lr * std::sqrt(1 - attrs.beta2_power) / (1 - attrs.beta1_power), 1 - attrs.beta1,
          1 - attrs.beta2, attrs.epsilon};
}

/// One of those updates for several variables, so that a GPU can make them all in one launch. Its
/// inputs are those of each update in turn.
template <class Step>
struct JointStep {
  static constexpr std::string_view name = Step::name;
  static constexpr bool borrows_name = true;
  static constexpr bool differentiable = false;
  static constexpr DTypeSet dtypes = Step::dtypes;
  using Attrs = typename Step::Attrs;
  using Inputs = Args<arg::AnyList>;
  using Outputs = Args<>;
  static Status shape(const Attrs& /*attrs*/, std::span<const Shape> /*inputs*/) { return {}; }
};

}  // namespace detail

}  // namespace tfe

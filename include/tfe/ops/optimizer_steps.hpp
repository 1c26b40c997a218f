#pragma once

// The in-place updates behind the optimisers. Each takes variables' resources, then a gradient.

#include <string_view>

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
  struct Attrs {
    double alpha = 0;
    void describe(auto& fields) { fields.host_input(1, "alpha", alpha); }
  };
};

/// (variable, velocity, gradient): velocity = momentum * velocity + gradient, then
/// variable -= lr * velocity.
struct ResourceApplyMomentum : detail::OptimizerStep<detail::ResourceArg, detail::ResourceArg> {
  static constexpr std::string_view name = "ResourceApplyMomentum";
  struct Attrs {
    double lr = 0;
    double momentum = 0;
    bool use_nesterov = false;
    void describe(auto& fields) {
      fields.host_input(2, "lr", lr);
      fields.host_input(4, "momentum", momentum);
      fields.attribute("use_nesterov", use_nesterov);
    }
  };
};

/// (variable, m, v, gradient): one step of Adam. The powers are the betas to the step's number.
struct ResourceApplyAdam
    : detail::OptimizerStep<detail::ResourceArg, detail::ResourceArg, detail::ResourceArg> {
  static constexpr std::string_view name = "ResourceApplyAdam";
  struct Attrs {
    double beta1_power = 0;
    double beta2_power = 0;
    double lr = 0;
    double beta1 = 0;
    double beta2 = 0;
    double epsilon = 0;
    void describe(auto& fields) {
      fields.host_input(3, "beta1_power", beta1_power);
      fields.host_input(4, "beta2_power", beta2_power);
      fields.host_input(5, "lr", lr);
      fields.host_input(6, "beta1", beta1);
      fields.host_input(7, "beta2", beta2);
      fields.host_input(8, "epsilon", epsilon);
    }
  };
};

}  // namespace ops

namespace detail {
struct OptimizerOps : TypeList<ops::ResourceApplyGradientDescent, ops::ResourceApplyMomentum,
                               ops::ResourceApplyAdam> {
  static OpTable precompiled();
};
template <MemberOf<OptimizerOps> Def>
struct OpFamily<Def> : std::type_identity<OptimizerOps> {};
}  // namespace detail

}  // namespace tfe

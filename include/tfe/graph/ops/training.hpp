#pragma once

// TensorFlow's optimiser steps, beyond those that eager code has. One that takes several ops isn't
// atomic, as in TensorFlow without `use_locking`.

#include <cstddef>
#include <string_view>
#include <vector>

#include "tfe/graph/ops/variable_access.hpp"

namespace tfe {
namespace detail::state {

/// The arithmetic of one step. Its inputs are variables and then scalars, with one gradient.
class TrainingStep {
 public:
  using Value = Steps::Value;

  static Result<TrainingStep> begin(const NodeCall& call, std::size_t variables,
                                    std::size_t gradient) {
    TrainingStep step(call);
    const AnyTensor& like = call.inputs[gradient];
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const AnyTensor value =
          i < variables ? TFE_TRY(step.op_.read(call.inputs[i], like.dtype())) : call.inputs[i];
      const Shape wanted = i < variables || i == gradient ? like.shape() : Shape{};
      if (value.dtype() != like.dtype() || !may_equal(value.shape(), wanted)) {
        return invalid_argument("input {} must be {} {}, got {} {}", i, like.dtype(), wanted,
                                value.dtype(), value.shape());
      }
      step.values_.push_back(value);
    }
    return step;
  }

  /// An input, or a variable's value before the step.
  Value operator[](std::size_t index) const { return values_[index]; }

  [[nodiscard]] Value add(const Value& a, const Value& b) const { return op_("AddV2", {a, b}); }
  [[nodiscard]] Value sub(const Value& a, const Value& b) const { return op_("Sub", {a, b}); }
  [[nodiscard]] Value mul(const Value& a, const Value& b) const { return op_("Mul", {a, b}); }
  [[nodiscard]] Value div(const Value& a, const Value& b) const { return op_("Div", {a, b}); }
  [[nodiscard]] Value root(const Value& a) const { return op_("Sqrt", {a}); }

  /// `decay * average + (1 - decay) * fresh`.
  [[nodiscard]] Value blend(const Value& average, const Value& fresh, const Value& decay) const {
    return add(fresh, mul(decay, sub(average, fresh)));
  }

  /// Gives the variables their new values, in order, if all of those could be computed.
  [[nodiscard]] Status finish(const std::vector<Value>& values) const {
    for (const Value& value : values) TFE_TRY(value);
    const Uninterruptible whole_step;
    for (std::size_t i = 0; i < values.size(); ++i) TFE_TRY(op_.write(call_->inputs[i], values[i]));
    return {};
  }

 private:
  explicit TrainingStep(const NodeCall& call) : call_(&call), op_(call) {}

  const NodeCall* call_;
  Steps op_;
  std::vector<AnyTensor> values_;
};

template <class Def, std::size_t Count>
struct StepByReference : ByReference<Def, Count> {
  static constexpr std::string_view results = "out:T";
};

struct Trains : ChangesVariable {
  static constexpr std::string_view uses = "ReadVariableOp AssignVariableOp AddV2 Sub Mul Div Sqrt";
};

struct Descends : Forwarding<Descends> {
  static constexpr std::string_view uses = "ResourceApplyGradientDescent";
};

struct DescendsWithMomentum : Forwarding<DescendsWithMomentum> {
  static constexpr std::string_view uses = "ResourceApplyMomentum";
};

struct DescendsByAdam : ChangesVariable {
  static constexpr std::string_view uses = "ResourceApplyAdam";
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    if (TFE_TRY(binding.attr("use_nesterov", false))) {
      return fail(Code::Unimplemented, "op ApplyAdam with use_nesterov");
    }
    return forward_to(uses, binding, binding.node.attrs);
  }
};

/// (var, accum, lr, grad), or with an epsilon before the gradient.
template <bool HasEpsilon>
struct DescendsByAdagrad : Trains {
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const bool accumulates = TFE_TRY(binding.attr("update_slots", true));
    return NodeKernel([accumulates](NodeCall& call) -> Status {
      constexpr std::size_t gradient = HasEpsilon ? 4 : 3;
      const TrainingStep in = TFE_TRY(TrainingStep::begin(call, 2, gradient));
      const auto sum = accumulates ? in.add(in[1], in.mul(in[gradient], in[gradient])) : in[1];
      const auto scale = HasEpsilon ? in.add(in.root(sum), in[3]) : in.root(sum);
      return in.finish({in.sub(in[0], in.div(in.mul(in[2], in[gradient]), scale)), sum});
    });
  }
};

/// (var, ms, mom, lr, rho, momentum, epsilon, grad), or with the mean gradient after `var`.
template <bool Centered>
struct DescendsByRmsProp : Trains {
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return NodeKernel([](NodeCall& call) -> Status {
      constexpr std::size_t ms = Centered ? 2 : 1;
      const TrainingStep in = TFE_TRY(TrainingStep::begin(call, ms + 2, ms + 6));
      const auto rho = in[ms + 3];
      const auto gradient = in[ms + 6];
      const auto squares = in.blend(in[ms], in.mul(gradient, gradient), rho);
      const auto mean = Centered ? in.blend(in[1], gradient, rho) : gradient;
      const auto spread = Centered ? in.sub(squares, in.mul(mean, mean)) : squares;
      const auto push = in.div(in.mul(in[ms + 2], gradient), in.root(in.add(spread, in[ms + 5])));
      const auto velocity = in.add(in.mul(in[ms + 1], in[ms + 4]), push);
      const auto moved = in.sub(in[0], velocity);
      return Centered ? in.finish({moved, mean, squares, velocity})
                      : in.finish({moved, squares, velocity});
    });
  }
};

/// (var, accum, accum_update, lr, rho, epsilon, grad).
struct DescendsByAdadelta : Trains {
  static Result<NodeKernel> bind(const NodeBinding& /*binding*/) {
    return NodeKernel([](NodeCall& call) -> Status {
      const TrainingStep in = TFE_TRY(TrainingStep::begin(call, 3, 6));
      const auto squares = in.blend(in[1], in.mul(in[6], in[6]), in[4]);
      const auto step =
          in.mul(in[6], in.root(in.div(in.add(in[2], in[5]), in.add(squares, in[5]))));
      return in.finish({in.sub(in[0], in.mul(in[3], step)), squares,
                        in.blend(in[2], in.mul(step, step), in[4])});
    });
  }
};

}  // namespace detail::state

namespace ops {

struct ResourceApplyKerasMomentum : detail::state::Trains {
  static constexpr std::string_view name = "ResourceApplyKerasMomentum";
  static constexpr std::string_view arguments =
      "var:resource accum:resource lr:T grad:T momentum:T";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const bool looks_ahead = TFE_TRY(binding.attr("use_nesterov", false));
    return detail::NodeKernel([looks_ahead](detail::NodeCall& call) -> Status {
      const auto in = TFE_TRY(detail::state::TrainingStep::begin(call, 2, 3));
      const auto push = in.mul(in[2], in[3]);
      const auto velocity = in.sub(in.mul(in[1], in[4]), push);
      const auto step = looks_ahead ? in.sub(in.mul(velocity, in[4]), push) : velocity;
      return in.finish({in.add(in[0], step), velocity});
    });
  }
};

struct ApplyGradientDescent : detail::state::StepByReference<detail::state::Descends, 1> {
  static constexpr std::string_view name = "ApplyGradientDescent";
  static constexpr std::string_view arguments = "var:T alpha:T delta:T";
};

struct ApplyMomentum : detail::state::StepByReference<detail::state::DescendsWithMomentum, 2> {
  static constexpr std::string_view name = "ApplyMomentum";
  static constexpr std::string_view arguments = "var:T accum:T lr:T grad:T momentum:T";
};

struct ApplyAdam : detail::state::StepByReference<detail::state::DescendsByAdam, 3> {
  static constexpr std::string_view name = "ApplyAdam";
  static constexpr std::string_view arguments =
      "var:T m:T v:T beta1_power:T beta2_power:T lr:T beta1:T beta2:T epsilon:T grad:T";
};

struct ResourceApplyAdagrad : detail::state::DescendsByAdagrad<false> {
  static constexpr std::string_view name = "ResourceApplyAdagrad";
  static constexpr std::string_view arguments = "var:resource accum:resource lr:T grad:T";
};

struct ApplyAdagrad : detail::state::StepByReference<detail::state::DescendsByAdagrad<false>, 2> {
  static constexpr std::string_view name = "ApplyAdagrad";
  static constexpr std::string_view arguments = "var:T accum:T lr:T grad:T";
};

struct ResourceApplyAdagradV2 : detail::state::DescendsByAdagrad<true> {
  static constexpr std::string_view name = "ResourceApplyAdagradV2";
  static constexpr std::string_view arguments = "var:resource accum:resource lr:T epsilon:T grad:T";
};

struct ApplyAdagradV2 : detail::state::StepByReference<detail::state::DescendsByAdagrad<true>, 2> {
  static constexpr std::string_view name = "ApplyAdagradV2";
  static constexpr std::string_view arguments = "var:T accum:T lr:T epsilon:T grad:T";
};

struct ResourceApplyRMSProp : detail::state::DescendsByRmsProp<false> {
  static constexpr std::string_view name = "ResourceApplyRMSProp";
  static constexpr std::string_view arguments =
      "var:resource ms:resource mom:resource lr:T rho:T momentum:T epsilon:T grad:T";
};

struct ApplyRMSProp : detail::state::StepByReference<detail::state::DescendsByRmsProp<false>, 3> {
  static constexpr std::string_view name = "ApplyRMSProp";
  static constexpr std::string_view arguments =
      "var:T ms:T mom:T lr:T rho:T momentum:T epsilon:T grad:T";
};

struct ResourceApplyCenteredRMSProp : detail::state::DescendsByRmsProp<true> {
  static constexpr std::string_view name = "ResourceApplyCenteredRMSProp";
  static constexpr std::string_view arguments =
      "var:resource mg:resource ms:resource mom:resource lr:T rho:T momentum:T epsilon:T grad:T";
};

struct ApplyCenteredRMSProp
    : detail::state::StepByReference<detail::state::DescendsByRmsProp<true>, 4> {
  static constexpr std::string_view name = "ApplyCenteredRMSProp";
  static constexpr std::string_view arguments =
      "var:T mg:T ms:T mom:T lr:T rho:T momentum:T epsilon:T grad:T";
};

struct ResourceApplyAdadelta : detail::state::DescendsByAdadelta {
  static constexpr std::string_view name = "ResourceApplyAdadelta";
  static constexpr std::string_view arguments =
      "var:resource accum:resource accum_update:resource lr:T rho:T epsilon:T grad:T";
};

struct ApplyAdadelta : detail::state::StepByReference<detail::state::DescendsByAdadelta, 3> {
  static constexpr std::string_view name = "ApplyAdadelta";
  static constexpr std::string_view arguments =
      "var:T accum:T accum_update:T lr:T rho:T epsilon:T grad:T";
};

}  // namespace ops

namespace detail {
using TrainingOps =
    TypeList<ops::ResourceApplyKerasMomentum, ops::ApplyGradientDescent, ops::ApplyMomentum,
             ops::ApplyAdam, ops::ResourceApplyAdagrad, ops::ApplyAdagrad,
             ops::ResourceApplyAdagradV2, ops::ApplyAdagradV2, ops::ResourceApplyRMSProp,
             ops::ApplyRMSProp, ops::ResourceApplyCenteredRMSProp, ops::ApplyCenteredRMSProp,
             ops::ResourceApplyAdadelta, ops::ApplyAdadelta>;
}  // namespace detail

}  // namespace tfe

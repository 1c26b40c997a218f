#pragma once

// Runs a routine's steps in order on the calling thread. In TensorFlow 1's control flow, a dead
// value is an empty slot.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "tfe/graph/passes/fold.hpp"
#include "tfe/graph/run/gradient_gaps.hpp"
#include "tfe/graph/run/steps.hpp"
#include "tfe/runtime/trace_hook.hpp"

namespace tfe::detail::run {

/// What one run at a time needs. Between runs its slots are empty.
struct Workspace {
  explicit Workspace(const Routine& routine)
      : values(routine.slot_count), memos(routine.memo_count + 1) {
    bodies.reserve(routine.bodies.size());
    for (const Routine& body : routine.bodies) bodies.emplace_back(body);
  }

  std::vector<AnyTensor> values;
  std::vector<AttrsMemo> memos;
  std::vector<Workspace> bodies;
};

/// TensorFlow's rule: a scalar is true unless it is zero or empty, and any other unless it has no
/// elements.
inline Result<bool> truth_of(const AnyTensor& condition) {
  const AnyTensor value = TFE_TRY(on_host(condition));
  if (value.rank() != 0) return value.size() > 0;
  if (value.dtype() == DType::Bool)
    return *static_cast<const unsigned char*>(data_of(value)->data) != 0;
  if (value.dtype() == DType::String) return !TFE_TRY(strings_of(value))[0].empty();
  if (!dtypes::real.contains(value.dtype())) {
    return invalid_argument("a condition can't be of dtype {}", value.dtype());
  }
  bool truth = false;
  visit_dtype<dtypes::real>(value.dtype(), [&]<class T>(std::type_identity<T>) {
    truth = static_cast<double>(View<const T>(value)[0]) != 0;
  });
  return truth;
}

/// Which of `count` ways to go. An index that is out of range means the last.
inline Result<std::size_t> way_chosen(const AnyTensor& selector, std::size_t count) {
  const AnyTensor value = TFE_TRY(on_host(selector));
  if (value.size() != 1 || !dtypes::integer.contains(value.dtype())) {
    return invalid_argument("the branch index must be one integer, got {} {}", value.dtype(),
                            value.shape());
  }
  return std::min(static_cast<std::size_t>(IndexView(value)[0]), count - 1);
}

class Execution {
 public:
  Execution(const Routine& routine, Workspace& workspace, Environment& environment,
            const CallSite& site)
      : routine_(&routine),
        workspace_(&workspace),
        values_(workspace.values.data()),
        environment_(&environment),
        site_(&site) {}

  /// Moves from `inputs` if it `consumes` them. `outputs` has one place per result, and may be
  /// `inputs` itself.
  Status run(std::span<AnyTensor> inputs, bool consumes, std::span<AnyTensor> outputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::uint32_t slot = routine_->parameters[i];
      if (slot != no_slot) values_[slot] = consumes ? std::move(inputs[i]) : inputs[i];
    }
    Status status = run_steps(0, routine_->steps.size());
    for (std::size_t i = 0; status && i < outputs.size(); ++i) {
      outputs[i] = take(routine_->results[i]);
      if (outputs[i].is_null()) [[unlikely]]
        status = never_computed(routine_->plan->results[i]);
    }
    if (!status || routine_->frames.size() > 1) std::ranges::fill(workspace_->values, AnyTensor());
    return status;
  }

 private:
  [[nodiscard]] const AnyTensor& peek(const Source& source) const {
    return source.constant != nullptr ? *source.constant : values_[source.slot];
  }

  AnyTensor take(const Source& source) {
    if (source.donated) return std::move(values_[source.slot]);
    return peek(source);
  }

  Tensors take_inputs(const Step& step, std::size_t first = 0) {
    Tensors inputs;
    for (std::size_t i = first; i < step.inputs.size(); ++i) inputs.push_back(take(step.inputs[i]));
    return inputs;
  }

  [[nodiscard]] TFE_DETAIL_COLD Failure never_computed(Value value) const {
    return invalid_argument(
        "output {} of node {} has no value: it is on a branch that wasn't taken", value.output,
        routine_->plan->nodes[value.node].name);
  }

  /// A traced op's failure already names its line, and a body's its own node.
  [[nodiscard]] TFE_DETAIL_COLD Failure blame(const PlanNode& node, const Error& error) const {
    const bool is_traced = node.op && node.op->is_traced() && node.op->call().location.line() != 0;
    if (!error.op().empty() && (is_traced || !node.bodies.empty())) return Failure(error);
    // A GPU reports an op's bad data late, to some op that uses its result.
    if (environment_->placer && node.op && !error.op().empty() && error.op() != node.op->name() &&
        error.op() != CopyToDevice::name) {
      return Failure(error);
    }
    const std::string message = fmt::format("{}, in node {}", error.message(), node.name);
    return attribute(Error(error.code(), message), node.op_name, site_->location);
  }

  Status run_steps(std::size_t first, std::size_t end) {
    for (std::size_t index = first; index < end; ++index) {
      const Step& step = routine_->steps[index];
      if (step.node == nullptr) [[unlikely]] {
        const Frame& frame = routine_->frames[step.state];
        TFE_TRY(run_frame(frame, index + 1));
        index = frame.end - 1;
        continue;
      }
      const Status status = step.node->guarded ? run_guarded(step) : run_step(step);
      if (!status) [[unlikely]]
        return blame(*step.node, status.error());
      for (const std::uint32_t slot : step.releases) values_[slot] = {};
    }
    return {};
  }

  [[gnu::always_inline]] Status run_step(const Step& step) {
    Tensors outputs;
    TFE_TRY(step.node->kind == NodeKind::Op ? run_op(step, outputs) : run_other(step, outputs));
    for (const Destination& destination : step.outputs) {
      if (destination.output >= outputs.size()) [[unlikely]] {
        return invalid_argument("output {} is used, but there are only {}", destination.output,
                                outputs.size());
      }
      values_[destination.slot] = std::move(outputs[destination.output]);
    }
    return {};
  }

  [[gnu::always_inline]] Status run_op(const Step& step, Tensors& outputs) {
    Operands operands;
    for (const Source& input : step.inputs) operands.emplace_back(peek(input), input.donated);
    return step.node->op->run({operands.data(), operands.size()}, outputs, *site_,
                              workspace_->memos[step.state]);
  }

  [[gnu::noinline]] Status run_other(const Step& step, Tensors& outputs) {
    switch (step.node->kind) {
      case NodeKind::Kernel: return run_graph_op(step, outputs);
      case NodeKind::Branch: return run_branch(step, outputs);
      case NodeKind::Loop: return run_loop(step, outputs);
      case NodeKind::Switch: return run_switch(step, outputs);
      case NodeKind::Merge: return run_merge(step, outputs);
      case NodeKind::Constant: outputs.push_back(step.node->constant); return {};
      default: outputs = take_inputs(step); return {};
    }
  }

  Status run_graph_op(const Step& step, Tensors& outputs) {
    const PlanNode& node = *step.node;
    SmallVector<AnyTensor, 4> inputs;
    for (const Source& source : step.inputs) inputs.push_back(take(source));
    NodeCall call = {{inputs.data(), inputs.size()}, outputs, *environment_, *site_};
    TFE_TRY(call.check_stop());
    if (innermost_interceptor == nullptr) [[likely]]
      return call_kernel(node, call);
    // It would run now and never again. The tracer then takes the graph whole.
    if (current_trace != nullptr && node.effects != Effects::None) {
      return fail(Code::Unimplemented, "it has state that a trace can't follow");
    }
    GradientGap gap(node, call);
    TFE_TRY(call_kernel(node, call));
    return gap.close(call);
  }

  static Status call_kernel(const PlanNode& node, NodeCall& call) {
    TFE_TRY(prepare_inputs(node.graph_op, call));
    const bool is_observed = op_observer.load(std::memory_order_relaxed) != nullptr;
    TFE_TRY(is_observed && node.graph_op != nullptr ? observe(node, call) : node.kernel(call));
    if (std::ranges::none_of(call.outputs, &AnyTensor::is_null)) return {};
    return fail(Code::Internal, "the kernel left an output unmade");
  }

  TFE_DETAIL_COLD static Status observe(const PlanNode& node, NodeCall& call) {
    using Work = std::pair<const PlanNode*, NodeCall*>;
    const Work work = {&node, &call};
    Call seen = {&node.graph_op->info, &work, {}, call.site};
    seen.site.device = &call.environment.host();
    const auto stage = [](Call& each, Tensors& /*outputs*/) {
      const auto [planned, arguments] = *static_cast<const Work*>(each.attrs);
      return planned->kernel(*arguments);
    };
    return run_observed(stage, seen, call.outputs);
  }

  [[nodiscard]] Status check_stop() const {
    if (StopSignal::current(site_->stop_token).requested()) return cancelled();
    return {};
  }

  Execution body(const Step& step, std::size_t index) {
    return {routine_->bodies[step.state + index], workspace_->bodies[step.state + index],
            *environment_, *site_};
  }

  Status run_branch(const Step& step, Tensors& outputs) {
    const AnyTensor& selector = peek(step.inputs[0]);
    const std::size_t way = step.node->branches_on_truth
                                ? std::size_t{!TFE_TRY(truth_of(selector))}
                                : TFE_TRY(way_chosen(selector, step.node->bodies.size()));
    Tensors inputs = take_inputs(step, 1);
    outputs.resize(step.node->bodies[way].results.size());
    return body(step, way).run({inputs.data(), inputs.size()}, true,
                               {outputs.data(), outputs.size()});
  }

  Status run_loop(const Step& step, Tensors& outputs) {
    Tensors inputs = take_inputs(step);
    if (step.node->kernel) {
      NodeCall call = {{inputs.data(), inputs.size()}, outputs, *environment_, *site_};
      TFE_TRY(call_kernel(*step.node, call));
      if (!outputs.empty()) return {};
    }
    outputs = std::move(inputs);
    const std::span state(outputs.data(), outputs.size());
    Execution condition = body(step, 0);
    Execution iteration = body(step, 1);
    for (;;) {
      TFE_TRY(check_stop());
      AnyTensor goes_on;
      TFE_TRY(condition.run(state, false, {&goes_on, 1}));
      if (!TFE_TRY(truth_of(std::exchange(goes_on, {})))) return {};
      TFE_TRY(iteration.run(state, true, state));
    }
  }

  Status run_switch(const Step& step, Tensors& outputs) {
    const AnyTensor& selector = peek(step.inputs[1]);
    const std::size_t way = step.node->branches_on_truth
                                ? std::size_t{TFE_TRY(truth_of(selector))}
                                : TFE_TRY(way_chosen(selector, step.node->ways));
    outputs.resize(step.node->ways);
    outputs[way] = take(step.inputs[0]);
    return {};
  }

  [[nodiscard]] auto first_live(const Step& step) const {
    return std::ranges::find_if(step.inputs,
                                [&](const Source& each) { return !peek(each).is_null(); });
  }

  Status run_merge(const Step& step, Tensors& outputs) {
    const auto live = first_live(step);
    outputs.push_back(take(*live));
    if (step.outputs.empty() || step.outputs.back().output == 0) return {};
    outputs.push_back(TFE_TRY(environment_->host().allocate(DType::Int32, {})));
    *View<std::int32_t>(outputs[1]).data() = static_cast<std::int32_t>(live - step.inputs.begin());
    return {};
  }

  [[nodiscard]] bool is_dead(const Step& step) const {
    if (step.node->kind == NodeKind::Merge) return first_live(step) == step.inputs.end();
    if (step.inputs.empty() && step.node->op_name == "ControlTrigger") return false;
    return std::ranges::any_of(step.inputs,
                               [&](const Source& each) { return peek(each).is_null(); }) ||
           std::ranges::any_of(step.gates,
                               [&](std::uint32_t slot) { return values_[slot].is_null(); });
  }

  [[gnu::noinline]] Status run_guarded(const Step& step) {
    const bool dead = is_dead(step);
    if (step.token != no_slot) {
      values_[step.token] =
          dead ? AnyTensor() : TFE_TRY(allocate_on_host(DType::Bool, {}, nullptr));
    }
    if (!dead) return run_step(step);
    // An Exit is dead in every iteration but one.
    if (step.node->kind == NodeKind::Exit) return {};
    for (const Destination& destination : step.outputs) values_[destination.slot] = {};
    return {};
  }

  [[gnu::noinline]] Status run_frame(const Frame& frame, std::size_t first) {
    for (const std::uint32_t slot : frame.exits) values_[slot] = {};
    for (bool goes_on = true; goes_on;) {
      TFE_TRY(check_stop());
      TFE_TRY(run_steps(first, frame.end));
      for (const std::uint32_t slot : frame.initial) values_[slot] = {};
      goes_on = false;
      for (const auto& [next, current] : frame.carried) {
        values_[current] = std::move(values_[next]);
        goes_on |= !values_[current].is_null();
      }
    }
    return {};
  }

  const Routine* routine_;
  Workspace* workspace_;
  AnyTensor* values_;
  Environment* environment_;
  const CallSite* site_;
};

}  // namespace tfe::detail::run

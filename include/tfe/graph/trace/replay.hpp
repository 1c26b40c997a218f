#pragma once

// Runs scripts and flows op by op, in sight of the thread's interceptors. That serves to inline a
// trace in another, and to differentiate a flow inside a trace.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/trace/tracer.hpp"

namespace tfe::detail::tracing {

inline Result<TensorList> call_flow(const FlowPtr& flow, std::span<const AnyTensor> inputs,
                                    Location caller);

inline Result<TensorList> replay(const Script& script, std::span<const AnyTensor> arguments,
                                 std::span<const AnyTensor> captures) {
  TensorList values(arguments.begin(), arguments.end());
  values.resize(script.values);
  for (const Captured& each : script.captured) values[each.value] = captures[each.position];
  const auto gather = [&](const std::vector<std::size_t>& numbers) {
    TensorList tensors;
    tensors.reserve(numbers.size());
    for (const std::size_t number : numbers) tensors.push_back(values[number]);
    return tensors;
  };
  for (const Step& step : script.steps) {
    const TypedCall& call = *step.call;
    const CallSite site = {call.location, static_cast<DeviceState*>(call.device.get())};
    const void* attrs = call.attrs.get();
    TensorList outputs = TFE_TRY(
        flow_of(*call.op, attrs) != nullptr
            ? call_flow(*static_cast<const FlowPtr*>(attrs), gather(step.inputs), call.location)
            : dispatch_on(*call.op, attrs, gather(step.inputs), site));
    if (outputs.size() < step.outputs) {
      return fail(Code::Internal, "{} gave fewer outputs than when it was traced", call.op->name);
    }
    for (std::size_t i = 0; i < step.outputs; ++i) {
      values[step.first_output + i] = std::move(outputs[i]);
    }
  }
  return gather(script.results);
}

inline Status check_predicate(const AnyTensor& predicate) {
  if (predicate.dtype() == DType::Bool && may_equal(predicate.size(), 1)) return {};
  return invalid_argument("the predicate must be one bool, got {} {}", predicate.dtype(),
                          predicate.shape());
}

inline Result<bool> truth_of(const AnyTensor& predicate) {
  const AnyTensor value = TFE_TRY(on_host(predicate));
  TFE_TRY(check_predicate(value));
  return View<const bool>(value)[0];
}

inline Status check_same_dtypes(const ValueTypes& before, const ValueTypes& after,
                                std::string_view rule) {
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].dtype == after[i].dtype) continue;
    return invalid_argument("{}, got {} and {} for tensor {}", rule, before[i].dtype,
                            after[i].dtype, i);
  }
  return {};
}

inline constexpr std::string_view loop_keeps_dtypes = "the body must keep the state's dtypes";

inline Result<TensorList> iterate(const Routine& condition, const Routine& body, TensorList state) {
  const ValueTypes types = types_of(state);
  while (!StopSignal::current().requested()) {
    if (!TFE_TRY(truth_of(TFE_TRY(condition(state))[0]))) return state;
    state = TFE_TRY(body(state));
    TFE_TRY(check_same_dtypes(types, types_of(state), loop_keeps_dtypes));
  }
  return cancelled();
}

/// What the stateful calls of one run of a flow gave.
struct CallLog final : Payload {
  std::vector<StatefulCall> calls;
};

class CallLogger final : public Interceptor {
 public:
  explicit CallLogger(CallLog& log) : log_(&log) {}

  Status intercept(Call& call, Tensors& outputs) override {
    const bool stateful = is_stateful(call);
    TFE_TRY(proceed(call, outputs));
    if (stateful) log_->calls.push_back({call.op->name, call.op->dtype, outputs});
    return {};
  }

 private:
  CallLog* log_;
};

inline Result<TensorList> compute_flow(const Flow& flow, std::span<const AnyTensor> inputs,
                                       Location caller);

/// Runs the forward flow again under a tape. Doing so keeps a gradient a function of its inputs
/// alone, so that the same steps give its own gradient.
inline Result<TensorList> compute_gradient(const Flow& flow, std::span<const AnyTensor> inputs,
                                           Location caller) {
  // One tensor may be several inputs, each with a gradient of its own.
  TensorList point;
  point.reserve(flow.forward->inputs.size());
  for (const AnyTensor& input : inputs.first(flow.forward->inputs.size())) {
    point.push_back(TFE_TRY(pass_through<ops::Identity>(input, caller)));
  }
  Recorder recorder(false);
  const std::span seeds = inputs.last(flow.seeded.size());
  GradientRequest request{{}, {}, {seeds.begin(), seeds.end()}, Unconnected::Zero};
  for (const std::size_t input : flow.wanted) {
    recorder.watch(request.sources.emplace_back(point[input]));
  }
  const TensorList outputs = TFE_TRY(compute_flow(*flow.forward, point, caller));
  for (const std::size_t output : flow.seeded) {
    request.targets.push_back({outputs[output], &accumulate_seed<AnyTensor>});
  }
  return compute_gradients(recorder, false, request);
}

/// A flow's outputs, without any log.
inline Result<TensorList> compute_flow(const Flow& flow, std::span<const AnyTensor> inputs,
                                       Location caller) {
  if (flow.kind == Flow::Kind::Gradient) return compute_gradient(flow, inputs, caller);
  const std::span captures = inputs.subspan(flow.operands());
  if (flow.kind == Flow::Kind::Branch) {
    return replay(TFE_TRY(truth_of(inputs[0])) ? *flow.first : *flow.second, {}, captures);
  }
  const auto routine = [&](const Script& script) {
    return [&](std::span<const AnyTensor> state) { return replay(script, state, captures); };
  };
  const std::span state = inputs.first(flow.operands());
  return iterate(routine(*flow.first), routine(*flow.second), {state.begin(), state.end()});
}

inline Result<TensorList> evaluate_flow(const Flow& flow, std::span<const AnyTensor> inputs,
                                        Location caller) {
  if (flow.log_input) {
    Replay answering(static_cast<CallLog&>(*data_of(inputs[*flow.log_input])->payload).calls);
    return compute_flow(flow, inputs, caller);
  }
  if (!flow.keeps_log) return compute_flow(flow, inputs, caller);
  auto log = std::make_unique<CallLog>();
  CallLogger logger(*log);
  TensorList outputs = TFE_TRY(compute_flow(flow, inputs, caller));
  outputs.push_back(TFE_TRY(make_header(DType::Variant, {}, flow.outputs.back().device.get(),
                                        Storage::Allocated, std::move(log))));
  return outputs;
}

/// The type of an input's gradient, which for a variable is that of its value.
inline ValueType gradient_type(const AnyTensor& input) {
  ValueType type = ValueType::of(input);
  if (type.dtype != DType::Resource) return type;
  const AnyTensor value = value_behind(input).value_or(AnyTensor());
  Tracer* tracer = Tracer::current();
  type.dtype = value.dtype();
  type.shape = tracer != nullptr ? tracer->variables().shape_of(input) : value.shape();
  return type;
}

/// The gradient rule of a flow, which is another flow.
inline Status differentiate_flow(BackwardCall& call) {
  const FlowPtr& forward = *static_cast<const FlowPtr*>(call.attrs);
  Flow flow = {.kind = Flow::Kind::Gradient,
               .effect = std::min(forward->effect, Effect::ReadsState),
               .forward = forward,
               .log_input = forward->log_input};
  TensorList inputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    inputs.push_back(call.inputs[i].value);
    if (call.dx[i] == nullptr) continue;
    ValueType type = gradient_type(inputs.back());
    if (!dtypes::inexact.contains(type.dtype)) continue;
    flow.wanted.push_back(i);
    flow.outputs.push_back(std::move(type));
  }
  if (forward->keeps_log) {
    flow.log_input = inputs.size();
    inputs.push_back(call.outputs.back().value);
  }
  for (std::size_t i = 0; i < call.dy.size(); ++i) {
    if (call.dy[i].is_null()) continue;
    flow.seeded.push_back(i);
    inputs.push_back(call.dy[i]);
  }
  flow.inputs = types_of(inputs);
  const FlowPtr backward = std::make_shared<const Flow>(std::move(flow));
  TensorList gradients =
      TFE_TRY(call_flow(backward, inputs, BlamedLine::or_else(Location::current())));
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    TFE_TRY(accumulate_seed<AnyTensor>(*call.dx[backward->wanted[i]], std::move(gradients[i])));
  }
  return {};
}

/// A flow as the tapes inside a trace see it. Only a tracer can take it.
inline constexpr OpInfo traced_flow_op = [] {
  OpInfo op = handing_op<FlowPtr>(Flow::op);
  op.gradient = &differentiate_flow;
  return op;
}();

/// A flow as a graph runs it where that has no node of its own for it.
inline constexpr OpInfo evaluated_flow_op = [] {
  OpInfo op = handing_op<FlowPtr>(Flow::op);
  op.compose = [](const Call& call, Tensors& outputs) {
    // Its ops keep their own devices and lines.
    const InterceptorsFrom outside(call.next);
    const Flow& flow = *flow_of(*call.op, call.attrs);
    return give_outputs(evaluate_flow(flow, inputs_of(call), call.site.location), outputs);
  };
  op.outside_state = true;
  return op;
}();

/// Adds a flow to the trace in progress, or else runs it.
inline Result<TensorList> call_flow(const FlowPtr& flow, std::span<const AnyTensor> inputs,
                                    Location caller) {
  const Tracer* tracer = Tracer::current();
  if (tracer == nullptr) return evaluate_flow(*flow, inputs, caller);
  if (!tracer->is_watched() || flow->effect == Effect::None || flow->keeps_log ||
      flow->kind == Flow::Kind::Gradient) {
    return dispatch_on(traced_flow_op, &flow, inputs, {caller});
  }
  auto logging = std::make_shared<Flow>(*flow);
  logging->keeps_log = true;
  logging->outputs.push_back({DType::Variant, {}, flow->inputs[0].device});
  TensorList outputs = TFE_TRY(call_flow(logging, inputs, caller));
  outputs.pop_back();
  return outputs;
}

}  // namespace tfe::detail::tracing

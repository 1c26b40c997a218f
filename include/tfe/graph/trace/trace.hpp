#pragma once

// A function's script, compiled.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/program.hpp"
#include "tfe/graph/trace/function.hpp"
#include "tfe/graph/trace/lower.hpp"
#include "tfe/graph/trace/trace_composite.hpp"
#include "tfe/graph/trace/trace_custom_gradient.hpp"

namespace tfe::detail {

struct Trace {
  std::string name;
  tracing::Script script{};
  tracing::TensorList constants{};
  std::vector<tracing::ShapeGuard> guards{};
  FunctionBody body{};
  Library library{};
  std::shared_ptr<const Program> program{};
  /// Null unless it uses a GPU.
  std::shared_ptr<const Placer> placer{};

  /// Whether the variables that it reads still have the shapes that it was made for.
  [[nodiscard]] bool is_current() const {
    return std::ranges::all_of(guards, &tracing::ShapeGuard::holds);
  }
};

namespace tracing {

/// The first GPU that a script's ops run on; null if there is none.
inline AnchorPtr gpu_of(const Script& script) {
  for (const Step& step : script.steps) {
    if (is_one_gpu(static_cast<DeviceState*>(step.call->device.get()))) return step.call->device;
    const Flow* const flow = flow_of(*step.call->op, step.call->attrs.get());
    if (flow == nullptr || flow->kind == Flow::Kind::Gradient) continue;
    for (const Script* part : {flow->first.get(), flow->second.get()}) {
      if (AnchorPtr gpu = gpu_of(*part); gpu.get() != nullptr) return gpu;
    }
  }
  return {};
}

/// Where a trace's work is, if it is all in one place or on one GPU and its host.
inline Result<AnchorPtr> home_of(const Trace& trace) {
  if (AnchorPtr gpu = gpu_of(trace.script); gpu.get() != nullptr) return gpu;
  if (!trace.script.parameters.empty() && trace.script.parameters[0].device.get() != nullptr) {
    return trace.script.parameters[0].device;
  }
  for (const AnyTensor& constant : trace.constants) {
    if (device_state_of(constant) != nullptr) return data_of(constant)->device;
  }
  return AnchorPtr(TFE_TRY(state_of(default_device())));
}

inline Status check_parameter_names(const FunctionBody& body) {
  std::set<std::string> names;
  for (const Port& parameter : body.parameters) {
    if (!names.insert(parameter.name).second) {
      return invalid_argument("two parameters are named \"{}\"", parameter.name);
    }
  }
  return {};
}

inline Result<std::shared_ptr<const Trace>> make_trace(const Routine& routine,
                                                       ValueTypes parameters,
                                                       std::span<const std::string> names,
                                                       const FunctionOptions& options,
                                                       Location made_at) {
  // Neither the tapes around a call nor an enclosing trace have anything to do with this.
  const InterceptorsFrom nobody(nullptr);
  auto trace = std::make_shared<Trace>();
  trace->name = options.name;
  Captures captures;
  VariableShapes variables;
  trace->script =
      TFE_TRY(Tracer(captures, variables).trace(routine, std::move(parameters), made_at));
  trace->constants = captures.tensors();
  trace->guards = variables.take_guards();
  trace->body =
      Lowering(trace->script, trace->constants, {}, trace->library, names).finish(options.name);
  TFE_TRY(check_parameter_names(trace->body));
  const auto environment = std::make_shared<Environment>();
  environment->device = TFE_TRY(home_of(*trace));
  environment->passes = options.passes;
  environment->placer = make_placer(environment->home(), Placer::Mode::Traced, &copy_op<>);
  trace->placer = environment->placer;
  trace->program = TFE_TRY(compile_function(environment, trace->library, trace->body));
  return trace;
}

/// Whether every tensor of shape `given` is of shape `wanted`.
inline bool is_within(const Shape& given, const Shape& wanted) {
  Shape common = wanted;
  return !relax(common, given);
}

/// The shape of an argument as far as it can be known, which may mean waiting for it.
inline Result<Shape> settled_shape(const AnyTensor& argument) {
  if (argument.shape().is_known() || current_trace != nullptr) return argument.shape();
  return TFE_TRY(resolve(argument)).shape();
}

/// `specs` are `TensorSpec`s or `Port`s.
template <class Spec>
Status check_arguments(std::span<const AnyTensor> arguments, const std::vector<Spec>& specs) {
  if (arguments.size() != specs.size()) {
    return invalid_argument("it takes {} tensors, got {}", specs.size(), arguments.size());
  }
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const AnyTensor& argument = arguments[i];
    const Spec& spec = specs[i];
    if (argument.is_null()) return null_handle();
    if (argument.dtype() == spec.dtype &&
        (is_within(argument.shape(), spec.shape) ||
         is_within(TFE_TRY(settled_shape(argument)), spec.shape))) {
      continue;
    }
    return invalid_argument("tensor {}{} must be {} {}, got {} {}", i,
                            spec.name.empty() ? "" : " (" + spec.name + ")", spec.dtype, spec.shape,
                            argument.dtype(), argument.shape());
  }
  return {};
}

/// Brings the results that were computed on the host to the GPUs that their types promise.
inline Status place_results(const Trace& trace, TensorList& outputs, const CallSite& site) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    auto* const device = static_cast<DeviceState*>(trace.script.result_types[i].device.get());
    if (is_one_gpu(device)) outputs[i] = TFE_TRY(trace.placer->bring(outputs[i], *device, site));
  }
  return {};
}

inline Status run_trace(const Trace& trace, std::span<AnyTensor> arguments, TensorList& outputs,
                        const CallSite& site) {
  TFE_TRY(trace.program->run(arguments, outputs, site));
  if (trace.placer) TFE_TRY(place_results(trace, outputs, site));
  if (innermost_interceptor != nullptr) return {};
  // Passes may have made one handle of several results, which a later tape must tell apart.
  for (AnyTensor& output : outputs) {
    const TensorData& header = *data_of(output);
    if (header.has_one_owner() || header.storage >= Storage::Resource ||
        !dtypes::inexact.contains(header.dtype)) {
      continue;
    }
    output = TFE_TRY(share_buffer(output, header.shape, header.device.get()));
  }
  return {};
}

/// Checks the arguments, and runs the trace or adds it to the one in progress.
inline Result<TensorList> call_trace(const Trace& trace, TensorList arguments,
                                     const CallSite& site) {
  TFE_TRY(check_arguments(arguments, trace.body.parameters));
  Tracer* const tracer = Tracer::current();
  for (const ShapeGuard& guard : trace.guards) {
    if (tracer != nullptr ? tracer->variables().shape_of(guard.resource) == guard.shape
                          : guard.holds()) {
      continue;
    }
    return fail(Code::FailedPrecondition,
                "a variable had shape {} when this was traced, and has another now; trace it again",
                guard.shape);
  }
  if (tracer != nullptr) return replay(trace.script, arguments, trace.constants);
  TensorList outputs;
  TFE_TRY(run_trace(trace, arguments, outputs, site));
  return outputs;
}

}  // namespace tracing
}  // namespace tfe::detail

#pragma once

// Traces what one step of a script stands for, so that export can write that in its place.

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "tfe/graph/trace/trace.hpp"

namespace tfe::detail::exporting {

/// A script with one parameter per input. It captures those that have values instead.
struct TracedParts {
  tracing::Script script;
  tracing::TensorList captures;
};

inline Result<TracedParts> trace_parts(const tracing::TensorList& inputs,
                                       const tracing::Routine& routine, Location caller) {
  const auto on_symbols = [&](std::span<const AnyTensor> symbols) {
    tracing::TensorList mixed = inputs;
    for (std::size_t i = 0; i < mixed.size(); ++i) {
      if (tracing::is_deferred(mixed[i])) mixed[i] = symbols[i];
    }
    return routine(mixed);
  };
  tracing::Captures captures;
  tracing::VariableShapes variables;
  tracing::Script script = TFE_TRY(
      tracing::Tracer(captures, variables).trace(on_symbols, tracing::types_of(inputs), caller));
  return TracedParts{std::move(script), captures.tensors()};
}

/// It fails if the parts need a size that is unknown.
inline Result<TracedParts> parts_of_composite(const Call& call) {
  const auto compose = [&](std::span<const AnyTensor> inputs) -> Result<tracing::TensorList> {
    SmallVector<Operand, 4> operands;
    for (const AnyTensor& input : inputs) operands.emplace_back(input, false);
    Call apart = {call.op, call.attrs, {operands.data(), operands.size()}, call.site};
    Tensors outputs;
    TFE_TRY(run_composite(apart, outputs));
    return tracing::TensorList(outputs.begin(), outputs.end());
  };
  return trace_parts(tracing::inputs_of(call), compose, call.site.location);
}

/// What the tracer took a composite to return, where its parts need a size that is unknown.
inline Result<tracing::ValueTypes> probed_types(const Call& call) {
  Result<tracing::Script> script = tracing::probe_with_stand_ins(call);
  if (!script) script = tracing::probe_with_known_sizes(call);
  return TFE_TRY(std::move(script)).result_types;
}

/// Whether running a script again gives the same, as long as no variable has changed.
inline bool is_repeatable(const tracing::Script& script) {
  return script.effect != tracing::Effect::ChangesState &&
         std::ranges::all_of(script.steps, [](const tracing::Step& step) {
           const tracing::Flow* flow = tracing::flow_of(*step.call->op, step.call->attrs.get());
           return flow != nullptr ? flow->effect == tracing::Effect::None : !step.inputs.empty();
         });
}

/// The gradient of a branch, given which way that went.
inline Result<TracedParts> parts_of_branch_gradient(const tracing::Flow& gradient,
                                                    tracing::TensorList inputs, bool truth,
                                                    Location caller) {
  inputs[0] = TFE_TRY(device_state_of(inputs[0])->allocate(DType::Bool, {}));
  *View<bool>(inputs.front()).data() = truth;
  const auto differentiate = [&](std::span<const AnyTensor> mixed) {
    return tracing::compute_gradient(gradient, mixed, caller);
  };
  return trace_parts(inputs, differentiate, caller);
}

}  // namespace tfe::detail::exporting

#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "tfe/graph/trace/control_flow.hpp"
#include "tfe/graph/trace/trace.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe::detail::tracing {

/// A graph takes any predicate but a scalar to mean "not empty".
inline Result<AnyTensor> scalar_predicate(const AnyTensor& predicate, Location caller) {
  if (predicate.is_null()) return null_handle();
  TFE_TRY(check_predicate(predicate));
  if (predicate.rank() == 0) return predicate;
  return TFE_TRY(tfe::reshape(TensorHandle<bool>(Unchecked{}, predicate), {}, caller)).erased();
}

inline Result<std::shared_ptr<const Script>> trace_part(const Routine& routine,
                                                        const ValueTypes& parameters,
                                                        Captures& captures, Location caller) {
  const Tracer& outer = *Tracer::current();
  if (outer.depth() + 1 >= ProgramLimits::depth) {
    return invalid_argument("branches and loops nest less than {} deep, and can't be recursive",
                            ProgramLimits::depth);
  }
  return std::make_shared<const Script>(
      TFE_TRY(Tracer(captures, outer).trace(routine, parameters, caller)));
}

/// Adds a flow, of which only the kind, scripts and outputs are set, to the trace in progress.
inline Result<TensorList> add_flow(Flow flow, TensorList operands, const Captures& captures,
                                   Location caller) {
  operands.insert(operands.end(), captures.tensors().begin(), captures.tensors().end());
  if (operands.empty()) return invalid_argument("the loop must use some tensor or variable");
  flow.inputs = types_of(operands);
  flow.effect = std::max(flow.first->effect, flow.second->effect);
  return call_flow(std::make_shared<const Flow>(std::move(flow)), operands, caller);
}

/// Returns whether any shape changed.
inline bool relax_all(ValueTypes& types, const ValueTypes& others) {
  bool changed = false;
  for (std::size_t i = 0; i < types.size(); ++i) changed |= relax(types[i].shape, others[i].shape);
  return changed;
}

TFE_DETAIL_LINKED Result<TensorList> run_cond(const AnyTensor& predicate, const Routine& if_true,
                                              const Routine& if_false, Location caller) {
  if (current_trace == nullptr) return TFE_TRY(truth_of(predicate)) ? if_true({}) : if_false({});
  const AnyTensor truth = TFE_TRY(scalar_predicate(predicate, caller));
  Captures captures;
  Flow flow = {Flow::Kind::Branch};
  flow.first = TFE_TRY(trace_part(if_true, {}, captures, caller));
  flow.second = TFE_TRY(trace_part(if_false, {}, captures, caller));
  flow.outputs = flow.first->result_types;
  TFE_TRY(check_same_dtypes(flow.outputs, flow.second->result_types,
                            "the branches must return the same dtypes"));
  relax_all(flow.outputs, flow.second->result_types);
  return add_flow(std::move(flow), {truth}, captures, caller);
}

TFE_DETAIL_LINKED Result<TensorList> run_while(const Routine& condition, const Routine& body,
                                               TensorList state, Location caller) {
  if (current_trace == nullptr) return iterate(condition, body, std::move(state));
  Captures captures;
  Flow flow = {.kind = Flow::Kind::Loop, .outputs = types_of(state)};
  // Each round forgets a size or a rank, so there are only so many.
  do {
    captures = {};
    flow.second = TFE_TRY(trace_part(body, flow.outputs, captures, caller));
    TFE_TRY(check_same_dtypes(flow.outputs, flow.second->result_types, loop_keeps_dtypes));
  } while (relax_all(flow.outputs, flow.second->result_types));
  const auto test = [&](std::span<const AnyTensor> symbols) -> Result<TensorList> {
    const AnyTensor truth = TFE_TRY(scalar_predicate(TFE_TRY(condition(symbols))[0], caller));
    return TensorList{truth};
  };
  flow.first = TFE_TRY(trace_part(test, flow.outputs, captures, caller));
  return add_flow(std::move(flow), std::move(state), captures, caller);
}

}  // namespace tfe::detail::tracing

#pragma once

// A composite has no shape rule. Tracing its parts on the side tells what it returns.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "tfe/graph/trace/tracer.hpp"

namespace tfe::detail::tracing {

inline bool is_deferred(const AnyTensor& tensor) {
  return data_of(tensor)->storage == Storage::Deferred;
}

/// What a composite would record if the unknown sizes of its inputs were `stand_in`.
inline Result<Script> probe(const Call& call, std::int64_t stand_in) {
  TensorList inputs = inputs_of(call);
  ValueTypes types = types_of(inputs);
  for (ValueType& type : types) {
    for (int axis = 0; axis < type.shape.rank(); ++axis) {
      if (type.shape[axis] < 0) type.shape[axis] = stand_in;
    }
  }
  const auto parts = [&](std::span<const AnyTensor> symbols) -> Result<TensorList> {
    SmallVector<Operand, 4> operands;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      operands.emplace_back(is_deferred(inputs[i]) ? symbols[i] : inputs[i], false);
    }
    Call apart = {call.op, call.attrs, {operands.data(), operands.size()}, call.site};
    apart.next = innermost_interceptor;
    Tensors outputs;
    TFE_TRY(run_composite(apart, outputs));
    return TensorList(outputs.begin(), outputs.end());
  };
  Captures captures;
  VariableShapes variables;
  return Tracer(captures, variables).trace(parts, std::move(types), call.site.location);
}

/// For a composite that needs sizes that are unknown. Those that it returns are known where they
/// don't depend on the stand-ins.
inline Result<Script> probe_with_stand_ins(const Call& call) {
  // Most block sizes and strides divide the first two. The last shows up a size that is capped.
  Script script = TFE_TRY(probe(call, 240));
  for (const std::int64_t stand_in : {480, 1}) {
    const Result<Script> other = probe(call, stand_in);
    if (!other && stand_in == 1) break;
    if (!other) return Failure(other.error());
    if (other->results.size() != script.results.size()) {
      return invalid_argument("the number of its outputs depends on an unknown size");
    }
    for (std::size_t i = 0; i < script.results.size(); ++i) {
      relax(script.result_types[i].shape, other->result_types[i].shape);
    }
  }
  return script;
}

/// For a composite that needs an unknown size to match a known one. Only ranks can be learnt so.
inline Result<Script> probe_with_known_sizes(const Call& call) {
  for (const Operand& input : call.inputs) {
    for (const std::int64_t size : input.tensor().shape()) {
      Result<Script> script = probe(call, size);
      if (!script) continue;
      for (ValueType& type : script->result_types) {
        for (int axis = 0; axis < type.shape.rank(); ++axis) type.shape[axis] = Shape::unknown;
      }
      return script;
    }
  }
  return invalid_argument("no size suits it");
}

/// Records one of TensorFlow's ops whole, for export, and any other only if its parts need sizes
/// that are unknown. One that has effects is taken apart, so that each of those keeps its place.
inline Status trace_composite(Tracer& tracer, Call& call, Tensors& outputs) {
  const auto is_partial = [](const Operand& input) { return !input.tensor().shape().is_known(); };
  const bool partial = std::ranges::any_of(call.inputs, is_partial);
  const bool nameless = call.op->spelling == nullptr;
  if (call.op->borrows_name || is_stateful(call) || (nameless && !partial)) {
    return run_composite(call, outputs);
  }
  Result<Script> parts = probe(call, Shape::unknown);
  if (parts && nameless) return run_composite(call, outputs);
  if (!parts && partial) parts = probe_with_stand_ins(call);
  if (!parts && partial) parts = probe_with_known_sizes(call);
  // Where there is a failure, this reports it in the call's own shapes.
  if (!parts || parts->effect != Effect::None) return run_composite(call, outputs);
  return tracer.record(call, parts->result_types, outputs);
}

}  // namespace tfe::detail::tracing

#pragma once

// The ops that tfe shares with TensorFlow, and the few places where tfe's accept more.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "tfe/graph/export/spelled_call.hpp"
#include "tfe/graph/export/windows.hpp"

namespace tfe::detail::exporting {

/// TensorFlow's attributes are floats, which would round the slope of a float64 tensor.
inline Value exact_leaky_relu(Builder& b, const SpelledCall& call) {
  const Value& scaled = call.operands[0];
  const Value zero = b.number(0, scaled.dtype);
  const Value positive = b.op("Greater", {call.operands.back(), zero}, {}, DType::Bool);
  const Value leaked = b.op("Mul", {scaled, b.number(call.get<double>("alpha"), scaled.dtype)});
  return b.op("SelectV2", {positive, scaled, leaked}, {}, scaled.dtype);
}

inline Values emit_shared_op(Builder& b, SpelledCall call) {
  const DType dtype = call.operands.empty() ? DType::Invalid : call.operands[0].dtype;
  if (WindowCall::suits(call)) return {WindowCall(b, std::move(call)).emit()};
  if (call.op.starts_with("LeakyRelu") && dtype == DType::Float64) {
    return {exact_leaky_relu(b, call)};
  }
  if (call.op.ends_with("Transpose")) {
    auto order = call.get<Ints>("perm");
    for (std::int64_t& axis : order) axis = from_front(axis, static_cast<int>(order.size()));
    call.set("perm", order);
  } else if (call.op == "NonMaxSuppressionV3") {
    constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
    call.set("max_output_size", std::min(call.get<std::int64_t>("max_output_size"), most));
  } else if (call.op == "Div" && dtypes::inexact.contains(dtype)) {
    call.op = "RealDiv";
  } else if (call.op == "TruncateMod" && dtype == DType::UInt64) {
    call.op = "FloorMod";
  }
  return emit_as_spelled(b, std::move(call));
}

}  // namespace tfe::detail::exporting

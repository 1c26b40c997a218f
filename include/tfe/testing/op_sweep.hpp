#pragma once

// The inputs that `check_op` tries.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "tfe/testing/op_case.hpp"

namespace tfe::detail::kit {

/// A tensor of `shape`, filled with copies of `pattern`.
inline Result<AnyTensor> repeated(const AnyTensor& pattern, const Shape& shape) {
  AnyTensor whole = TFE_TRY(device_state_of(pattern)->allocate(pattern.dtype(), shape));
  const TensorData& from = *data_of(pattern);
  const TensorData& to = *data_of(whole);
  for (std::size_t at = 0; at < to.bytes(); at += from.bytes()) {
    std::memcpy(static_cast<std::byte*>(to.data) + at, from.data,
                std::min(from.bytes(), to.bytes() - at));
  }
  return whole;
}

inline Result<AnyTensors> draw_inputs(const SweptOp& op, const std::vector<Shape>& shapes,
                                      bool edges, std::uint64_t round) {
  if (shapes.size() != op.inputs.size()) {
    return invalid_argument("there must be one shape per input, got {} for {}", shapes.size(),
                            op.inputs.size());
  }
  AnyTensors inputs;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const SweptInput& input = op.inputs[i];
    testing::Draw draw = op.draw;
    draw.seed += round * (i + 1) + 100 * i;
    if (input.is_index) draw = {0, static_cast<double>(op.index_limit - 1), draw.seed};
    if (input.dtype == DType::Bool) draw = {0, 1, draw.seed};
    // Integers have no non-finite values, and their extremes overflow, which C++ leaves undefined.
    const auto make = edges && dtypes::inexact.contains(input.dtype) ? draw_awkward : draw_uniform;
    const Shape drawn_part = {std::clamp<std::int64_t>(shapes[i].num_elements(), 0, period)};
    inputs.push_back(TFE_TRY(
        repeated(TFE_TRY(make(input.dtype, drawn_part, draw, *op.alone.device)), shapes[i])));
  }
  return inputs;
}

/// Says which case it was, and spells out inputs that are small.
inline std::string case_text(const SweptOp& op, const AnyTensors& inputs) {
  std::string text = fmt::format("{} with seed {} on", op.alone.op->name, op.draw.seed);
  for (const AnyTensor& input : inputs) {
    text += fmt::format(" {} {}", input.dtype(), input.shape());
    if (input.size() == 0 || input.size() > 9) continue;
    for (std::int64_t i = 0; i < input.size(); ++i) {
      text += (i == 0 ? " {" : ", ") + number_text(input.dtype(), number_at(input, i));
    }
    text += "}";
  }
  return text;
}

/// Whether the op takes inputs like these. Only running a composite can tell.
inline bool accepts(const SweptOp& op, const AnyTensors& inputs) {
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const AnyTensor& input : inputs) operands.emplace_back(input, false);
  Call call = {op.alone.op, op.attrs, operands, {op.caller, op.alone.device}};
  OutputSpecs specs;
  Tensors outputs;
  const Status status =
      call.op->infer != nullptr ? call.op->infer(call, specs) : dispatch(call, outputs);
  return code_of(status) != Code::InvalidArgument;
}

/// Checks the op on the inputs that `shapes` gives for each size, smallest first. It passes over
/// those that the shape rule refuses.
inline Status sweep(const SweptOp& op,
                    const std::function<std::vector<std::vector<Shape>>(std::int64_t)>& shapes) {
  // Around each vector width, and then past one and two of the built-in kernels' chunks.
  constexpr std::int64_t sizes[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 65, 257, 70001};
  constexpr std::int64_t most_for_edges = 33;
  const InterceptorsFrom unobserved(nullptr);
  std::uint64_t round = 0;
  bool any_elements = false;
  for (const std::int64_t size : sizes) {
    for (const std::vector<Shape>& each : shapes(size)) {
      const AnyTensors inputs = TFE_TRY(draw_inputs(op, each, false, ++round));
      if (!accepts(op, inputs)) continue;
      any_elements |= size > 0;
      SweptCase plain(op, inputs);
      Status status = plain.check(false);
      if (status && (size <= 3 || size == 17)) status = plain.check_derivatives();
      TFE_TRY(explained(status, case_text(op, inputs), ":\n"));
      if (size > most_for_edges) continue;
      const AnyTensors edges = TFE_TRY(draw_inputs(op, each, true, round));
      TFE_TRY(explained(SweptCase(op, edges).check(true), case_text(op, edges), ":\n"));
    }
  }
  if (any_elements) return {};
  return invalid_argument("{} refuses every shape that was tried; give it some with `shapes`",
                          op.alone.op->name);
}

}  // namespace tfe::detail::kit

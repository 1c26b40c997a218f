#pragma once

// Sizes and axes that follow from constants and known shapes are computed while tracing, because
// the ops that take them need their values. So is a constant such as `range`, for its own size.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tfe/graph/placer.hpp"
#include "tfe/graph/trace/script.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail::tracing {

inline constexpr std::int64_t most_static_elements = 1024;

inline bool reports_known_shape(const Call& call) {
  const std::string_view op = call.op->name;
  return (op == "Shape" || op == "Size" || op == "Rank") && call.op->spelling != nullptr &&
         call.input(0).shape().is_known();
}

/// The outputs of a call that has no effects, if it is one of those. `types` are theirs. A failure
/// is left to happen when the call runs, if it ever does.
inline std::optional<Tensors> static_outputs(const Call& call, const ValueTypes& types) {
  const auto is_needed = [](const ValueType& type) {
    return !type.shape.is_known() || (dtypes::integer.contains(type.dtype) &&
                                      type.shape.num_elements() <= most_static_elements);
  };
  const auto is_constant = [&](const Operand& input) {
    return data_of(input.tensor())->storage < Storage::Resource &&
           !(call.op->differentiable && dtypes::inexact.contains(input.tensor().dtype()));
  };
  DeviceState& device = *call.site.device;
  if (!device.in_host_memory() && !is_one_gpu(&device)) return {};
  if (!std::ranges::any_of(types, is_needed)) return {};
  const bool needs_only_shape = reports_known_shape(call);
  if (!needs_only_shape && !std::ranges::all_of(call.inputs, is_constant)) return {};

  SmallVector<Operand, 4> kept;
  for (const Operand& input : call.inputs) kept.emplace_back(input.tensor(), false);
  Call now = {call.op, call.attrs, {kept.data(), kept.size()}, call.site};
  Tensors outputs;
  if (needs_only_shape) now.site.device = &device.host();
  if (!(needs_only_shape ? run_kernel(now, outputs) : execute(now, outputs))) return {};
  if (now.site.device != &device) {
    const Result<AnyTensor> placed = device.copy_from_host(outputs[0]);
    if (!placed) return {};
    outputs[0] = *placed;
  }
  return outputs;
}

}  // namespace tfe::detail::tracing

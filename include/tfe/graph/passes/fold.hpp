#pragma once

// Computes once what depends only on constants.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "tfe/graph/passes/tidy.hpp"

namespace tfe::detail {

/// Whether a tensor's value can be read where it lies.
inline bool is_at_hand(const AnyTensor& tensor) {
  const DeviceState* const device = device_state_of(tensor);
  return data_of(tensor)->storage != Storage::Deferred &&
         (device == nullptr || device->in_host_memory());
}

/// Whether a tensor has its value, in host memory or on a GPU.
inline bool is_settled(const AnyTensor& tensor) {
  return is_at_hand(tensor) ||
         (data_of(tensor)->storage != Storage::Deferred && is_one_gpu(device_state_of(tensor)));
}

/// Makes the inputs of a graph op what its kernel expects. A null one asks only for shapes.
inline Status prepare_inputs(const GraphOp* op, NodeCall& call) {
  const Placer* const placer = call.environment.placer.get();
  for (AnyTensor& input : call.inputs) {
    if (is_at_hand(input) || (op != nullptr && op->passes_tensors_on)) continue;
    if (placer != nullptr && (op == nullptr || op->takes_gpu_tensors)) {
      input = TFE_TRY(resolve(input));
      continue;
    }
    if (placer != nullptr)
      input = TFE_TRY(placer->bring(input, call.environment.host(), call.site));
    input = TFE_TRY(on_host(input));
  }
  return {};
}

/// The outputs of a node whose inputs are all constants.
inline Result<Tensors> evaluate_node(const Plan& plan, const PlanNode& node,
                                     Environment& environment) {
  Tensors inputs;
  for (const Value input : node.inputs) inputs.push_back(*plan.constant(input));
  if (node.op) return (*node.op)({inputs.data(), inputs.size()});
  Tensors outputs;
  const CallSite site;
  NodeCall call = {{inputs.data(), inputs.size()}, outputs, environment, site};
  TFE_TRY(prepare_inputs(node.graph_op, call));
  TFE_TRY(node.kernel(call));
  return outputs;
}

class ConstantFolding {
 public:
  ConstantFolding(Plan& plan, Environment& environment)
      : plan_(&plan), environment_(&environment), uses_(plan.count_uses()) {}

  /// A node that fails is left to fail when it runs, if it ever does.
  Status run() {
    const std::size_t count = plan_->nodes.size();
    for (std::uint32_t index = 0; index < count; ++index) {
      PlanNode& node = plan_->nodes[index];
      for (Value& input : node.inputs) input = plan_->source_of(input);
      if (!can_fold(node)) continue;
      const Result<Tensors> outputs = evaluate_node(*plan_, node, *environment_);
      if (code_of(outputs) == Code::Cancelled) return Failure(outputs.error());
      if (outputs && is_worth_keeping(node, *outputs)) replace(index, *outputs);
    }
    tidy_plan(*plan_);
    return {};
  }

 private:
  /// A broadcast is cheaper to repeat than to keep.
  static constexpr std::size_t largest_expansion = std::size_t{1} << 20;

  static bool is_plain(const AnyTensor& tensor) {
    return !tensor.is_null() && is_settled(tensor) &&
           (dtypes::all.contains(tensor.dtype()) || tensor.dtype() == DType::String);
  }

  [[nodiscard]] bool can_fold(const PlanNode& node) const {
    return (node.kind == NodeKind::Op || node.kind == NodeKind::Kernel) && node.is_pure() &&
           std::ranges::all_of(node.inputs, [&](Value input) {
             return plan_->constant(input) != nullptr && is_plain(*plan_->constant(input));
           });
  }

  [[nodiscard]] bool is_worth_keeping(const PlanNode& node, const Tensors& outputs) const {
    std::size_t room = largest_expansion;
    // Four times, so that weights kept in 8 or 16 bits are widened once.
    for (const Value input : node.inputs) room += 4 * data_of(*plan_->constant(input))->bytes();
    return !outputs.empty() && std::ranges::all_of(outputs, [&](const AnyTensor& output) {
      return is_plain(output) && data_of(output)->bytes() <= room;
    });
  }

  void replace(std::uint32_t index, const Tensors& outputs) {
    std::vector<Value> constants;
    for (const AnyTensor& output : outputs) {
      constants.push_back({static_cast<std::uint32_t>(plan_->nodes.size())});
      become_constant(plan_->nodes.emplace_back(), output);
      uses_.push_back(uses_[index]);
    }
    // Intermediate values go as soon as they are used up, since they may be as large as weights.
    for (const Value input : plan_->nodes[index].inputs) {
      if (--uses_[input.node] == 0) become_forward(plan_->nodes[input.node], {});
    }
    become_forward(plan_->nodes[index], std::move(constants));
  }

  Plan* plan_;
  Environment* environment_;
  std::vector<std::uint32_t> uses_;
};

/// Reads the host inputs that are constants into their ops' attributes.
inline void fix_host_inputs(Plan& plan) {
  for (PlanNode& node : plan.nodes) {
    if (node.kind != NodeKind::Op) continue;
    const std::vector<std::size_t> positions = node.op->host_positions();
    std::vector<AnyTensor> values;
    for (const std::size_t position : positions) {
      const AnyTensor* const constant = plan.constant(node.inputs[position]);
      if (constant == nullptr) break;
      if (const Result<AnyTensor> value = on_host(*constant)) values.push_back(*value);
    }
    if (values.empty() || values.size() < positions.size() || !node.op->fix_host_inputs(values))
      continue;
    for (std::size_t i = positions.size(); i-- > 0;) {
      node.inputs.erase(node.inputs.begin() + static_cast<std::ptrdiff_t>(positions[i]));
    }
  }
  tidy_plan(plan);
}

}  // namespace tfe::detail

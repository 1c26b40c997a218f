#pragma once

// Takes the variables that a plan only reads for constants, until one of them changes.

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/passes/fold.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe::detail {

/// The variables that a plan has taken for constants.
class FrozenVariables {
 public:
  /// Replaces the reads of variables that nothing in the plan can change.
  void freeze(Plan& plan, Environment& environment) {
    if (find_writers(plan)) replace_reads(plan, environment);
  }

  /// Holding a value makes an update copy it, so a change always shows as another buffer.
  [[nodiscard]] Result<bool> unchanged() const {
    static constexpr OpInfo reading = {.name = ops::ReadVariableOp::name, .device_type = {}};
    for (const Read& read : read_) {
      TFE_TRY(read.variable->order.await_turn(reading));
      const std::lock_guard lock(read.variable->mutex);
      const AnyTensor& now = read.variable->value;
      if (now.is_null() || data_of(now)->data != data_of(read.value)->data ||
          now.shape() != read.value.shape() || now.dtype() != read.value.dtype()) {
        return false;
      }
    }
    return true;
  }

 private:
  struct Read {
    AnyTensor handle;
    VariableState* variable;
    AnyTensor value;
  };

  static bool may_write_variables(const PlanNode& node) {
    if (node.op) return true;
    if (node.graph_op == nullptr) return false;
    const auto is_about_variables = [](std::string_view names) {
      return names.find("Resource") != std::string_view::npos ||
             names.find("Variable") != std::string_view::npos;
    };
    return node.graph_op->ref_inputs > 0 || is_about_variables(node.op_name) ||
           is_about_variables(node.graph_op->uses);
  }

  /// False if any variable at all may change during a run.
  bool find_writers(const Plan& plan) {
    for (const PlanNode& node : plan.nodes) {
      if (node.effects != Effects::ChangesState) continue;
      if (!std::ranges::all_of(node.bodies, [&](const Plan& body) { return find_writers(body); })) {
        return false;
      }
      if (!may_write_variables(node)) continue;
      // Another thread may change a variable while the run waits for it.
      if (node.op_name.starts_with("Queue") || node.op_name.ends_with("Recv")) return false;
      const bool writes_first = node.graph_op != nullptr || node.op_name.starts_with("Assign") ||
                                node.op_name.starts_with("ResourceScatter");
      const bool has_slots = node.op_name.find("Apply") != std::string::npos;
      for (std::size_t i = 0; i < node.inputs.size() && (i == 0 || !writes_first || has_slots);
           ++i) {
        const AnyTensor* const input = plan.constant(node.inputs[i]);
        if (input == nullptr) return false;
        if (input->dtype() != DType::Resource) continue;
        // Several handles may lead to one variable.
        if (const Result<VariableState*> variable = variable_state(*input)) {
          written_.insert(*variable);
        }
      }
    }
    return true;
  }

  void replace_reads(Plan& plan, Environment& environment) {
    for (PlanNode& node : plan.nodes) {
      for (Plan& body : node.bodies) replace_reads(body, environment);
      if (node.kind != NodeKind::Op || node.guarded || node.inputs.size() != 1 ||
          node.op->attrs_as<ops::ReadVariableOp>() == nullptr) {
        continue;
      }
      const AnyTensor* const handle = plan.constant(node.inputs[0]);
      if (handle == nullptr || !is_settled(*handle)) continue;
      const Result<VariableState*> variable = variable_state(*handle);
      if (!variable || written_.contains(*variable)) continue;
      const Result<Tensors> value = evaluate_node(plan, node, environment);
      if (!value) continue;
      read_.push_back({*handle, *variable, (*value)[0]});
      become_constant(node, (*value)[0]);
    }
  }

  std::set<const VariableState*> written_;
  std::vector<Read> read_;
};

}  // namespace tfe::detail

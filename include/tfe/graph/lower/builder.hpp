#pragma once

// Appends nodes to a plan, and tracks which of their values are handles or references.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "tfe/graph/lower/frames.hpp"

namespace tfe::detail::lower {

class PlanBuilder {
 public:
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] PlanNode& operator[](std::uint32_t node) { return plan_.nodes[node]; }
  [[nodiscard]] std::uint32_t size() const {
    return static_cast<std::uint32_t>(plan_.nodes.size());
  }

  /// Parameters come before any other node.
  Value add_parameter(DType dtype) {
    ++plan_.parameters;
    const Value value = {add({.kind = NodeKind::Parameter})};
    if (dtype == DType::Resource) note_handle(value);
    return value;
  }

  Value add_constant(AnyTensor value) {
    return {add({.kind = NodeKind::Constant, .op_name = "Const", .constant = std::move(value)})};
  }

  /// Points the node's inputs past forwarding nodes, whose control edges it then has to wait for.
  void bypass_forwards(PlanNode& node) const {
    for (Value& input : node.inputs) {
      const Value source = plan_.source_of(input);
      if (source != input && !plan_.nodes[input.node].controls.empty()) {
        node.controls.push_back(input.node);
      }
      input = source;
    }
  }

  std::uint32_t add(PlanNode node) {
    node.guarded = node.kind >= NodeKind::Switch;
    for (const Value input : node.inputs) node.guarded |= plan_.nodes[input.node].guarded;
    for (const std::uint32_t control : node.controls) node.guarded |= plan_.nodes[control].guarded;
    if (node.constant.dtype() == DType::Resource) note_handle({size()});
    const bool updates = node.graph_op != nullptr && node.graph_op->ref_inputs > 0 &&
                         node.effects == Effects::ChangesState;
    follows_update_.push_back(updates || !updates_before(node).empty());
    const bool passes_first = node.kind == NodeKind::Switch || node.invariant ||
                              (node.kind == NodeKind::Forward && node.inputs.size() == 1);
    if (passes_first && !node.inputs.empty()) {
      if (const auto reference = copied_reference(node.inputs[0])) note_copy(size(), *reference);
    }
    plan_.nodes.push_back(std::move(node));
    return size() - 1;
  }

  /// Checks an output of the nodes whose number of outputs shows before they run.
  [[nodiscard]] Status check_exists(Value value) const {
    const PlanNode& node = plan_.nodes[value.node];
    const bool has_one = node.kind == NodeKind::Constant || node.kind > NodeKind::Merge;
    if (node.problem || (has_one && value.output == 0)) return {};
    if (!has_one && (node.kind != NodeKind::Forward || value.output < node.inputs.size()))
      return {};
    return invalid_argument("node {} has no output {}", node.name, value.output);
  }

  void note_handle(Value value) { handles_.insert(value); }
  [[nodiscard]] bool is_handle(Value value) const {
    return handles_.contains(plan_.source_of(value));
  }

  /// Says that a node's outputs refer to a TensorFlow 1 variable of this dtype.
  void note_reference(std::uint32_t node, DType dtype) { references_[node] = dtype; }
  [[nodiscard]] std::optional<DType> referred_dtype(Value value) const {
    const auto found = references_.find(value.node);
    const bool is_switch = plan_.nodes[value.node].kind == NodeKind::Switch;
    if (found == references_.end() || (value.output > 0 && !is_switch)) return std::nullopt;
    return found->second;
  }

  /// Says that a node's outputs are the value behind `reference`.
  void note_copy(std::uint32_t node, Value reference) {
    if (plan_.constant(reference) != nullptr && referred_dtype(reference))
      copies_[node] = reference;
  }
  [[nodiscard]] std::optional<Value> copied_reference(Value value) const {
    const auto found = copies_.find(value.node);
    return found != copies_.end() ? std::optional(found->second) : std::nullopt;
  }

  /// Of the nodes that `node` waits for, those at or after an update through a reference.
  [[nodiscard]] std::vector<std::uint32_t> updates_before(const PlanNode& node) const {
    std::vector<std::uint32_t> found;
    for (const Value input : node.inputs) {
      if (follows_update_[input.node]) found.push_back(input.node);
    }
    for (const std::uint32_t control : node.controls) {
      if (follows_update_[control]) found.push_back(control);
    }
    return found;
  }

  Result<Plan> finish(std::vector<Value> results) {
    plan_.results = std::move(results);
    TFE_TRY(settle_order(plan_));
    tidy_plan(plan_);
    return std::move(plan_);
  }

 private:
  Plan plan_;
  std::set<Value> handles_;
  std::map<std::uint32_t, DType> references_;
  std::map<std::uint32_t, Value> copies_;
  std::vector<bool> follows_update_;
};

}  // namespace tfe::detail::lower

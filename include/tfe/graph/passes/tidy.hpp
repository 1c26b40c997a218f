#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "tfe/graph/plan.hpp"

namespace tfe::detail {

/// Keeps just these nodes, in this order. They must include all that they and the results use.
inline void keep_nodes(Plan& plan, const std::vector<std::uint32_t>& order) {
  std::vector<std::uint32_t> moved_to(plan.nodes.size());
  std::vector<PlanNode> kept;
  kept.reserve(order.size());
  for (const std::uint32_t node : order) {
    moved_to[node] = static_cast<std::uint32_t>(kept.size());
    kept.push_back(std::move(plan.nodes[node]));
  }
  for (PlanNode& node : kept) {
    for (Value& input : node.inputs) input.node = moved_to[input.node];
    for (std::uint32_t& control : node.controls) control = moved_to[control];
  }
  for (Value& result : plan.results) result.node = moved_to[result.node];
  plan.nodes = std::move(kept);
}

/// Per node, whether it is a parameter, must run for its own sake, or leads to such a node or a
/// result.
inline std::vector<bool> find_needed(const Plan& plan) {
  std::vector<bool> needed(plan.nodes.size());
  std::vector<std::uint32_t> pending;
  const auto need = [&](std::uint32_t node) {
    if (!needed[node]) pending.push_back(node);
    needed[node] = true;
  };
  for (std::uint32_t i = 0; i < plan.nodes.size(); ++i) {
    const PlanNode& node = plan.nodes[i];
    if (i < plan.parameters || node.required || node.effects == Effects::ChangesState) need(i);
  }
  for (const Value result : plan.results) need(result.node);
  while (!pending.empty()) {
    const PlanNode& node = plan.nodes[pending.back()];
    pending.pop_back();
    for (const Value input : node.inputs) need(input.node);
    for (const std::uint32_t control : node.controls) need(control);
  }
  return needed;
}

/// Bypasses forwarding nodes, drops what isn't needed, and puts constants after the parameters.
inline void tidy_plan(Plan& plan) {
  for (PlanNode& node : plan.nodes) {
    for (Value& input : node.inputs) input = plan.source_of(input);
  }
  for (Value& result : plan.results) result = plan.source_of(result);
  const std::vector<bool> needed = find_needed(plan);
  std::vector<std::uint32_t> order;
  for (const bool leading : {true, false}) {
    for (std::uint32_t i = 0; i < plan.nodes.size(); ++i) {
      const bool leads = i < plan.parameters || plan.constant({i}) != nullptr;
      if (needed[i] && leads == leading) order.push_back(i);
    }
  }
  keep_nodes(plan, order);
}

}  // namespace tfe::detail

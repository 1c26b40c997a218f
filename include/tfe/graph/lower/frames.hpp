#pragma once

// Finds the loops of TensorFlow 1 in a plan, and orders its nodes so that each loop is in one
// piece.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/passes/tidy.hpp"
#include "tfe/graph/program.hpp"

namespace tfe::detail::lower {

class FrameOrder {
 public:
  explicit FrameOrder(Plan& plan) : plan_(&plan), made_in_(plan.nodes.size()) {}

  Status apply() {
    for (std::uint32_t node = 0; node < count(); ++node) TFE_TRY(assign_loop(node));
    TFE_TRY(check_ends());
    link();
    std::vector<std::uint32_t> order;
    append(0, order);
    if (order.size() != count()) return invalid_argument("a loop depends on its own result");
    keep_nodes(*plan_, order);
    return {};
  }

 private:
  [[nodiscard]] std::uint32_t count() const { return static_cast<std::uint32_t>(made_in_.size()); }

  /// Calls `visit` on the nodes before `node` that it waits for.
  template <class Visit>
  void for_each_source(std::uint32_t node, const Visit& visit) const {
    const PlanNode& user = plan_->nodes[node];
    for (const Value input : user.inputs) {
      if (!is_back_edge(user, input)) visit(input.node);
    }
    for (const std::uint32_t control : user.controls) visit(control);
  }

  [[nodiscard]] bool is_back_edge(const PlanNode& user, Value input) const {
    return user.kind == NodeKind::Merge && plan_->nodes[input.node].kind == NodeKind::NextIteration;
  }

  [[nodiscard]] bool encloses(std::uint32_t outer, std::uint32_t inner) const {
    while (depth_[inner] > depth_[outer]) inner = plan_->outer_loop[inner];
    return inner == outer;
  }

  Status assign_loop(std::uint32_t index) {
    PlanNode& node = plan_->nodes[index];
    bool nested = true;
    for_each_source(index, [&](std::uint32_t source) {
      if (encloses(node.loop, made_in_[source])) node.loop = made_in_[source];
      nested &= encloses(made_in_[source], node.loop);
    });
    if (!nested) return invalid_argument("node {} has inputs from different loops", node.name);
    made_in_[index] = node.loop;
    if (node.loop == 0 && (node.kind == NodeKind::Exit || node.kind == NodeKind::NextIteration)) {
      return invalid_argument("{} node {} is in no loop", node.op_name, node.name);
    }
    if (node.kind == NodeKind::Exit) made_in_[index] = plan_->outer_loop[node.loop];
    if (node.kind != NodeKind::Enter) return {};
    const auto fresh = static_cast<std::uint32_t>(depth_.size());
    made_in_[index] = node.entered =
        loops_.try_emplace({node.loop, node.frame}, fresh).first->second;
    if (node.entered != fresh) return {};
    depth_.push_back(depth_[node.loop] + 1);
    plan_->outer_loop.push_back(node.loop);
    if (depth_.back() <= ProgramLimits::depth) return {};
    return fail(Code::ResourceExhausted, "loops are nested more than {} deep",
                ProgramLimits::depth);
  }

  [[nodiscard]] Status check_ends() const {
    for (const PlanNode& node : plan_->nodes) {
      for (const Value input : node.inputs) {
        if (!is_back_edge(node, input) || made_in_[input.node] == node.loop) continue;
        return invalid_argument("node {} has inputs from different loops", node.name);
      }
    }
    for (const Value result : plan_->results) {
      if (made_in_[result.node] == 0) continue;
      return invalid_argument("node {} is inside a loop, so it can't be fetched",
                              plan_->nodes[result.node].name);
    }
    return {};
  }

  // An item is a node or, from `count()` on, a whole loop.
  [[nodiscard]] std::uint32_t loop_around(std::uint32_t item) const {
    return item < count() ? plan_->nodes[item].loop : plan_->outer_loop[item - count()];
  }

  /// Orders the two items of one loop that are, or hold, `before` and `after`.
  void add_edge(std::uint32_t before, std::uint32_t after) {
    while (loop_around(before) != loop_around(after)) {
      std::uint32_t& deeper =
          depth_[loop_around(before)] > depth_[loop_around(after)] ? before : after;
      deeper = count() + loop_around(deeper);
    }
    followers_[before].push_back(after);
    ++awaited_[after];
  }

  void link() {
    const std::size_t items = count() + depth_.size();
    followers_.resize(items);
    awaited_.resize(items);
    members_.resize(depth_.size());
    for (std::uint32_t node = 0; node < count(); ++node) {
      for_each_source(node, [&](std::uint32_t source) { add_edge(source, node); });
      const PlanNode& each = plan_->nodes[node];
      if (each.kind == NodeKind::Enter) add_edge(node, count() + each.entered);
    }
    for (std::uint32_t item = 0; item < items; ++item) {
      if (item != count()) members_[loop_around(item)].push_back(item);
    }
  }

  // Of the items that are ready the first goes first, which keeps the order where it can.
  void append(std::uint32_t loop, std::vector<std::uint32_t>& order) {
    std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready;
    for (const std::uint32_t item : members_[loop]) {
      if (awaited_[item] == 0) ready.push(item);
    }
    while (!ready.empty()) {
      const std::uint32_t item = ready.top();
      ready.pop();
      if (item < count()) {
        order.push_back(item);
      } else {
        append(item - count(), order);
      }
      for (const std::uint32_t follower : followers_[item]) {
        if (--awaited_[follower] == 0) ready.push(follower);
      }
    }
  }

  Plan* plan_;
  /// Per node, the loop in which its outputs can be used.
  std::vector<std::uint32_t> made_in_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> loops_;
  std::vector<int> depth_ = {0};
  std::vector<std::vector<std::uint32_t>> followers_;
  std::vector<std::uint32_t> awaited_;
  std::vector<std::vector<std::uint32_t>> members_;
};

/// Settles the order of a freshly lowered plan, after which it needs only the control edges that
/// can be dead.
inline Status settle_order(Plan& plan) {
  if (std::ranges::any_of(plan.nodes, &PlanNode::guarded)) TFE_TRY(FrameOrder(plan).apply());
  for (PlanNode& node : plan.nodes) {
    std::erase_if(node.controls,
                  [&](std::uint32_t control) { return !plan.nodes[control].guarded; });
  }
  return {};
}

}  // namespace tfe::detail::lower

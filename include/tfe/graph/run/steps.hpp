#pragma once

// Lays a plan out for running: a slot for each value that is used, emptied after its last use so
// that the next op can write over the buffer or get it from the pool.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "tfe/graph/plan.hpp"

namespace tfe::detail::run {

inline constexpr std::uint32_t no_slot = UINT32_MAX;

struct Source {
  /// Null if the value is in `slot`.
  const AnyTensor* constant = nullptr;
  std::uint32_t slot = no_slot;
  /// Nothing else reads the slot before it is filled again.
  bool donated = false;
};

struct Destination {
  std::uint32_t output;
  std::uint32_t slot;
};

struct Step {
  /// Null for a loop of TensorFlow 1, whose steps follow it.
  const PlanNode* node = nullptr;
  std::vector<Source> inputs{};
  /// The slots that are empty when a node that it waits for is dead.
  std::vector<std::uint32_t> gates{};
  std::vector<Destination> outputs{};
  /// Filled when it runs, if another step waits for it.
  std::uint32_t token = no_slot;
  /// The slots that it is the last to use.
  std::vector<std::uint32_t> releases{};
  /// Where its state is in a workspace: its memo, its first body's workspace, or its frame.
  std::uint32_t state = 0;
};

/// A loop of TensorFlow 1.
struct Frame {
  /// The first step after it.
  std::uint32_t end = 0;
  std::vector<std::uint32_t> exits{};
  /// The values that enter for the first iteration alone.
  std::vector<std::uint32_t> initial{};
  /// Each goes from the first slot to the second when an iteration ends.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> carried{};
};

/// It points into its plan.
struct Routine {
  std::vector<std::uint32_t> parameters{};
  std::vector<Step> steps{};
  std::vector<Source> results{};
  std::vector<Frame> frames{};
  std::vector<Routine> bodies{};
  std::uint32_t slot_count = 0;
  std::uint32_t memo_count = 0;
  const Plan* plan = nullptr;
};

class Layout {
 public:
  static Routine of(const Plan& plan) { return Layout(plan).build(); }

 private:
  /// The output that stands for a node's having run.
  static constexpr std::uint32_t has_run = UINT32_MAX;

  explicit Layout(const Plan& plan) : plan_(&plan) {
    routine_.plan = &plan;
    routine_.frames.resize(plan.outer_loop.size());
  }

  Routine build() {
    for (const PlanNode& node : plan_->nodes) {
      for (const Value input : node.inputs) source(input);
      for (const std::uint32_t control : node.controls) source(gate(control));
    }
    for (const Value result : plan_->results) routine_.results.push_back(source(result));
    for (std::uint32_t node = 0; node < plan_->nodes.size(); ++node) {
      if (node < plan_->parameters) {
        const auto found = slots_.find({node});
        routine_.parameters.push_back(found != slots_.end() ? found->second : no_slot);
      } else if (plan_->constant({node}) == nullptr) {
        move_to_loop(plan_->nodes[node].loop);
        add_step(node);
      }
    }
    move_to_loop(0);
    find_last_uses();
    return std::move(routine_);
  }

  /// A node that carries a value between loops is live just when that value is.
  [[nodiscard]] Value gate(std::uint32_t node) const {
    return {node, plan_->nodes[node].kind > NodeKind::Merge ? 0 : has_run};
  }

  Source source(Value value) {
    if (const AnyTensor* constant = plan_->constant(value)) return {constant};
    const auto [found, is_new] = slots_.try_emplace(value, routine_.slot_count);
    if (is_new) new_slot(plan_->nodes[value.node]);
    return {nullptr, found->second};
  }

  std::uint32_t new_slot(const PlanNode& maker) {
    std::uint32_t loop = maker.loop;
    if (maker.kind == NodeKind::Exit) loop = plan_->outer_loop[loop];
    if (maker.kind == NodeKind::Enter) loop = maker.invariant ? no_slot : maker.entered;
    refilled_in_.push_back(loop);
    return routine_.slot_count++;
  }

  [[nodiscard]] bool is_inside(std::uint32_t loop, std::uint32_t outer) const {
    while (loop != outer && loop != 0) loop = plan_->outer_loop[loop];
    return loop == outer;
  }

  void move_to_loop(std::uint32_t loop) {
    for (; !is_inside(loop, open_loop_); open_loop_ = plan_->outer_loop[open_loop_]) {
      routine_.frames[open_loop_].end = static_cast<std::uint32_t>(routine_.steps.size());
    }
    if (loop == open_loop_) return;
    move_to_loop(plan_->outer_loop[loop]);
    routine_.steps.push_back({.state = loop});
    open_loop_ = loop;
  }

  void add_step(std::uint32_t index) {
    const PlanNode& node = plan_->nodes[index];
    Step step = {.node = &node};
    for (const Value input : node.inputs) step.inputs.push_back(source(input));
    for (const std::uint32_t control : node.controls)
      step.gates.push_back(source(gate(control)).slot);
    for (auto at = slots_.lower_bound({index}); at != slots_.end() && at->first.node == index;
         ++at) {
      if (at->first.output == has_run) {
        step.token = at->second;
      } else {
        step.outputs.push_back({at->first.output, route(node, at->second)});
      }
    }
    if (node.kind == NodeKind::Op && !node.op->host_positions().empty()) {
      step.state = ++routine_.memo_count;
    } else if (!node.bodies.empty()) {
      step.state = static_cast<std::uint32_t>(routine_.bodies.size());
      for (const Plan& body : node.bodies) routine_.bodies.push_back(of(body));
    }
    routine_.steps.push_back(std::move(step));
  }

  /// Tells a frame of a slot that it must look after, and gives the one that the node writes.
  std::uint32_t route(const PlanNode& node, std::uint32_t slot) {
    if (node.kind == NodeKind::Exit) routine_.frames[node.loop].exits.push_back(slot);
    if (node.kind == NodeKind::Enter && !node.invariant) {
      routine_.frames[node.entered].initial.push_back(slot);
    }
    if (node.kind != NodeKind::NextIteration) return slot;
    return routine_.frames[node.loop].carried.emplace_back(new_slot(node), slot).first;
  }

  void find_last_uses() {
    // Per slot, the uses that have been seen, going backwards.
    std::vector<std::uint32_t> seen(routine_.slot_count);
    for (std::size_t i = routine_.results.size(); i-- > 0;) {
      Source& result = routine_.results[i];
      if (result.constant == nullptr) result.donated = seen[result.slot]++ == 0;
    }
    for (std::size_t i = routine_.steps.size(); i-- > 0;) {
      Step& step = routine_.steps[i];
      const auto use = [&](std::uint32_t slot) {
        const bool is_last = seen[slot]++ == 0 && refilled_in_[slot] == step.node->loop;
        if (is_last) step.releases.push_back(slot);
        return is_last;
      };
      for (Source& input : step.inputs)
        input.donated = input.constant == nullptr && use(input.slot);
      for (const std::uint32_t slot : step.gates) use(slot);
      for (Source& input : step.inputs) input.donated = input.donated && seen[input.slot] == 1;
    }
  }

  const Plan* plan_;
  Routine routine_;
  std::map<Value, std::uint32_t> slots_;
  /// Per slot, the loop whose every iteration fills it; a use in any other can't be its last.
  std::vector<std::uint32_t> refilled_in_;
  std::uint32_t open_loop_ = 0;
};

}  // namespace tfe::detail::run

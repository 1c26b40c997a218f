#pragma once

// A graph after pruning and inlining: a list of nodes in the order in which they run. Passes
// rewrite it, and the executor is built from it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/graph_op.hpp"

namespace tfe::detail {

/// An output of a plan's node.
struct Value {
  std::uint32_t node = 0;
  std::uint32_t output = 0;
  friend auto operator<=>(const Value&, const Value&) = default;
};

enum class NodeKind : std::uint8_t {
  Parameter,  ///< The plan's first nodes, in order.
  Constant,
  Op,       ///< `op` runs.
  Kernel,   ///< `kernel` runs.
  Forward,  ///< Its outputs are its inputs.
  Branch,   ///< Its first input picks one of `bodies`, which takes the others.
  Loop,     ///< `bodies` are its condition and its step.
  // TensorFlow 1's control flow.
  Switch,
  Merge,
  Enter,
  Exit,
  NextIteration,
};

struct Plan;

struct PlanNode {
  NodeKind kind = NodeKind::Forward;
  /// For messages: the node's name, after those of the calls that it was inlined through.
  std::string name{};
  std::string op_name{};
  std::vector<Value> inputs{};
  /// Only a guarded node keeps any, since otherwise its place in the list says all.
  std::vector<std::uint32_t> controls{};
  Effects effects = Effects::None;
  /// It is at or after a Switch or an Enter, so it may be dead, or run many times. Passes leave it.
  bool guarded = false;
  AnyTensor constant{};
  std::optional<BoundOp> op{};
  const GraphOp* graph_op = nullptr;
  NodeKernel kernel{};
  std::vector<Plan> bodies{};
  /// A branch on a truth value runs the first body if that is true; otherwise the input is an
  /// index.
  bool branches_on_truth = false;
  /// For an Enter: its loop, and whether the value stays for every iteration.
  std::string frame{};
  bool invariant = false;

  [[nodiscard]] bool is_pure() const { return effects == Effects::None && !guarded; }

  /// Null unless it is a pure call of `Def`, with its host inputs read.
  template <class Def>
  [[nodiscard]] const typename Def::Attrs* attrs_as() const {
    return kind == NodeKind::Op && is_pure() ? op->attrs_as<Def>() : nullptr;
  }
};

/// Each input comes before its user, except for a Merge's from a NextIteration.
struct Plan {
  std::vector<PlanNode> nodes{};
  std::size_t parameters = 0;
  std::vector<Value> results{};

  /// Null unless `value` is a constant.
  [[nodiscard]] const AnyTensor* constant(Value value) const {
    const PlanNode& node = nodes[value.node];
    return node.kind == NodeKind::Constant && !node.guarded ? &node.constant : nullptr;
  }

  /// Per node, how many inputs and results are an output of it.
  [[nodiscard]] std::vector<std::uint32_t> count_uses() const {
    std::vector<std::uint32_t> uses(nodes.size());
    for (const PlanNode& node : nodes) {
      for (const Value input : node.inputs) ++uses[input.node];
      for (const std::uint32_t control : node.controls) ++uses[control];
    }
    for (const Value result : results) ++uses[result.node];
    return uses;
  }
};

/// Makes `node` a constant, whatever it was.
inline void become_constant(PlanNode& node, AnyTensor value) {
  node = {.kind = NodeKind::Constant,
          .name = std::move(node.name),
          .op_name = "Const",
          .constant = std::move(value)};
}

/// Makes `node` stand for other values, whatever it was. `tidy_plan` then removes it.
inline void become_forward(PlanNode& node, std::vector<Value> values) {
  node = {.name = std::move(node.name), .op_name = "Identity", .inputs = std::move(values)};
}

}  // namespace tfe::detail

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
  Loop,     ///< `bodies` are its condition and its step, unless a `kernel` makes its outputs.
  // TensorFlow 1's control flow.
  Switch,
  Merge,
  Enter,
  Exit,
  NextIteration,
};

struct PlanNode;

/// Each input comes before its user, except for a Merge's from a NextIteration.
struct Plan {
  /// What `value` stands for, past any nodes that only forward it.
  [[nodiscard]] Value source_of(Value value) const;
  /// Null unless `value` is a constant.
  [[nodiscard]] const AnyTensor* constant(Value value) const;
  /// Per node, how many inputs and results are an output of it.
  [[nodiscard]] std::vector<std::uint32_t> count_uses() const;

  std::vector<PlanNode> nodes;
  std::size_t parameters = 0;
  std::vector<Value> results;
  /// Per loop of TensorFlow 1, the one around it.
  std::vector<std::uint32_t> outer_loop = {0};
};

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
  /// A target or a control edge asks for it, so it runs even if nothing uses it.
  bool required = false;
  /// The loop of TensorFlow 1 that it runs in; 0 is none. A loop's nodes are next to each other.
  std::uint32_t loop = 0;
  /// The loop that an Enter leads into.
  std::uint32_t entered = 0;
  /// How many outputs a Switch has.
  std::uint32_t ways = 0;
  /// It forwards the results of a call or loop, after all that this does.
  bool stands_for_call = false;
  /// It is a constant that an op of the table made.
  bool is_handle_of_op = false;
  /// Those that it needs kernels for.
  DTypeSet types = {};
  /// Why it can't run, which matters only if it survives pruning.
  std::optional<Error> problem{};

  [[nodiscard]] bool is_pure() const { return effects == Effects::None && !guarded; }

  /// Null unless it is a pure call of `Def`, with its host inputs read.
  template <class Def>
  [[nodiscard]] const typename Def::Attrs* attrs_as() const {
    return kind == NodeKind::Op && is_pure() ? op->attrs_as<Def>() : nullptr;
  }
};

inline Value Plan::source_of(Value value) const {
  for (;;) {
    const PlanNode& node = nodes[value.node];
    if (node.kind != NodeKind::Forward || node.guarded || value.output >= node.inputs.size()) {
      return value;
    }
    value = node.inputs[value.output];
  }
}

inline const AnyTensor* Plan::constant(Value value) const {
  const PlanNode& node = nodes[value.node];
  return node.kind == NodeKind::Constant && !node.guarded ? &node.constant : nullptr;
}

inline std::vector<std::uint32_t> Plan::count_uses() const {
  std::vector<std::uint32_t> uses(nodes.size());
  for (const PlanNode& node : nodes) {
    for (const Value input : node.inputs) ++uses[input.node];
    for (const std::uint32_t control : node.controls) ++uses[control];
  }
  for (const Value result : results) ++uses[result.node];
  return uses;
}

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

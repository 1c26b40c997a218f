#pragma once

// Looks for patterns in a plan, and replaces them with fused ops.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/passes/fusion/fused_op.hpp"
#include "tfe/graph/plan.hpp"

namespace tfe::detail::fusion {

using Nodes = std::vector<std::uint32_t>;

class Rewriter {
 public:
  explicit Rewriter(Plan& plan) : plan_(plan), uses_(plan.count_uses()), facts_(plan.nodes.size()) {
    for (std::uint32_t user = 0; user < size(); ++user) {
      for (const Value input : plan.nodes[user].inputs) {
        facts_[input.node].user = user;
        facts_[input.node].gives_other_outputs |= input.output != 0;
      }
    }
    for (const Value result : plan.results) {
      facts_[result.node].gives_other_outputs |= result.output != 0;
    }
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(facts_.size()); }
  [[nodiscard]] const PlanNode& node(Value value) const { return plan_.nodes[value.node]; }
  [[nodiscard]] Value input(Value value, std::size_t index) const {
    return node(value).inputs[index];
  }
  [[nodiscard]] std::uint32_t uses(Value value) const { return uses_[value.node]; }

  /// Whether `value` is all that is used of an op that no fusion has taken yet.
  [[nodiscard]] bool is_free(Value value) const {
    const Facts& facts = facts_[value.node];
    const PlanNode& made = node(value);
    return made.kind == NodeKind::Op && made.is_pure() && !facts.taken &&
           !facts.gives_other_outputs && !made.required;
  }

  /// Null unless `value` is free, and comes from `Def`.
  template <class Def>
  [[nodiscard]] const typename Def::Attrs* as(Value value) const {
    return is_free(value) ? node(value).attrs_as<Def>() : nullptr;
  }
  template <class... Defs>
  [[nodiscard]] bool is(Value value) const {
    return ((as<Defs>(value) != nullptr) || ...);
  }

  /// The output of the free node that alone uses `value`, and only once.
  [[nodiscard]] std::optional<Value> only_user(Value value) const {
    const std::optional<std::uint32_t> user = facts_[value.node].user;
    if (uses(value) != 1 || !user || !is_free({*user})) return std::nullopt;
    return Value{*user};
  }

  /// Null unless `value` is a constant with some floats, which can't change.
  [[nodiscard]] const AnyTensor* floats(Value value) const {
    const AnyTensor* constant = plan_.constant(value);
    return constant != nullptr && value.output == 0 && holds_fixed_floats(*constant) ? constant
                                                                                     : nullptr;
  }

  /// Whether the op that makes `value` says that it works on floats.
  [[nodiscard]] bool is_float(Value value) const {
    const PlanNode& made = node(value);
    if (made.op->is_traced()) return made.op->some_op().dtype == DType::Float32;
    return made.types.contains(DType::Float32);
  }

  [[nodiscard]] bool is_constant(Value value) const { return plan_.constant(value) != nullptr; }

  [[nodiscard]] std::optional<double> scalar(Value value) const {
    const AnyTensor* constant = floats(value);
    if (constant == nullptr || constant->shape().rank() != 0) return std::nullopt;
    return *floats_of(*constant);
  }

  /// Puts `op` in the place of the last of `nodes`, under the name of the one listed first. Their
  /// inputs are each other, `inputs` and constants. Those that have other users stay.
  void replace(Nodes nodes, std::vector<Value> inputs, const OpInfo& op,
               std::shared_ptr<const FusedKernel> kernel) {
    const PlanNode& named = plan_.nodes[nodes.front()];
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    TypedCall call = named.op->call();
    call.op = &op;
    // With a line, the executor keeps the names that a failure has: those of the original node.
    if (call.location.line() == 0) call.location = Location::current();
    call.attrs = std::make_shared<FusedAttrs>(FusedAttrs{std::move(kernel), copy(nodes, inputs)});
    plan_.nodes[nodes.back()] = {.kind = NodeKind::Op,
                                 .name = named.name,
                                 .op_name = std::string(op.name),
                                 .inputs = std::move(inputs),
                                 .op = BoundOp(std::move(call))};
    for (const std::uint32_t index : nodes) facts_[index].taken = true;
  }

 private:
  struct Facts {
    std::optional<std::uint32_t> user{};
    bool gives_other_outputs = false;
    bool taken = false;
  };

  [[nodiscard]] Unfused copy(const Nodes& nodes, const std::vector<Value>& inputs) const {
    const auto position = [](const auto& list, auto item) {
      return static_cast<std::size_t>(std::ranges::find(list, item) - list.begin());
    };
    Unfused unfused;
    unfused.steps.reserve(nodes.size());
    for (const std::uint32_t index : nodes) {
      const PlanNode& original = plan_.nodes[index];
      Unfused::Step step = {*original.op, original.name, original.op_name};
      for (const Value value : original.inputs) {
        Unfused::Input input = {.source = position(inputs, value), .output = value.output};
        if (input.source == inputs.size()) {
          input.constant = node(value).constant;
          input.source += position(nodes, value.node);
          input.is_last_use = uses(value) == 1;
        }
        step.inputs.push_back(std::move(input));
      }
      unfused.steps.push_back(std::move(step));
    }
    return unfused;
  }

  Plan& plan_;
  std::vector<std::uint32_t> uses_;
  std::vector<Facts> facts_;
};

}  // namespace tfe::detail::fusion

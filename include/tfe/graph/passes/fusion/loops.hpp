#pragma once

// Finds the loops that are a `Recurrence`: those of LSTM, GRU and plain recurrent layers, and any
// other that is made of the same kinds of op.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/cpu/elementwise.hpp"
#include "tfe/graph/passes/fusion/recurrence_run.hpp"
#include "tfe/graph/plan.hpp"
#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/bias.hpp"
#include "tfe/ops/compare.hpp"
#include "tfe/ops/matmul.hpp"

namespace tfe::detail::fusion {

class LoopMatcher {
  using Term = Recurrence::Term;
  using Kind = Term::Kind;

 public:
  /// Gives a loop a kernel to try first, if it is a recurrence. Its bodies are not fused yet.
  static void fuse(const Plan& plan, PlanNode& loop, WeightStore& weights) {
    static constexpr GraphOp op = {.name = "FusedRecurrence",
                                   .passes_tensors_on = true,
                                   .info = {.name = "FusedRecurrence", .device_type = Cpu::name}};
    if (loop.kind != NodeKind::Loop || loop.guarded) return;
    LoopMatcher matcher(plan, loop, weights);
    if (!matcher.match()) return;
    loop.graph_op = &op;
    loop.kernel = [found = std::move(matcher.found_)](NodeCall& call) {
      return RecurrenceRun::run(found, call);
    };
  }

 private:
  /// Each term has working memory of its own, which a longer body had better reuse.
  static constexpr std::size_t most_nodes = 256;

  LoopMatcher(const Plan& plan, const PlanNode& loop, WeightStore& weights)
      : plan_(plan),
        loop_(loop),
        condition_(loop.bodies[0]),
        body_(loop.bodies[1]),
        weights_(weights),
        claimed_(body_.nodes.size()) {}

  bool match() {
    const std::size_t count = loop_.inputs.size();
    if (body_.parameters != count || body_.results.size() != count ||
        condition_.parameters != count || condition_.results.size() != 1 ||
        body_.nodes.size() > most_nodes || condition_.nodes.size() > most_nodes ||
        !std::ranges::all_of(condition_.nodes, &PlanNode::is_pure)) {
      return false;
    }
    for (std::uint32_t i = 0; i < count; ++i) found_.counts.push_back(match_counter(i));
    for (std::uint32_t i = 0; i < count; ++i) {
      if (!found_.counts[i] && !is_invariant({i}) && !match_result(i)) return false;
    }
    for (std::uint32_t i = 0; i < body_.nodes.size(); ++i) {
      if (i >= count && body_.constant({i}) == nullptr && !claimed_[i]) return false;
    }
    return !found_.carries.empty() && match_condition();
  }

  [[nodiscard]] bool is_parameter(Value value) const {
    return value.node < body_.parameters && value.output == 0;
  }

  [[nodiscard]] bool is_invariant(Value value) const {
    return is_parameter(value) && body_.results[value.node] == value;
  }

  [[nodiscard]] bool is_counter(Value value) const {
    return is_parameter(value) && found_.counts[value.node];
  }

  /// `value` is one of `scope`, which is either of the loop's bodies.
  [[nodiscard]] const AnyTensor* constant(const Plan& scope, Value value) const {
    if (is_invariant(value)) return plan_.constant(loop_.inputs[value.node]);
    return value.output == 0 ? scope.constant(value) : nullptr;
  }

  /// Null unless it is a constant with some floats, which can't change.
  [[nodiscard]] const AnyTensor* floats(Value value) const {
    const AnyTensor* const found = constant(body_, value);
    return found != nullptr && holds_fixed_floats(*found) ? found : nullptr;
  }

  [[nodiscard]] std::optional<Recurrence::Integer> integer(const Plan& scope, Value value) const {
    if (const AnyTensor* const found = constant(scope, value)) return Recurrence::Integer{*found};
    if (is_invariant(value) || is_counter(value)) return Recurrence::Integer{{}, value.node};
    return std::nullopt;
  }

  bool match_counter(std::uint32_t parameter) {
    const Value next = body_.results[parameter];
    const PlanNode& sum = body_.nodes[next.node];
    if (next.output != 0 || sum.attrs_as<ops::AddV2>() == nullptr) return false;
    const std::size_t own = sum.inputs[0] == Value{parameter} ? 0 : 1;
    const AnyTensor* const one = body_.constant(sum.inputs[1 - own]);
    if (sum.inputs[own] != Value{parameter} || one == nullptr || one->dtype() != DType::Int32 ||
        one->rank() != 0 || View<const std::int32_t>(*one)[0] != 1) {
      return false;
    }
    return claimed_[next.node] = true;
  }

  /// Whether it is a conjunction of bounds.
  bool match_condition() {
    std::vector<bool> holds(condition_.nodes.size());
    const auto is_bound = [&](Value value) { return value.output == 0 && holds[value.node]; };
    for (auto i = static_cast<std::uint32_t>(condition_.parameters); i < holds.size(); ++i) {
      const PlanNode& node = condition_.nodes[i];
      if (condition_.constant({i}) != nullptr) continue;
      if (node.attrs_as<ops::Less>() != nullptr && is_counter(node.inputs[0]) &&
          !is_counter(node.inputs[1])) {
        const std::optional<Recurrence::Integer> limit = integer(condition_, node.inputs[1]);
        if (!limit) return false;
        found_.bounds.push_back({node.inputs[0].node, *limit});
      } else if (node.attrs_as<ops::LogicalAnd>() == nullptr ||
                 !std::ranges::all_of(node.inputs, is_bound)) {
        return false;
      }
      if (node.required) return false;
      holds[i] = true;
    }
    return is_bound(condition_.results[0]);
  }

  [[nodiscard]] bool is_list_op(Value value, std::string_view name) const {
    const PlanNode& node = body_.nodes[value.node];
    return value.output == 0 && node.kind == NodeKind::Kernel && node.is_pure() &&
           node.graph_op != nullptr && node.graph_op->name == name && node.inputs.size() == 3;
  }

  bool match_result(std::uint32_t parameter) {
    const Value result = body_.results[parameter];
    const std::vector<Value>& inputs = body_.nodes[result.node].inputs;
    if (is_list_op(result, "TensorListSetItem")) {
      const std::optional<Recurrence::Integer> index = integer(body_, inputs[1]);
      const std::optional<std::size_t> term = matrix(inputs[2]);
      if (inputs[0] != Value{parameter} || !index || !term) return false;
      // A list would hold such a value many times over without a copy.
      if (found_.terms[*term].operands.empty()) return false;
      found_.stores.push_back({parameter, *term, *index});
      return claimed_[result.node] = true;
    }
    const std::optional<std::size_t> state = matrix({parameter});
    const std::optional<std::size_t> term = matrix(result);
    if (state && term) found_.carries.push_back({parameter, *state, *term});
    return state && term;
  }

  std::size_t add(Term term) {
    term.is_ahead =
        term.kind != Kind::State && std::ranges::all_of(term.operands, [&](std::size_t operand) {
          return found_.terms[operand].is_ahead;
        });
    found_.terms.push_back(std::move(term));
    return found_.terms.size() - 1;
  }

  std::size_t add_constant(const AnyTensor& value, bool is_exact_row) {
    Term term(Kind::Constant);
    term.constant = value;
    term.is_exact_row = is_exact_row;
    return add(std::move(term));
  }

  /// The term for a value that has a row for each member of the batch.
  std::optional<std::size_t> matrix(Value value) {
    if (const auto known = terms_.find(value); known != terms_.end()) return known->second;
    std::optional<Term> term = describe(value);
    if (!term) return std::nullopt;
    claimed_[value.node] = true;
    return terms_[value] = add(std::move(*term));
  }

  std::optional<Term> describe(Value value) {
    if (is_parameter(value)) {
      Term state(Kind::State);
      state.parameter = value.node;
      return state;
    }
    const PlanNode& node = body_.nodes[value.node];
    if (is_list_op(value, "TensorListGetItem")) {
      const std::optional<Recurrence::Integer> index = integer(body_, node.inputs[1]);
      if (!is_invariant(node.inputs[0]) || !index || !node.types.contains(DType::Float32))
        return {};
      Term item(Kind::Item);
      item.parameter = node.inputs[0].node;
      item.index = *index;
      return item;
    }
    if (node.kind != NodeKind::Op || !node.is_pure() || node.inputs.empty()) return {};
    if (value.output == 0 && node.op->float_loop() != nullptr) return describe_elementwise(node);
    const std::optional<std::size_t> x = matrix(node.inputs[0]);
    if (!x) return {};
    std::optional<Term> term = describe_split(node, value.output);
    if (!term && value.output == 0) term = describe_layer(node, *x);
    if (term && term->operands.empty()) term->operands.push_back(*x);
    return term;
  }

  static std::optional<Term> describe_split(const PlanNode& node, std::uint32_t part) {
    Term term(Kind::Part);
    term.part = part;
    if (const auto* equal = node.attrs_as<ops::Split>()) {
      term.split.axis = equal->axis;
      term.split.num_split = equal->num_split;
    } else if (const auto* sized = node.attrs_as<ops::SplitV>(); sized && !sized->sizes.empty()) {
      term.split = *sized;
    } else {
      return {};
    }
    if (part >= term.split.num_split || (term.split.axis != 1 && term.split.axis != -1)) return {};
    return term;
  }

  /// For an op whose first operand is the term `x`.
  std::optional<Term> describe_layer(const PlanNode& node, std::size_t x) {
    if (const auto* slice = node.attrs_as<ops::StridedSlice>()) {
      Term term(Kind::Slice);
      term.slice = *slice;
      return term;
    }
    const AnyTensor* const second = node.inputs.size() == 2 ? floats(node.inputs[1]) : nullptr;
    if (second == nullptr) return {};
    if (const auto* product = node.attrs_as<ops::MatMul>();
        product != nullptr && !product->transpose_a && second->rank() == 2) {
      const std::int64_t columns = second->shape()[product->transpose_b ? 0 : 1];
      Term term(Kind::Product);
      term.weights = weights_.find(*second, columns, product->transpose_b);
      if (!term.weights) return {};
      return term;
    }
    const auto* bias = node.attrs_as<ops::BiasAdd>();
    if (bias == nullptr || bias->data_format != DataFormat::NHWC || second->rank() != 1) return {};
    Term sum(Kind::Elementwise);
    sum.loop = op_info<ops::AddV2, Cpu, float>()->run_loop;
    sum.attrs = std::make_shared<ops::AddV2::Attrs>();
    sum.operands.push_back(x);
    sum.operands.push_back(add_constant(*second, true));
    return sum;
  }

  std::optional<Term> describe_elementwise(const PlanNode& node) {
    Term term(Kind::Elementwise);
    term.loop = node.op->float_loop();
    term.attrs = node.op->call().attrs;
    bool has_matrix = false;
    for (const Value input : node.inputs) {
      const AnyTensor* const fixed = floats(input);
      if (fixed != nullptr &&
          (fixed->rank() < 2 || (fixed->rank() == 2 && fixed->shape()[0] == 1))) {
        term.operands.push_back(add_constant(*fixed, false));
        continue;
      }
      const std::optional<std::size_t> operand = matrix(input);
      if (!operand) return {};
      term.operands.push_back(*operand);
      has_matrix = true;
    }
    if (!has_matrix || term.operands.size() > most_elementwise_inputs) return {};
    return term;
  }

  const Plan& plan_;
  const PlanNode& loop_;
  const Plan& condition_;
  const Plan& body_;
  WeightStore& weights_;
  /// Per node of the body, whether the recurrence does its work.
  std::vector<bool> claimed_;
  std::map<Value, std::size_t> terms_;
  Recurrence found_;
};

}  // namespace tfe::detail::fusion

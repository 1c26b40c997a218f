#pragma once

// Turns the needed part of a graph or function into a plan, with its calls inlined.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/lower/bind.hpp"
#include "tfe/graph/lower/builder.hpp"
#include "tfe/graph/lower/callees.hpp"
#include "tfe/graph/lower/scope.hpp"
#include "tfe/graph/lower/structural.hpp"

namespace tfe::detail::lower {

/// Per parameter of a function, the constant that it is known to be, or else a null tensor.
using KnownArguments = std::vector<AnyTensor>;

inline Result<Plan> lower_function(Job& job, const FunctionBody& function,
                                   const KnownArguments& known);

/// Lowers the nodes of one scope into a plan that other scopes may share.
class ScopeLowering {
 public:
  /// Each node waits for `entry`, if that matters to it.
  ScopeLowering(Job& job, PlanBuilder& plan, Scope& scope, std::optional<std::uint32_t> entry = {})
      : job_(&job), plan_(&plan), scope_(&scope), entry_(entry) {}

  /// Lowers what `fetches` and `targets` need, and gives the values of the fetches.
  Result<std::vector<Value>> run(const std::vector<Edge>& fetches,
                                 const std::vector<std::string>& targets) {
    TFE_TRY(job_->charge(scope_->size()));
    TFE_TRY(scope_->index_names());
    TFE_TRY(find_needed_nodes(fetches, targets));
    for (const std::size_t position : scope_->order()) {
      scope_->placed(position) = TFE_TRY(lower_node(scope_->node(position)));
    }
    for (const auto& [merge, edge] : back_edges_) {
      const Value next = {scope_->placed(TFE_TRY(scope_->find(edge->node)))};
      (*plan_)[merge.node].inputs.insert((*plan_)[merge.node].inputs.begin() + merge.output, next);
    }
    PlanNode end;
    for (const std::string& target : targets) TFE_TRY(add_control(target, end));
    for (const Edge& fetch : fetches) {
      const std::size_t before = end.inputs.size();
      TFE_TRY(add_input(fetch, end));
      if (end.inputs.size() == before + 1) continue;
      return invalid_argument("result {} must be one tensor, got {}", scope_->describe(fetch.node),
                              end.inputs.size() - before);
    }
    TFE_TRY(read_references(end, 0));
    return std::move(end.inputs);
  }

 private:
  Status find_needed_nodes(const std::vector<Edge>& fetches,
                           const std::vector<std::string>& targets) {
    // Targets go first, since a fetch may block until one of them has filled a queue.
    for (const std::string& target : targets) {
      if (const auto position = TFE_TRY(scope_->find_control(target))) {
        TFE_TRY(scope_->require(*position));
      }
    }
    for (const Edge& fetch : fetches) {
      if (scope_->supplied(fetch) != nullptr) continue;
      TFE_TRY(scope_->require(TFE_TRY(scope_->find(fetch.node))));
    }
    // Functions from before TensorFlow 2 don't list what they run for its effect.
    for (std::size_t i = 0; !scope_->function().empty() && i < scope_->size(); ++i) {
      if (changes_state(scope_->node(i), job_->environment->ops)) TFE_TRY(scope_->require(i));
    }
    return {};
  }

  Status add_input(const Edge& edge, PlanNode& user) {
    if (const Value* value = scope_->supplied(edge)) {
      user.inputs.push_back(*value);
      return {};
    }
    const std::size_t position = TFE_TRY(scope_->find(edge.node));
    const OutputRange range = TFE_TRY(
        outputs_meant(edge, scope_->node(position), job_->environment->ops, *job_->library));
    TFE_TRY(job_->charge(range.count));
    for (std::uint32_t i = 0; i < range.count; ++i) {
      user.inputs.push_back({scope_->placed(position), range.first + i});
      TFE_TRY(plan_->check_exists(user.inputs.back()));
    }
    return {};
  }

  Status add_control(const std::string& name, PlanNode& user) {
    const std::optional<std::size_t> position = TFE_TRY(scope_->find_control(name));
    if (!position) return {};
    user.controls.push_back(scope_->placed(*position));
    require(user.controls.back());
    const std::optional<Structure> structure = structure_of(scope_->node(*position).op);
    const PlanNode& awaited = (*plan_)[user.controls.back()];
    if (structure == Structure::While && awaited.stands_for_call) require(awaited.controls[0]);
    if (structure != Structure::Forward) return {};
    for (const Value input : awaited.inputs) require(input.node);
    return {};
  }

  void require(std::uint32_t index) {
    PlanNode& node = (*plan_)[index];
    // Exports list a function's reads as control outputs, only to order them before later writes.
    if (node.op_name == "ReadVariableOp" && !scope_->function().empty()) return;
    node.required |= node.kind != NodeKind::Forward && node.kind != NodeKind::Constant;
  }

  /// Replaces the references among the inputs, from `first` on, by their variables' values.
  Status read_references(PlanNode& user, std::size_t first) {
    for (std::size_t i = first; i < user.inputs.size(); ++i) {
      const std::optional<DType> dtype = plan_->referred_dtype(user.inputs[i]);
      if (!dtype) continue;
      const Node read = {"", "ReadVariableOp", {Edge{}}, {}, {{"dtype", *dtype}}};
      PlanNode planned = {.name = (*plan_)[user.inputs[i].node].name,
                          .op_name = read.op,
                          .inputs = {user.inputs[i]},
                          .controls = user.controls};
      TFE_TRY(job_->charge(user.controls.size()));
      plan_->bypass_forwards(planned);
      defer_failure(bind_node(read, *job_->environment, planned), planned);
      const Value reference = plan_->plan().source_of(user.inputs[i]);
      user.inputs[i] = {add(std::move(planned))};
      plan_->note_copy(user.inputs[i].node, reference);
    }
    return {};
  }

  static void defer_failure(const Status& status, PlanNode& planned) {
    if (status) return;
    planned.kind = NodeKind::Kernel;
    planned.problem = status.error();
  }

  std::uint32_t add(PlanNode planned) {
    if (entry_ && ((*plan_)[*entry_].guarded || planned.effects != Effects::None)) {
      planned.controls.push_back(*entry_);
    }
    return plan_->add(std::move(planned));
  }

  Result<std::uint32_t> lower_node(const Node& node) {
    TFE_TRY(job_->charge_for(node));
    PlanNode planned = {.name = scope_->describe(node.name), .op_name = shortened(node.op)};
    for (const std::string& control : node.controls) TFE_TRY(add_control(control, planned));
    std::vector<std::pair<std::uint32_t, const Edge*>> from_next_iteration;
    for (const Edge& edge : node.inputs) {
      if (is_merge(node.op) && scope_->supplied(edge) == nullptr &&
          is_next_iteration(scope_->node(TFE_TRY(scope_->find(edge.node))).op)) {
        from_next_iteration.emplace_back(planned.inputs.size() + from_next_iteration.size(), &edge);
      } else if (const Status added = add_input(edge, planned); !added) {
        return fail(added.error().code(), "node {}: {}", planned.name, added.error().message());
      }
    }
    if (!is_merge(node.op)) TFE_TRY(renew_copies(planned));
    const std::optional<DType> referred = TFE_TRY(settle_references(node, planned));
    plan_->bypass_forwards(planned);
    TFE_TRY(define(node, planned));
    const std::uint32_t index = add(std::move(planned));
    if (referred) plan_->note_reference(index, *referred);
    if (node.typed && makes_handle(node.op)) plan_->note_handle({index});
    for (const auto& [input, edge] : from_next_iteration)
      back_edges_.push_back({{index, input}, edge});
    return index;
  }

  /// In TensorFlow 1 a copy of a variable shares its buffer, so a node that comes after an update
  /// sees that through any copy. Here such a node reads the variable again.
  Status renew_copies(PlanNode& planned) {
    const std::vector<std::uint32_t> updates = plan_->updates_before(planned);
    for (std::size_t i = 0; !updates.empty() && i < planned.inputs.size(); ++i) {
      const std::optional<Value> reference = plan_->copied_reference(planned.inputs[i]);
      if (!reference) continue;
      PlanNode reader = {.inputs = {*reference}, .controls = updates};
      // The new copy is dead whenever the old one is.
      reader.controls.push_back(add({.op_name = "Identity", .inputs = {planned.inputs[i]}}));
      TFE_TRY(read_references(reader, 0));
      planned.inputs[i] = reader.inputs[0];
    }
    return {};
  }

  /// Reads the references that the op doesn't take as such. Gives the dtype of one that it yields.
  Result<std::optional<DType>> settle_references(const Node& node, PlanNode& planned) {
    const std::optional<DType> first =
        planned.inputs.empty() ? std::nullopt : plan_->referred_dtype(planned.inputs[0]);
    if (node.op.starts_with("Ref") && structure_of(node.op)) {
      TFE_TRY(read_references(planned, is_merge(node.op) ? planned.inputs.size() : 1));
      return first;
    }
    const GraphOp* const op = node.typed ? nullptr : graph_op_for(node, job_->environment->ops);
    TFE_TRY(read_references(planned, op != nullptr ? op->ref_inputs : 0));
    if (op == nullptr || !op->ref_output) return std::nullopt;
    return first ? *first : TFE_TRY(attr_or(node.attrs, "dtype", DType::Float32));
  }

  /// What is wrong with the node alone waits in `problem`, since the node may yet be pruned.
  Status define(const Node& node, PlanNode& planned) {
    if (node.typed) {
      define_traced(node, planned);
      return {};
    }
    const std::optional<Structure> structure = structure_of(node.op);
    // Calls and control flow only pass tensors on, so a dtype is the problem of whatever makes it.
    const bool passes_on =
        structure ? *structure > Structure::Placeholder : job_->library->contains(node.op);
    if (!node.unsupported.empty() && !(passes_on && node.unsupported.starts_with("dtype "))) {
      defer_failure(unsupported(fmt::format("{} in op {}", node.unsupported, planned.op_name)),
                    planned);
      return {};
    }
    if (!structure && job_->library->contains(node.op)) return inline_call(node.op, planned);
    if (!structure) {
      defer_failure(define_op(node, planned), planned);
      return {};
    }
    switch (*structure) {
      case Structure::Call: return inline_call(TFE_TRY(callee_in(node, "f", planned)), planned);
      case Structure::If:
      case Structure::Case: return define_branch(node, *structure == Structure::If, planned);
      case Structure::While: return define_loop(node, planned);
      default: defer_failure(define_simple(node, *structure, planned), planned); return {};
    }
  }

  void define_traced(const Node& node, PlanNode& planned) {
    const OpInfo& op = *node.typed->op;
    const bool uses_resource =
        std::ranges::any_of(planned.inputs, [&](Value input) { return plan_->is_handle(input); });
    planned.kind = NodeKind::Op;
    planned.op.emplace(*node.typed);
    planned.effects = effects_of(op, !op.only_effects, !planned.inputs.empty(), uses_resource);
    // The tracer orders every call that has state, also where the plan can't see a handle.
    if (planned.effects == Effects::None && !node.controls.empty()) {
      planned.effects = only_reads_resource(op.name) ? Effects::ReadsState : Effects::ChangesState;
    }
  }

  Status define_op(const Node& node, PlanNode& planned) {
    planned.types = dtypes_needed_by(node, job_->environment->ops);
    if (planned.inputs.size() == node.inputs.size()) {
      TFE_TRY(bind_node(node, *job_->environment, planned));
    } else {
      Node spread = node;
      spread.inputs.resize(planned.inputs.size());
      TFE_TRY(bind_node(spread, *job_->environment, planned));
    }
    if (planned.effects != Effects::MakesResource) return {};
    planned.constant = TFE_TRY(handle_of_source(node, scope_->function(), *job_->environment));
    planned.kind = NodeKind::Constant;
    planned.effects = Effects::None;
    planned.is_handle_of_op = true;
    return {};
  }

  Status define_simple(const Node& node, Structure structure, PlanNode& planned) {
    const auto takes = [&](std::size_t count, NodeKind kind) -> Status {
      planned.kind = kind;
      if (planned.inputs.size() == count) return {};
      return invalid_argument("it takes {} inputs, got {}", count, planned.inputs.size());
    };
    switch (structure) {
      case Structure::Constant:
        planned.constant =
            TFE_TRY(job_->placed(TFE_TRY(required_attr<AnyTensor>(node.attrs, "value"))));
        return takes(0, NodeKind::Constant);
      case Structure::Placeholder: return invalid_argument("it is needed, so it must be fed");
      case Structure::Switch:
        planned.branches_on_truth = node.op != "_SwitchN";
        planned.ways = planned.branches_on_truth ? 2 : TFE_TRY(length_in(node, "num_outs"));
        if (planned.ways == 0) return invalid_argument("num_outs must be positive");
        return takes(2, NodeKind::Switch);
      case Structure::Merge: planned.kind = NodeKind::Merge; return {};
      case Structure::Enter:
        planned.frame = TFE_TRY(required_attr<std::string>(node.attrs, "frame_name"));
        // Each call of a function has loops of its own.
        planned.frame.insert(0, entry_ ? fmt::format("{}/", *entry_) : "/");
        planned.invariant = TFE_TRY(attr_or(node.attrs, "is_constant", false));
        return takes(1, NodeKind::Enter);
      case Structure::Exit: return takes(1, NodeKind::Exit);
      case Structure::NextIteration: return takes(1, NodeKind::NextIteration);
      default: return {};
    }
  }

  /// Leaves `planned` forwarding the callee's results, after all that the callee does.
  Status inline_call(const std::string& name, PlanNode& planned) {
    const FunctionBody& callee = *TFE_TRY(job_->function(name, planned.inputs.size(), planned));
    const Job::Call call(*job_, callee);
    TFE_TRY(call.status());
    Scope inner(callee.nodes, callee.name);
    const std::uint32_t entry = add(planned);
    for (std::uint32_t i = 0; i < callee.parameters.size(); ++i) {
      const Value argument = (*plan_)[entry].guarded ? Value{entry, i} : planned.inputs[i];
      TFE_TRY(inner.supply(callee.parameters[i].name, 0, argument));
    }
    planned.inputs = TFE_TRY(
        ScopeLowering(*job_, *plan_, inner, entry).run(callee.returns, callee.control_returns));
    planned.controls = {entry};
    for (const std::size_t position : inner.order()) {
      const PlanNode& each = (*plan_)[inner.placed(position)];
      if ((each.effects != Effects::None || each.stands_for_call) && !each.guarded) {
        planned.controls.push_back(inner.placed(position));
      }
    }
    for (const std::string& target : callee.control_returns) {
      if (const auto position = TFE_TRY(inner.find_control(target))) {
        planned.controls.push_back(inner.placed(*position));
      }
    }
    planned.stands_for_call = true;
    plan_->bypass_forwards(planned);
    return {};
  }

  /// Takes the constants that `keeps` allows out of the inputs from `first` on.
  template <class Keeps>
  KnownArguments take_constants(PlanNode& planned, std::size_t first, const Keeps& keeps) {
    KnownArguments known(planned.inputs.size() - first);
    std::size_t kept = first;
    for (std::size_t i = 0; i < known.size(); ++i) {
      const Value input = planned.inputs[first + i];
      const AnyTensor* const constant = plan_->plan().constant(input);
      if (constant != nullptr && keeps(i)) {
        known[i] = *constant;
        (*plan_)[input.node].required |= (*plan_)[input.node].is_handle_of_op;
      } else {
        planned.inputs[kept++] = input;
      }
    }
    planned.inputs.resize(kept);
    return known;
  }

  Status add_body(const FunctionBody& function, const KnownArguments& known, PlanNode& planned) {
    planned.bodies.push_back(TFE_TRY(lower_function(*job_, function, known)));
    for (const PlanNode& each : planned.bodies.back().nodes) {
      planned.effects = std::max(planned.effects, each.effects);
      // An unknown op that the body runs for its own sake may do anything.
      planned.required |= each.required && (each.problem || !each.bodies.empty());
    }
    return {};
  }

  void note_handles(const FunctionBody& function, std::uint32_t node) {
    for (std::uint32_t i = 0; i < function.results.size(); ++i) {
      if (function.results[i].dtype == DType::Resource) plan_->note_handle({node, i});
    }
  }

  Status define_branch(const Node& node, bool on_truth, PlanNode& planned) {
    if (planned.inputs.empty()) return invalid_argument("node {} has no inputs", planned.name);
    planned.kind = NodeKind::Branch;
    planned.branches_on_truth = on_truth;
    const KnownArguments known = take_constants(planned, 1, [](std::size_t) { return true; });
    for (const std::string& name : TFE_TRY(branches_of(node, on_truth, planned))) {
      const FunctionBody& branch = *TFE_TRY(job_->function(name, known.size(), planned));
      TFE_TRY(add_body(branch, known, planned));
      note_handles(branch, plan_->size());
    }
    return {};
  }

  /// A loop variable that starts as a constant and never changes becomes one inside the loop, where
  /// the passes can use it. `planned` is left forwarding those and the loop's outputs.
  Status define_loop(const Node& node, PlanNode& planned) {
    const std::vector<Value> initial = planned.inputs;
    const FunctionBody& condition = *TFE_TRY(
        job_->function(TFE_TRY(callee_in(node, "cond", planned)), initial.size(), planned));
    const FunctionBody& step = *TFE_TRY(
        job_->function(TFE_TRY(callee_in(node, "body", planned)), initial.size(), planned));
    if (condition.returns.size() != 1 || step.returns.size() != initial.size()) {
      return invalid_argument(
          "node {} needs a condition with 1 result and a body with {}, got {} and {}", planned.name,
          initial.size(), condition.returns.size(), step.returns.size());
    }
    const std::vector<bool> unchanged = passed_through(step);
    PlanNode loop = planned;
    loop.kind = NodeKind::Loop;
    const KnownArguments known =
        take_constants(loop, 0, [&](std::size_t i) { return unchanged[i]; });
    TFE_TRY(add_body(condition, known, loop));
    TFE_TRY(add_body(step, known, loop));
    Plan& body = loop.bodies.back();
    const std::vector<Value> returned = std::exchange(body.results, {});
    const std::uint32_t index = plan_->size();
    for (std::size_t i = 0; i < known.size(); ++i) {
      if (!known[i].is_null()) continue;
      planned.inputs[i] = {index, static_cast<std::uint32_t>(body.results.size())};
      body.results.push_back(returned[i]);
      if (plan_->is_handle(initial[i])) plan_->note_handle(planned.inputs[i]);
    }
    planned.controls = {add(std::move(loop))};
    planned.stands_for_call = true;
    return {};
  }

  Job* job_;
  PlanBuilder* plan_;
  Scope* scope_;
  std::optional<std::uint32_t> entry_;
  /// A Merge and the position of one of its inputs, with the edge that gives that.
  std::vector<std::pair<Value, const Edge*>> back_edges_;
};

/// A plan whose parameters are those of `function` that aren't known.
inline Result<Plan> lower_function(Job& job, const FunctionBody& function,
                                   const KnownArguments& known) {
  const Job::Call call(job, function);
  TFE_TRY(call.status());
  PlanBuilder plan;
  Scope scope(function.nodes,
              function.name.empty() ? "(unnamed)" : std::string_view(function.name));
  for (const bool constants : {false, true}) {
    for (std::size_t i = 0; i < known.size(); ++i) {
      if (known[i].is_null() == constants) continue;
      const Port& port = function.parameters[i];
      TFE_TRY(scope.supply(
          port.name, 0, constants ? plan.add_constant(known[i]) : plan.add_parameter(port.dtype)));
    }
  }
  return plan.finish(
      TFE_TRY(ScopeLowering(job, plan, scope).run(function.returns, function.control_returns)));
}

inline Result<Plan> lower_graph(Job& job, const Graph& graph, const ProgramRequest& request) {
  PlanBuilder plan;
  Scope scope(graph.nodes, "");
  for (const Edge& feed : request.feeds) {
    TFE_TRY(scope.supply(feed.node, feed.index, plan.add_parameter(DType::Invalid)));
  }
  return plan.finish(
      TFE_TRY(ScopeLowering(job, plan, scope).run(request.fetches, request.targets)));
}

}  // namespace tfe::detail::lower

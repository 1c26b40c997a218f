#pragma once

// The functions that a program calls, and the limits on lowering them.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "tfe/graph/lower/bind.hpp"
#include "tfe/graph/program.hpp"

namespace tfe::detail::lower {

/// What the scopes of one program share while they are lowered.
class Job {
 public:
  Job(Environment& within, const Library& functions) : environment(&within), library(&functions) {}

  /// Marks a function as being lowered while it lives.
  class Call {
   public:
    Call(Job& job, const FunctionBody& function) : job_(&job) { job.open_.push_back(&function); }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { job_->open_.pop_back(); }

    [[nodiscard]] Status status() const {
      const FunctionBody* const function = job_->open_.back();
      if (std::ranges::count(job_->open_, function) > 1) {
        return invalid_argument("function {} calls itself, which tfe doesn't run",
                                shortened(function->name));
      }
      if (job_->open_.size() > ProgramLimits::depth) {
        return fail(Code::ResourceExhausted,
                    "calls, branches and loops are nested more than {} deep", ProgramLimits::depth);
      }
      return job_->charge(function->parameters.size() + function->control_returns.size() + 1);
    }

   private:
    Job* job_;
  };

  /// Counts work besides nodes, such as edges, of which each node may have a few.
  Status charge(std::size_t units) {
    units_ += units;
    if (units_ <= units_per_node * ProgramLimits::nodes) return {};
    return fail(Code::ResourceExhausted,
                "with its calls inlined, the graph is larger than the limit of about {} nodes",
                ProgramLimits::nodes);
  }

  Status charge_for(const Node& node) {
    if (StopSignal::current().requested()) return cancelled();
    std::size_t bytes = 0;
    for (const auto& [name, value] : node.attrs) {
      for (const AttrValue::Item& item : value.items()) {
        const auto* const text = std::get_if<std::string>(&item);
        bytes += sizeof(item) + (text != nullptr ? text->size() : 0);
      }
      bytes += name.size();
    }
    return charge(units_per_node + node.controls.size() + node.inputs.size() + bytes / 64);
  }

  /// The function that `caller` gives this many arguments.
  Result<const FunctionBody*> function(const std::string& name, std::size_t arguments,
                                       const PlanNode& caller) const {
    const auto found = library->find(name);
    if (found == library->end()) {
      return fail(Code::NotFound, "node {} calls function {}, which the graph doesn't have",
                  caller.name, shortened(name));
    }
    if (found->second->parameters.size() == arguments) return found->second.get();
    return invalid_argument("node {} gives {} arguments to function {}, which takes {}",
                            caller.name, arguments, shortened(name),
                            found->second->parameters.size());
  }

  /// A constant from a file is on no device yet.
  [[nodiscard]] Result<AnyTensor> placed(const AnyTensor& constant) const {
    if (constant.is_null()) return null_handle();
    if (device_state_of(constant) != nullptr) return constant;
    return environment->host().copy_from_host(constant);
  }

  Environment* environment;
  const Library* library;

 private:
  static constexpr std::size_t units_per_node = 32;

  std::vector<const FunctionBody*> open_;
  std::size_t units_ = 0;
};

inline Result<std::string> callee_in(const Node& node, std::string_view attribute,
                                     const PlanNode& planned) {
  const Result<FunctionName> callee = required_attr<FunctionName>(node.attrs, attribute);
  if (callee) return callee->name;
  return invalid_argument("node {}: {}", planned.name, callee.error().message());
}

inline Result<std::vector<std::string>> branches_of(const Node& node, bool on_truth,
                                                    const PlanNode& planned) {
  std::vector<std::string> names;
  if (on_truth) {
    names.push_back(TFE_TRY(callee_in(node, "then_branch", planned)));
    names.push_back(TFE_TRY(callee_in(node, "else_branch", planned)));
    return names;
  }
  const auto branches = required_attr<std::vector<FunctionName>>(node.attrs, "branches");
  if (!branches || branches->empty()) {
    return invalid_argument("node {} needs a list of functions as its branches", planned.name);
  }
  for (const FunctionName& branch : *branches) names.push_back(branch.name);
  return names;
}

/// Per result, whether it is just the parameter at the same position.
inline std::vector<bool> passed_through(const FunctionBody& function) {
  std::unordered_map<std::string_view, const Edge*> copies;
  for (const Node& node : function.nodes) {
    if (node.op == "Identity" && node.inputs.size() == 1) copies[node.name] = node.inputs.data();
  }
  std::vector<bool> unchanged;
  unchanged.reserve(function.returns.size());
  for (const Edge& returned : function.returns) {
    const Edge* edge = &returned;
    const std::string& parameter = function.parameters[unchanged.size()].name;
    const auto is_parameter = [&] { return edge->node == parameter && edge->port.empty(); };
    // Exporters add a copy or two, and a cycle must not hold this up.
    for (int hops = 0; hops < 4 && !is_parameter() && copies.contains(edge->node); ++hops) {
      edge = copies[edge->node];
    }
    unchanged.push_back(is_parameter());
  }
  return unchanged;
}

inline bool changes_state(const Node& node, const OpTable& ops) {
  if (node.typed) return node.typed->op->only_effects;
  if (const GraphOp* op = graph_op_for(node, ops)) return op->effects == Effects::ChangesState;
  const auto entry = OpLookup::entry(ops, node.op);
  return entry && effects_of(*entry) == Effects::ChangesState;
}

/// An ordinary op's own dtype, or all that a graph op's attributes name.
inline DTypeSet dtypes_needed_by(const Node& node, const OpTable& ops) {
  const auto entry = OpLookup::entry(ops, node.op);
  if (entry && graph_op_for(node, ops) == nullptr) {
    const Result<DType> own = required_attr<DType>(node.attrs, dtype_attribute_of(*entry));
    if (own) return {*own};
    // Exports leave out a type attribute that has its default, which is one of these.
    return {DType::Float32, DType::Int32, DType::Int64, DType::Complex64, DType::Bool};
  }
  DTypeSet named = {};
  for_each_dtype(node.attrs, [&](DType dtype) { named = named | DTypeSet{dtype}; });
  return named;
}

}  // namespace tfe::detail::lower

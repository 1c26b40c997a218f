#pragma once

// What a lowered plan needs, and what stands in its way.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tfe/graph/plan.hpp"
#include "tfe/graph/program.hpp"

namespace tfe::detail::lower {

struct PlanSurvey {
  explicit PlanSurvey(const Plan& plan) { add(plan); }

  /// All that is unsupported, or else the first of the other problems.
  [[nodiscard]] Status status() const {
    if (found.unsupported.empty()) return fault;
    std::string all;
    for (const std::string& each : found.unsupported) all += (all.empty() ? "" : ", ") + each;
    return fail(Code::Unimplemented, "the graph needs what this op table lacks: {}", all);
  }

  ProgramSurvey found;
  Status fault;

 private:
  void add(const Plan& plan) {
    for (const PlanNode& node : plan.nodes) {
      for (const Plan& body : node.bodies) add(body);
      if (node.op || node.graph_op != nullptr) add_use(node);
      if (!node.problem) continue;
      const Error& problem = *node.problem;
      if (problem.code() == Code::Unimplemented) {
        const bool names_op = problem.message().starts_with("op ") ||
                              problem.message().ends_with(" op " + node.op_name);
        found.unsupported.insert(problem.message() + (names_op ? "" : " in op " + node.op_name));
      } else if (fault) {
        fault = fail(problem.code(), "{} node {}: {}", node.op_name, node.name, problem.message());
      }
    }
  }

  void add_use(const PlanNode& node) {
    const auto note = [&](const std::string& op) -> ProgramSurvey::Use& {
      ProgramSurvey::Use& use = found.ops[op];
      for (std::size_t i = 0; i < static_cast<std::size_t>(DType::Invalid); ++i) {
        if (node.types.contains(static_cast<DType>(i))) use.dtypes.insert(static_cast<DType>(i));
      }
      return use;
    };
    ProgramSurvey::Use& own = note(node.op_name);
    ++own.nodes;
    (node.op ? own.as_ordinary_op : own.as_graph_op) = true;
    if (node.graph_op == nullptr) return;
    for (const Argument& used : parse_arguments(node.graph_op->uses)) {
      ProgramSurvey::Use& use = note(used.name);
      use.as_ordinary_op = use.by_graph_op = true;
    }
  }
};

inline void add_to_sketch(const Plan& plan, std::optional<std::size_t> owner,
                          std::vector<SketchNode>& sketch) {
  std::vector<std::optional<std::size_t>> positions;
  positions.reserve(plan.nodes.size());
  for (const PlanNode& node : plan.nodes) {
    const bool is_shown =
        node.kind != NodeKind::Constant && (!owner || node.kind != NodeKind::Parameter);
    positions.push_back(is_shown ? std::optional(sketch.size()) : std::nullopt);
    if (is_shown) sketch.push_back({node.name, node.op_name, {}, owner, !node.problem});
  }
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    if (!positions[i]) continue;
    for (const Value input : plan.nodes[i].inputs) {
      if (positions[input.node]) sketch[*positions[i]].inputs.push_back(*positions[input.node]);
    }
    for (const Plan& body : plan.nodes[i].bodies) add_to_sketch(body, positions[i], sketch);
  }
}

}  // namespace tfe::detail::lower

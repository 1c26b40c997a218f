#pragma once

// Which variables a SavedModel uses, and a restore that leaves the others out. Keras saves every
// weight twice, and other exports keep their optimisers' state.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "tfe/graph/node_index.hpp"
#include "tfe/graph/stored_model.hpp"
#include "tfe/runtime/resource_table.hpp"

namespace tfe::detail {

inline bool makes_variable(const Node& node) {
  return node.op == "VarHandleOp" || node.op == "VariableV2" || node.op == "Variable";
}

/// The shared name, or else the node's.
inline std::string variable_name_of(const Node& node) {
  std::string name = attr_or<std::string>(node.attrs, "shared_name", "").value_or("");
  return ResourceTable::is_private(name) ? node.name : name;
}

/// The nodes that a request's fetches and targets are on.
inline std::vector<std::string> roots_of(const ProgramRequest& request) {
  std::vector<std::string> roots = request.targets;
  for (const Edge& fetch : request.fetches) roots.push_back(fetch.node);
  return roots;
}

/// What any signature needs.
inline std::unordered_set<const Node*> nodes_of_signatures(const MetaGraph& meta,
                                                           const NodesByName& nodes) {
  std::vector<std::string> roots;
  std::vector<const TensorInfo*> pending;
  for (const std::string& name : callable_signatures(meta)) {
    for (const auto& [key, info] : meta.signatures.find(name)->second.outputs) {
      pending.push_back(&info);
    }
  }
  while (!pending.empty()) {
    const TensorInfo& info = *pending.back();
    pending.pop_back();
    roots.push_back(edge_named(info.name).node);
    for (const TensorInfo& component : info.components) pending.push_back(&component);
  }
  return nodes.reached_from(roots);
}

/// Keras exports each weight twice, and the copy that signatures read gets a numbered name. This
/// gives back "dense/kernel" for "dense/kernel_1" where the other copy is like it, and unused.
class VariableTwins {
 public:
  VariableTwins(const Graph& graph, const std::unordered_set<const Node*>& used) {
    for (const Node& node : graph.nodes) {
      if (node.op == "VarHandleOp") unused_.emplace(variable_name_of(node), &node);
    }
    for (const Node* node : used) {
      if (makes_variable(*node)) unused_.erase(variable_name_of(*node));
    }
  }

  [[nodiscard]] std::string plain_name(const Node& node) const {
    std::string name = variable_name_of(node);
    constexpr std::string_view number = "_1";
    if (!name.ends_with(number)) return name;
    const auto twin = unused_.find(std::string_view(name).substr(0, name.size() - number.size()));
    const auto shape_of = [](const Node& each) { return attr_or(each.attrs, "shape", Shape{}); };
    return twin != unused_.end() && shape_of(*twin->second) == shape_of(node) ? twin->first : name;
  }

 private:
  ByName<const Node*> unused_;
};

/// A copy of the nodes that restore a model, which reads nothing for the variables that neither a
/// signature nor the init op can reach. Whatever doesn't follow the usual pattern stays as it is.
class LeanRestore {
 public:
  /// Less than this is read all the same, so that a small checkpoint is verified whole.
  static constexpr std::uint64_t worthwhile_bytes = std::uint64_t{8} << 20;

  /// Nothing if there is too little to save.
  static std::optional<Graph> of(const MetaGraph& meta, const ProgramRequest& restore) {
    const NodesByName nodes(meta.graph.nodes);
    const Names used = used_variables(meta, nodes);
    const auto restoring = nodes.reached_from(restore.targets);
    std::unordered_map<std::string, int> handles;
    for (const Node* node : restoring) {
      if (makes_variable(*node)) ++handles[variable_name_of(*node)];
    }
    Names unused;
    double bytes = 0;
    for (const Node* node : restoring) {
      if (!makes_variable(*node)) continue;
      const std::string name = variable_name_of(*node);
      if (used.contains(name) || handles[name] > 1) continue;
      unused.insert(node->name);
      bytes += declared_bytes(*node);
    }
    if (bytes < worthwhile_bytes) return std::nullopt;
    Graph graph = {.functions = meta.graph.functions, .producer = meta.graph.producer};
    for (const Node& node : meta.graph.nodes) {
      if (restoring.contains(&node)) graph.nodes.push_back(node);
    }
    LeanRestore top(graph.nodes, {});
    top.drop_assignments(unused);
    top.enter_call(unused, restore.targets[0], graph.functions);
    return graph;
  }

 private:
  using Names = std::unordered_set<std::string>;

  LeanRestore(std::vector<Node>& nodes, const std::vector<Edge>& returns) : nodes_(&nodes) {
    for (Node& node : nodes) {
      by_name_.emplace(node.name, &node);
      for (const Edge& input : node.inputs) count(input);
    }
    for (const Edge& edge : returns) count(edge);
  }

  static Names used_variables(const MetaGraph& meta, const NodesByName& nodes) {
    Names used;
    auto reached = nodes_of_signatures(meta, nodes);
    reached.merge(nodes.reached_from(init_request(meta).request.targets));
    for (const auto& [name, body] : meta.graph.functions) {
      for (const Node& node : body->nodes) {
        if (makes_variable(node)) reached.insert(&node);
      }
    }
    for (const Node* node : reached) {
      if (makes_variable(*node)) used.insert(variable_name_of(*node));
    }
    return used;
  }

  static double declared_bytes(const Node& node) {
    const Shape shape = attr_or(node.attrs, "shape", Shape{}).value_or(Shape{});
    const DType dtype = attr_or(node.attrs, "dtype", DType::Bool).value_or(DType::Bool);
    return static_cast<double>(shape.num_elements()) * static_cast<double>(size_of(dtype));
  }

  // RestoreV2 and Identity have one port each, so an index is enough.
  void count(const Edge& edge) {
    ++uses_[{edge.node, edge.index}];
    read_.insert(edge.node);
  }

  [[nodiscard]] bool has_one_use(const Edge& edge) const {
    const auto found = uses_.find({edge.node, edge.index});
    return found != uses_.end() && found->second == 1 &&
           !uses_.contains({edge.node, Edge::whole_port});
  }

  /// The edge from RestoreV2 that leads to `value` and nowhere else.
  [[nodiscard]] std::optional<Edge> source_of(Edge value) const {
    constexpr int most_identities = 4;
    for (int step = 0; step <= most_identities && has_one_use(value); ++step) {
      const auto found = by_name_.find(value.node);
      if (found == by_name_.end() || value.index < 0) break;
      const Node& node = *found->second;
      if (node.op == "RestoreV2") return value;
      if (node.op != "Identity" || node.inputs.size() != 1) break;
      value = node.inputs[0];
    }
    return std::nullopt;
  }

  /// `unused` are nodes or parameters.
  void drop_assignments(const Names& unused) {
    std::map<std::string, std::vector<std::int64_t>> unread;
    for (Node& node : *nodes_) {
      if ((node.op != "AssignVariableOp" && node.op != "Assign") || node.inputs.size() != 2 ||
          !unused.contains(node.inputs[0].node) || !has_one_use(node.inputs[0]) ||
          read_.contains(node.name)) {
        continue;
      }
      const std::optional<Edge> source = source_of(node.inputs[1]);
      if (!source) continue;
      unread[source->node].push_back(source->index);
      node = {.name = node.name, .op = "NoOp", .controls = node.controls};
    }
    for (const auto& [name, outputs] : unread) {
      by_name_.find(name)->second->attrs.insert_or_assign("_unread", AttrValue(outputs));
    }
  }

  /// In TensorFlow 2 the restore op is a call, which gets a function of its own.
  void enter_call(const Names& unused, const std::string& target, Library& library) const {
    const auto found = by_name_.find(target);
    if (found == by_name_.end() || !found->second->op.ends_with("PartitionedCall")) return;
    Node& call = *found->second;
    const Result<FunctionName> callee = required_attr<FunctionName>(call.attrs, "f");
    const auto original = callee ? library.find(callee->name) : library.end();
    if (original == library.end() || original->second->parameters.size() != call.inputs.size()) {
      return;
    }
    const auto body = std::make_shared<FunctionBody>(*original->second);
    Names parameters;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if (unused.contains(call.inputs[i].node) && has_one_use(call.inputs[i])) {
        parameters.insert(body->parameters[i].name);
      }
    }
    LeanRestore(body->nodes, body->returns).drop_assignments(parameters);
    body->name += " (lean)";
    if (library.emplace(body->name, body).second) {
      call.attrs.insert_or_assign("f", AttrValue(FunctionName{body->name}));
    }
  }

  std::vector<Node>* nodes_;
  ByName<Node*> by_name_;
  std::map<std::pair<std::string, int>, int> uses_;
  /// The nodes that have an output in use.
  Names read_;
};

}  // namespace tfe::detail

#pragma once

// Which entries of a SavedModel's checkpoint belong to which of its variables.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/export/object_graph.hpp"
#include "tfe/graph/formats/saved_variables.hpp"
#include "tfe/graph/formats/wire.hpp"
#include "tfe/graph/model_variables.hpp"

namespace tfe::detail::exporting {

/// Follows the restore op to find the checkpoint's key for each variable.
class RestoredKeys {
 public:
  /// By the name of the variable's node. A variable that is a slice of its entry has none.
  static ByName<std::string> of(const MetaGraph& meta) {
    RestoredKeys keys(meta.graph.functions);
    const NodesByName nodes(meta.graph.nodes);
    const auto restoring = nodes.reached_from(restore_request(meta).request.targets);
    ByName<std::string> variables;
    for (const Node* node : restoring) {
      if (makes_variable(*node)) variables.emplace(node->name, node->name);
    }
    for (const Node* node : restoring) keys.visit(*node, nodes, variables, 0);
    return std::move(keys.found_);
  }

 private:
  explicit RestoredKeys(const Library& library) : library_(&library) {}

  /// The node that makes a value, before any identities. Null for a parameter.
  static const Node* source_of(Edge& edge, const NodesByName& nodes) {
    constexpr int most_identities = 8;
    const Node* node = nodes.find(edge.node);
    for (int step = 0; step < most_identities; ++step) {
      if (node == nullptr || node->op != "Identity" || node->inputs.empty()) break;
      edge = node->inputs[0];
      node = nodes.find(edge.node);
    }
    return node;
  }

  /// One of the strings of a constant; empty if there is no such thing.
  static std::string text_at(Edge edge, const NodesByName& nodes, int index) {
    const Node* constant = source_of(edge, nodes);
    if (constant == nullptr) return {};
    const Result<AnyTensor> value = required_attr<AnyTensor>(constant->attrs, "value");
    if (!value || value->dtype() != DType::String || index < 0 || index >= value->size()) return {};
    const auto strings = strings_of(*value);
    return strings ? (*strings)[static_cast<std::size_t>(index)] : "";
  }

  /// `variables` says which variable each handle among the nodes or parameters is.
  void visit(const Node& node, const NodesByName& nodes, const ByName<std::string>& variables,
             int depth) {
    if (node.op.ends_with("PartitionedCall")) enter(node, variables, depth + 1);
    if ((node.op != "AssignVariableOp" && node.op != "Assign") || node.inputs.size() != 2) return;
    const auto variable = variables.find(node.inputs[0].node);
    Edge value = node.inputs[1];
    const Node* restore = source_of(value, nodes);
    if (variable == variables.end() || restore == nullptr || restore->op != "RestoreV2" ||
        restore->inputs.size() != 3 || !text_at(restore->inputs[2], nodes, value.index).empty()) {
      return;
    }
    found_.emplace(variable->second, text_at(restore->inputs[1], nodes, value.index));
  }

  void enter(const Node& call, const ByName<std::string>& outside, int depth) {
    const Result<FunctionName> callee = required_attr<FunctionName>(call.attrs, "f");
    const auto found = callee ? library_->find(callee->name) : library_->end();
    if (found == library_->end() || depth > ProgramLimits::depth ||
        !entered_.insert(found->first).second) {
      return;
    }
    const FunctionBody& body = *found->second;
    ByName<std::string> inside;
    for (std::size_t i = 0; i < std::min(call.inputs.size(), body.parameters.size()); ++i) {
      const auto variable = outside.find(call.inputs[i].node);
      if (variable != outside.end()) inside.emplace(body.parameters[i].name, variable->second);
    }
    const NodesByName nodes(body.nodes);
    for (const Node& node : body.nodes) visit(node, nodes, inside, depth);
  }

  const Library* library_;
  std::set<std::string> entered_;
  ByName<std::string> found_;
};

/// By function: the numbers of the objects that it captured.
inline ByName<std::vector<std::uint64_t>> captured_objects(const formats::Message& saved_model) {
  ByName<std::vector<std::uint64_t>> all;
  for (const formats::Field& meta : saved_model) {
    if (meta.number() != schema::SavedModel::meta_graphs) continue;
    for (const auto& entry : meta.message().message(schema::MetaGraphDef::object_graph_def)) {
      if (entry.number() != schema::SavedObjectGraph::concrete_functions) continue;
      formats::read_captures(entry.message().value(), all[std::string(entry.message().key())]);
    }
  }
  return all;
}

/// The keys that Python reads, by the name of the variable's node. In a Keras export they differ
/// from the restore op's. A signature's last inputs are the objects that its function captured.
inline Result<ByName<std::string>> keys_for_python(const Graph& graph, std::string_view saved_model,
                                                   std::string_view trackables) {
  formats::Parse parse;
  std::vector<std::string_view> key_of_object;
  for (const formats::Field& field : formats::Message(parse, trackables)) {
    if (field.number() != schema::SavedObjectGraph::nodes) continue;
    formats::append(parse, key_of_object,
                    field.message().message(trackable_attributes).bytes(SerializedTensor::key));
  }
  const auto captured = captured_objects(formats::Message(parse, saved_model));
  TFE_TRY(parse.status());
  ByName<std::string> keys;
  for (const Node& call : graph.nodes) {
    const Result<FunctionName> callee = attr_or(call.attrs, "f", FunctionName{});
    const auto ids = callee ? captured.find(callee->name) : captured.end();
    if (ids == captured.end() || ids->second.size() > call.inputs.size()) continue;
    std::size_t input = call.inputs.size() - ids->second.size();
    for (const std::uint64_t id : ids->second) {
      const std::string& handle = call.inputs[input++].node;
      if (id < key_of_object.size()) keys.try_emplace(handle, key_of_object[id]);
    }
  }
  return keys;
}

}  // namespace tfe::detail::exporting

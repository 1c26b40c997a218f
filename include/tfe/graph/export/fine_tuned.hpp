#pragma once

// A loaded model's files again, with new values in its checkpoint.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/export/model_folder.hpp"
#include "tfe/graph/formats/read.hpp"
#include "tfe/graph/model_variables.hpp"
#include "tfe/io/elements.hpp"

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

inline Status copy_file(const ModelFiles& files, const std::string& name, ModelContent& copy) {
  const std::unique_ptr<ByteSource> source = TFE_TRY(concerning(name, files.open(name)));
  TFE_TRY(concerning(name, check_message_size(source->size())));
  std::string bytes(source->size(), '\0');
  TFE_TRY(concerning(name, source->read_at(0, std::as_writable_bytes(std::span(bytes)))));
  copy.files.insert_or_assign(name, std::move(bytes));
  return {};
}

/// The fingerprint is left behind, since it covers the old checkpoint.
inline Status copy_files(const StoredModel& stored, ModelContent& copy) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "keras_metadata.pb"}) {
    const Status copied = copy_file(*stored.files, name, copy);
    if (code_of(copied) != Code::NotFound) TFE_TRY(copied);
  }
  for (const AssetData& asset : stored.meta.assets) {
    const std::string name = std::filesystem::path("assets/" + asset.filename).lexically_normal();
    if (!name.starts_with("assets/")) {
      return fail(Code::PermissionDenied, "asset {} is outside the folder of assets",
                  in_quotes(asset.filename));
    }
    TFE_TRY(copy_file(*stored.files, name, copy));
  }
  return {};
}

inline Status copy_checkpoint(const StoredModel& stored, ModelContent& copy) {
  if (stored.meta.restore_op.empty()) return {};
  const auto bundle = open_bundle(*stored.files, model_checkpoint);
  if (code_of(bundle) == Code::NotFound) return {};
  if (!bundle) return Failure(bundle.error());
  DeviceState& device = *TFE_TRY(state_of(default_device()));
  for (const auto& entry : (*bundle)->entries()) {
    copy.checkpoint.emplace(entry.first, TFE_TRY((*bundle)->read(entry.first, "", device)));
  }
  return {};
}

inline Result<ModelContent> fine_tuned_copy(const std::filesystem::path& original,
                                            const ModelOptions& options,
                                            const std::vector<ModelVariable>& variables) {
  const StoredModel stored = TFE_TRY(open_model(original, options));
  ModelContent copy;
  TFE_TRY(copy_files(stored, copy));
  TFE_TRY(copy_checkpoint(stored, copy));

  // A loaded variable has the name of its unused twin, if there is one, and both get its value.
  const ByName<std::string> keys = RestoredKeys::of(stored.meta);
  const auto used = nodes_of_signatures(stored.meta, NodesByName(stored.meta.graph.nodes));
  const VariableTwins twins(stored.meta.graph, used);
  ByName<AnyTensor*> entries;
  ByName<AnyTensor*> twin_entries;
  for (const Node& node : stored.meta.graph.nodes) {
    const auto key = keys.find(node.name);
    const auto entry =
        key != keys.end() ? copy.checkpoint.find(key->second) : copy.checkpoint.end();
    if (entry == copy.checkpoint.end()) continue;
    if (used.contains(&node)) {
      entries.emplace(twins.plain_name(node), &entry->second);
    } else {
      twin_entries.emplace(variable_name_of(node), &entry->second);
    }
  }
  for (const ModelVariable& variable : variables) {
    const auto entry = entries.find(variable.name);
    if (entry == entries.end() && !variable.trainable) continue;
    if (entry == entries.end() || entry->second->dtype() != variable.dtype ||
        entry->second->shape() != variable.shape) {
      return fail(
          Code::FailedPrecondition,
          "its checkpoint has no entry of its own for variable {} of {} {}; pass the folder "
          "that the model was loaded from",
          in_quotes(variable.name), variable.dtype, variable.shape);
    }
    const AnyTensor value = TFE_TRY(on_host(TFE_TRY(value_behind(variable.resource))));
    const auto twin = twin_entries.find(variable.name);
    if (twin != twin_entries.end() && dtypes::all.contains(value.dtype()) &&
        content_of(*twin->second) == content_of(*entry->second)) {
      *twin->second = value;
    }
    *entry->second = value;
  }
  return copy;
}

}  // namespace tfe::detail::exporting

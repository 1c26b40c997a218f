#pragma once

// A loaded model's files again, with new values in its checkpoint.

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/export/checkpoint_keys.hpp"
#include "tfe/graph/export/model_folder.hpp"
#include "tfe/graph/formats/limits.hpp"
#include "tfe/graph/formats/read.hpp"
#include "tfe/graph/stored_model.hpp"
#include "tfe/io/elements.hpp"

namespace tfe::detail::exporting {

inline Status copy_file(const ModelFiles& files, const std::string& name, ModelContent& copy) {
  const std::unique_ptr<ByteSource> source = TFE_TRY(files.open(name));
  if (source->size() >= formats::max_message_bytes) {
    return fail(Code::ResourceExhausted,
                "{} has {} bytes, and a file to copy must be smaller than {} GiB", in_quotes(name),
                source->size(), formats::max_message_bytes >> 30);
  }
  std::string bytes(source->size(), '\0');
  TFE_TRY(concerning(name, source->read_at(0, std::as_writable_bytes(std::span(bytes)))));
  copy.files.insert_or_assign(name, std::move(bytes));
  return {};
}

/// The fingerprint is left behind, since it covers the old checkpoint.
inline Status copy_files(const ModelFiles& files, const MetaGraph& meta, ModelContent& copy) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "keras_metadata.pb"}) {
    const Status copied = copy_file(files, name, copy);
    if (code_of(copied) != Code::NotFound) TFE_TRY(copied);
  }
  for (const AssetData& asset : meta.assets) {
    const std::string name =
        path_text(std::filesystem::path("assets/" + asset.filename).lexically_normal());
    if (!name.starts_with("assets/")) {
      return fail(Code::PermissionDenied, "asset {} is outside the folder of assets",
                  in_quotes(asset.filename));
    }
    TFE_TRY(copy_file(files, name, copy));
  }
  return {};
}

inline Status copy_checkpoint(const ModelFiles& files, const MetaGraph& meta, ModelContent& copy) {
  if (meta.restore_op.empty()) return {};
  const auto bundle = open_bundle(files, model_checkpoint);
  if (code_of(bundle) == Code::NotFound) return {};
  if (!bundle) return Failure(bundle.error());
  DeviceState& device = *TFE_TRY(state_of(default_device()));
  for (const auto& entry : (*bundle)->entries()) {
    copy.checkpoint.emplace(entry.first, TFE_TRY((*bundle)->read(entry.first, "", device)));
  }
  return {};
}

/// Empty for a model that Python too loads through its restore op, or that is in text.
inline Result<ByName<std::string>> other_keys(const Graph& graph, const ModelContent& copy) {
  const auto file = copy.files.find("saved_model.pb");
  const auto trackables = copy.checkpoint.find(object_graph_key);
  if (file == copy.files.end() || trackables == copy.checkpoint.end() ||
      trackables->second.size() != 1) {
    return ByName<std::string>();
  }
  return keys_for_python(graph, file->second, TFE_TRY(strings_of(trackables->second))[0]);
}

inline Result<ModelContent> fine_tuned_copy(const ModelFiles& files, const MetaGraph& meta,
                                            const std::vector<ModelVariable>& variables) {
  const Graph& graph = meta.graph;
  ModelContent copy;
  TFE_TRY(copy_files(files, meta, copy));
  TFE_TRY(copy_checkpoint(files, meta, copy));

  const ByName<std::string> restored = RestoredKeys::of(meta);
  const ByName<std::string> for_python = TFE_TRY(other_keys(graph, copy));
  const auto used = nodes_of_signatures(meta, NodesByName(graph.nodes));
  const VariableTwins twins(graph, used);
  ByName<std::string> nodes;
  for (const Node* node : used) {
    if (makes_variable(*node)) nodes.emplace(twins.plain_name(*node), node->name);
  }
  for (const ModelVariable& variable : variables) {
    const auto entry_in = [&](const ByName<std::string>& keys) -> AnyTensor* {
      const auto key = keys.find(nodes[variable.name]);
      const auto entry = copy.checkpoint.find(key != keys.end() ? key->second : "");
      const bool suits = entry != copy.checkpoint.end() &&
                         entry->second.dtype() == variable.dtype &&
                         entry->second.shape() == variable.shape;
      return suits ? &entry->second : nullptr;
    };
    AnyTensor* const entry = entry_in(restored);
    // The init op may give a variable its value.
    if (entry == nullptr && !variable.trainable) continue;
    if (entry == nullptr) {
      return fail(Code::FailedPrecondition,
                  "the checkpoint has no entry of its own for variable {} of {} {}",
                  in_quotes(variable.name), variable.dtype, variable.shape);
    }
    *entry = TFE_TRY(on_host(TFE_TRY(value_behind(variable.resource))));
    if (AnyTensor* const twin = entry_in(for_python)) *twin = *entry;
  }
  return copy;
}

}  // namespace tfe::detail::exporting

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "tfe/graph/formats/read.hpp"
#include "tfe/graph/implied_saver.hpp"
#include "tfe/graph/model_files.hpp"
#include "tfe/graph/model_variables.hpp"
#include "tfe/graph/node_index.hpp"
#include "tfe/graph/stored_model.hpp"

namespace tfe::detail {
namespace stored {

inline constexpr std::string_view init_signature = "__saved_model_init_op";

inline Result<std::size_t> choose_meta_graph(const std::vector<std::vector<std::string>>& tag_sets,
                                             const std::vector<std::string>& tags) {
  if (tag_sets.empty()) return data_loss("it holds no meta graph");
  if (tags.empty() && tag_sets.size() == 1) return 0;
  const std::vector<std::string> wanted = tags.empty() ? std::vector<std::string>{"serve"} : tags;
  const std::set<std::string> wanted_set(wanted.begin(), wanted.end());
  std::vector<std::string> choices;
  for (const std::vector<std::string>& each : tag_sets) {
    if (std::set(each.begin(), each.end()) == wanted_set) return choices.size();
    choices.push_back("{" + quoted_list(each) + "}");
  }
  // A Hub module serves from the one without tags.
  const auto untagged = std::ranges::find(tag_sets, std::vector<std::string>());
  if (tags.empty() && untagged != tag_sets.end()) {
    return static_cast<std::size_t>(untagged - tag_sets.begin());
  }
  return fail(Code::NotFound, "no meta graph has the tags {{{}}}; the model has {}",
              quoted_list(wanted), comma_list(choices));
}

inline Result<std::vector<MetaGraph>> read_meta_graphs(ByteSource& source) {
  const std::string head = TFE_TRY(head_of(source));
  TFE_TRY(refuse_foreign_file({}, head));
  if (head.empty()) return wrong_format("a SavedModel", head);
  if (!starts_like_saved_model(head) && starts_like_graph_def(head)) {
    return invalid_argument(
        "it is a frozen graph, not a SavedModel; use Session::load(GraphDef::load(path))");
  }
  return read_saved_model(TFE_TRY(whole_content(source)));
}

inline Result<StoredModel> choose(std::vector<MetaGraph> metas,
                                  std::shared_ptr<const ModelFiles> files,
                                  const ModelOptions& options) {
  StoredModel model = {std::move(files)};
  for (const MetaGraph& meta : metas) model.tag_sets.push_back(meta.tags);
  model.meta = std::move(metas[TFE_TRY(choose_meta_graph(model.tag_sets, options.tags))]);
  TFE_TRY(ImpliedSaver::add_to(model.meta, *model.files));
  return model;
}

/// From the saved_model.pb or saved_model.pbtxt among `graph_files`.
inline Result<StoredModel> open_among(const ModelFiles& graph_files,
                                      std::shared_ptr<const ModelFiles> files,
                                      const ModelOptions& options) {
  for (const std::string_view name : {"saved_model.pb", "saved_model.pbtxt"}) {
    auto source = graph_files.open(name);
    if (code_of(source) == Code::NotFound) continue;
    const std::unique_ptr<ByteSource> opened = TFE_TRY(std::move(source));
    return choose(TFE_TRY(concerning(name, read_meta_graphs(*opened))), std::move(files), options);
  }
  return fail(Code::NotFound, "it has no saved_model.pb or saved_model.pbtxt");
}

inline Result<StoredModel> open_file(const std::filesystem::path& path,
                                     const ModelOptions& options) {
  std::vector<MetaGraph> metas = TFE_TRY(read_meta_graphs(*TFE_TRY(open_graph_file(path))));
  return choose(std::move(metas), TFE_TRY(files_under(folder_of(path), options.follow_links)),
                options);
}

/// Whether a URL, which can't be asked if it is a folder, ends as a model's file does.
inline bool is_named_as_file(const std::filesystem::path& path) {
  const std::string name = file_name_of(path);
  const auto ends_with = [&](std::string_view ending) { return name.ends_with(ending); };
  return std::ranges::any_of(std::array{".pb", ".pbtxt", ".keras", ".h5", ".hdf5", ".tflite",
                                        ".onnx", ".zip", ".gz", ".tgz", ".tar", ".graphdef"},
                             ends_with);
}

/// Feeds each asset that the request reaches, and doesn't feed yet.
inline void feed_assets(const MetaGraph& meta, ModelRequest& request) {
  if (meta.assets.empty()) return;
  const NodesByName nodes(meta.graph.nodes);
  const auto reached = nodes.reached_from(roots_of(request.request));
  std::set<Edge> fed(request.request.feeds.begin(), request.request.feeds.end());
  for (const AssetData& asset : meta.assets) {
    const Edge edge = edge_named(asset.tensor);
    if (!reached.contains(nodes.find(edge.node)) || !fed.insert(edge).second) continue;
    request.request.feeds.push_back(edge);
    request.paths.push_back("assets/" + asset.filename);
  }
}

/// Adds a signature's tensor, or its components, by their names.
inline void flatten(const std::string& name, const TensorInfo& info,
                    ByName<const TensorInfo*>& flat) {
  constexpr std::array<std::string_view, 3> sparse_parts = {"indices", "values", "dense_shape"};
  if (!info.name.empty()) flat.emplace(name, &info);
  const bool is_sparse = info.is_sparse && info.components.size() == sparse_parts.size();
  for (std::size_t i = 0; i < info.components.size(); ++i) {
    const std::string part = is_sparse ? std::string(sparse_parts[i]) : std::to_string(i);
    flatten(fmt::format("{}/{}", name, part), info.components[i], flat);
  }
}

inline ByName<const TensorInfo*> flattened(const ByName<TensorInfo>& tensors) {
  ByName<const TensorInfo*> flat;
  for (const auto& [name, info] : tensors) flatten(name, info, flat);
  return flat;
}

}  // namespace stored

TFE_DETAIL_LINKED Status check_unchanged(const std::shared_ptr<const ModelFiles>& files,
                                         const MetaGraph& loaded) {
  const StoredModel now = TFE_TRY(stored::open_among(*files, files, {.tags = loaded.tags}));
  if (std::ranges::equal(now.meta.graph.nodes, loaded.graph.nodes, {}, &Node::name, &Node::name))
    return {};
  return fail(Code::FailedPrecondition, "the graph has changed since the model was loaded");
}

TFE_DETAIL_LINKED std::filesystem::path folder_of(const std::filesystem::path& file) {
  const std::string text = path_text(file);
  if (url_scheme(text).empty()) return file.has_parent_path() ? file.parent_path() : ".";
  const std::size_t query = std::min(text.find_first_of("?#"), text.size());
  return text.substr(0, text.rfind('/', query)) + text.substr(query);
}

TFE_DETAIL_LINKED bool names_saved_model(const std::filesystem::path& path) {
  const std::string name = file_name_of(path);
  if (name == "saved_model.pb" || name == "saved_model.pbtxt") return true;
  if (!url_scheme(path_text(path)).empty()) return !stored::is_named_as_file(path);
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return true;
  const auto source = open_source(path);
  return source && starts_like_saved_model(head_of(**source).value_or(""));
}

TFE_DETAIL_LINKED Result<StoredModel> open_model(const std::filesystem::path& path,
                                                 const ModelOptions& options) {
  std::error_code ignored;
  const bool is_url = !url_scheme(path_text(path)).empty();
  if (is_url ? stored::is_named_as_file(path) : !std::filesystem::is_directory(path, ignored)) {
    return stored::open_file(path, options);
  }
  if (!is_url && !holds_saved_model(path)) return not_a_model_folder(path);
  // The user chose saved_model.pb, and the model didn't, so that may be a link to anywhere.
  const auto graph_files = TFE_TRY(files_under(path, true));
  return stored::open_among(*graph_files, TFE_TRY(files_under(path, options.follow_links)),
                            options);
}

TFE_DETAIL_LINKED Result<StoredModel> open_embedded_model(const std::vector<EmbeddedFile>& files,
                                                          const ModelOptions& options) {
  const auto memory = std::make_shared<MemoryFiles>();
  for (const EmbeddedFile& file : files) TFE_TRY(memory->add(file.name, file.bytes));
  return stored::open_among(*memory, memory, options);
}

TFE_DETAIL_LINKED std::vector<std::string> callable_signatures(const MetaGraph& meta) {
  std::vector<std::string> names;
  for (const auto& [name, signature] : meta.signatures) {
    if (name != stored::init_signature && name != "__saved_model_train_op") names.push_back(name);
  }
  return names;
}

TFE_DETAIL_LINKED Result<std::string> choose_signature(const MetaGraph& meta,
                                                       std::string_view wanted) {
  const std::vector<std::string> names = callable_signatures(meta);
  if (names.empty()) {
    return fail(Code::NotFound,
                "the model has no signatures; export it again with tf.saved_model.save(model, "
                "folder, signatures=...)");
  }
  if (wanted.empty() && names.size() == 1) return names[0];
  std::string name(wanted.empty() ? "serving_default" : wanted);
  if (std::ranges::binary_search(names, name)) return name;
  // As a Hub module calls it.
  if (wanted.empty() && std::ranges::binary_search(names, "default")) return "default";
  return fail(Code::NotFound, "the model has no signature {}; choose one of {}", in_quotes(name),
              quoted_list(names));
}

TFE_DETAIL_LINKED ModelRequest restore_request(const MetaGraph& meta) {
  ModelRequest restore;
  if (meta.restore_op.empty()) return restore;
  restore.request.targets.push_back(node_of(meta.restore_op));
  restore.request.feeds.push_back(edge_named(meta.filename_tensor));
  restore.paths.emplace_back(model_checkpoint);
  stored::feed_assets(meta, restore);
  return restore;
}

TFE_DETAIL_LINKED ModelRequest init_request(const MetaGraph& meta) {
  ModelRequest init;
  std::vector<std::string>& targets = init.request.targets;
  if (const auto found = meta.signatures.find(stored::init_signature);
      found != meta.signatures.end()) {
    for (const auto& [key, info] : found->second.outputs) targets.push_back(info.name);
  }
  // Python falls back on the last of these.
  for (const char* list : {"saved_model_main_op", "legacy_init_op", "table_initializer"}) {
    const auto found = meta.node_lists.find(list);
    if (targets.empty() && found != meta.node_lists.end()) targets = found->second;
  }
  for (std::string& target : targets) target = node_of(target);
  stored::feed_assets(meta, init);
  return init;
}

TFE_DETAIL_LINKED SignatureRequest signature_request(const MetaGraph& meta,
                                                     const SignatureData& signature) {
  SignatureRequest call;
  for (const auto& [name, info] : stored::flattened(signature.inputs)) {
    call.request.feeds.push_back(edge_named(info->name));
    call.inputs.push_back({name, info->dtype, info->shape, signature.defaults.contains(name)});
  }
  for (const auto& [name, info] : stored::flattened(signature.outputs)) {
    // TensorFlow 1 lists an op that is only to be run, such as a training step, with no dtype.
    if (info->dtype == DType::Invalid && info->name.find(':') == std::string::npos) {
      call.request.targets.push_back(node_of(info->name));
      continue;
    }
    call.request.fetches.push_back(edge_named(info->name));
    call.outputs.push_back({name, info->dtype, info->shape});
  }
  stored::feed_assets(meta, call);
  return call;
}

}  // namespace tfe::detail

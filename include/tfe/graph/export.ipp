#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/export.hpp"
#include "tfe/graph/export/bundle_writer.hpp"
#include "tfe/graph/export/fine_tuned.hpp"
#include "tfe/graph/export/meta_graph_writer.hpp"
#include "tfe/graph/export/model_folder.hpp"
#include "tfe/graph/export/text_writer.hpp"

namespace tfe {
namespace detail::exporting {

/// Sorts `ports` by name, and returns the position that each had.
inline std::vector<std::size_t> sort_by_name(std::vector<Port>& ports) {
  ByName<std::size_t> by_name;
  for (std::size_t i = 0; i < ports.size(); ++i) by_name.emplace(ports[i].name, i);
  std::ranges::sort(ports, {}, &Port::name);
  std::vector<std::size_t> positions;
  positions.reserve(ports.size());
  for (const auto& entry : by_name) positions.push_back(entry.second);
  return positions;
}

/// Python pairs a function's tensors with a signature's in the order of their names.
inline Result<ExportedSignature> make_signature(ModelState& model, const std::string& name,
                                                const ExportedFunction& exported) {
  TFE_TRY(check_name("a signature", name));
  NamedTrace named = TFE_TRY(NamedTrace::of(exported));
  const tracing::Script& traced = named.trace->script;
  tracing::VariableShapes shapes;
  FunctionDraft draft(model, shapes);
  Items arguments(named.inputs.size());
  for (const std::size_t position : sort_by_name(named.inputs)) {
    arguments[position] = TFE_TRY(draft.add_parameters({traced.parameters[position]}))[0];
  }
  tracing::Script script = traced;
  script.results.clear();
  for (const std::size_t position : sort_by_name(named.outputs)) {
    script.results.push_back(traced.results[position]);
  }
  TFE_TRY(draft.run(script, arguments, items_of(named.trace->constants)));
  std::map<std::size_t, bool> uses;
  draft.note_uses(uses);
  ExportedSignature signature = {name, std::move(named), nullptr, {}};
  signature.function = TFE_TRY(draft.finish("signature", uses));
  for (const auto& entry : uses) signature.variables.push_back(entry.first);
  return signature;
}

inline Status write_saved_model(const std::filesystem::path& path,
                                const std::map<std::string, ExportedFunction>& functions,
                                const ExportOptions& options) {
  if (functions.empty()) return invalid_argument("a model needs at least one signature");
  const InterceptorsFrom nobody(nullptr);
  ModelState model = {.writes_custom_ops = options.custom_ops};
  TFE_TRY(add_named_variables(model, options.variables));
  std::vector<ExportedSignature> signatures;
  signatures.reserve(functions.size());
  for (const auto& [name, function] : functions) {
    Result<ExportedSignature> signature = make_signature(model, name, function);
    if (functions.size() > 1) signature = concerning(name, std::move(signature));
    signatures.push_back(TFE_TRY(std::move(signature)));
  }
  name_other_variables(model);
  const ObjectGraph objects(model.variables, signatures);
  ModelContent content;
  content.files["saved_model.pb"] = TFE_TRY(MetaGraphWriter(model, signatures).encode(objects));
  content.checkpoint.emplace(object_graph_key,
                             TFE_TRY(make_strings({objects.for_checkpoint()}, {}, nullptr)));
  for (std::size_t i = 0; i < model.variables.size(); ++i) {
    content.checkpoint.emplace(checkpoint_key(i), model.variables[i].value);
  }
  return write_model(path, content);
}

inline Result<std::vector<Node>> frozen_nodes(ModelState& model, const NamedTrace& named) {
  tracing::VariableShapes shapes;
  Translator translator(model, shapes, false);
  Builder& builder = translator.builder();
  Values inputs;
  inputs.reserve(named.inputs.size());
  for (const Port& input : named.inputs) {
    Node node = {builder.claim(input.name), "Placeholder"};
    node.attrs = {{"dtype", input.dtype}, {"shape", input.shape}};
    inputs.push_back(builder.add(std::move(node), {input.dtype})[0]);
  }
  for (const Port& output : named.outputs) {
    if (builder.claim(output.name) == output.name) continue;
    return invalid_argument("an input and an output of a GraphDef can't both be named {}",
                            in_quotes(output.name));
  }
  const tracing::Script& script = named.trace->script;
  const Items arguments = TFE_TRY(translator.computed(std::move(inputs), script.parameters));
  const Values results = translator.values_of(
      TFE_TRY(translator.translate(script, arguments, items_of(named.trace->constants))));
  for (std::size_t i = 0; i < results.size(); ++i) {
    builder.add(
        {named.outputs[i].name, "Identity", {results[i].edge}, {}, {{"T", results[i].dtype}}});
  }
  return builder.take_nodes();
}

inline Status write_graph_def(const std::filesystem::path& path, const ExportedFunction& function,
                              const ExportOptions& options) {
  const InterceptorsFrom nobody(nullptr);
  ModelState model = {.freezes_variables = true, .writes_custom_ops = options.custom_ops};
  Graph graph;
  graph.nodes = TFE_TRY(frozen_nodes(model, TFE_TRY(NamedTrace::of(function))));
  TFE_TRY(model.verdict());
  graph.functions = model.library;
  MessageWriter out;
  write_graph(out, graph);
  std::string bytes = out.take();
  if (path.extension() == ".pbtxt") bytes = TFE_TRY(graph_as_text(bytes));
  TFE_TRY(check_message_size(bytes.size()));
  return write_file(path, bytes);
}

}  // namespace detail::exporting

TFE_DETAIL_LINKED Status export_saved_model(
    const std::filesystem::path& folder, const std::map<std::string, ExportedFunction>& signatures,
    const ExportOptions& options, Location caller) {
  for (const auto& entry : signatures) TFE_TRY(entry.second.function);
  const detail::FileCall call{"export_saved_model", folder, caller};
  return call(detail::exporting::write_saved_model(folder, signatures, options));
}

TFE_DETAIL_LINKED Status detail::save_with_values(const std::filesystem::path& folder,
                                                  const ModelFiles& files, const MetaGraph& meta,
                                                  const std::vector<ModelVariable>& variables) {
  return exporting::write_model(
      folder, TFE_TRY(about_original(exporting::fine_tuned_copy(files, meta, variables))));
}

TFE_DETAIL_LINKED Status export_graph_def(const std::filesystem::path& path,
                                          const ExportedFunction& function,
                                          const ExportOptions& options, Location caller) {
  TFE_TRY(function.function);
  const detail::FileCall call{"export_graph_def", path, caller};
  return call(detail::exporting::write_graph_def(path, function, options));
}

}  // namespace tfe

#pragma once

// A model of either kind that has been read but not restored: its ways in, and what each needs.

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tfe/graph.hpp>
#include <tfe/graph/node_types.hpp>
#include <tfe/graph/session.hpp>
#include <tfe/graph/stored_model.hpp>
#include <utility>
#include <vector>

#include "options.hpp"

namespace tfe_command {

namespace detail = tfe::detail;

/// A signature or, for a GraphDef, the tensors that were named or guessed.
struct Entry {
  std::string name;
  std::vector<tfe::SignatureTensor> inputs{};
  std::vector<tfe::SignatureTensor> outputs{};
  detail::ProgramRequest request{};
};

inline tfe::ModelOptions model_options(const Options& options) {
  return {.tags = options.tags,
          .signature = options.signature,
          .passes = options.unoptimised ? tfe::GraphPasses::none() : tfe::GraphPasses(),
          .follow_links = options.follow_links};
}

inline tfe::SignatureTensor describe_tensor(const detail::Graph& graph, const std::string& name) {
  tfe::SignatureTensor tensor = {name};
  const auto node =
      std::ranges::find(graph.nodes, detail::edge_named(name).node, &detail::Node::name);
  if (node == graph.nodes.end() || !node->op.starts_with("Placeholder")) return tensor;
  tensor.dtype = detail::attr_or(node->attrs, "dtype", tensor.dtype).value_or(tensor.dtype);
  tensor.shape = detail::placeholder_shape(graph, *node);
  return tensor;
}

/// The nodes that nothing uses, less those that only keep or save state.
inline std::vector<std::string> likely_outputs(const detail::Graph& graph) {
  std::set<std::string_view> used;
  for (const detail::Node& node : graph.nodes) {
    for (const detail::Edge& input : node.inputs) used.insert(input.node);
    used.insert(node.controls.begin(), node.controls.end());
  }
  std::vector<std::string> names;
  for (const detail::Node& node : graph.nodes) {
    const auto is = [&](std::string_view stem) { return node.op.starts_with(stem); };
    const bool is_plumbing = is("Const") || is("Placeholder") || is("NoOp") || is("Assign") ||
                             is("Assert") || is("Var") || is("Exit") || is("Save") ||
                             node.name.starts_with("save/") ||
                             node.name.find("/switch_") != std::string::npos;
    if (!used.contains(node.name) && !is_plumbing) names.push_back(node.name + ":0");
  }
  return names;
}

/// Without names from the command line: all the placeholders, and the likely outputs.
inline Entry entry_of_graph(const detail::Graph& graph, const Options& options) {
  Entry entry = {"graph"};
  std::set<std::string> named;
  for (const auto& [name, file] : options.inputs) {
    entry.inputs.push_back(describe_tensor(graph, name));
    named.insert(detail::edge_named(name).node);
  }
  for (const detail::Node& node : graph.nodes) {
    if (node.op == "Placeholder" && !named.contains(node.name)) {
      entry.inputs.push_back(describe_tensor(graph, node.name + ":0"));
    }
  }
  for (const auto& [name, file] : options.outputs) entry.outputs.push_back({name});
  if (entry.outputs.empty()) {
    for (const std::string& name : likely_outputs(graph)) entry.outputs.push_back({name});
  }
  for (const auto& input : entry.inputs)
    entry.request.feeds.push_back(detail::edge_named(input.name));
  for (const auto& output : entry.outputs)
    entry.request.fetches.push_back(detail::edge_named(output.name));
  for (const std::string& target : options.targets)
    entry.request.targets.push_back(detail::node_of(target));
  return entry;
}

class Outline {
 public:
  static tfe::Result<Outline> open(const Options& options) {
    Outline outline;
    if (detail::names_saved_model(options.model)) {
      const detail::FileCall call{"tfe", options.model, tfe::Location::current()};
      outline.model_ = TFE_TRY(call(detail::open_model(options.model, model_options(options))));
    } else {
      outline.graph_ = TFE_TRY(tfe::GraphDef::load(options.model));
    }
    return outline;
  }

  /// Null for a GraphDef.
  [[nodiscard]] const detail::StoredModel* saved_model() const {
    return model_ ? &*model_ : nullptr;
  }
  [[nodiscard]] const detail::Graph& graph() const {
    return model_ ? model_->meta.graph : detail::graph_of(*graph_);
  }

  /// The chosen signature, or else all.
  [[nodiscard]] tfe::Result<std::vector<Entry>> entries(const Options& options) const {
    if (!model_) return std::vector{entry_of_graph(graph(), options)};
    std::vector<std::string> names = detail::callable_signatures(model_->meta);
    if (!options.signature.empty())
      names = {TFE_TRY(detail::choose_signature(model_->meta, options.signature))};
    std::vector<Entry> all;
    for (const std::string& name : names) {
      const auto request =
          detail::signature_request(model_->meta, model_->meta.signatures.at(name));
      all.push_back({name, request.inputs, request.outputs, request.request});
    }
    return all;
  }

  /// What loading runs: the restore, and the init op.
  [[nodiscard]] std::vector<detail::ProgramRequest> set_up_requests() const {
    if (!model_) return {};
    return {detail::restore_request(model_->meta).request,
            detail::init_request(model_->meta).request};
  }

  [[nodiscard]] tfe::Result<std::shared_ptr<detail::Environment>> environment() const {
    auto made = std::make_shared<detail::Environment>();
    made->device = detail::AnchorPtr(TFE_TRY(detail::state_of(tfe::default_device())));
    made->ops = tfe::model_ops();
    if (model_) made->files = model_->files;
    return made;
  }

 private:
  std::optional<detail::StoredModel> model_;
  std::optional<tfe::GraphDef> graph_;
};

}  // namespace tfe_command

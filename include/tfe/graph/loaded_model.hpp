#pragma once

// Restores and initialises a SavedModel, and compiles its signatures.

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "tfe/graph/compiled_signature.hpp"
#include "tfe/graph/model_variables.hpp"
#include "tfe/graph/stored_model.hpp"
#include "tfe/runtime/dispatch.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe::detail {

class LoadedModel {
 public:
  using Compiled = std::shared_ptr<const CompiledSignature>;

  LoadedModel(StoredModel stored, const OpTable& table, const GraphPasses& passes)
      : meta_(std::move(stored.meta)), nodes_(meta_.graph.nodes) {
    environment_->ops = table;
    environment_->passes = passes;
    environment_->files = std::move(stored.files);
  }

  /// Everything is compiled before anything is read, so that unsupported ops are reported at once.
  Status start(const GraphDevice& device, std::string_view signature_name, Location caller) {
    TFE_TRY(load_on(*environment_, device));
    const Result<std::string> chosen = choose_signature(meta_, signature_name);
    if (!signature_name.empty()) TFE_TRY(chosen);
    const Result<Step> restore = prepare_restore();
    if (code_of(restore) == Code::Unimplemented) {
      block(restore_request(meta_).request.targets[0], true);
    }
    const Step init = TFE_TRY(prepare_init());
    if (chosen) chosen_ = TFE_TRY(signature(*chosen));
    TFE_TRY(run(TFE_TRY(restore), caller));
    TFE_TRY(run(init, caller));
    return list_variables(!restore->program && !meta_.restore_op.empty());
  }

  [[nodiscard]] const std::shared_ptr<const ModelFiles>& files() const {
    return environment_->files;
  }
  [[nodiscard]] const MetaGraph& meta() const { return meta_; }
  [[nodiscard]] const std::vector<ModelVariable>& variables() const { return variables_; }
  /// Null if there are several, and none is the default.
  [[nodiscard]] const Compiled& chosen() const { return chosen_; }

  Result<Compiled> signature(std::string_view wanted) {
    if (wanted.empty() && chosen_) return chosen_;
    const std::lock_guard lock(mutex_);
    if (const auto found = compiled_.find(wanted); found != compiled_.end()) return found->second;
    const std::string name = TFE_TRY(choose_signature(meta_, wanted));
    const Result<Compiled> made = compile(name);
    if (!made) {
      return fail(made.error().code(), "signature {}: {}", in_quotes(name), made.error().message());
    }
    return compiled_.emplace(name, *made).first->second;
  }

 private:
  struct Step {
    /// Null if there is nothing to run.
    std::shared_ptr<const Program> program{};
    std::vector<std::string> paths{};
  };

  /// A part of loading that needs unsupported ops, which matters to whatever uses its resources.
  struct Blocked {
    std::string target;
    bool affects_all;
    std::vector<const Node*> resources{};
  };

  [[nodiscard]] Result<Step> prepare(const Graph& graph, const ModelRequest& request) const {
    if (request.request.targets.empty()) return Step();
    auto program = TFE_TRY(compile_graph(environment_, graph, request.request));
    return Step{std::move(program), request.paths};
  }

  [[nodiscard]] Result<Step> prepare_restore() const {
    const ModelRequest request = restore_request(meta_);
    if (request.request.targets.empty() ||
        code_of(environment_->files->open(std::string(model_checkpoint) + ".index")) ==
            Code::NotFound) {
      return Step();
    }
    const std::optional<Graph> lean = LeanRestore::of(meta_, request.request);
    return prepare(lean ? *lean : meta_.graph, request);
  }

  /// If the init op can't run whole, it runs those of its parts that can.
  Result<Step> prepare_init() {
    ModelRequest request = init_request(meta_);
    Result<Step> whole = prepare(meta_.graph, request);
    if (code_of(whole) != Code::Unimplemented) return whole;
    const std::vector<std::string> parts = parts_of(request.request.targets);
    constexpr std::size_t most_parts = 64;
    if (parts.size() > most_parts) return whole;
    std::vector<std::string> supported;
    for (const std::string& part : parts) {
      request.request.targets = {part};
      if (TFE_TRY(survey_graph(environment_, meta_.graph, request.request)).unsupported.empty()) {
        supported.push_back(part);
      } else {
        block(part, false);
      }
    }
    request.request.targets = supported;
    return prepare(meta_.graph, request);
  }

  /// Looks through the NoOps that group them.
  [[nodiscard]] std::vector<std::string> parts_of(std::vector<std::string> pending) const {
    std::vector<std::string> parts;
    std::unordered_set<std::string> seen;
    while (!pending.empty()) {
      const std::string name = std::move(pending.back());
      pending.pop_back();
      const Node* const node = nodes_.find(name);
      if (!seen.insert(name).second) continue;
      if (node != nullptr && node->op == "NoOp") {
        pending.insert(pending.end(), node->controls.begin(), node->controls.end());
      } else {
        parts.push_back(name);
      }
    }
    return parts;
  }

  void block(const std::string& target, bool affects_all) {
    Blocked& blocked = blocked_.emplace_back(Blocked{target, affects_all});
    for (const Node* node : nodes_.reached_from({target})) {
      const bool makes_handle = node->inputs.empty() || node->op.ends_with("PartitionedCall");
      if (makes_handle && node->op != "Const" && !node->op.starts_with("Placeholder")) {
        blocked.resources.push_back(node);
      }
    }
  }

  /// Adds the blocked parts that a signature depends on, so that one error lists all that it lacks.
  void add_blocked(ProgramRequest& request) const {
    const auto reached = nodes_.reached_from(roots_of(request));
    const auto is_reached = [&](const Node* node) { return reached.contains(node); };
    std::set<Edge> paths;
    for (const Blocked& blocked : blocked_) {
      if (!blocked.affects_all && std::ranges::none_of(blocked.resources, is_reached)) continue;
      request.targets.push_back(blocked.target);
      if (blocked.affects_all) paths.insert(edge_named(meta_.filename_tensor));
      for (const AssetData& asset : meta_.assets) paths.insert(edge_named(asset.tensor));
    }
    for (const Edge& feed : request.feeds) paths.erase(feed);
    request.feeds.insert(request.feeds.end(), paths.begin(), paths.end());
  }

  [[nodiscard]] Result<Compiled> compile(const std::string& name) const {
    const SignatureData& data = meta_.signatures.find(name)->second;
    SignatureRequest request = signature_request(meta_, data);
    const auto compiled = std::make_shared<CompiledSignature>();
    if (!blocked_.empty()) add_blocked(request.request);
    compiled->program = TFE_TRY(compile_graph(environment_, meta_.graph, request.request));
    for (const SignatureTensor& input : request.inputs) {
      if (input.dtype == DType::Invalid) {
        return fail(Code::Unimplemented, "input {} has a dtype that tfe lacks",
                    in_quotes(input.name));
      }
      compiled->preset.push_back(
          input.has_default ? TFE_TRY(placed_default(input, data.defaults.find(input.name)->second))
                            : AnyTensor());
    }
    for (const std::string& path : request.paths) compiled->preset.push_back(TFE_TRY(text(path)));
    compiled->name = name;
    compiled->environment = environment_;
    compiled->inputs = std::move(request.inputs);
    compiled->outputs = std::move(request.outputs);
    return Compiled(compiled);
  }

  [[nodiscard]] Result<AnyTensor> placed_default(const SignatureTensor& input,
                                                 const AnyTensor& value) const {
    if (value.dtype() != input.dtype || !may_equal(value.shape(), input.shape)) {
      return data_loss("input {} is {} {}, but its default is {} {}", in_quotes(input.name),
                       input.dtype, input.shape, value.dtype(), value.shape());
    }
    return place_fresh(value, environment_->host());
  }

  [[nodiscard]] Result<AnyTensor> text(const std::string& value) const {
    return make_strings({value}, {}, &environment_->host());
  }

  [[nodiscard]] Status run(const Step& step, Location caller) const {
    if (!step.program) return {};
    std::vector<AnyTensor> feeds;
    feeds.reserve(step.paths.size());
    for (const std::string& path : step.paths) feeds.push_back(TFE_TRY(text(path)));
    std::vector<AnyTensor> nothing;
    return step.program->run(feeds, nothing, {caller});
  }

  Status list_variables(bool lacks_checkpoint) {
    ByName<bool> trainable;
    for (const VariableData& each : meta_.variables) trainable.emplace(each.name, each.trainable);
    const ByName<AnyTensor> handles = environment_->resources.all();
    ByName<ModelVariable> by_key;
    const auto used = nodes_of_signatures(meta_, nodes_);
    const VariableTwins twins(meta_.graph, used);
    for (const Node* node : used) {
      if (!makes_variable(*node)) continue;
      const std::string name = variable_name_of(*node);
      const std::string container = attr_or<std::string>(node->attrs, "container", "").value_or("");
      const auto handle = handles.find(NodeResources::key_of(node->op, container, name));
      const AnyTensor value = handle != handles.end()
                                  ? value_behind(handle->second).value_or(AnyTensor())
                                  : AnyTensor();
      if (value.is_null() && lacks_checkpoint) {
        return fail(Code::NotFound,
                    "it has variables, but {}.index is missing; copy the model's whole folder",
                    model_checkpoint);
      }
      if (value.is_null()) continue;
      auto facts = trainable.find(name);
      if (facts == trainable.end()) facts = trainable.find(node->name);
      const std::string shown = twins.plain_name(*node);
      by_key.emplace((shown + '\0').append(container),
                     ModelVariable{shown, value.dtype(), value.shape(),
                                   facts != trainable.end() && facts->second, handle->second});
    }
    for (auto& [key, variable] : by_key) variables_.push_back(std::move(variable));
    return {};
  }

  MetaGraph meta_;
  NodesByName nodes_;
  std::shared_ptr<Environment> environment_ = std::make_shared<Environment>();
  std::vector<Blocked> blocked_;
  std::vector<ModelVariable> variables_;
  Compiled chosen_;
  /// Guards `compiled_`. Nothing else changes after `start`.
  std::mutex mutex_;
  ByName<Compiled> compiled_;
};

}  // namespace tfe::detail

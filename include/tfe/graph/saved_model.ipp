#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/core/suggest.hpp"
#include "tfe/graph/loaded_model.hpp"
#include "tfe/graph/program_call.hpp"
#include "tfe/graph/saved_model.hpp"

namespace tfe {
namespace detail {

inline Result<std::shared_ptr<LoadedModel>> start_model(Result<StoredModel> stored,
                                                        const OpTable& table,
                                                        const ModelOptions& options,
                                                        Location caller) {
  const Untraced now;
  auto model = std::make_shared<LoadedModel>(TFE_TRY(std::move(stored)), table, options.passes);
  TFE_TRY(model->start(options.device, options.signature, caller));
  return model;
}

}  // namespace detail

TFE_DETAIL_LINKED const std::string& ModelSignature::name() const { return compiled_->name; }

TFE_DETAIL_LINKED const std::vector<SignatureTensor>& ModelSignature::inputs() const {
  return compiled_->inputs;
}

TFE_DETAIL_LINKED const std::vector<SignatureTensor>& ModelSignature::outputs() const {
  return compiled_->outputs;
}

TFE_DETAIL_LINKED Result<NamedTensors> ModelSignature::operator()(const NamedTensors& inputs,
                                                                  const RunOptions& options,
                                                                  Location caller) const {
  return compiled_->call(inputs, options, caller);
}

TFE_DETAIL_LINKED Result<SavedModel> SavedModel::load(const std::filesystem::path& path,
                                                      const OpTable& table,
                                                      const ModelOptions& options,
                                                      Location caller) {
  TFE_TRY(options.device.site().anchor);
  const detail::FileCall call = {"SavedModel::load", path, caller};
  return SavedModel(TFE_TRY(
      call(detail::start_model(detail::open_model(path, options), table, options, caller))));
}

TFE_DETAIL_LINKED Result<SavedModel> SavedModel::load_embedded(
    const std::vector<EmbeddedFile>& files, const OpTable& table, const ModelOptions& options,
    Location caller) {
  TFE_TRY(options.device.site().anchor);
  return SavedModel(TFE_TRY(detail::attributed(
      detail::start_model(detail::open_embedded_model(files, options), table, options, caller),
      "SavedModel::load_embedded", caller)));
}

TFE_DETAIL_LINKED std::vector<std::string> SavedModel::signature_names() const {
  return detail::callable_signatures(model_->meta());
}

TFE_DETAIL_LINKED Result<ModelSignature> SavedModel::signature(std::string_view name,
                                                               Location caller) const {
  return ModelSignature(
      TFE_TRY(detail::attributed(model_->signature(name), "SavedModel::signature", caller)));
}

TFE_DETAIL_LINKED Result<NamedTensors> SavedModel::run(const NamedTensors& inputs,
                                                       const RunOptions& options,
                                                       Location caller) const {
  if (const auto& chosen = model_->chosen()) return chosen->call(inputs, options, caller);
  return TFE_TRY(signature({}, caller))(inputs, options, caller);
}

TFE_DETAIL_LINKED const std::vector<ModelVariable>& SavedModel::variables() const {
  return model_->variables();
}

TFE_DETAIL_LINKED Status SavedModel::save(const std::filesystem::path& folder,
                                          Location caller) const {
  const detail::FileCall call = {"SavedModel::save", folder, caller};
  TFE_TRY(call(detail::about_original(detail::check_unchanged(model_->files(), model_->meta()))));
  return call(detail::save_with_values(folder, *model_->files(), model_->meta(), variables()));
}

TFE_DETAIL_LINKED Result<ModelVariable> SavedModel::find_variable(std::string_view name,
                                                                  Location caller) const {
  const auto found = std::ranges::find(variables(), name, &ModelVariable::name);
  if (found != variables().end()) return *found;
  std::vector<std::string> names;
  names.reserve(variables().size());
  for (const ModelVariable& each : variables()) names.push_back(each.name);
  return detail::attributed<ModelVariable>(
      fail(Code::NotFound, "no signature uses a variable named {}{}", detail::in_quotes(name),
           detail::suggestion(name, names)),
      "SavedModel::variable", caller);
}

}  // namespace tfe

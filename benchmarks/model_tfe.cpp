// Whole models in tfe, with its full op table.

#include <memory>
#include <string>
#include <tfe/graph.hpp>

#include "model_harness.hpp"

namespace bench {
namespace {

class TfeModel final : public Model {
 public:
  TfeModel(const std::string& folder, const ModelInput& input, int threads)
      : context_({.threads = threads}),
        model_(
            tfe::unwrap(tfe::SavedModel::load(folder, {.device = context_.device<tfe::Cpu>()}))) {
    const tfe::SignatureTensor wanted = tfe::unwrap(model_.signature()).inputs().at(0);
    const auto device = context_.device<tfe::Cpu>();
    if (wanted.dtype == tfe::DType::Int32) {
      inputs_.add(wanted.name, tfe::tensor<std::int32_t>(input.tokens, input.shape, device));
    } else {
      inputs_.add(wanted.name, tfe::tensor<float>(input.numbers, input.shape, device));
    }
  }

  void run() override { tfe::unwrap(model_.run(inputs_)); }

  Outputs evaluate() override {
    const tfe::NamedTensors results = tfe::unwrap(model_.run(inputs_));
    Outputs outputs;
    for (const auto& [name, result] : results) {
      outputs.push_back(tfe::unwrap(tfe::to_vector(results.get<float>(name))));
    }
    return outputs;
  }

 private:
  tfe::Context<tfe::Cpu> context_;
  tfe::SavedModel model_;
  tfe::NamedTensors inputs_;
};

}  // namespace

std::unique_ptr<Model> load_model(const std::string& folder, const ModelInput& input, int threads) {
  return std::make_unique<TfeModel>(folder, input, threads);
}

}  // namespace bench

// Trains a small model, saves it for TensorFlow, and loads it back.

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <tfe/graph.hpp>

namespace {

using Tensor = tfe::TensorHandle<float>;

tfe::Status run(const std::filesystem::path& folder) {
  const auto weights = TFE_TRY(tfe::variable(tfe::random_normal<float>({4, 3}, {.seed = 1})));
  const auto bias = TFE_TRY(tfe::variable(tfe::zeros<float>({3})));
  const auto predict = tfe::function(
      [&](const Tensor& features) { return tfe::softmax(tfe::matmul(features, weights) + bias); });
  const auto any_batch = predict.trace(tfe::TensorSpec{tfe::DType::Float32, {-1, 4}});
  TFE_TRY(tfe::export_saved_model(folder / "classifier", {any_batch, {"features"}, {"scores"}}));

  TFE_TRY(tfe::export_graph_def(folder / "frozen.pb", {any_batch, {"features"}, {"scores"}}));

  const auto features = TFE_TRY(tfe::random_normal<float>({8, 4}, {.seed = 2}));
  const auto targets = TFE_TRY(tfe::softmax(tfe::slice(features, {0, 0}, {8, 3}) * 4));
  tfe::Adam optimizer({weights, bias}, {.learning_rate = 0.1});
  const auto train = tfe::function([&](const Tensor& x, const Tensor& y) -> tfe::Result<Tensor> {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::squared_difference(predict(x), y));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
    return loss;
  });
  TFE_TRY(tfe::export_saved_model(
      folder / "trainable",
      {{"serving_default", {any_batch, {"features"}, {"scores"}}},
       {"train", {train.trace(features, targets), {"features", "targets"}, {"loss"}}}},
      {.variables = {{"dense/kernel", weights}, {"dense/bias", bias}}}));

  const auto model = TFE_TRY(tfe::SavedModel::load(folder / "trainable"));
  const auto step = TFE_TRY(model.signature("train"));
  for (int i = 0; i < 5; ++i) {
    const auto outputs = TFE_TRY(step({{"features", features}, {"targets", targets}}));
    fmt::print("loss {:.4f}\n", TFE_TRY(tfe::item(outputs.get<float>("loss"))));
  }
  TFE_TRY(model.save(folder / "trained"));
  return {};
}

}  // namespace

int main() {
  std::string folder = (std::filesystem::temp_directory_path() / "tfe-export-XXXXXX").string();
  if (mkdtemp(folder.data()) == nullptr) return 1;
  const tfe::Status status = run(folder);
  std::filesystem::remove_all(folder);
  if (!status) fmt::print(stderr, "{}\n", status.error());
  return status ? 0 : 1;
}

// Opens the checkpoint and the model in stored/, which the first release wrote, and saves and loads
// as that release did. Usage: stored_files STORED_FOLDER SCRATCH_FOLDER

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <tfe/graph.hpp>

#include "expect.hpp"

namespace stored_files {

using Path = std::filesystem::path;
using Tensor = tfe::TensorHandle<float>;

tfe::Status checkpoint(const Path& stored, const Path& scratch) {
  const auto weights = TFE_TRY(tfe::variable(tfe::zeros<float>({2})));
  tfe::Adam optimizer({weights}, {.beta1 = 0.5, .beta2 = 0.75, .epsilon = 0});
  std::int32_t epoch = 0;
  tfe::Checkpoint state;
  state.add("weights", weights).add("adam", optimizer).add("epoch", epoch);
  TFE_TRY(state.restore(stored / "checkpoint.safetensors"));
  expect_text(weights, "[0.75 2.25]");
  expect(epoch == 7 && optimizer.steps() == 1 && optimizer.learning_rate() == 0.25);
  return state.save(scratch / "checkpoint.safetensors");
}

tfe::Status model(const Path& stored, const Path& scratch) {
  const auto loaded = TFE_TRY(tfe::SavedModel::load(stored / "model", {.tags = {"serve"}}));
  const auto x = tfe::tensor<float>({{1, 2}});
  const auto outputs = TFE_TRY(loaded.run({{"x", x}}, {.timeout = std::chrono::minutes(1)}));
  expect_text(outputs.get<float>("y"), "[[21.]]");
  TFE_TRY(TFE_TRY(loaded.signature("add"))({{"amount", tfe::tensor<float>(1)}}));
  expect_text(loaded.variable<float>("total"), "2.0");
  TFE_TRY(loaded.save(scratch / "model"));
  const auto again = TFE_TRY(tfe::SavedModel::load(scratch / "model"));
  expect_text(TFE_TRY(again.run({{"x", x}})).get<float>("y"), "[[23.]]");
  return {};
}

tfe::Status exports(const Path& scratch) {
  const auto scale = TFE_TRY(tfe::variable(tfe::tensor<float>(3)));
  const auto f = tfe::function([&](const Tensor& x) { return x * scale; });
  const tfe::ExportedFunction named = {f.trace(tfe::TensorSpecOf<float>({-1})), {"x"}, {"y"}};
  TFE_TRY(tfe::export_saved_model(scratch / "scaled", named, {.variables = {{"scale", scale}}}));
  TFE_TRY(tfe::export_graph_def(scratch / "scaled.pb", named));
  const auto session = TFE_TRY(tfe::Session::load(tfe::GraphDef::load(scratch / "scaled.pb")));
  expect_text(TFE_TRY(session.run({{"x", tfe::ones<float>({1})}}, {"y"}))[0], "[3.]");
  return {};
}

tfe::Status arrays(const Path& scratch) {
  const auto x = tfe::tensor<float>({1, 2});
  TFE_TRY(tfe::save_npy(scratch / "x.npy", x));
  expect_text(tfe::load_npy<float>(scratch / "x.npy"), "[1. 2.]");
  TFE_TRY(tfe::save_npz(scratch / "x.npz", {{"x", x}}, {.compress = true}));
  expect_text(TFE_TRY(tfe::load_npz(scratch / "x.npz")).get<float>("x"), "[1. 2.]");
  TFE_TRY(tfe::save_safetensors(scratch / "x.safetensors", {{"x", x}}, {{"by", "tfe"}}));
  const auto file = TFE_TRY(tfe::load_safetensors(scratch / "x.safetensors", {.map = false}));
  expect_text(file.tensors.get<float>("x"), "[1. 2.]");
  expect(file.metadata.at("by") == "tfe");
  expect_text(tfe::from_dlpack<float>(TFE_TRY(tfe::to_dlpack(x))), "[1. 2.]");
  return {};
}

}  // namespace stored_files

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::filesystem::path scratch = argv[2];
  std::filesystem::create_directories(scratch);
  tfe::unwrap(stored_files::checkpoint(argv[1], scratch));
  tfe::unwrap(stored_files::model(argv[1], scratch));
  tfe::unwrap(stored_files::exports(scratch));
  tfe::unwrap(stored_files::arrays(scratch));
  return verdict();
}

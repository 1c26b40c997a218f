// The snippets of docs/models.md and docs/sessions.md. Run it in the project's root.
#include <chrono>
#include <tfe/graph.hpp>
#include <tfe/tfe.hpp>

namespace {

tfe::Status run_a_model() {
  auto model = TFE_TRY(tfe::SavedModel::load("tests/models/mlp/saved_model"));
  auto x = tfe::load_npy<float>("tests/models/mlp/inputs/features.npy");
  auto outputs = TFE_TRY(model.run({{"features", x}}));
  auto scores = TFE_TRY(outputs.get<float>("output_0"));
  fmt::print("{}\n", scores);
  return {};
}

tfe::Status call_a_signature() {
  auto model = TFE_TRY(tfe::SavedModel::load("tests/models/fixtures/toolbox"));

  auto lookup = TFE_TRY(model.signature("lookup"));
  for (const tfe::SignatureTensor& input : lookup.inputs()) {
    fmt::print("{} {} {}\n", input.name, input.dtype, input.shape);  // words string [-1]
  }
  auto words = tfe::string_tensor({"pear", "plum"}, {2});
  auto outputs = TFE_TRY(lookup({{"words", words}}, {.timeout = std::chrono::seconds(30)}));
  fmt::print("{}\n", TFE_TRY(outputs.get("ids")));
  return {};
}

tfe::Status fine_tune() {
  auto model = TFE_TRY(tfe::SavedModel::load("tests/models/mlp/saved_model"));
  auto x = TFE_TRY(tfe::load_npy<float>("tests/models/mlp/inputs/features.npy"));
  auto target = TFE_TRY(tfe::load_npy<float>("tests/models/mlp/outputs/output_0.npy") * 0.5F);

  tfe::Adam optimizer(model.trainable_variables<float>(), {.learning_rate = 1e-3});
  for (int step = 0; step < 10; ++step) {
    tfe::GradientTape tape;
    auto y = TFE_TRY(model.run({{"features", x}})).get<float>("output_0");
    auto loss = tfe::mean(tfe::square(y - target));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
  }
  auto bias = TFE_TRY(model.variable<float>("dense/bias"));
  fmt::print("{}\n", TFE_TRY(bias.read()));
  return {};
}

tfe::Status run_a_frozen_graph() {
  auto session =
      TFE_TRY(tfe::Session::load(tfe::GraphDef::load("tests/models/frozen_cnn/graph.pb")));
  auto image = tfe::load_npy("tests/models/frozen_cnn/inputs/image.npy");
  auto outputs = TFE_TRY(session.run({{"image:0", image}}, {"Identity:0"}));
  auto scores = TFE_TRY(tfe::as<float>(outputs[0]));
  fmt::print("{}\n", scores);
  return {};
}

tfe::Status join_graphs() {
  auto squaring = tfe::GraphDef::parse(R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "y" op: "Square" input: "x" })");
  auto session = TFE_TRY(tfe::Session::create());
  TFE_TRY(session.import_graph(squaring));
  TFE_TRY(session.import_graph(squaring, {.prefix = "again", .input_map = {{"x", "y"}}}));
  auto outputs = TFE_TRY(session.run({{"x", tfe::tensor<float>({2, 3})}}, {"again/y"}));  // 16, 81
  fmt::print("{}\n", outputs[0]);
  return {};
}

}  // namespace

int main() {
  for (const auto example :
       {run_a_model, call_a_signature, fine_tune, run_a_frozen_graph, join_graphs}) {
    tfe::unwrap(example());
  }
}

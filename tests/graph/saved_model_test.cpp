#include <chrono>
#include <filesystem>
#include <future>
#include <stop_token>
#include <string>
#include <tfe/function.hpp>
#include <tfe/graph/saved_model.hpp>
#include <tfe/io/npy.hpp>
#include <tfe/io/npz.hpp>
#include <tfe/runtime/strings.hpp>
#include <vector>

#include "support/tensors.hpp"

namespace saved_model_test {

using namespace test;
using namespace std::chrono_literals;
using tfe::Code;
using tfe::SavedModel;
using Names = std::vector<std::string>;

std::filesystem::path in_models(const std::string& path) { return TESTS_FOLDER "/models/" + path; }

SavedModel load(const std::string& path, const tfe::ModelOptions& options = {}) {
  return tfe::unwrap(SavedModel::load(in_models(path), options));
}

tfe::Result<tfe::NamedTensors> call(const SavedModel& model, const std::string& signature,
                                    const tfe::NamedTensors& inputs) {
  return TFE_TRY(model.signature(signature))(inputs);
}

Names strings(const tfe::Result<tfe::NamedTensors>& outputs, const std::string& name) {
  return tfe::unwrap(tfe::to_strings(tfe::unwrap(outputs).get(name)));
}

template <class Named>
Names names_of(const std::vector<Named>& all) {
  Names names;
  names.reserve(all.size());
  for (const Named& each : all) names.push_back(each.name);
  return names;
}

/// The corpus names a case's arrays NAME.npy or NAME.VARIANT.npy.
void check_case(const std::string& folder, const tfe::ModelOptions& options = {},
                const std::string& ending = ".npy") {
  INFO(folder << " " << ending);
  const SavedModel model = load(folder + "/saved_model", options);
  const tfe::ModelSignature signature = tfe::unwrap(model.signature());
  tfe::NamedTensors inputs;
  for (const std::string& name : names_of(signature.inputs())) {
    inputs.add(name, tfe::load_npy(in_models(folder) / "inputs" / (name + ending)));
  }
  const tfe::NamedTensors outputs = tfe::unwrap(model.run(inputs));
  REQUIRE(outputs.size() == signature.outputs().size());
  for (const auto& [name, output] : outputs) {
    const auto expected =
        tfe::unwrap(tfe::load_npy(in_models(folder) / "outputs" / (name + ending)));
    CHECK_THAT(output, AllClose(expected, {.rtol = 1e-4, .atol = 1e-5}));
  }
}

TEST_CASE("SavedModels give TensorFlow's outputs") {
  for (const char* folder : {"mlp", "lstm", "gru", "multi_io", "tf1_saved_model"})
    check_case(folder);
  check_case("lstm", {.passes = tfe::GraphPasses::none()});
  for (const std::string name : {"accumulate", "collatz", "iterate"}) {
    check_case("module_signatures", {.signature = name}, "." + name + ".npy");
  }
}

TEST_CASE("a signature describes its tensors, and answers wrong ones with them") {
  const SavedModel model = load("multi_io/saved_model");
  const tfe::ModelSignature signature = tfe::unwrap(model.signature("serving_default"));
  CHECK(signature.name() == "serving_default");
  CHECK(names_of(signature.inputs()) == Names{"category", "numbers", "photo"});
  CHECK(names_of(signature.outputs()) == Names{"classes", "embedding", "label", "price"});
  CHECK(signature.inputs()[2].dtype == tfe::DType::UInt8);
  CHECK(signature.inputs()[2].shape[0] == tfe::Shape::unknown);
  const auto x = tfe::zeros<float>({1, 99});
  check_invalid(signature({}), R"(nothing was given for "category", "numbers", "photo")");
  check_invalid(model.run({{"foto", x}}), R"(no input "foto"; signature "serving_default" takes)");
  check_invalid(model.run({{"photo", x}}), "input \"photo\" must be uint8 [-1,");
  check_invalid(model.run({{"numbers", x}}), "got float32 [1,99]");
  check_invalid(model.run({{"numbers", tfe::zeros<float>({-2})}}), "negative");
  check_fails(model.signature("serving"), Code::NotFound, R"(one of "serve", "serving_default")");
  const auto path = in_models("mlp/saved_model");
  check_fails(SavedModel::load(path, {.signature = "x"}), Code::NotFound, "no signature \"x\"");
}

TEST_CASE("a model keeps its state between calls, and shares none with another load") {
  const SavedModel model = load("fixtures/toolbox");
  const tfe::NamedTensors step = {{"step", tfe::ones<float>({})}};
  const auto total = [&](const SavedModel& of) {
    return only(tfe::unwrap(of.run(step)).get<float>("total"));
  };
  std::vector<std::future<void>> workers(4);
  for (auto& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (int i = 0; i < 25; ++i) total(model);
    });
  }
  for (auto& worker : workers) worker.get();
  CHECK(total(model) == 111);
  CHECK(total(load("fixtures/toolbox")) == 11);
  CHECK(only(model.variable<float>("total")) == 111);
  CHECK(model.trainable_variables<float>().empty());
  check_invalid(model.variable<int>("total"), "is float32, not int32");
  check_fails(model.variable<float>("totl"), Code::NotFound, "did you mean \"total\"");

  const tfe::NamedTensors text = {{"text", tfe::string_tensor({"new"}, {})}};
  CHECK(strings(call(model, "swap", text), "before") == Names{"saved"});
  CHECK(strings(call(model, "swap", text), "before") == Names{"new"});
}

TEST_CASE("a model's init op reads its assets, and a signature outlives its model") {
  const auto lookup = tfe::unwrap(load("fixtures/toolbox").signature("lookup"));
  const auto ids = tfe::unwrap(lookup({{"words", tfe::string_tensor({"plum", "fig"}, {2})}}));
  CHECK(elements(ids.get<std::int64_t>("ids")) == Int64s{2, -1});
  CHECK(strings(call(load("fixtures/toolbox"), "vocabulary", {}), "text") ==
        Names{"apple\npear\nplum\n"});
}

TEST_CASE("unsupported ops stop only the signatures that need them, and are listed together") {
  for (const char* op : {"WriteFile", "MatchingFiles"}) {
    check_fails(load("fixtures/toolbox").signature("write"), Code::Unimplemented, op);
    const auto path = in_models("fixtures/toolbox");
    check_fails(SavedModel::load(path, {.signature = "write"}), Code::Unimplemented, op);
  }
  for (const char* op : {"RestoreV2", "MatMul", "Softmax"}) {
    check_fails(SavedModel::load(in_models("mlp/saved_model"), tfe::OpTable()), Code::Unimplemented,
                op);
  }
  // Half of this one's init op is unsupported.
  const SavedModel model = load("fixtures/tagged");
  CHECK(strings(call(model, "text", {{"x", counting({1})}}), "text") ==
        Names{"apple\npear\nplum\n"});
  check_fails(model.signature("found"), Code::Unimplemented, "MatchingFiles");
}

TEST_CASE("tags choose a meta graph, and sparse tensors go by their components") {
  const SavedModel plain = load("fixtures/tagged/saved_model.pbtxt", {.tags = {"plain", "serve"}});
  CHECK(only(tfe::unwrap(plain.run({{"x", tfe::ones<float>({})}})).get<float>("y")) == -1);
  const auto path = in_models("fixtures/tagged");
  check_fails(SavedModel::load(path, {.tags = {"train"}}), Code::NotFound,
              "the model has {\"serve\"}, {");

  const SavedModel model = load("fixtures/tagged");
  CHECK(model.signature_names() == Names{"found", "scale", "text"});
  check_fails(model.run({}), Code::NotFound, R"(choose one of "found", "scale", "text")");
  const auto y = tfe::unwrap(call(model, "scale",
                                  {{"x/indices", counting<std::int64_t>({2, 1})},
                                   {"x/values", counting({2})},
                                   {"x/dense_shape", tfe::full<std::int64_t>({1}, 4)}}));
  CHECK(elements(y.get<float>("y/values")) == Floats{0, 3});
  CHECK(elements(y.get<std::int64_t>("y/dense_shape")) == Int64s{4});
  CHECK(model.trainable_variables<float>().size() == 1);
}

TEST_CASE("a sharded checkpoint is joined, and an input may have a default") {
  const SavedModel model = load("fixtures/sharded");
  const auto two = tfe::full<float>({}, 2);
  const auto doubled = tfe::unwrap(counting({64}) * 2.0F);
  CHECK_THAT(tfe::unwrap(model.run({{"scale", two}})).get("y"), AllEqual(doubled + 0.5F));
  CHECK_THAT(tfe::unwrap(model.run({{"scale", two}, {"shift", two}})).get("y"),
             AllEqual(doubled + 2.0F));
  check_invalid(model.run({{"shift", two}}), "\"shift\" float32 [] (optional)");
  CHECK(names_of(model.variables()) == Names{"weights"});
}

TEST_CASE("a Hub module's variables are restored by their names") {
  const auto outputs = tfe::unwrap(load("fixtures/module").run({{"x", tfe::ones<float>({})}}));
  CHECK_THAT(outputs.get("y"), AllEqual(counting({5, 2}) * 2.0F));
}

TEST_CASE("a model may be called inside a traced function") {
  const SavedModel model = load("fixtures/sharded");
  const auto traced = tfe::function(
      [&](const tfe::TensorHandle<float>& scale) -> tfe::Result<tfe::TensorHandle<float>> {
        return tfe::sum(TFE_TRY(model.run({{"scale", scale}})).get<float>("y"));
      });
  CHECK(only(traced(tfe::ones<float>({}))) == 2048);
  REQUIRE_THAT(tfe::unwrap(model.variable<float>("weights")).assign(tfe::zeros<float>({64})),
               IsOk());
  CHECK(only(traced(tfe::ones<float>({}))) == 32);
}

TEST_CASE("a run that finishes after its timeout fails, however soon after") {
  const SavedModel model = load("mlp/saved_model");
  const auto x = tfe::load_npy<float>(in_models("mlp/inputs/features.npy"));
  for (int call = 0; call < 50; ++call) {
    check_fails(model.run({{"features", x}}, {.timeout = 200ns}), Code::DeadlineExceeded,
                "timeout");
  }
}

TEST_CASE("a timeout or a stop token ends a model's loop") {
  const auto spin = tfe::unwrap(load("fixtures/toolbox").signature("spin"));
  const tfe::NamedTensors endless = {{"limit", tfe::full<std::int64_t>({}, std::int64_t{1} << 60)}};
  check_fails(spin(endless, {.timeout = 10ms}), Code::DeadlineExceeded, "timeout");
  std::stop_source source;
  auto running =
      std::async(std::launch::async, [&] { return spin(endless, {source.get_token()}); });
  CHECK(running.wait_for(10ms) == std::future_status::timeout);
  source.request_stop();
  CHECK_THAT(running.get(), FailsWith(Code::Cancelled));
}

tfe::Result<tfe::TensorHandle<float>> loss_of(const SavedModel& model, const std::string& key,
                                              const tfe::TensorHandle<float>& x) {
  const auto y = TFE_TRY(model.run({{key, x}})).get<float>("output_0");
  return tfe::sum(y * y);
}

void check_fine_tuning(const std::string& folder, const std::string& key) {
  INFO(folder);
  const SavedModel model = load(folder + "/saved_model");
  const auto x = tfe::unwrap(tfe::load_npy<float>(in_models(folder + "/inputs/" + key + ".npy")));
  const auto expected =
      tfe::unwrap(tfe::load_npz(in_models("fixtures/" + folder + "_gradients.npz")));
  const float before = only(loss_of(model, key, x));
  tfe::Sgd optimizer(model.trainable_variables<float>(), {.learning_rate = 1e-3});
  REQUIRE(optimizer.variables().size() + 1 == expected.size());
  {
    tfe::GradientTape tape({.persistent = true});
    tape.watch(x);
    const auto loss = loss_of(model, key, x);
    const tfe::testing::Tolerance tolerance = {.rtol = 1e-3, .atol = 1e-5};
    for (const auto& [name, gradient] : expected) {
      INFO(name);
      CHECK_THAT(name == key ? tape.gradient(loss, x)
                             : tape.gradient(loss, tfe::unwrap(model.variable<float>(name))),
                 AllClose(*gradient, tolerance));
    }
    REQUIRE_THAT(optimizer.apply(tape.gradient(loss, optimizer.variables())), IsOk());
  }
  CHECK(only(loss_of(model, key, x)) < before);
}

TEST_CASE("a model's gradients are TensorFlow's, and a step changes its later runs") {
  check_fine_tuning("mlp", "features");
  check_fine_tuning("lstm", "sequence");
}

}  // namespace saved_model_test

// Sessions and loaded models on a GPU. tools/run_cases.py compares whole models with TensorFlow.

#include <string>
#include <tfe/async.hpp>
#include <tfe/graph.hpp>
#include <tfe/monitoring.hpp>
#include <tfe/ops/transfer.hpp>
#include <tfe/transforms.hpp>

#include "graph/op_cases.hpp"
#include "support/gpu.hpp"
#include "support/temporary_folder.hpp"

namespace cuda_models_test {

using namespace op_cases;
using tfe::Code;
using tfe::Cuda;
using Tensor = tfe::TensorHandle<float, Cuda>;

const std::string models = TESTS_FOLDER "/models/";
constexpr tfe::testing::Tolerance nearly = {.rtol = 1e-3, .atol = 1e-5};

tfe::AnyTensor stored(const std::string& file) { return tfe::unwrap(tfe::load_npy(models + file)); }

tfe::AnyTensor uploaded(const std::string& file) {
  return tfe::unwrap(tfe::copy_to(stored(file), gpu()));
}

tfe::SavedModel model_on_gpu(const std::string& name) {
  return tfe::unwrap(tfe::SavedModel::load(models + name + "/saved_model", {.device = gpu()}));
}

tfe::Session session_of(const std::string& text) {
  return tfe::unwrap(tfe::Session::load(tfe::GraphDef::parse(text), {.device = gpu()}));
}

std::string devices_of(const tfe::monitoring::Profiler& profiler, std::string_view op) {
  std::string devices;
  for (const auto& row : profiler.rows()) devices += row.op == op ? row.device : "";
  return devices;
}

/// Graph ops then meet GPU memory in every input, as if an earlier op had made it.
void move_constants_to_gpu(detail::Graph& graph) {
  for (detail::Node& node : graph.nodes) {
    const auto value = detail::required_attr<tfe::AnyTensor>(node.attrs, "value");
    if (node.op != "Const" || !value || !tfe::dtypes::all.contains(value->dtype())) continue;
    node.attrs.insert_or_assign(
        "value", tfe::unwrap(tfe::unwrap(detail::state_of(gpu()))->copy_from_host(*value)));
  }
}

void check_on_gpu(const std::string& name, const detail::Graph& graph) {
  check_case({name, &graph, environment_on(gpu(), {})});
  // So that the next case doesn't get this one's failure.
  static_cast<void>(tfe::cuda::synchronize(gpu()));
}

TEST_CASE("graph ops give on a GPU what TensorFlow gave") {
  for_each_case([](const std::string& name, detail::Graph& graph) {
    check_on_gpu(name, graph);
    move_constants_to_gpu(graph);
    INFO("with constants on the GPU");
    check_on_gpu(name, graph);
    // Under a tape, no pass brings the small ones back.
    const tfe::GradientTape tape;
    check_on_gpu(name, graph);
  });
}

TEST_CASE("a model takes inputs from any device, and leaves its outputs on its GPU") {
  const tfe::SavedModel model = model_on_gpu("mlp");
  const tfe::AnyTensor x = stored("mlp/inputs/features.npy");
  const tfe::PlacementScope strict(tfe::PlacementPolicy::Explicit);
  for (const tfe::AnyTensor& input : {x, uploaded("mlp/inputs/features.npy")}) {
    const auto outputs = tfe::unwrap(model.run({{"features", input}}));
    CHECK_THAT((outputs.get<float, Cuda>("output_0")),
               AllClose(stored("mlp/outputs/output_0.npy"), nearly));
  }
  const std::string name = model.variables()[0].name;
  CHECK_THAT((model.variable<float, Cuda>(name)), IsOk());
  check_invalid(model.variable<float>(name), "expected a tensor on a CPU device");
  CHECK_FALSE(model.trainable_variables<float>()[0].read());
}

TEST_CASE("a model on a GPU has the CPU's gradients, and sees its variables change") {
  for (const auto& [name, key] : {std::pair("mlp", "features"), std::pair("lstm", "sequence")}) {
    const tfe::AnyTensor x = stored(fmt::format("{}/inputs/{}.npy", name, key));
    const auto loss_after_step = [&]<class Device>(const tfe::SavedModel& model, Device) {
      const auto loss = [&] {
        const auto outputs = tfe::unwrap(model.run({{key, x}}));
        return tfe::unwrap(tfe::sum(tfe::square(outputs.template get<float, Device>("output_0"))));
      };
      const float before = only(loss());
      tfe::Sgd optimizer(model.trainable_variables<float, Device>(), {.learning_rate = 1e-4});
      {
        tfe::GradientTape tape;
        const auto recorded = loss();
        tfe::unwrap(optimizer.apply(tape.gradient(recorded, optimizer.variables())));
      }
      return tfe::tensor<float>(before - only(loss()));
    };
    const auto on_cpu = tfe::unwrap(tfe::SavedModel::load(models + name + "/saved_model"));
    const auto gain = loss_after_step(on_cpu, tfe::Cpu{});
    CHECK(only(gain) > 0);
    CHECK_THAT(loss_after_step(model_on_gpu(name), Cuda{}), AllClose(gain, {.rtol = 0.01}));
  }
}

TEST_CASE("a model on a GPU runs inside a trace") {
  for (const auto& [name, key] : {std::pair("mlp", "features"), std::pair("lstm", "sequence")}) {
    const tfe::SavedModel model = model_on_gpu(name);
    const auto traced = tfe::function([&](const Tensor& x) -> tfe::Result<Tensor> {
      return TFE_TRY(model.run({{key, x}})).get<float, Cuda>("output_0") + 0;
    });
    const auto x = tfe::as<float, Cuda>(uploaded(fmt::format("{}/inputs/{}.npy", name, key)));
    CHECK_THAT(traced(x), AllClose(stored(fmt::format("{}/outputs/output_0.npy", name)), nearly));
  }
}

TEST_CASE("a model on a GPU runs on an async executor") {
  const tfe::SavedModel model = model_on_gpu("gru");
  tfe::Executor executor({.max_in_flight = 64});
  const tfe::ExecutorScope scope(executor);
  const auto outputs = tfe::unwrap(model.run({{"ids", uploaded("gru/inputs/ids.npy")}}));
  CHECK_THAT(outputs.get("output_0"), AllClose(stored("gru/outputs/output_0.npy"), nearly));
  CHECK_THAT(executor.wait(), IsOk());
}

TEST_CASE("what a GPU has no kernel for runs on the CPU, and the profiler shows that") {
  const tfe::Session session = session_of(R"(
    node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
    node { name: 'square' op: 'MatMul' input: 'x' input: 'x' }
    node { name: 'inverse' op: 'MatrixInverse' input: 'square' }
    node { name: 'size' op: 'Shape' input: 'inverse' }
    node { name: 'one' op: 'MatMul' input: 'inverse' input: 'square' })");
  const auto x = tfe::unwrap(noise<float>({4, 4}) + 4 * tfe::eye<float>(4));
  tfe::monitoring::Profiler profiler;
  const auto outputs = tfe::unwrap(session.run({{"x", x}}, {"one", "size"}));
  profiler.stop();
  CHECK_THAT(outputs[0], AllClose(tfe::eye<float>(4), nearly));
  CHECK(elements(tfe::as<std::int32_t, Cuda>(outputs[1])) == Int32s{4, 4});
  CHECK(devices_of(profiler, "MatMul") == "GPU:0");
  CHECK(devices_of(profiler, "MatrixInverse") == "CPU:0");
  CHECK(devices_of(profiler, "Shape") == "CPU:0");
  CHECK_THAT(profiler.table(), Catch::Matchers::ContainsSubstring("GPU:0"));
  CHECK_THAT(profiler.trace(), Catch::Matchers::ContainsSubstring(R"("device":"GPU:0")"));

  const Tensor watched = on_gpu(x);
  tfe::GradientTape tape;
  tape.watch(watched);
  const auto inverse = tfe::unwrap(session.run({{"x", watched}}, {"inverse"}))[0];
  const auto expected = tfe::grad([](const tfe::TensorHandle<float>& each) {
    return tfe::sum(tfe::inv(tfe::matmul(each, each)));
  });
  CHECK_THAT(tape.gradient(tfe::sum(tfe::as<float, Cuda>(inverse)), watched),
             AllClose(expected(x), nearly));
}

TEST_CASE("a bad index in a model fails whatever reads the output") {
  const tfe::SavedModel model = model_on_gpu("gru");
  const auto ids = tfe::as<std::int32_t>(stored("gru/inputs/ids.npy"));
  const auto read = [&]() -> tfe::Result<std::vector<float>> {
    const tfe::NamedTensors outputs = TFE_TRY(model.run({{"ids", ids + 1'000'000}}));
    return tfe::to_vector(outputs.get<float, Cuda>("output_0"));
  };
  CHECK_THAT(read(), FailsWith(Code::InvalidArgument, "is not in [0, "));
  static_cast<void>(tfe::cuda::synchronize(gpu()));
}

TEST_CASE("a function on a GPU is exported with its variables") {
  const auto weights = tfe::unwrap(tfe::variable(on_gpu(noise<float>({5, 3}))));
  const Tensor bias = on_gpu(noise<float>({3}, 2));
  const auto layer =
      tfe::function([&](const Tensor& x) { return tfe::tanh(tfe::matmul(x, weights) + bias) * 2; });
  const auto x = noise<float>({4, 5}, 3);
  const TemporaryFolder folder;
  REQUIRE_THAT(tfe::export_saved_model(folder.path(), {layer.trace(on_gpu(x)), {"x"}, {"y"}}),
               IsOk());
  const auto loaded = tfe::unwrap(tfe::SavedModel::load(folder.path()));
  CHECK_THAT(tfe::unwrap(loaded.run({{"x", x}})).get("y"), AllClose(layer(on_gpu(x)), nearly));
}

}  // namespace cuda_models_test

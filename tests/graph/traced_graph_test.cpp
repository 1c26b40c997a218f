#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <tfe/function.hpp>
#include <tfe/graph/saved_model.hpp>
#include <tfe/graph/session.hpp>
#include <tfe/io/npy.hpp>
#include <tfe/runtime/strings.hpp>
#include <tfe/transforms.hpp>
#include <tuple>
#include <utility>

#include "support/tensors.hpp"

namespace traced_graph_test {

using namespace test;
using tfe::Code;
using tfe::SavedModel;
using Tensor = tfe::TensorHandle<float>;
using Outcome = tfe::Result<Tensor>;

const std::string models = TESTS_FOLDER "/models/";

SavedModel load(const std::string& path) { return tfe::unwrap(SavedModel::load(models + path)); }
Tensor number(float value) { return tfe::unwrap(tfe::tensor<float>(value)); }

/// "draw" is random, and "bump" adds "x" to "v" once "init" has set that to "x".
tfe::Session session_with_state() {
  return tfe::unwrap(tfe::Session::load(tfe::GraphDef::parse(R"(
    node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
    node { name: 'size' op: 'Const' attr { key: 'dtype' value { type: DT_INT32 } }
           attr { key: 'value' value { tensor {
             dtype: DT_INT32 tensor_shape { dim { size: 1 } } int_val: 8 } } } }
    node { name: 'draw' op: 'RandomUniform' input: 'size'
           attr { key: 'dtype' value { type: DT_FLOAT } } attr { key: 'T' value { type: DT_INT32 } } }
    node { name: 'v' op: 'VariableV2' attr { key: 'dtype' value { type: DT_FLOAT } }
           attr { key: 'shape' value { shape {} } } }
    node { name: 'init' op: 'Assign' input: 'v' input: 'x'
           attr { key: 'T' value { type: DT_FLOAT } } }
    node { name: 'bump' op: 'AssignAdd' input: 'v' input: 'x'
           attr { key: 'T' value { type: DT_FLOAT } } })")));
}

Outcome fetch(const tfe::Session& session, const std::string& name) {
  return tfe::as<float>(TFE_TRY(session.run({}, {name}))[0]);
}

TEST_CASE("a session in a trace draws and changes its state in each call, and not while traced") {
  const tfe::Session session = session_with_state();
  const auto f = tfe::function([&](const Tensor& x) -> tfe::Result<std::tuple<Outcome, Outcome>> {
    TFE_TRY(session.run({{"x", x}}, {}, {"bump"}));
    TFE_TRY(session.run({{"x", number(1)}}, {}, {"bump"}));
    return std::tuple(fetch(session, "v"), fetch(session, "draw") - fetch(session, "draw"));
  });
  REQUIRE(session.run({{"x", number(0)}}, {}, {"init"}));
  const auto [first, a] = tfe::unwrap(f(number(10)));
  const auto [second, b] = tfe::unwrap(f(number(20)));
  CHECK(Floats{only(first), only(second)} == Floats{11, 32});
  CHECK(elements(a) != elements(b));
  CHECK(elements(a) != Floats(8, 0));
  session.close();
  CHECK_THAT(f(number(1)), FailsWith(Code::Cancelled, "closed"));
}

TEST_CASE("the gradient of a traced branch sees what a graph in it drew") {
  const tfe::Session session = session_with_state();
  const auto f = tfe::function([&](const Tensor& x) {
    tfe::GradientTape tape;
    tape.watch(x);
    const auto drawn = [&] { return x * tfe::sum(tfe::reshape(fetch(session, "draw"), {8})); };
    const Outcome y = tfe::cond(tfe::greater(x, 0), drawn, [&] { return x; });
    return std::tuple(y, tape.gradient(y, x));
  });
  const auto [y, slope] = tfe::unwrap(f(number(1)));
  CHECK(only(y) == only(slope));
}

TEST_CASE("a trace keeps a model with tables and loops, and its timeout") {
  std::optional<SavedModel> model = load("fixtures/toolbox");
  const auto ids = tfe::function([&](const tfe::AnyTensor& words) -> tfe::Result<tfe::AnyTensor> {
    return TFE_TRY(TFE_TRY(model->signature("lookup"))({{"words", words}})).get("ids");
  });
  const auto spin = tfe::function([&](const auto& limit, int ms) -> tfe::Result<tfe::AnyTensor> {
    const std::chrono::milliseconds timeout(ms);
    return TFE_TRY(TFE_TRY(model->signature("spin"))({{"limit", limit}}, {.timeout = timeout}))
        .get("i");
  });
  const auto limit = [](std::int64_t value) { return tfe::full({}, value); };
  CHECK(only(tfe::as<std::int64_t>(tfe::unwrap(ids(tfe::string_tensor({"?!"}, {1}))))) == -1);
  CHECK(only(tfe::as<std::int64_t>(tfe::unwrap(spin(limit(3), 100'000)))) == 3);
  CHECK_THAT(spin(limit(std::int64_t{1} << 60), 10), FailsWith(Code::DeadlineExceeded, "timeout"));
  model.reset();
  CHECK(only(tfe::as<std::int64_t>(tfe::unwrap(spin(limit(5), 100'000)))) == 5);
}

TEST_CASE("a model that a traced callable loads is restored at once") {
  const auto count = tfe::function([](const Tensor& step) -> Outcome {
    return TFE_TRY(load("fixtures/toolbox").run({{"step", step}})).get<float>("total");
  });
  CHECK(only(count(number(1))) == 11);
  CHECK(only(count(number(1))) == 12);
}

TEST_CASE("derivatives reach a model in a trace, or say why they can't") {
  for (const auto& [name, key] : {std::pair("mlp", "features"), std::pair("lstm", "sequence")}) {
    const std::string folder = name;
    const std::string input = key;
    INFO(folder);
    const SavedModel model = load(folder + "/saved_model");
    const Tensor x = tfe::unwrap(tfe::load_npy<float>(models + folder + "/inputs/" + key + ".npy"));
    const auto weight = model.trainable_variables<float>().at(0);
    const auto loss = [&](const Tensor& batch) -> Outcome {
      return tfe::sum(tfe::square(TFE_TRY(model.run({{input, batch}})).get<float>("output_0")));
    };
    const auto slope = [&](const auto& of) {
      tfe::GradientTape tape;
      return tape.gradient(of(x), weight);
    };
    const auto traced = tfe::function(loss);
    CHECK_THAT(traced(x), AllClose(tfe::unwrap(loss(x))));
    REQUIRE(weight.assign(weight * 2));
    CHECK_THAT(traced(x), AllClose(tfe::unwrap(loss(x))));
    CHECK_THAT(slope(traced), AllClose(tfe::unwrap(slope(loss))));

    const Outcome inside = tfe::function([&] { return slope(traced); })();
    if (folder == "mlp") {
      CHECK_THAT(inside, AllClose(tfe::unwrap(slope(loss))));
    } else {
      CHECK_THAT(inside, FailsWith(Code::InvalidArgument, "a gradient inside the trace"));
      CHECK_THAT(tfe::function(tfe::recompute(loss))(x), FailsWith(Code::Unimplemented, "whole"));
    }
  }
}

}  // namespace traced_graph_test

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <tfe/graph.hpp>
#include <tfe/linalg.hpp>
#include <tuple>
#include <vector>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace export_test {
namespace {

using namespace test;
using tfe::Code;
using tfe::unwrap;
using Tensor = tfe::TensorHandle<float>;
using Path = std::filesystem::path;

tfe::TensorSpec rows_of(std::int64_t columns) { return {tfe::DType::Float32, {-1, columns}}; }

tfe::Result<Tensor> output_of(const tfe::Result<tfe::NamedTensors>& all, const std::string& name) {
  return TFE_TRY(all).get<float>(name);
}

std::string content_of(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

auto entry_count(const Path& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

tfe::Result<tfe::ConcreteFunction> doubling() {
  return tfe::function([](const Tensor& x) { return x * 2; }).trace(rows_of(2));
}

/// The model in tests/api/stored/model.
struct Tally {
  tfe::Status save(const Path& folder) const {
    const auto score = tfe::function([this](const Tensor& x) {
      return tfe::cond(
          tfe::greater(total, 0), [&] { return tfe::matmul(x, weights) + total; },
          [&] { return tfe::matmul(x, weights); });
    });
    const auto add = tfe::function([this](const Tensor& amount) -> tfe::Result<Tensor> {
      Tensor before = TFE_TRY(total.read());
      TFE_TRY(total.assign_add(amount));
      TFE_TRY(total.assign(total * 2));
      return before;
    });
    return tfe::export_saved_model(
        folder,
        {{"serving_default", {score.trace(rows_of(2)), {"x"}, {"y"}}},
         {"add", {add.trace(tfe::TensorSpec{tfe::DType::Float32, {}, "amount"})}}},
        {.variables = {{"dense/kernel", weights}, {"total", total}}});
  }

  tfe::Variable<float> weights;
  tfe::Variable<float> total;
};

Tally make_tally() {
  return {unwrap(tfe::variable(tfe::tensor<float>({{1}, {10}}))),
          unwrap(tfe::variable(tfe::tensor<float>(0)))};
}

void check_tally(const Path& folder) {
  const auto model = unwrap(tfe::SavedModel::load(folder));
  CHECK(model.signature_names() == std::vector<std::string>{"add", "serving_default"});
  CHECK(unwrap(model.variable<float>("dense/kernel")).shape() == tfe::Shape{2, 1});
  const auto x = tfe::tensor<float>({{1, 2}, {3, 4}, {5, 6}});
  CHECK(elements(output_of(model.run({{"x", x}}), "y")) == Floats{21, 43, 65});
  const auto add = unwrap(model.signature("add"));
  CHECK(only(output_of(add({{"amount", tfe::tensor<float>(1)}}), "output_0")) == 0);
  CHECK(only(output_of(add({{"amount", tfe::tensor<float>(3)}}), "output_0")) == 2);
  CHECK(elements(output_of(model.run({{"x", x}}), "y")) == Floats{31, 53, 75});
}

TEST_CASE("Exported signatures share variables, and keep state between calls") {
  const TemporaryFolder folder;
  const Tally tally = make_tally();
  REQUIRE_THAT(tally.save(folder.path() / "models" / "1"), IsOk());
  check_tally(folder.path() / "models" / "1");
  CHECK(only(tally.total) == 0);
}

TEST_CASE("A model that an earlier version exported still opens") {
  check_tally(TESTS_FOLDER "/api/stored/model");
}

TEST_CASE("An exported GraphDef is frozen, in binary and in text") {
  const TemporaryFolder folder;
  const auto limit = unwrap(tfe::variable(tfe::tensor<float>(20)));
  const auto grow = tfe::function([&](const Tensor& x) {
    return tfe::while_loop([&](const Tensor& now) { return tfe::less(tfe::sum(now), limit); },
                           [&](const Tensor& now) { return now + tfe::leaky_relu(x); }, x);
  });
  const auto x = unwrap(tfe::tensor<float>({{1, 2}, {3, -4}}));
  for (const char* file : {"graph.pb", "graph.pbtxt"}) {
    // The exporter's own nodes must make way for these names.
    REQUIRE_THAT(
        tfe::export_graph_def(folder.path() / file, {grow.trace(rows_of(2)), {"While"}, {"Const"}}),
        IsOk());
    const auto session = unwrap(tfe::Session::load(tfe::GraphDef::load(folder.path() / file)));
    CHECK_THAT(tfe::as<float>(unwrap(session.run({{"While", x}}, {"Const"}))[0]),
               AllClose(grow(x)));
  }
  CHECK(content_of(folder.path() / "graph.pbtxt").starts_with("node {\n  name: \"While\"\n"));
}

TEST_CASE("Ops that TensorFlow lacks are exported in ops that it has") {
  const TemporaryFolder folder;
  const auto filter = noise<float>({2, 2, 4, 1}, 1);
  const auto all = tfe::function([&](const Tensor& images) {
    tfe::GradientTape tape;
    tape.watch(images);
    const auto spread = tfe::depthwise_conv2d(images, filter, {.strides = {1, 2}, .dilations = 2});
    const auto hidden = tfe::dropout(tfe::gelu(tfe::layer_norm(spread)), 0.25, {.seed = 1});
    const auto y = tfe::cumprod(tfe::sort(tfe::resize_bilinear(hidden, {3, 5})), {.axis = 1});
    return std::tuple(y, tape.gradient(y, images));
  });
  const auto images = noise<float>({2, 5, 6, 4}, 2);
  REQUIRE_THAT(tfe::export_saved_model(folder.path(), {all.trace(images), {"x"}, {"y", "dx"}}),
               IsOk());
  const auto outputs = unwrap(tfe::SavedModel::load(folder.path())).run({{"x", images}});
  const auto [y, dx] = unwrap(all(images));
  CHECK(distance(elements(output_of(outputs, "y")), elements(y)) < 1e-4);
  CHECK(distance(elements(output_of(outputs, "dx")), elements(dx)) < 1e-4);
}

TEST_CASE("An exported training step carries on from the optimiser's state") {
  const TemporaryFolder folder;
  const auto weights = unwrap(tfe::variable(noise<float>({3, 2})));
  tfe::Adam optimizer({weights}, {.learning_rate = 0.1});
  const auto step = tfe::function([&](const Tensor& x) -> tfe::Result<Tensor> {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::square(tfe::matmul(x, weights) - 1));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
    return loss;
  });
  const auto x = noise<float>({4, 3}, 2);
  REQUIRE_THAT(step(x), IsOk());
  REQUIRE_THAT(tfe::export_saved_model(folder.path(), step.trace(x)), IsOk());
  CHECK(optimizer.steps() == 1);
  const auto model = unwrap(tfe::SavedModel::load(folder.path()));
  CHECK(model.trainable_variables<float>().size() == 1);
  for (int i = 0; i < 4; ++i) {
    CHECK_THAT(output_of(model.run({{"input_0", x}}), "output_0"), AllClose(step(x)));
  }
}

TEST_CASE("A fine-tuned model is saved with its new values") {
  const TemporaryFolder folder;
  const Path original = TESTS_FOLDER "/api/stored/model";
  const auto model = unwrap(tfe::SavedModel::load(original));
  unwrap(unwrap(model.variable<float>("dense/kernel")).assign(tfe::tensor<float>({{2}, {3}})));
  REQUIRE_THAT(model.save(folder.path()), IsOk());
  REQUIRE_THAT(unwrap(tfe::SavedModel::load(folder.path())).save(folder.path()), IsOk());
  CHECK(content_of(folder.path() / "saved_model.pb") == content_of(original / "saved_model.pb"));
  const auto again = unwrap(tfe::SavedModel::load(folder.path()));
  CHECK(only(output_of(again.run({{"x", tfe::ones<float>({1, 2})}}), "y")) == 5);

  REQUIRE_THAT(tfe::export_saved_model(folder.path(), doubling()), IsOk());
  check_fails(again.save(folder.path()), Code::FailedPrecondition,
              "original files: the graph has changed");
}

TEST_CASE("Saving a loaded model names a file that is too large to copy") {
  const TemporaryFolder folder;
  const Path original = folder.path() / "original";
  REQUIRE_THAT(tfe::export_saved_model(original, doubling()), IsOk());
  const auto model = unwrap(tfe::SavedModel::load(original));
  // A sparse file, which takes no room.
  std::ofstream(original / "keras_metadata.pb") << 'x';
  std::filesystem::resize_file(original / "keras_metadata.pb", std::uintmax_t{2} << 30);
  check_fails(model.save(folder.path() / "copy"), Code::ResourceExhausted,
              "\"keras_metadata.pb\" has 2147483648 bytes");
}

struct Scaled {
  static constexpr std::string_view name = "Scaled";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
  struct Attrs {
    float factor = 1;
    void describe(auto& fields) { fields.attribute("factor", factor); }
  };
  static tfe::Result<tfe::Shape> shape(const Attrs& /*attrs*/, const tfe::Shape& x) { return x; }
};

/// It has the name of a built-in op, and must not be taken for that.
struct OwnRelu : Scaled {
  static constexpr std::string_view name = "Relu";
  static constexpr std::string_view arguments = "features:T";
};

}  // namespace
}  // namespace export_test

template <std::derived_from<export_test::Scaled> Def>
struct tfe::Kernel<Def, tfe::Cpu, float> {
  static Status run(KernelContext& /*context*/, const typename Def::Attrs& attrs,
                    View<const float> x, View<float> y) {
    for (std::int64_t i = 0; i < x.size(); ++i) y[i] = x[i] * attrs.factor;
    return {};
  }
};

namespace export_test {
namespace {

TEST_CASE("Export lists all that TensorFlow couldn't run, and writes nothing") {
  const TemporaryFolder folder;
  const auto queue = unwrap(tfe::fifo_queue<float>());
  const auto all = tfe::function([&](const Tensor& x) -> tfe::Result<Tensor> {
    TFE_TRY(queue.enqueue(x));
    return tfe::call<Scaled>({2}, x) + tfe::call<OwnRelu>({3}, x);
  });
  for (const char* part : {"custom op Scaled, at ", "custom op Relu", "QueueEnqueueV2, whose"}) {
    check_fails(tfe::export_saved_model(folder.path() / "model", all.trace(rows_of(2))),
                Code::Unimplemented, part);
  }
  const auto slope = tfe::function([](const Tensor& x) {
    tfe::GradientTape tape;
    tape.watch(x);
    return tape.gradient(tfe::while_loop([](const Tensor& now) { return tfe::less(now, 9); },
                                         [](const Tensor& now) { return now * now; }, x),
                         x);
  });
  check_fails(tfe::export_graph_def(folder.path() / "graph.pb", slope.trace(tfe::tensor<float>(2))),
              Code::Unimplemented, "the gradient of a loop");
  CHECK(entry_count(folder.path()) == 0);
}

TEST_CASE("Custom ops can be exported by name, for a table that has them") {
  const TemporaryFolder folder;
  const auto scale = tfe::function([](const Tensor& x) { return tfe::call<Scaled>({2.5F}, x); });
  REQUIRE_THAT(
      tfe::export_saved_model(folder.path(), scale.trace(rows_of(1)), {.custom_ops = true}),
      IsOk());
  check_fails(tfe::SavedModel::load(folder.path()), Code::Unimplemented, "Scaled");
  tfe::OpTable table = tfe::model_ops();
  const auto model = unwrap(tfe::SavedModel::load(folder.path(), table.add<Scaled>()));
  CHECK(only(output_of(model.run({{"input_0", tfe::ones<float>({1, 1})}}), "output_0")) == 2.5F);
}

TEST_CASE("Export checks names and functions") {
  const TemporaryFolder folder;
  const Path path = folder.path() / "model";
  const auto f = doubling();
  check_invalid(tfe::export_saved_model(path, {f, {"a", "b"}}), "has 1 inputs, got 2 names");
  for (const char* name : {"", "x:0", "^x", "_x", "a b", "x\"\n"}) {
    check_invalid(tfe::export_graph_def(path, {f, {}, {name}}), "the name of an output is");
    check_invalid(tfe::export_saved_model(path, {{name, f}}), "the name of a signature is");
  }
  check_invalid(tfe::export_graph_def(path, {f, {"x"}, {"x"}}), "can't both be named \"x\"");
  const auto sum = tfe::function([](const Tensor& a, const Tensor& b) { return a + b; });
  check_invalid(tfe::export_saved_model(path, {sum.trace(rows_of(1), rows_of(1)), {"a-b", "a/b"}}),
                "only in punctuation");

  const Tally tally = make_tally();
  check_invalid(
      tfe::export_saved_model(path, f, {.variables = {{"a", tally.total}, {"a", tally.weights}}}),
      "two variables are named \"a\"");
  check_invalid(
      tfe::export_saved_model(path, f, {.variables = {{"a", tally.total}, {"b", tally.total}}}),
      "one variable is named both");
  const auto count = tfe::function([&]() -> tfe::Result<Tensor> {
    TFE_TRY(tally.total.assign_add(1));
    return tally.total.read();
  });
  check_invalid(tfe::export_graph_def(path, count.trace()), "frozen");
  const auto silent = tfe::function([&] { return tally.total.assign_add(1); });
  check_invalid(tfe::export_saved_model(path, silent.trace()), "must return a tensor");
  const auto stale = count.trace();
  unwrap(tally.total.assign(tfe::ones<float>({2})));
  check_fails(tfe::export_saved_model(path, stale), Code::FailedPrecondition, "trace it again");
  CHECK_THAT(tfe::export_saved_model(path, sum.trace(rows_of(2), rows_of(3))),
             FailsWith(Code::InvalidArgument, "broadcast"));
  CHECK(entry_count(folder.path()) == 0);
}

TEST_CASE("Export replaces a model, and never anything else") {
  const TemporaryFolder folder;
  const Path path = folder.path() / "model";
  REQUIRE_THAT(tfe::export_saved_model(path, doubling()), IsOk());
  std::filesystem::create_directory_symlink(path, folder.path() / "link");
  REQUIRE_THAT(make_tally().save(folder.path() / "link" / ""), IsOk());
  check_tally(path);

  for (const char* stranger : {"notes.txt", "variables/notes.txt"}) {
    std::ofstream(path / stranger) << "mine";
    check_fails(tfe::export_saved_model(path, doubling()), Code::FailedPrecondition, stranger);
    check_fails(tfe::export_saved_model(path / stranger, doubling()), Code::FailedPrecondition,
                "it is a file");
    CHECK(std::filesystem::remove(path / stranger));
  }
  check_fails(tfe::export_saved_model(folder.path(), doubling()), Code::FailedPrecondition,
              "no part of a SavedModel");
  check_fails(tfe::export_saved_model("memory://model", doubling()), Code::Unimplemented, "URLs");
  check_tally(path);
  CHECK(entry_count(folder.path()) == 2);
}

TEST_CASE("An exported solver broadcasts batches that were left open") {
  const TemporaryFolder folder;
  const tfe::TensorSpec batch = {tfe::DType::Float32, {-1, 1, 1}};
  const auto solve =
      tfe::function([](const Tensor& a, const Tensor& b) { return tfe::solve(a, b); });
  REQUIRE(tfe::export_saved_model(
      folder.path() / "model",
      {{"serving_default", {solve.trace(batch, batch), {"a", "b"}, {"x"}}}}));
  const auto model = unwrap(tfe::SavedModel::load(folder.path() / "model"));
  const auto one = tfe::tensor<float>({{{4}}});
  const auto two = tfe::tensor<float>({{{2}}, {{8}}});
  CHECK(elements(output_of(model.run({{"a", one}, {"b", two}}), "x")) == Floats{0.5, 2});
  CHECK(elements(output_of(model.run({{"a", two}, {"b", one}}), "x")) == Floats{2, 0.5});
}

TEST_CASE("Export refuses a graph beyond protobuf's limit") {
  const TemporaryFolder folder;
  // Leading slices share one buffer, so this takes little memory.
  constexpr std::int64_t length = 1 << 22;
  const auto buffer = tfe::zeros<float>({length + 256});
  std::vector<Tensor> constants;
  constants.reserve(130);
  for (int start = 0; start < 130; ++start) {
    constants.push_back(unwrap(tfe::slice(buffer, {start}, {length})));
  }
  const auto total = tfe::function([&](const Tensor& x) { return x + tfe::add_n(constants); });
  check_fails(tfe::export_graph_def(folder.path() / "graph.pb", total.trace(rows_of(1))),
              Code::ResourceExhausted, "2 GiB");
}

}  // namespace
}  // namespace export_test

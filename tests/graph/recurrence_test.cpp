// Loops that fusion runs as one op, beside the same loops without any pass.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <stop_token>
#include <string>
#include <tfe/graph/model_ops.hpp>
#include <tfe/graph/program.hpp>
#include <tfe/monitoring/profiler.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "environments.hpp"
#include "support/tensors.hpp"

namespace recurrence_test {
namespace {

using namespace test;
using tfe::AnyTensor;
using tfe::Shape;
using tfe::detail::Edge;
using Attrs = tfe::detail::ByName<tfe::AttrValue>;
using Edges = std::vector<Edge>;

/// The nodes of a graph or of a function.
struct Scope {
  Edge op(const std::string& type, Edges inputs, Attrs attrs = {}) {
    const std::string name = type + std::to_string(nodes.size());
    attrs.emplace("element_dtype", tfe::DType::Float32);
    nodes.push_back(
        {.name = name, .op = type, .inputs = std::move(inputs), .attrs = std::move(attrs)});
    return {name};
  }

  Edge constant(const AnyTensor& value) { return op("Const", {}, {{"value", value}}); }
  Edge integer(std::int32_t value) { return constant(*tfe::full<std::int32_t>({}, value)); }
  Edge integers(const Int32s& values) { return constant(*tfe::tensor<std::int32_t>(values)); }
  Edge weights(const Shape& shape) {
    return constant(noise<float>(shape, nodes.size(), -0.5, 0.5));
  }
  Edge dense(const Edge& x, std::int64_t from, std::int64_t to) {
    return op("MatMul", {x, weights({from, to})});
  }
  Edge add(const Edge& a, const Edge& b) { return op("AddV2", {a, b}); }
  Edge times(const Edge& a, const Edge& b) { return op("Mul", {a, b}); }
  Edge columns(const Edge& x, std::int32_t begin, std::int32_t end, std::int32_t step = 1) {
    return op("StridedSlice", {x, integers({0, begin}), integers({0, end}), integers({1, step})},
              {{"begin_mask", 1}, {"end_mask", 1}});
  }

  std::vector<tfe::detail::Node> nodes;
};

/// Gives the next two states from an input and the last two. The first is also the step's output.
using Cell = std::function<Edges(Scope&, const Edge& x, const Edge& h, const Edge& c)>;

struct Layer {
  Cell cell;
  Shape sequence;
  Shape state;
  std::int32_t first = 0;
  std::int32_t limit = static_cast<std::int32_t>(sequence[0]);
  bool keeps_every_step = true;

  /// As Keras writes it: the sequence is a list, and so are the outputs.
  [[nodiscard]] std::shared_ptr<const tfe::detail::Program> compile(tfe::GraphPasses passes) const {
    const std::vector<tfe::detail::Port> ports = {{"t"}, {"n"}, {"xs"}, {"ys"}, {"h"}, {"c"}};
    Scope test;
    const Edge goes_on = test.op("Less", {{"t"}, {"n"}});
    Scope step;
    const Edge x = step.op("TensorListGetItem", {{"xs"}, {"t"}, step.integer(-1)});
    const Edges next = cell(step, x, {"h"}, {"c"});
    const Edge place = keeps_every_step ? Edge{"t"} : step.integer(0);
    const Edges results = {step.add({"t"}, step.integer(1)),
                           {"n"},
                           {"xs"},
                           step.op("TensorListSetItem", {{"ys"}, place, next[0]}),
                           next[0],
                           next[1]};

    Scope outer;
    const Edges feeds = {outer.op("Placeholder", {}), outer.op("Placeholder", {})};
    const Edge length =
        outer.integer(keeps_every_step ? static_cast<std::int32_t>(sequence[0]) : 1);
    const Edge loop =
        outer.op("StatelessWhile",
                 {outer.integer(first), outer.integer(limit),
                  outer.op("TensorListFromTensor", {feeds[0], outer.integer(-1)}),
                  outer.op("TensorListReserve", {outer.integer(-1), length}), feeds[1],
                  outer.op("Neg", {feeds[1]})},
                 {{"cond", tfe::FunctionName{"test"}}, {"body", tfe::FunctionName{"step"}}});
    const Edges fetches = {outer.op("TensorListStack", {{loop.node, 3}, outer.integer(-1)}),
                           {loop.node, 4},
                           {loop.node, 5},
                           outer.op("Cast", {loop}, {{"DstT", tfe::DType::Float32}})};

    using Body = tfe::detail::FunctionBody;
    tfe::detail::Graph graph = {outer.nodes};
    graph.functions["test"] =
        std::make_shared<Body>(Body{"test", ports, {{"more"}}, test.nodes, {goes_on}});
    graph.functions["step"] =
        std::make_shared<Body>(Body{"step", ports, ports, step.nodes, results});
    const auto environment = default_environment(tfe::model_ops(), passes);
    return tfe::unwrap(compile_graph(environment, graph, {feeds, fetches}));
  }

  [[nodiscard]] tfe::Result<std::vector<AnyTensor>> run(const tfe::detail::Program& program) const {
    std::vector<AnyTensor> inputs = {noise<float>(sequence, 1), noise<float>(state, 2)};
    std::vector<AnyTensor> outputs;
    TFE_TRY(program.run(inputs, outputs, {}));
    return outputs;
  }

  /// Checks that the passes change neither values nor errors, and says how the loop ran.
  [[nodiscard]] std::string check() const {
    const auto expected = run(*compile(tfe::GraphPasses::none()));
    const auto fused = compile({});
    const tfe::monitoring::Profiler profiler;
    // The second run packs the weights that the third finds.
    for (int call = 0; call < 3; ++call) {
      const auto found = run(*fused);
      REQUIRE(tfe::code_of(found) == tfe::code_of(expected));
      if (!expected) {
        CHECK(found.error().message() == expected.error().message());
        return "failure";
      }
      for (std::size_t i = 0; i < expected->size(); ++i) {
        const auto wanted = tfe::unwrap(tfe::as<float>((*expected)[i]));
        CHECK_THAT(tfe::as<float>((*found)[i]), AllClose(wanted, {.rtol = 1e-4, .atol = 2e-5}));
      }
    }
    const auto reads_an_item = [](const auto& row) { return row.op == "TensorListGetItem"; };
    return std::ranges::any_of(profiler.rows(), reads_an_item) ? "node by node" : "whole";
  }
};

Cell lstm(std::int64_t inputs, std::int64_t units) {
  return [=](Scope& s, const Edge& x, const Edge& h, const Edge& c) -> Edges {
    const Edge sums = s.add(s.dense(x, inputs, 4 * units), s.dense(h, units, 4 * units));
    const Edge gates =
        s.op("Split", {s.integer(1), s.op("BiasAdd", {sums, s.weights({4 * units})})},
             {{"num_split", 4}});
    const auto gate = [&](int part, const char* op) { return s.op(op, {{gates.node, part}}); };
    const Edge cell =
        s.add(s.times(gate(1, "Sigmoid"), c), s.times(gate(0, "Sigmoid"), gate(2, "Tanh")));
    return {s.times(gate(3, "Sigmoid"), s.op("Tanh", {cell})), cell};
  };
}

TEST_CASE("An LSTM's loop runs whole, for any batch and any range of steps") {
  for (const std::int64_t batch : {1, 7, 100, 200}) {
    CHECK(Layer{lstm(5, 9), {11, batch, 5}, {batch, 9}}.check() == "whole");
  }
  CHECK(Layer{lstm(3, 16), {450, 1, 3}, {1, 16}}.check() == "whole");
  CHECK(Layer{lstm(5, 9), {11, 3, 5}, {3, 9}, 2, 7}.check() == "whole");
  CHECK(Layer{lstm(5, 9), {11, 3, 5}, {3, 9}, 0, 11, false}.check() == "whole");
}

TEST_CASE("A GRU's loop runs whole, and states may change places") {
  const Cell gru = [](Scope& s, const Edge& x, const Edge& h, const Edge& /*c*/) -> Edges {
    const Edge ahead =
        s.op("SplitV",
             {s.add(s.dense(x, 4, 18), s.weights({1, 18})), s.integers({6, 6, -1}), s.integer(-1)},
             {{"num_split", 3}});
    const Edge inner = s.dense(h, 6, 18);
    const Edge update = s.op("Sigmoid", {s.add({ahead.node, 0}, s.columns(inner, 0, 6))});
    const Edge reset = s.op("Sigmoid", {s.add({ahead.node, 1}, s.columns(inner, 6, -6))});
    const Edge fresh =
        s.op("Tanh", {s.add({ahead.node, 2}, s.times(reset, s.columns(inner, 12, 99)))});
    const Edge rest = s.op("Sub", {s.weights({}), update});
    return {s.add(s.times(update, h), s.times(rest, fresh)), h};
  };
  CHECK(Layer{gru, {70, 3, 4}, {3, 6}}.check() == "whole");
  const Cell swap = [](Scope& s, const Edge& x, const Edge& h, const Edge& c) -> Edges {
    return {s.add(c, x), h};
  };
  CHECK(Layer{swap, {5, 2, 3}, {2, 3}}.check() == "whole");
}

TEST_CASE("A loop that fusion doesn't expect gives the original results or errors") {
  CHECK(Layer{lstm(5, 9), {11, 3, 5}, {1, 9}}.check() == "node by node");
  CHECK(Layer{lstm(5, 9), {11, 0, 5}, {0, 9}}.check() == "node by node");
  CHECK(Layer{lstm(5, 9), {11, 3, 4}, {3, 9}}.check() == "failure");
  CHECK(Layer{lstm(5, 9), {11, 3, 5}, {2, 9}}.check() == "failure");
  CHECK(Layer{lstm(5, 9), {11, 3, 5}, {3, 9}, 0, 12}.check() == "failure");
  CHECK(Layer{lstm(5, 9), {11, 3, 5}, {3, 9}, -1, 4}.check() == "failure");
  CHECK(Layer{lstm(5, 9), {11, 3, 5}, {3, 9}, 4, 4}.check() == "failure");
  const auto with = [](const std::function<Edge(Scope&, const Edge&)>& op, const Shape& state) {
    const Cell cell = [&](Scope& s, const Edge& x, const Edge& h, const Edge& c) -> Edges {
      return {s.add(op(s, x), h), c};
    };
    return Layer{cell, {4, 3, 6}, state}.check();
  };
  CHECK(with([](Scope& s, const Edge& x) { return s.columns(x, 0, 6, 2); }, {3, 3}) ==
        "node by node");
  CHECK(with([](Scope& s, const Edge& x) { return s.columns(x, 0, 1); }, {3, 6}) == "node by node");
  CHECK(with([](Scope& s, const Edge& x) { return s.op("Softmax", {x}); }, {3, 6}) ==
        "node by node");
  CHECK(with([](Scope& s, const Edge& x) { return s.add(x, s.weights({3, 1})); }, {3, 6}) ==
        "node by node");
  CHECK(with([](Scope& s, const Edge& x) { return s.op("BiasAdd", {x, s.weights({1})}); },
             {3, 6}) == "failure");
}

TEST_CASE("A loop runs node by node where that takes far less memory") {
  const Cell keeps = [](Scope& s, const Edge& x, const Edge& h, const Edge& c) -> Edges {
    return {h, s.add(c, x)};
  };
  CHECK(Layer{keeps, {3, 2, 5}, {2, 5}}.check() == "node by node");
  const Cell chain = [](Scope& s, const Edge& x, const Edge& h, const Edge& c) -> Edges {
    Edge y = s.add(x, h);
    for (int op = 0; op < 200; ++op) y = s.op("Neg", {y});
    return {y, c};
  };
  CHECK(Layer{chain, {2, 1, 100}, {1, 100}}.check() == "whole");
  CHECK(Layer{chain, {1, 1, 90'000}, {1, 90'000}}.check() == "node by node");
}

TEST_CASE("A stop request ends a loop that runs whole") {
  const Cell cell = [](Scope& s, const Edge& /*x*/, const Edge& h, const Edge& c) -> Edges {
    return {s.op("Tanh", {s.dense(h, 8, 8)}), c};
  };
  const Layer endless = {cell, {1, 1, 8}, {1, 8}, 0, INT32_MAX, false};
  const auto program = endless.compile({});
  std::stop_source source;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    source.request_stop();
  });
  const tfe::StopScope scope(source.get_token());
  CHECK(tfe::code_of(endless.run(*program)) == tfe::Code::Cancelled);
}

TEST_CASE("Fusion keeps the values of seeded random recurrent cells") {
  const std::vector<std::string> binary = {"AddV2", "Sub", "Mul", "Maximum"};
  for (std::uint32_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    std::mt19937 sizes(seed);
    const auto units = static_cast<std::int32_t>(4 + sizes() % 30);
    const auto batch = static_cast<std::int64_t>(1 + sizes() % 70);
    const Cell cell = [&](Scope& s, const Edge& x, const Edge& h, const Edge& c) -> Edges {
      std::mt19937 engine(seed);
      Edges values = {x, h, c};
      const auto any = [&] { return values[engine() % values.size()]; };
      const auto next = [&](const Edge& last) {
        switch (engine() % 6) {
          case 0: return s.op("Tanh", {s.dense(last, units, units)});
          case 1: return s.columns(s.dense(last, units, units + 5), 2, units + 2);
          case 2: return s.op("BiasAdd", {last, s.weights({units})});
          case 3: return s.times(s.weights(engine() % 2 == 0 ? Shape{} : Shape{1, units}), last);
          default: return s.op(binary[engine() % binary.size()], {last, any()});
        }
      };
      for (int op = 0; op < 12; ++op) values.push_back(next(op % 4 == 0 ? any() : values.back()));
      return {s.op("Tanh", {s.add(values.back(), x)}), s.op("Sigmoid", {any()})};
    };
    CHECK(Layer{cell, {1 + sizes() % 6, batch, units}, {batch, units}}.check() == "whole");
  }
}

}  // namespace
}  // namespace recurrence_test

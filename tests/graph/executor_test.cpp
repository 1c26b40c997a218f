// The passes, the limits and the threads of the executor, on graphs that are built by hand.

#include <atomic>
#include <cstdint>
#include <memory>
#include <random>
#include <stop_token>
#include <string>
#include <tfe/graph/model_ops.hpp>
#include <tfe/graph/program.hpp>
#include <tfe/tfe.hpp>
#include <thread>
#include <vector>

#include "environments.hpp"
#include "support/tensors.hpp"

namespace executor_test {

using namespace test;
namespace detail = tfe::detail;
using detail::Edge;
using detail::FunctionBody;
using detail::Graph;
using detail::Node;
using tfe::AnyTensor;
using tfe::Code;
using Programs = tfe::Result<std::shared_ptr<const detail::Program>>;

inline std::atomic<int> counted_runs = 0;
inline std::stop_source* stop_on_count = nullptr;

/// Passes its input on, and counts how often.
struct Counted {
  static constexpr std::string_view name = "Counted";
  static constexpr tfe::DTypeSet dtypes = {tfe::DType::Float32};
  using Attrs = tfe::NoAttrs;
  static tfe::Result<tfe::Shape> shape(const Attrs& /*attrs*/, const tfe::Shape& x) { return x; }
};

}  // namespace executor_test

template <>
struct tfe::Kernel<executor_test::Counted, tfe::Cpu, float> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, View<const float> x,
                    Output<float> y) {
    if (++executor_test::counted_runs == 1000 && executor_test::stop_on_count != nullptr) {
      executor_test::stop_on_count->request_stop();
    }
    return y.share(x.tensor(), x.shape());
  }
};

namespace executor_test {

Node node(std::string name, std::string op, const std::vector<std::string>& inputs = {},
          detail::ByName<tfe::AttrValue> attrs = {}) {
  Node made = {std::move(name), std::move(op), {}, {}, std::move(attrs)};
  for (const std::string& input : inputs) {
    if (input.starts_with('^')) {
      made.controls.push_back(input.substr(1));
    } else {
      made.inputs.push_back(detail::edge_named(input));
    }
  }
  return made;
}

template <class X>
Node constant(std::string name, const tfe::Result<X>& value) {
  return node(std::move(name), "Const", {}, {{"value", tfe::unwrap(value)}});
}

Node read(std::string name, const std::vector<std::string>& inputs) {
  return node(std::move(name), "ReadVariableOp", inputs, {{"dtype", tfe::DType::Float32}});
}

void define(Graph& graph, const std::string& name, std::vector<Node> nodes,
            const std::string& result) {
  graph.functions[name] = std::make_shared<FunctionBody>(
      FunctionBody{name, {{"p"}}, {{"r"}}, std::move(nodes), {detail::edge_named(result)}});
}

/// It feeds "x" and fetches "y".
Programs compile(Graph graph, const tfe::GraphPasses& passes = {}) {
  const auto environment = default_environment(tfe::model_ops(), passes);
  environment->ops.add<Counted>();
  graph.nodes.push_back(node("x", "Placeholder"));
  return detail::compile_graph(environment, graph, {{{"x"}}, {{"y"}}});
}

tfe::Result<tfe::TensorHandle<float>> run(const Programs& program,
                                          const tfe::Result<tfe::TensorHandle<float>>& x) {
  std::vector<AnyTensor> inputs = {TFE_TRY(x).erased()};
  std::vector<AnyTensor> outputs;
  TFE_TRY(TFE_TRY(program)->run(inputs, outputs, {}));
  return tfe::as<float>(outputs[0]);
}

auto number(float value) { return tfe::full<float>({}, value); }

/// How often `Counted` runs in a call after the first.
int runs_per_call(const Programs& program) {
  tfe::unwrap(run(program, number(1)));
  const int before = counted_runs;
  tfe::unwrap(run(program, number(1)));
  return counted_runs - before;
}

TEST_CASE("constants are folded and equal subexpressions shared, unless that is switched off") {
  const Graph graph = {{constant("c", number(2)), node("folded", "Counted", {"c"}),
                        node("a", "Counted", {"x"}), node("b", "Counted", {"x"}),
                        node("unused", "Counted", {"a"}), node("y", "AddN", {"a", "b", "folded"})}};
  CHECK(runs_per_call(compile(graph)) == 1);
  CHECK(runs_per_call(compile(graph, {.fold_constants = false})) == 2);
  CHECK(runs_per_call(compile(graph, tfe::GraphPasses::none())) == 3);
  CHECK_THAT(run(compile(graph), number(5)), AllEqual(12.0F));
}

TEST_CASE("a frozen variable is computed on once, and every change to it shows") {
  const auto weight = tfe::unwrap(tfe::variable(number(2)));
  const Programs program =
      compile({{node("v", "Const", {}, {{"value", weight.resource()}}), read("w", {"v"}),
                node("once", "Counted", {"w"}), node("y", "Mul", {"x", "once"})}});
  CHECK(runs_per_call(program) == 0);
  for (int step = 1; step <= 200; ++step) {
    if (step % 37 == 1) REQUIRE_THAT(weight.assign_add(1.0F), IsOk());
    REQUIRE_THAT(run(program, number(1)), AllEqual(weight.read()));
  }
  int calls = 0;
  while (runs_per_call(program) > 0 && calls < 20'000) ++calls;
  CHECK(runs_per_call(program) == 0);
}

TEST_CASE("a variable that the graph writes is read anew, in the order of the control edges") {
  const auto total = tfe::unwrap(tfe::variable(number(0)));
  const Programs program =
      compile({{node("v", "Const", {}, {{"value", total.resource()}}), read("after", {"v", "^add"}),
                read("before", {"v"}), node("add", "AssignAddVariableOp", {"v", "x", "^before"}),
                node("y", "Pack", {"before", "after"})}});
  CHECK(elements(run(program, number(3))) == Floats{0, 3});
  CHECK(elements(run(program, number(4))) == Floats{3, 7});
}

TEST_CASE("a graph writes over neither its feeds nor its constants") {
  const auto x = tfe::tensor<float>({1, 2});
  const Programs program =
      compile({{constant("c", tfe::tensor<float>({10, 20})), node("a", "Neg", {"x"}),
                node("b", "Sub", {"c", "a"}), node("d", "Mul", {"b", "b"}),
                node("y", "AddV2", {"d", "a"})}});
  for (int call = 0; call < 2; ++call) CHECK(elements(run(program, x)) == Floats{120, 482});
  CHECK(elements(x) == Floats{1, 2});
}

TEST_CASE("the passes keep the results of seeded random graphs") {
  const std::vector<std::string> ops = {"AddV2", "Sub",  "Mul",     "Maximum",
                                        "Neg",   "Tanh", "Identity"};
  std::mt19937 random(5);
  for (int round = 0; round < 100; ++round) {
    Graph graph = {{constant("c", tfe::tensor<float>({0.5, -1, 2})), constant("d", number(0.25))}};
    std::vector<std::string> names = {"x", "c", "d"};
    for (int i = 0; i < 25; ++i) {
      const std::size_t op = random() % ops.size();
      std::vector<std::string> inputs = {names[random() % names.size()]};
      if (op < 4) inputs.push_back(names[random() % names.size()]);
      graph.nodes.push_back(
          node(names.emplace_back(i == 24 ? "y" : "n" + std::to_string(i)), ops[op], inputs));
    }
    const auto x = tfe::tensor<float>({0.1F, 0.7F, -0.3F});
    REQUIRE_THAT(run(compile(graph), x),
                 AllClose(run(compile(graph, tfe::GraphPasses::none()), x)));
  }
}

TEST_CASE("one error lists all that a program lacks, and nothing that it doesn't reach") {
  Graph graph = {{node("a", "Mystery", {"x"}), node("unreached", "Elsewhere"),
                  node("b", "Conv2D", {"a", "a"}, {{"T", tfe::DType::String}}),
                  node("y", "f", {"b"})}};
  define(graph, "f", {node("idle", "Idle", {"p"}), node("inner", "Riddle", {"p"})}, "inner");
  const Programs program = compile(graph);
  REQUIRE(tfe::code_of(program) == Code::Unimplemented);
  CHECK(program.error().message().ends_with(": dtype string in op Conv2D, op Mystery, op Riddle"));
}

TEST_CASE("the error names what calls and loops hide, and options that an op doesn't know") {
  Graph graph = {{node("call", "f", {"x"}),
                  node("loop", "While", {"x"},
                       {{"cond", tfe::FunctionName{"cond"}}, {"body", tfe::FunctionName{"body"}}}),
                  node("plain", "Neg", {"call"}, {{"quick", false}, {"_note", true}}),
                  node("y", "Abs", {"plain", "^loop"}, {{"sideways", true}})}};
  graph.nodes[0].unsupported = "dtype qint8";
  define(graph, "f", {node("inner", "Riddle", {"p"})}, "inner");
  define(graph, "cond", {}, "p");
  graph.functions["body"] = std::make_shared<FunctionBody>(
      FunctionBody{"body", {{"p"}}, {{"r"}}, {node("effect", "Mystery")}, {{"p"}}, {"effect"}});
  CHECK_THAT(compile(graph), FailsWith(Code::Unimplemented,
                                       ": attribute sideways in op Abs, op Mystery, op Riddle"));
}

TEST_CASE("a queue of strings is among what a program lacks") {
  const std::vector types = {tfe::DType::String};
  CHECK_THAT(compile({{node("y", "FIFOQueueV2", {}, {{"component_types", types}})}}),
             FailsWith(Code::Unimplemented, "lacks: dtype string in op FIFOQueueV2"));
}

TEST_CASE("each call of a function has its own loops of TensorFlow 1") {
  Graph graph = {{node("once", "f", {"x"}), node("y", "f", {"once"})}};
  define(graph, "f",
         {node("enter", "Enter", {"p"}, {{"frame_name", "loop"}}),
          node("merge", "Merge", {"enter", "next"}), node("switch", "Switch", {"merge", "merge"}),
          node("step", "ZerosLike", {"switch:1"}), node("next", "NextIteration", {"step"}),
          node("exit", "Exit", {"switch"}), node("end", "Exp", {"exit"})},
         "end");
  CHECK_THAT(run(compile(graph), number(3)), AllEqual(1.0F));
}

TEST_CASE("a function's result can't be a list") {
  Graph graph = {{node("y", "While", {"x"},
                       {{"cond", tfe::FunctionName{"f"}}, {"body", tfe::FunctionName{"f"}}})}};
  graph.functions["f"] = std::make_shared<FunctionBody>(FunctionBody{
      "f", {{"p"}}, {{"r"}}, {node("none", "IdentityN")}, {{"none", Edge::whole_port, "output"}}});
  CHECK_THAT(compile(graph), FailsWith(Code::InvalidArgument, "must be one tensor, got 0"));
}

TEST_CASE("a gradient that a graph op would cut is an error for whoever asks for it") {
  const auto x = tfe::unwrap(tfe::tensor<float>({0.25F, 0.5F, 0.75F}));
  const auto top = tfe::full<float>({3}, 0.6F);
  const auto gradient_through = [&](const std::string& op, const std::vector<std::string>& inputs) {
    const Programs program = compile(
        {{constant("c", number(0.5F)), constant("top", top), node("zeros", "ZerosLike", {"top"}),
          node("a", op, inputs), node("y", "AddV2", {"a", "x"})}});
    tfe::GradientTape tape;
    tape.watch(x);
    tape.watch(*top);
    const auto y = run(program, x);
    REQUIRE_THAT(y, IsOk());
    return tape.gradient(tfe::sum(y), x);
  };
  for (const std::string op : {"Ndtri", "BesselI0", "RGBToHSV", "PreventGradient"}) {
    CHECK_THAT(gradient_through(op, {"x"}), FailsWith(Code::NotFound, "no rule for " + op));
  }
  CHECK_THAT(gradient_through("QuantizeAndDequantizeV4", {"x", "c", "c"}),
             FailsWith(Code::NotFound, "no rule"));
  CHECK_THAT(gradient_through("FakeQuantWithMinMaxVarsPerChannel", {"x", "zeros", "x"}),
             FailsWith(Code::NotFound, "no rule"));
  CHECK(elements(gradient_through("FakeQuantWithMinMaxVarsPerChannel", {"x", "zeros", "top"})) ==
        Floats{2, 2, 1});
  CHECK(elements(gradient_through("Ndtri", {"c"})) == Floats{1, 1, 1});
  CHECK(elements(gradient_through("HSVToRGB", {"x"})) == Floats{1, 1, 1});
  CHECK(elements(gradient_through("DeepCopy", {"x"})) == Floats{2, 2, 2});
}

TEST_CASE("malformed graphs are refused") {
  CHECK_THAT(compile({{node("a", "Neg", {"y"}), node("y", "Neg", {"a"})}}),
             FailsWith(Code::InvalidArgument, "cycle"));
  CHECK_THAT(compile({{node("y", "Neg", {"absent"})}}), FailsWith(Code::InvalidArgument, "absent"));
  CHECK_THAT(compile({{node("y", "Neg", {"x", "x"})}}),
             FailsWith(Code::InvalidArgument, "1 inputs, got 2"));
  CHECK_THAT(compile({{node("y", "Exit", {"x"})}}), FailsWith(Code::InvalidArgument, "in no loop"));
  CHECK_THAT(compile({{node("y", "Placeholder")}}),
             FailsWith(Code::InvalidArgument, "must be fed"));
  CHECK_THAT(run(compile({{node("a", "Neg", {"x"}), node("y", "Neg", {"a:3"})}}), number(1)),
             FailsWith(Code::InvalidArgument, "output 3"));
  CHECK_THAT(run(compile({{constant("i", tfe::tensor<int>({1})), node("y", "Mul", {"x", "i"})}}),
                 number(1)),
             FailsWith(Code::InvalidArgument, "got int32, in node \"y\""));
}

TEST_CASE("calls that recur, nest too deep or multiply are refused") {
  const auto tower = [](int height, bool doubles) {
    Graph graph = {{node("y", "f0", {"x"})}};
    for (int i = 0; i < height; ++i) {
      const std::string next = i + 1 < height ? "f" + std::to_string(i + 1) : "Neg";
      // The wide attribute brings the limit near, so that the test is quick.
      define(graph, "f" + std::to_string(i),
             {node("a", next, {"p"}, {{"_", std::string(100'000, ' ')}}),
              node("b", doubles ? next : "Neg", {"a"})},
             "b");
    }
    return graph;
  };
  CHECK_THAT(run(compile(tower(60, false)), number(1)), AllEqual(-1.0F));
  CHECK_THAT(compile(tower(70, false)), FailsWith(Code::ResourceExhausted, "nested more than 64"));
  CHECK_THAT(compile(tower(50, true)), FailsWith(Code::ResourceExhausted, "1000000 nodes"));
  Graph circle = {{node("y", "f", {"x"})}};
  define(circle, "f", {node("again", "f", {"p"})}, "again");
  CHECK_THAT(compile(circle), FailsWith(Code::InvalidArgument, "calls itself"));
}

TEST_CASE("a long chain of nodes needs no deep stack") {
  Graph graph = {{node("n0", "Neg", {"x"}), node("y", "Identity", {"n19999"})}};
  for (int i = 1; i < 20'000; ++i) {
    graph.nodes.push_back(node("n" + std::to_string(i), i % 100 == 0 ? "Neg" : "Identity",
                               {"n" + std::to_string(i - 1)}));
  }
  CHECK_THAT(run(compile(graph), number(3)), AllEqual(3.0F));
}

TEST_CASE("a stop request ends either kind of endless loop, and the program works afterwards") {
  Graph functional = {
      {node("y", "While", {"x"},
            {{"cond", tfe::FunctionName{"cond"}}, {"body", tfe::FunctionName{"body"}}})}};
  define(functional, "cond", {}, "p");
  define(functional, "body", {node("step", "Counted", {"p"})}, "step");
  const Graph frames = {{node("enter", "Enter", {"x"}, {{"frame_name", "loop"}}),
                         node("merge", "Merge", {"enter", "next"}),
                         node("switch", "Switch", {"merge", "merge"}),
                         node("step", "Counted", {"switch:1"}),
                         node("next", "NextIteration", {"step"}), node("y", "Exit", {"switch"})}};
  for (const Graph& graph : {functional, frames}) {
    const Programs program = compile(graph);
    std::stop_source source;
    counted_runs = 0;
    stop_on_count = &source;
    {
      const tfe::StopScope scope(source.get_token());
      CHECK_THAT(run(program, number(1)), FailsWith(Code::Cancelled));
    }
    stop_on_count = nullptr;
    CHECK(counted_runs == 1000);
    CHECK_THAT(run(program, number(0)), AllEqual(0.0F));
  }
}

TEST_CASE("threads run one program while its variable changes") {
  const auto weight = tfe::unwrap(tfe::variable(number(0)));
  const Programs program =
      compile({{node("v", "Const", {}, {{"value", weight.resource()}}), read("w", {"v"}),
                node("size", "Shape", {"x"}), node("all", "Fill", {"size", "w"}),
                node("y", "AddV2", {"x", "all"})}});
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int size = 1; size <= 4; ++size) {
      threads.emplace_back([&, size] {
        for (int call = 0; call < 200; ++call) {
          if (size == 1) wrong += weight.assign_add(1.0F) ? 0 : 1;
          const float least = tfe::unwrap(tfe::item(weight));
          const Floats y = elements(run(program, tfe::zeros<float>({size})));
          wrong += std::ssize(y) == size && y[0] >= least ? 0 : 1;
        }
      });
    }
  }
  CHECK(wrong == 0);
}

}  // namespace executor_test

#include <chrono>
#include <fstream>
#include <future>
#include <stop_token>
#include <string>
#include <tfe/graph/session.hpp>
#include <tfe/io/npy.hpp>
#include <tfe/resources.hpp>
#include <tfe/runtime/strings.hpp>
#include <thread>
#include <vector>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace session_test {

using namespace test;
using namespace std::chrono_literals;
using tfe::Code;
using tfe::GraphDef;
using tfe::Session;
using Names = std::vector<std::string>;

std::string attr(const std::string& name, const std::string& value) {
  return "attr { key: '" + name + "' value { " + value + " } } ";
}

std::string type(const std::string& name, const std::string& dtype = "FLOAT") {
  return attr(name, "type: DT_" + dtype);
}

std::string node(const std::string& name, const std::string& op, const Names& inputs = {},
                 const std::string& attrs = type("T")) {
  std::string text = "node { name: '" + name + "' op: '" + op + "' ";
  for (const std::string& input : inputs) text += "input: '" + input + "' ";
  return text + attrs + "}\n";
}

std::string constant(const std::string& name, int value, const std::string& attrs = "") {
  const std::string tensor = "tensor { dtype: DT_FLOAT float_val: " + std::to_string(value) + " }";
  return node(name, "Const", {}, type("dtype") + attr("value", tensor) + attrs);
}

std::string placeholder(const std::string& name, const std::string& attrs = type("dtype")) {
  return node(name, "Placeholder", {}, attrs);
}

std::string shared(const std::string& name) { return attr("shared_name", "s: '" + name + "'"); }

/// "bump" adds one to "v", once "init" has made it 0.
std::string counter(const std::string& name) {
  return node("v", "VariableV2", {}, type("dtype") + attr("shape", "shape {}") + shared(name)) +
         constant("zero", 0) + constant("one", 1) + node("init", "Assign", {"v", "zero"}) +
         node("bump", "AssignAdd", {"v", "one"});
}

std::string queue(const std::string& name) {
  const std::string floats = "list { type: DT_FLOAT }";
  return node("q", "FIFOQueueV2", {},
              attr("component_types", floats) + attr("capacity", "i: 1") + shared(name)) +
         placeholder("arg_tensor_enqueue_3") +
         node("fifo_queue_enqueue_3", "QueueEnqueueV2", {"q", "arg_tensor_enqueue_3"},
              attr("Tcomponents", floats)) +
         node("fifo_queue_dequeue_3", "QueueDequeueV2", {"q"}, attr("component_types", floats));
}

/// Consumers come first.
std::string arithmetic() {
  return node("y", "Mul", {"sum:0", "a"}) + node("sum", "AddV2", {"x", "a"}) + constant("a", 2) +
         placeholder("x");
}

Session session_of(const std::string& text, const tfe::SessionOptions& options = {}) {
  const Session session = tfe::unwrap(Session::create(options));
  tfe::unwrap(session.import_graph(GraphDef::parse(text), {}));
  return session;
}

float value(const tfe::Result<tfe::AnyTensor>& tensor) {
  return only(tfe::as<float>(tfe::unwrap(tensor)));
}

float fetch(const Session& session, const std::string& name, const tfe::NamedTensors& feeds = {}) {
  return value(tfe::unwrap(session.run(feeds, {name})).at(0));
}

auto scalar(float number) { return tfe::full<float>({}, number); }

TEST_CASE("a session runs only what its fetches and targets need") {
  const Session session =
      session_of(arithmetic() + counter("") + node("after", "Identity", {"a", "^bump"}));
  CHECK(fetch(session, "y:0", {{"x", scalar(3)}}) == 10);
  CHECK(fetch(session, "a") == 2);
  CHECK(fetch(session, "y", {{"sum", scalar(7)}}) == 14);
  CHECK(fetch(session, "sum", {{"sum:0", scalar(7)}}) == 7);
  CHECK(tfe::unwrap(session.run({}, {"a", "one", "a"})).size() == 3);

  check_fails(session.run({}, {"v"}), Code::FailedPrecondition, "never initialised");
  CHECK(tfe::unwrap(session.run({}, {}, {"init"})).empty());
  CHECK(fetch(session, "bump") == 1);
  CHECK(fetch(session, "after") == 2);
  CHECK(fetch(session, "v") == 2);
}

TEST_CASE("a session refuses bad feeds and fetches") {
  const std::string pair = attr("shape", "shape { dim { size: -1 } dim { size: 2 } }");
  const Session session = session_of(arithmetic() + placeholder("p", type("dtype") + pair));
  const auto one = scalar(1);
  check_invalid(session.run({}, {"y"}), "x");
  check_invalid(session.run({{"x", one}}, {}), "at least one fetch or target");
  check_invalid(session.run({{"x", tfe::zeros<int>({})}}, {"y"}),
                "must be float32 [...], got int32");
  check_invalid(session.run({{"sum", tfe::zeros<int>({})}}, {"y"}), "must be float32");
  check_invalid(session.run({{"p", one}}, {"p"}), "must be float32 [-1,2], got float32 []");
  check_invalid(session.run({{"z", one}}, {"a"}), "placeholders are \"x\" float32");
  check_invalid(session.run({{"x", one}, {"x:0", one}}, {"y"}), "fed twice");
  check_invalid(session.run({}, {"a:1"}), "no output 1");
  check_fails(session.run({}, {"summ"}), Code::NotFound, "did you mean \"sum\"");
  check_fails(session.run({}, {}, {"absent"}), Code::NotFound, "no node named \"absent\"");
  check_invalid(session.run({{"x", tfe::zeros<float>({-3})}}, {"y"}), "negative");
  CHECK_THAT(session.run({{"p", tfe::zeros<float>({5, 2})}}, {"p"}), IsOk());
}

TEST_CASE("a session's runs overlap while its graph grows and its programs are evicted") {
  const Session session = session_of(arithmetic() + counter(""), {.cached_programs = 2});
  REQUIRE_THAT(session.run({}, {}, {"init"}), IsOk());
  const auto work = [&](int id) {
    const std::string name = "more" + std::to_string(id);
    bool right = session.extend(GraphDef::parse(node(name, "Neg", {"y"}))).has_value();
    for (int i = 0; i < 20 && right; ++i) {
      right = fetch(session, name, {{"x", scalar(1)}}) == -6 && session.run({}, {}, {"bump"});
    }
    return right;
  };
  std::vector<std::future<bool>> workers(4);
  int id = 0;
  for (auto& worker : workers) worker = std::async(std::launch::async, work, id++);
  for (auto& worker : workers) CHECK(worker.get());
  CHECK(fetch(session, "v") == 80);
}

TEST_CASE("a session shares named variables and queues with eager code") {
  tfe::Context<tfe::Cpu> context({.threads = 1});
  const auto device = context.device<tfe::Cpu>();
  const std::string by_handle =
      node("h", "VarHandleOp", {}, type("dtype") + attr("shape", "shape {}") + shared("count")) +
      node("read", "ReadVariableOp", {"h"}, type("dtype"));
  const Session session =
      session_of(counter("count") + queue("jobs") + by_handle, {.device = device});
  const auto count = tfe::unwrap(tfe::named_variable("count", tfe::full<float>({}, 5, device)));
  CHECK(fetch(session, "read") == 5);
  CHECK(fetch(session, "bump") == 6);
  CHECK(only(count) == 6);
  REQUIRE_THAT(count.assign(9.0F), IsOk());
  CHECK(fetch(session, "read") == 9);

  const Session other = session_of(queue("jobs"), {.device = device});
  REQUIRE_THAT(session.enqueue_named_tensor(3, count), IsOk());
  CHECK(value(other.dequeue_named_tensor(3)) == 9);
}

TEST_CASE("a session's named queues block until they can go on") {
  const Session session = session_of(queue(""));
  auto producer = std::async(std::launch::async, [&] {
    return session.enqueue_named_tensor(3, scalar(1)) && session.enqueue_named_tensor(3, scalar(2));
  });
  CHECK(value(session.dequeue_named_tensor(3)) == 1);
  CHECK(value(session.dequeue_named_tensor(3)) == 2);
  CHECK(producer.get());
  check_fails(session.dequeue_named_tensor(4), Code::NotFound, "fifo_queue_dequeue_4");
}

TEST_CASE("timeouts, stop tokens and closing end a session's runs") {
  const Session session = session_of(queue("") + constant("a", 2));
  check_fails(session.dequeue_named_tensor(3, {.timeout = 5ms}), Code::DeadlineExceeded, "timeout");
  const Session hasty = session_of(queue(""), {.timeout = 5ms});
  check_fails(hasty.dequeue_named_tensor(3), Code::DeadlineExceeded, "timeout");
  CHECK_THAT(session.run({}, {"a"}, {}, {.timeout = 1h}), IsOk());

  std::stop_source source;
  const auto wait = [&](const std::stop_token& token) {
    return tfe::code_of(session.dequeue_named_tensor(3, {.stop_token = token, .timeout = 1h}));
  };
  auto stopped = std::async(std::launch::async, wait, source.get_token());
  auto closed = std::async(std::launch::async, wait, std::stop_token());
  std::this_thread::sleep_for(10ms);
  source.request_stop();
  CHECK(stopped.get() == Code::Cancelled);
  session.close();
  CHECK(closed.get() == Code::Cancelled);
  check_fails(session.run({}, {"a"}), Code::Cancelled, "closed");
  check_fails(session.extend(GraphDef::parse(constant("b", 1))), Code::Cancelled, "closed");
}

TEST_CASE("a failed import leaves the graph as it was") {
  const Session session = session_of(constant("a", 2));
  const auto add = [&](const std::string& text, const tfe::ImportOptions& options = {}) {
    return session.import_graph(GraphDef::parse(constant("c", 1) + text), options);
  };
  const auto invalid = [](const std::string& text) {
    return FailsWith(Code::InvalidArgument, text);
  };
  const std::string integer = placeholder("i", type("dtype", "INT32"));
  CHECK_THAT(add(node("b", "Nonesuch")), FailsWith(Code::NotFound, "Nonesuch"));
  CHECK_THAT(add(constant("c", 3)), invalid("two nodes are named \"c\""));
  CHECK_THAT(add(constant("a", 3)), invalid("already has a node named \"a\""));
  CHECK_THAT(add(node("b", "Neg", {"absent"})), invalid("unknown input, \"absent\""));
  CHECK_THAT(add(node("b", "Neg", {"a"})), invalid("unknown input, \"a\""));
  CHECK_THAT(add(node("b", "Neg", {"c", "^absent"})), invalid("unknown input"));
  CHECK_THAT(add(node("b", "Neg", {"c:1"})), invalid("no output 1"));
  CHECK_THAT(add(node("b", "Neg", {"c", "c"})), invalid("takes 1 inputs, got 2"));
  CHECK_THAT(add(node("b", "Neg", {"d"}) + node("d", "Neg", {"c", "^b"})), invalid("cycle"));
  CHECK_THAT(add(integer + node("b", "Neg", {"i"})),
             invalid("must be float32, but \"i:0\" is int32"));
  CHECK_THAT(add(integer + node("b", "Mul", {"c", "i"}, "")), invalid("must be float32"));
  CHECK_THAT(add(node("e", "Less", {"c", "c"}) + node("b", "Neg", {"e"})), invalid("is bool"));
  CHECK_THAT(add("", {.return_tensors = {"absent"}}), invalid("return tensor \"absent\""));
  CHECK_THAT(add("", {.return_tensors = {"c:2"}}), invalid("no output 2"));
  CHECK_THAT(add("", {.input_map = {{"c", "absent"}}}), invalid("which the session lacks"));
  CHECK_THAT(add("", {.input_map = {{"^c", "a"}}}), invalid("a control input and a tensor"));
  CHECK_THAT(add("", {.control_dependencies = {"absent"}}), invalid("to depend on"));
  CHECK(session.graph().node_names() == Names{"a"});
}

TEST_CASE("an import may prefix or uniquify its names") {
  const Session session = session_of(constant("a", 5));
  const auto graph = GraphDef::parse(node("b", "Neg", {"a", "^a_1"}) + constant("a", 2) +
                                     constant("a_1", 3, attr("_class", "list { s: 'loc:@a' }")));
  const auto add = [&](tfe::ImportOptions options) {
    options.return_tensors = {"a", "b:0"};
    return tfe::unwrap(session.import_graph(graph, options)).return_tensors;
  };
  CHECK(add({.prefix = "p"}) == Names{"p/a:0", "p/b:0"});
  CHECK(fetch(session, "p/b") == -2);
  const tfe::detail::Graph grown = tfe::detail::graph_of(session.graph());
  CHECK(tfe::detail::required_attr<Names>(grown.nodes.back().attrs, "_class") == Names{"loc:@p/a"});
  check_invalid(session.import_graph(graph, {.prefix = "p"}), "already has a node named \"p/b\"");
  CHECK(add({.prefix = "p", .uniquify = true}) == Names{"p_1/a:0", "p_1/b:0"});
  CHECK(add({.uniquify = true}) == Names{"a_2:0", "b:0"});
  CHECK(add({.uniquify = true}) == Names{"a_3:0", "b_1:0"});
  CHECK(fetch(session, "b_1") == -2);
}

TEST_CASE("an import may read the session's tensors and wait for its nodes") {
  const Session session = session_of(counter("") + constant("ten", 10));
  REQUIRE_THAT(session.run({}, {}, {"init"}), IsOk());
  const tfe::ImportResult result = tfe::unwrap(session.import_graph(
      GraphDef::parse(arithmetic()),
      {.input_map = {{"a:0", "ten"}, {"a:3", "ten"}, {"absent", "ten"}, {"^gone", "^ten"}},
       .control_dependencies = {"bump"},
       .return_tensors = {"a"}}));
  CHECK(result.unused_input_map_keys == Names{"^gone", "a:3", "absent"});
  CHECK(result.return_tensors == Names{"ten:0"});
  CHECK(fetch(session, "a") == 2);
  CHECK(fetch(session, "v") == 1);
  CHECK(fetch(session, "y", {{"x", scalar(1)}}) == 110);
}

TEST_CASE("colocation and unknown ops can be let through") {
  const Session session = tfe::unwrap(Session::create());
  const std::string stray = constant("a", 2, attr("_class", "list { s: 'loc:@x' }"));
  const auto graph =
      GraphDef::parse(stray + node("b", "Nonesuch", {"a"}) + node("c", "Neg", {"b:4"}));
  check_invalid(session.import_graph(GraphDef::parse(stray)), "colocated with \"x\"");
  REQUIRE_THAT(
      session.import_graph(graph, {.validate_colocation = false, .allow_unknown_ops = true}),
      IsOk());
  for (const Session& each : {session, tfe::unwrap(Session::load(graph))}) {
    CHECK(fetch(each, "a") == 2);
    CHECK(fetch(each, "c", {{"b:4", scalar(3)}}) == -3);
    check_fails(each.run({}, {"c"}), Code::Unimplemented, "Nonesuch");
  }
}

TEST_CASE("an import may repeat a function, but not replace it") {
  const auto calling = [](const std::string& op) {
    return GraphDef::parse(constant("a", 3) + node("b", "f", {"a"}, "") +
                           "library { function { signature { name: 'f' input_arg { name: 'x' type: "
                           "DT_FLOAT } output_arg { name: 'y' type: DT_FLOAT } } node_def { name: "
                           "'n' op: '" +
                           op + "' input: 'x' } ret { key: 'y' value: 'n:y:0' } } }");
  };
  const Session session = tfe::unwrap(Session::load(calling("Square")));
  REQUIRE_THAT(session.import_graph(calling("Square"), {.prefix = "p"}), IsOk());
  CHECK(fetch(session, "p/b") == 9);
  check_invalid(session.import_graph(calling("Neg"), {.prefix = "q"}), "another function named");
}

TEST_CASE("frozen graphs pass the import's checks, and run side by side") {
  const std::string folder = TESTS_FOLDER "/models/frozen_cnn/";
  const Session session = tfe::unwrap(Session::create());
  const auto expected = tfe::unwrap(tfe::load_npy<float>(folder + "outputs/Identity.npy"));
  for (const std::string name : {"graph.pb", "graph.pbtxt"}) {
    REQUIRE_THAT(session.import_graph(GraphDef::load(folder + name), {.prefix = name}), IsOk());
    const tfe::NamedTensors feeds = {{name + "/image", tfe::load_npy(folder + "inputs/image.npy")}};
    const auto outputs = tfe::unwrap(session.run(feeds, {name + "/Identity"}));
    CHECK_THAT(outputs[0], AllClose(expected, {.rtol = 1e-4, .atol = 1e-5}));
  }
  const auto loops = GraphDef::load(TESTS_FOLDER "/models/tf1_control_flow/graph.pb");
  CHECK_THAT(session.import_graph(loops), IsOk());
  CHECK_THAT(session.import_graph(loops, {.uniquify = true}), IsOk());
}

TEST_CASE("a session reads files only in the folder that it was given") {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "note") << "hello";
  const std::string text =
      placeholder("path", type("dtype", "STRING")) + node("text", "ReadFile", {"path"}, "");
  const tfe::NamedTensors note = {{"path", tfe::string_tensor({"note"}, {})}};
  check_fails(session_of(text).run(note, {"text"}), Code::PermissionDenied, "may read no files");
  const auto read = tfe::unwrap(session_of(text, {.folder = folder.path()}).run(note, {"text"}));
  CHECK(tfe::unwrap(tfe::to_strings(read[0])) == Names{"hello"});
}

TEST_CASE("a graph's assertion has its message, and it prints to no file") {
  const std::string text = placeholder("text", type("dtype", "STRING"));
  const Session session =
      session_of(text + placeholder("ok", type("dtype", "BOOL")) + placeholder("x") +
                 node("check", "Assert", {"ok", "text", "x"},
                      attr("T", "list { type: [DT_STRING, DT_FLOAT] }")) +
                 node("quiet", "Print", {"x", "x"}, type("T") + attr("first_n", "i: 0")) +
                 node("print", "PrintV2", {"text"}, attr("output_stream", "s: 'file://note'")));
  const tfe::NamedTensors feeds = {{"ok", tfe::zeros<bool>({})},
                                   {"text", tfe::string_tensor({"too big"}, {})},
                                   {"x", counting({5})}};
  check_invalid(session.run(feeds, {}, {"check"}), "assertion failed: [too big] [0 1 2...]");
  check_fails(session.run(feeds, {}, {"print"}), Code::PermissionDenied,
              "only to stdout or stderr");
  CHECK(fetch(session, "quiet", {{"x", scalar(4)}}) == 4);
}

}  // namespace session_test

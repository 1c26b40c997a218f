#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <tfe/graph/formats/read.hpp>
#include <vector>

#include "graph/format_checks.hpp"

namespace formats_test {

using namespace test;
using namespace test::formats;
using namespace std::string_literals;
using tfe::Code;
using tfe::DType;
using tfe::Shape;
using tfe::detail::Edge;
using tfe::detail::Graph;
using tfe::detail::Node;
using tfe::detail::read_graph_def;
using tfe::detail::read_saved_model;

Node named(const std::vector<Node>& nodes, std::string_view name) {
  const auto found = std::ranges::find(nodes, name, &Node::name);
  REQUIRE(found != nodes.end());
  return *found;
}

template <class Member>
Member attr(const Node& node, std::string_view name) {
  return tfe::unwrap(tfe::detail::required_attr<Member>(node.attrs, name));
}

tfe::AnyTensor value_of(const Node& node) { return attr<tfe::AnyTensor>(node, "value"); }

std::string node_text(std::string_view value) {
  return fmt::format("node {{ name: 'c' op: 'Const' attr {{ key: 'value' value {{ {} }} }} }}",
                     value);
}

std::string constant_text(std::string_view dtype, std::int64_t size, std::string_view values = "") {
  return node_text(fmt::format("tensor {{ dtype: {} tensor_shape {{ dim {{ size: {} }} }} {} }}",
                               dtype, size, values));
}

Node only_node(const std::string& file) { return tfe::unwrap(read_graph_def(file)).nodes.at(0); }

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST_CASE("a GraphDef's constants of every dtype repeat their last value") {
  const Graph graph = tfe::unwrap(read_graph_def(fixture(GENERATE("graph.pb", "graph.pbtxt"))));
  const auto check = [&]<class T>(T first, T rest) {
    const Node node = named(graph.nodes, tfe::name_of(tfe::dtype_of<T>));
    INFO(node.name);
    CHECK((held<T>(value_of(node)) == std::vector<T>{first, rest, rest}));
  };
  check(std::int8_t{1}, std::int8_t{-2});
  check(std::int16_t{1}, std::int16_t{-2});
  check(1, -2);
  check(std::int64_t{1}, std::int64_t{-2});
  check(std::uint8_t{1}, std::uint8_t{UINT8_MAX});
  check(std::uint16_t{1}, std::uint16_t{UINT16_MAX});
  check(1U, UINT32_MAX);
  check(std::uint64_t{1}, UINT64_MAX);
  check(tfe::float16(1.0F), tfe::float16(-2.0F));
  check(tfe::bfloat16(1.0F), tfe::bfloat16(-2.0F));
  check(1.0F, -2.0F);
  check(1.0, -2.0);
  check(tfe::complex64(1), tfe::complex64(2, -3));
  check(tfe::complex128(1), tfe::complex128(2, -3));
  check(false, true);
  CHECK(*tfe::to_strings(value_of(named(graph.nodes, "string"))) ==
        Strings{"", "\0\xff\"'\n"s, "\0\xff\"'\n"s});
  CHECK(held<float>(value_of(named(graph.nodes, "content"))) ==
        Floats{0.1F, -infinity, 1e-45F, 3.4028235e38F});
  CHECK(named(graph.nodes, "quantised").unsupported == "dtype qint32");
}

TEST_CASE("a GraphDef's edges, attributes and functions are read") {
  const Graph graph = tfe::unwrap(read_graph_def(fixture(GENERATE("graph.pb", "graph.pbtxt"))));
  CHECK(graph.producer == 2129);
  const Node leaky = named(graph.nodes, "leaky");
  CHECK(leaky.op == "LeakyRelu");
  CHECK(leaky.inputs == std::vector<Edge>{{"split", 1}});
  CHECK(leaky.controls == Strings{"x"});
  CHECK(attr<float>(leaky, "alpha") == 0.25F);
  CHECK(attr<Shape>(named(graph.nodes, "x"), "shape") == Shape{-1, 4});
  CHECK(attr<Int64s>(named(graph.nodes, "row"), "squeeze_dims") == Int64s{-2});

  const Node call = named(graph.nodes, "PartitionedCall");
  CHECK(attr<std::vector<DType>>(call, "Tout") == std::vector{DType::Int32});
  CHECK(call.attrs.contains("_read_only_resource_inputs"));
  CHECK_FALSE(call.attrs.contains("_collective_manager_ids"));
  const auto function = graph.functions.at(attr<tfe::FunctionName>(call, "f").name);
  CHECK(function->parameters.at(0).name == "x");
  CHECK(function->results.at(0).dtype == DType::Int32);
  CHECK(named(function->nodes, "top").inputs == std::vector<Edge>{{"x"}, {"top/k", 0, "output"}});
  CHECK(function->returns == std::vector<Edge>{{"Identity", 0, "output"}});

  const std::string start = "library { function { signature { name: 'f' output_arg { name: 'y' } }";
  const Graph ports = tfe::unwrap(read_graph_def(
      start + "ret { key: 'y' value: 'a:b' } control_ret { key: 'k' value: 'c' } } }"));
  CHECK(ports.functions.at("f")->returns == std::vector<Edge>{{"a", Edge::whole_port, "b"}});
  CHECK(ports.functions.at("f")->control_returns == Strings{"c"});
  CHECK_THAT(read_graph_def(start + "} }"),
             FailsWith(Code::DataLoss, "\"f\": nothing is returned"));
}

TEST_CASE("a TensorFlow 2 SavedModel's variables go by the names of their handles") {
  const auto meta =
      tfe::unwrap(read_saved_model(fixture(GENERATE("tf2_model.pb", "tf2_model.pbtxt")))).at(0);
  CHECK(meta.tags == Strings{"serve"});
  CHECK(meta.tensorflow_version.starts_with("2."));
  CHECK(meta.filename_tensor == "saver_filename:0");
  REQUIRE(meta.assets.size() == 1);
  CHECK(meta.assets[0].filename == "words.txt");
  REQUIRE(meta.variables.size() == 2);
  for (const auto& [name, trainable] : meta.variables) {
    CHECK(attr<Shape>(named(meta.graph.nodes, name), "shape") == (trainable ? Shape{2} : Shape{}));
  }
  CHECK(meta.variables[0].trainable != meta.variables[1].trainable);

  const auto& signature = meta.signatures.at("serving_default");
  CHECK(signature.inputs.at("x").name == "serving_default_x:0");
  CHECK(signature.inputs.at("x").shape == Shape{-1, 2});
  CHECK(signature.outputs.at("y").is_sparse);
  CHECK(signature.outputs.at("y").components.at(1).name == "StatefulPartitionedCall:1");
}

TEST_CASE("a TensorFlow 1 SavedModel's collections give its assets and variables") {
  const auto meta =
      tfe::unwrap(read_saved_model(fixture(GENERATE("tf1_model.pb", "tf1_model.pbtxt")))).at(0);
  CHECK(meta.tags == Strings{"serve", "gpu"});
  CHECK(meta.restore_op == "save/restore_all");
  CHECK(meta.node_lists.at("saved_model_main_op") == Strings{"main"});
  CHECK(meta.assets.at(0).tensor == "words:0");
  REQUIRE(meta.variables.size() == 2);
  for (const auto& [name, trainable] : meta.variables)
    CHECK(name == (trainable ? "weight" : "step"));
  const auto& parts = meta.signatures.at("predict").inputs.at("x").components;
  CHECK(parts.at(0).name == "x/indices:0");
  CHECK(parts.at(1).dtype == DType::Float32);
  CHECK(parts.at(2).shape == Shape{2});
}

TEST_CASE("a signature's defaults and composite tensors are read") {
  const auto graphs = tfe::unwrap(read_saved_model(R"(meta_graphs { signature_def { key: "s" value {
      defaults { key: "x" value { dtype: DT_FLOAT float_val: 5 } }
      inputs { key: "r" value { composite_tensor {
        type_spec { type_spec_class: RAGGED_TENSOR_SPEC }
        components { name: "values:0" } components { name: "splits:0" dtype: DT_INT64 } } } } } } })"));
  const auto& signature = graphs.at(0).signatures.at("s");
  CHECK(held<float>(signature.defaults.at("x")) == Floats{5});
  CHECK_FALSE(signature.inputs.at("r").is_sparse);
  CHECK(signature.inputs.at("r").components.at(1).dtype == DType::Int64);
}

TEST_CASE("the text format's other spellings and encodings are read") {
  const std::string plain = fixture("by_hand.pbtxt");
  std::string windows = "\xef\xbb\xbf";
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char letter : plain) {
    windows += letter == '\n' ? "\r\n" : std::string(1, letter);
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  for (const std::string& text : {plain, windows, little, big}) {
    const Node node = only_node(text);
    CHECK(node.name == "ab");
    CHECK(value_of(node).shape() == Shape{2, 4});
    CHECK(held<float>(value_of(node)) == Floats{1, -5, 2.5F, infinity, -infinity, 0, 3, 3});
    CHECK(attr<std::string>(node, "text") == "AA\a?é😀😀#");
    CHECK(attr<std::vector<bool>>(node, "flags") ==
          std::vector{true, true, true, true, false, false, false, false});
    CHECK(attr<std::int64_t>(node, "least") == INT64_MIN);
    CHECK(std::isnan(attr<float>(node, "nan")));
    CHECK(attr<DType>(node, "reference") == DType::Int64);
  }
  CHECK(tfe::unwrap(read_graph_def("# Nothing.\n")).nodes.empty());
}

TEST_CASE("an error in the text format has a line and a column") {
  const auto check = [](const std::string& text, const std::string& message) {
    CHECK_THAT(read_graph_def(text), FailsWith(Code::DataLoss, message));
  };
  check("node {\r\n name: 'é' op: Add }", "line 2, column 16: expected a string in quotes");
  check("\nnode { name: 'a\n' }", "line 2, column 14: the string has no closing quote");
  check("node { name: 'a'", "line 1, column 6: this message is never closed");
  check("node { name: 'a' >", "expected the name of a field");
  check("node { name: '\\q' }", "column 15: expected a valid escape");
  check("node { name: '\\400' }", "a valid escape");
  check("node { name: '\\ud83d' }", "a valid escape");
  check("\x1b[1mnode {}", "line 1, column 1: expected the name of a field, got \"\\x1b[1m");
  check("node { input: ['a' }", "expected a comma");
  check("versions { producer: 2147483648 }", "expected an int32 for producer");
  check("versions { producer: 1.5 }", "expected an int32");
  check(node_text("f: 1,5"), "expected the name of a field");
  check(node_text("type: float"), "a dtype such as DT_FLOAT");
  check(fixture("tf1_model.pbtxt"), "expected the fields of a GraphDef");
  check("\xff\xfen\0o"s, "UTF-16");
}

TEST_CASE("a node that tfe can't represent doesn't stop a file from loading") {
  CHECK(only_node(node_text("placeholder: 'T'")).unsupported == "the attribute placeholder \"T\"");
  CHECK(only_node(node_text("list { type: [1, 77] }")).unsupported == "dtype number 77");
  CHECK(only_node(constant_text("DT_VARIANT", 1)).unsupported == "a constant of dtype variant");
}

TEST_CASE("a constant's values must suit its shape") {
  CHECK(held<int>(value_of(only_node(constant_text("DT_INT32", 2)))) == Int32s{0, 0});
  CHECK(held<int>(value_of(only_node(constant_text("DT_INT32", 5000)))) == Int32s(5000));
  CHECK(held<int>(value_of(only_node(constant_text("DT_INT32", 1, "int_val: [7, 8]")))) ==
        Int32s{7});
  CHECK(*tfe::to_strings(value_of(only_node(
            constant_text("DT_STRING", 2, R"(tensor_content: '\2\1abc')")))) == Strings{"ab", "c"});
  for (const std::string& text : {
           constant_text("DT_INT32", 2, "tensor_content: 'abcd'"),
           constant_text("DT_STRING", 2, R"(tensor_content: '\2\7abc')"),
           constant_text("DT_COMPLEX64", 2, "scomplex_val: 1"),
           constant_text("DT_INT32", -1),
           constant_text("DT_DOUBLE", INT64_MAX),
           node_text("list { i: 1 s: 'a' }"),
           node_text("shape {" + repeated("dim {}", 255) + "}"),
       }) {
    CHECK_THAT(read_graph_def(text), FailsWith(Code::DataLoss, "node \"c\": "));
  }
}

TEST_CASE("a small file can't ask for much memory or stack") {
  for (const char* dtype : {"DT_FLOAT", "DT_STRING"}) {
    CHECK_THAT(only_node(constant_text(dtype, std::int64_t{1} << 40)).unsupported,
               Catch::Matchers::ContainsSubstring("past the limit of 256 MiB"));
  }
  const Graph zeros = tfe::unwrap(read_graph_def(repeated(constant_text("DT_INT8", 256 << 20), 3) +
                                                 constant_text("DT_INT8", 100)));
  CHECK(zeros.nodes.at(1).unsupported.empty());
  CHECK_FALSE(zeros.nodes.at(2).unsupported.empty());
  CHECK(zeros.nodes.at(3).unsupported.empty());

  CHECK_THAT(read_graph_def(repeated("a{", 100'000)), FailsWith(Code::ResourceExhausted, "nest"));
  std::string info;
  for (int depth = 0; depth < 200; ++depth) info = bytes_field(5, bytes_field(2, info));
  const std::string signature = bytes_field(2, bytes_field(1, bytes_field(2, info)));
  CHECK_THAT(read_saved_model(bytes_field(2, bytes_field(5, signature))),
             FailsWith(Code::ResourceExhausted, "nest"));

  tfe::detail::formats::Parse parse;
  parse.charge(tfe::detail::formats::max_structure_bytes + 1);
  CHECK_THAT(parse.status(), FailsWith(Code::ResourceExhausted, "1024 MiB"));
}

TEST_CASE("a damaged or mistaken protobuf file is refused") {
  const std::string model = fixture("tf2_model.pb");
  for (std::size_t size = 0; size < model.size(); ++size) {
    REQUIRE(tfe::code_of(read_saved_model(model.substr(0, size))) == Code::DataLoss);
  }
  const std::string graph = fixture("graph.pb");
  for (std::size_t at = 0; at < graph.size(); at += 5) {
    const Code code = tfe::code_of(read_graph_def(with_bit_flipped(graph, at)));
    REQUIRE((code == Code::Ok || code == Code::DataLoss));
  }
  CHECK_THAT(read_graph_def(model), FailsWith(Code::DataLoss, "another kind of file"));
  CHECK_THAT(read_saved_model(graph), FailsWith(Code::DataLoss, "another kind of file"));
}

}  // namespace formats_test

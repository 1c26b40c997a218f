#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <tfe/all_ops.hpp>
#include <tfe/graph/program.hpp>
#include <tfe/monitoring/profiler.hpp>
#include <utility>
#include <vector>

#include "environments.hpp"
#include "support/tensors.hpp"

namespace fusion_test {
namespace {

using namespace test;
using tfe::AnyTensor;
using tfe::Shape;
using tfe::detail::Edge;
using Attrs = tfe::detail::ByName<tfe::AttrValue>;
using Names = std::vector<std::string>;

/// A graph of ops by name, as a file would hold it, with values for its inputs.
class Net {
 public:
  Edge op(const std::string& type, std::vector<Edge> inputs, Attrs attrs = {}) {
    const std::string name = type + std::to_string(graph_.nodes.size());
    attrs.emplace("T", tfe::DType::Float32);
    graph_.nodes.push_back(
        {.name = name, .op = type, .inputs = std::move(inputs), .attrs = std::move(attrs)});
    return {name};
  }

  Edge feed(const AnyTensor& value) {
    inputs_.push_back(value);
    return feeds_.emplace_back(op("Placeholder", {}, {{"dtype", value.dtype()}}));
  }
  Edge input(const Shape& shape, double size = 1) { return feed(random(shape, -size, size)); }

  Edge constant(const AnyTensor& value) {
    return op("Const", {}, {{"value", value}, {"dtype", value.dtype()}});
  }
  Edge weights(const Shape& shape, double low = -1) { return constant(random(shape, low, 1)); }
  Edge number(float value) { return constant(tfe::unwrap(tfe::full<float>({}, value)).erased()); }
  Edge integers(const Int32s& values, const Shape& shape) {
    return constant(tfe::unwrap(tfe::tensor<std::int32_t>(values, shape)).erased());
  }

  Edge add(const Edge& a, const Edge& b) { return op("AddV2", {a, b}); }
  Edge times(const Edge& a, const Edge& b) { return op("Mul", {a, b}); }

  /// Checks that the passes change neither values nor errors, and gives the ops that ran with them.
  Names check(const std::vector<Edge>& fetches) {
    const auto expected = run(*compile(fetches, tfe::GraphPasses::none()));
    const auto fused = compile(fetches, {});
    const auto first = run(*fused);
    REQUIRE(tfe::code_of(first) == tfe::code_of(expected));
    if (!expected) {
      CHECK(first.error().message() == expected.error().message());
      CHECK(first.error().op() == expected.error().op());
      return {"failure"};
    }
    // The second run packs the weights that the third finds.
    REQUIRE_THAT(run(*fused), IsOk());
    const tfe::monitoring::Profiler profiler;
    const auto third = run(*fused);
    Names ops;
    for (const auto& row : profiler.rows()) ops.push_back(row.op);
    std::ranges::sort(ops);
    REQUIRE_THAT(third, IsOk());
    for (std::size_t i = 0; i < fetches.size(); ++i) {
      const auto wanted = tfe::unwrap(tfe::as<float>((*expected)[i]));
      CHECK_THAT(tfe::as<float>((*first)[i]), AllClose(wanted, {.rtol = 1e-4, .atol = 2e-5}));
      CHECK_THAT(tfe::as<float>((*third)[i]), AllEqual(tfe::unwrap(tfe::as<float>((*first)[i]))));
    }
    return ops;
  }

 private:
  [[nodiscard]] AnyTensor random(const Shape& shape, double low, double high) const {
    return noise<float>(shape, graph_.nodes.size() + 1, low, high).erased();
  }

  std::shared_ptr<const tfe::detail::Program> compile(const std::vector<Edge>& fetches,
                                                      tfe::GraphPasses passes) const {
    const auto environment = default_environment(tfe::all_ops(), passes);
    return tfe::unwrap(compile_graph(environment, graph_, {feeds_, fetches}));
  }

  [[nodiscard]] tfe::Result<std::vector<AnyTensor>> run(const tfe::detail::Program& program) const {
    std::vector<AnyTensor> inputs = inputs_;
    std::vector<AnyTensor> outputs;
    TFE_TRY(program.run(inputs, outputs, {}));
    return outputs;
  }

  tfe::detail::Graph graph_;
  std::vector<Edge> feeds_;
  std::vector<AnyTensor> inputs_;
};

bool has(const Names& ops, const std::string& op) { return std::ranges::count(ops, op) > 0; }

Attrs window(const std::string& padding, std::int64_t stride = 1, std::int64_t dilation = 1) {
  return {{"padding", padding},
          {"strides", Int64s{1, stride, stride, 1}},
          {"dilations", Int64s{1, dilation, dilation, 1}}};
}

Edge batch_norm(Net& net, const Edge& x, std::int64_t channels) {
  const Shape shape = {channels};
  return net.op(
      "FusedBatchNormV3",
      {x, net.weights(shape), net.weights(shape), net.weights(shape), net.weights(shape, 0.5)},
      {{"is_training", false}});
}

using Activation = std::function<Edge(Net&, const Edge&)>;

std::vector<Activation> gated_activations() {
  return {[](Net& net, const Edge& x) { return net.times(x, net.op("Sigmoid", {x})); },
          [](Net& net, const Edge& x) {
            const Edge gate = net.op("Relu6", {net.add(x, net.number(3))});
            return net.op("RealDiv", {net.times(x, gate), net.number(6)});
          },
          [](Net& net, const Edge& x) {
            const Edge scaled = net.times(net.op("Neg", {x}), net.number(0.70710678F));
            return net.times(net.times(net.number(0.5), x), net.op("Erfc", {scaled}));
          },
          [](Net& net, const Edge& x) {
            const Edge odd = net.op("Erf", {net.op("RealDiv", {x, net.number(1.41421356F)})});
            return net.times(net.times(net.number(0.5), x), net.add(net.number(1), odd));
          },
          [](Net& net, const Edge& x) {
            const Edge cube = net.times(net.number(0.044715F), net.op("Pow", {x, net.number(3)}));
            const Edge odd = net.op("Tanh", {net.times(net.number(0.79788456F), net.add(x, cube))});
            return net.times(x, net.times(net.number(0.5), net.add(odd, net.number(1))));
          }};
}

TEST_CASE("Fusion makes one op of a padded convolution, its norm, a residual and an activation") {
  for (const bool depthwise : {false, true}) {
    Net net;
    const Edge padded =
        net.op("Pad", {net.input({2, 7, 6, 19}), net.integers({0, 0, 1, 2, 0, 1, 0, 0}, {4, 2})});
    Edge y = net.op(depthwise ? "DepthwiseConv2dNative" : "Conv2D",
                    {padded, net.weights({3, 3, 19, depthwise ? 1 : 19})}, window("VALID", 2));
    y = batch_norm(net, net.op("BiasAdd", {y, net.weights({19})}), 19);
    y = net.op("Sub", {net.weights({19}), net.times(y, net.weights({1, 1, 1, 19}))});
    y = net.op("Relu6", {net.add(net.input({2, 4, 3, 19}), y)});
    CHECK(net.check({y}) == Names{depthwise ? "FusedDepthwiseConv2D" : "FusedConv2D"});
  }
}

TEST_CASE("Fusion gives a convolution by Winograd's method its whole tail, and keeps infinities") {
  std::vector<Activation> activations = gated_activations();
  activations.emplace_back([](Net& net, const Edge& x) { return net.op("Relu", {x}); });
  Floats pixels = elements(noise<float>({2, 9, 7, 35}));
  for (const Activation& activation : activations) {
    Net net;
    const Edge filter = net.times(net.weights({3, 3, 35, 41}), net.number(0.1F));
    const auto layer = [&](const Edge& x) {
      const Edge sums = batch_norm(net, net.op("Conv2D", {x, filter}, window("SAME")), 41);
      return activation(net, net.add(sums, net.input({2, 9, 7, 41})));
    };
    CHECK(net.check({layer(net.input({2, 9, 7, 35}))}) == Names{"FusedConv2D"});
    pixels[1000] = infinity;
    net.check({layer(net.feed(tfe::unwrap(tfe::tensor<float>(pixels, {2, 9, 7, 35})).erased()))});
  }
}

TEST_CASE("Fusion packs every spelling of a dense layer") {
  const Names expected = {"FusedMatMul"};
  Net net;
  const Edge rows = net.input({7, 6});
  const Edge batch = net.input({2, 3, 5, 6});
  const auto einsum = [&](const std::string& equation, const Shape& shape) {
    return net.op("Einsum", {batch, net.weights(shape)}, {{"equation", equation}});
  };
  CHECK(net.check({net.op("MatMul", {rows, net.weights({21, 6})}, {{"transpose_b", true}})}) ==
        expected);
  CHECK(net.check({net.op("Tanh", {net.op("BatchMatMulV2", {batch, net.weights({6, 9})})})}) ==
        expected);
  CHECK(net.check({net.add(einsum("abcd,def->abcef", {6, 2, 5}), net.weights({2, 5}))}) ==
        expected);
  CHECK(net.check({net.op("Sigmoid", {einsum("...cd,cde->...e", {5, 6, 33})})}) == expected);
  const Edge tied = net.weights({6, 6});
  const Edge twice = net.op("MatMul", {net.op("MatMul", {rows, tied}), tied});
  CHECK(net.check({net.op("MatMul", {twice, tied}, {{"transpose_b", true}})}) == expected);
  CHECK_FALSE(has(net.check({einsum("abcd,dc->abc", {6, 5})}), "FusedMatMul"));
  CHECK_FALSE(has(net.check({einsum("abcd,de->abec", {6, 5})}), "FusedMatMul"));

  const Edge sizes = net.feed(tfe::unwrap(tfe::tensor<std::int32_t>({7, 1, 8})).erased());
  const Edge sums = net.op("Reshape", {net.op("MatMul", {rows, net.weights({6, 8})}), sizes});
  CHECK(net.check({net.op("BiasAdd", {sums, net.weights({8})})}) ==
        Names{"FusedMatMul", "Reshape"});
}

TEST_CASE("Fusion recognises GELU and the swishes, after a layer or alone") {
  for (const Activation& activation : gated_activations()) {
    Net net;
    const Edge x = net.input({40, 5}, 8);
    CHECK(net.check({activation(net, x)}) == Names{"FusedActivation"});
    const Edge sums = net.op("MatMul", {x, net.weights({5, 18})});
    CHECK(net.check({activation(net, sums)}) == Names{"FusedMatMul"});
    CHECK(net.check({activation(net, sums), sums}) == Names{"FusedActivation", "FusedMatMul"});
    const Floats extremes = {infinity, -infinity, not_a_number, 0, 1e30F, -1e30F, 20, -20};
    net.check({activation(net, net.feed(tfe::unwrap(tfe::tensor<float>(extremes, {8})).erased()))});
  }
  Net net;
  const Edge x = net.input({9});
  const Edge gate = net.op("Sigmoid", {net.times(x, net.number(1.7F))});
  CHECK_FALSE(has(net.check({net.times(x, gate)}), "FusedActivation"));
}

TEST_CASE("Fusion recognises layer normalisation along the last axis") {
  for (const std::int32_t axis : {-1, 2, 1}) {
    for (const bool negates : {false, true}) {
      Net net;
      const auto mean_of = [&](const Edge& values) {
        return net.op("Mean", {values, net.integers({axis}, {1})}, {{"keep_dims", true}});
      };
      const Edge x = net.input({2, 21, 21});
      const Edge mean = mean_of(x);
      const Edge variance =
          mean_of(net.op("SquaredDifference", {x, net.op("StopGradient", {mean})}));
      const Edge inverse = net.op("Rsqrt", {net.add(variance, net.number(1e-3F))});
      const Edge factor = net.times(inverse, net.weights({1, 1, 21}));
      const Edge offset = net.weights({21});
      const Edge shift = negates ? net.add(net.times(net.op("Neg", {mean}), factor), offset)
                                 : net.op("Sub", {offset, net.times(mean, factor)});
      const Names ops = net.check({net.add(net.times(x, factor), shift)});
      CHECK((ops == Names{"FusedLayerNorm"}) == (axis != 1));
    }
  }
}

TEST_CASE("Fusion makes one pass of elementwise ops over whole tensors, rows and columns") {
  const Names fused = {"FusedElementwise"};
  for (const Shape& shape : {Shape{3, 17, 37}, Shape{2, 2, 1031}, Shape{2, 3, 1}}) {
    Net net;
    const Edge x = net.input(shape);
    const auto check_with = [&](const Shape& other) {
      const Edge sum = net.op("Sub", {net.number(1), net.times(net.input(other), x)});
      return net.check({net.op("RealDiv", {net.op("Relu", {sum}), net.weights(other, 0.5)})});
    };
    for (const Shape& other : {shape, Shape{}, Shape{shape[2]}, Shape{shape[0], shape[1], 1}}) {
      CHECK(check_with(other) == fused);
    }
    CHECK(has(check_with({shape[1], shape[2]}), "Mul"));
    CHECK(has(check_with({1, 1, 1, 1}), "Mul"));
    CHECK(check_with({5, 5}) == Names{"failure"});
  }
  Net net;
  Edge chain = net.input({});
  for (int step = 0; step < 40; ++step) chain = net.op("Tanh", {net.add(chain, net.input({}))});
  CHECK(net.check({chain}).back() == fused[0]);
}

TEST_CASE("Fusion keeps the values of seeded random trees of elementwise ops") {
  const Names unary = {"Neg", "Square", "Abs", "Relu", "Relu6", "Sigmoid", "Tanh"};
  const Names binary = {"AddV2", "Sub", "Mul", "Maximum", "Minimum"};
  for (std::uint32_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 engine(seed);
    const std::int64_t columns =
        seed % 10 == 0 ? 20'001 : 16 + static_cast<std::int64_t>(engine() % 300);
    const std::vector<Shape> shapes = {{3, columns}, {3, columns}, {columns}, {3, 1}, {}};
    Net net;
    // A first operand is always whole.
    const auto grow = [&](const auto& self, int depth) -> Edge {
      if (depth == 0) return net.input(shapes[0]);
      const Edge x = self(self, depth - 1);
      const std::size_t choice = engine() % 6;
      if (choice == 0) return net.op(unary[engine() % unary.size()], {x});
      if (choice == 1) return net.op("Sqrt", {net.op("Exp", {net.op("Tanh", {x})})});
      const Edge y = choice < 4 ? self(self, depth - 1) : net.input(shapes[engine() % 5]);
      const std::string& op = binary[engine() % binary.size()];
      return engine() % 2 == 0 ? net.op(op, {x, y}) : net.op(op, {y, x});
    };
    CHECK(has(net.check({grow(grow, 4)}), "FusedElementwise"));
  }
}

TEST_CASE("Fusion reads the gates of a recurrent cell where they lie") {
  const auto check_cell = [](const Shape& sums, const Shape& state) {
    Net net;
    const Edge gates =
        net.op("Split", {net.integers({1}, {}), net.input(sums)}, {{"num_split", 4}});
    const auto gate = [&](int part, const std::string& op) {
      return net.op(op, {{gates.node, part}});
    };
    const Edge cell = net.add(net.times(gate(1, "Sigmoid"), net.input(state)),
                              net.times(gate(0, "Sigmoid"), gate(2, "Tanh")));
    return net.check({cell, net.times(gate(3, "Sigmoid"), net.op("Tanh", {cell}))});
  };
  CHECK(check_cell({1, 20}, {1, 5}) == Names{"FusedElementwise"});
  CHECK(check_cell({3, 4}, {3, 1}) == Names{"FusedElementwise"});
  CHECK(check_cell({40, 76}, {40, 19}) == Names{"FusedElementwise"});
  CHECK(has(check_cell({2, 8, 4}, {2, 2, 4}), "Split"));
  CHECK(check_cell({2, 9}, {2, 2}) == Names{"failure"});
}

TEST_CASE("Fused ops give the original results or errors for inputs that they don't expect") {
  const Names failure = {"failure"};
  Net net;
  const auto dense = [&](const Edge& x) { return net.op("MatMul", {x, net.weights({6, 8})}); };
  const Edge x = net.input({8, 6});
  const Edge doubles = net.feed(noise<double>({8, 8}).erased());
  CHECK(has(net.check({net.add(dense(x), net.input({3, 8, 8}))}), "AddV2"));
  CHECK(has(net.check({net.add(dense(x), net.weights({8, 1}))}), "AddV2"));
  CHECK(has(net.check({net.times(dense(x), net.weights({1, 1, 8}))}), "Mul"));
  CHECK(has(net.check({dense(net.input({0, 6}))}), "MatMul"));
  CHECK(net.check({dense(net.input({8, 5}))}) == failure);
  CHECK(net.check({dense(net.input({2, 8, 6}))}) == failure);
  CHECK(net.check({dense(doubles)}) == failure);
  CHECK(net.check({net.add(dense(x), doubles)}) == failure);
  CHECK(net.check({net.op("BiasAdd", {dense(x), net.weights({1})})}) == failure);
  CHECK(net.check({batch_norm(net, dense(x), 8)}) == failure);
  CHECK(net.check({net.op("Reshape", {dense(x), net.integers({5, 5}, {2})})}) == failure);

  const Edge images = net.input({1, 4, 4, 6});
  CHECK(has(net.check({net.op("Conv2D", {images, net.weights({3, 3, 3, 8})}, window("SAME"))}),
            "Conv2D"));
  CHECK(net.check({net.op("DepthwiseConv2dNative",
                          {net.input({1, 4, 4, 1}), net.weights({3, 3, 8, 1})}, window("SAME"))}) ==
        failure);
}

TEST_CASE("Fusion spreads NaN and infinity as the original ops do") {
  const auto spoilt = [](const Shape& shape, float value) {
    Floats values = elements(noise<float>(shape));
    values[1] = value;
    return tfe::unwrap(tfe::tensor<float>(values, shape)).erased();
  };
  for (const float value : {not_a_number, infinity}) {
    for (const std::string type : {"Conv2D", "DepthwiseConv2dNative"}) {
      Net net;
      const Shape images = {1, 5, 5, 8};
      const Shape filter = {3, 3, 8, type == "Conv2D" ? 8 : 1};
      const Edge bad_filter = net.constant(spoilt(filter, value));
      const Edge padded =
          net.op("Pad", {net.input(images), net.integers({0, 0, 1, 1, 1, 1, 0, 0}, {4, 2})});
      const Edge sums =
          net.op(type, {net.feed(spoilt(images, value)), net.weights(filter)}, window("SAME"));
      net.check({net.op("Relu", {net.times(sums, net.number(0))})});
      net.check({net.op("Relu6", {net.op(type, {net.input(images), bad_filter}, window("SAME"))})});
      net.check({net.op(type, {padded, bad_filter}, window("VALID"))});
    }
  }
}

TEST_CASE("Fusion keeps the values of seeded random networks") {
  const std::vector<Activation> gates = gated_activations();
  for (std::uint32_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    std::mt19937 engine(seed);
    const auto below = [&](std::size_t count) { return std::size_t{engine()} % count; };
    const auto from_one_to = [&](std::size_t most) {
      return 1 + static_cast<std::int64_t>(below(most));
    };
    const std::int64_t channels = 2 + from_one_to(20);
    const std::vector<Shape> constants = {{}, {channels}, {1, 1, 1, channels}, {1, 1}};
    Net net;
    // All values have one shape, so that any two can be added.
    std::vector<Edge> values = {
        net.input({from_one_to(2), from_one_to(7), from_one_to(7), channels})};
    const auto convolve = [&](const std::string& type, std::int64_t last) {
      const Edge filter = net.weights({from_one_to(3), from_one_to(3), channels, last});
      return net.op(type, {values.back(), net.times(filter, net.number(0.2F))},
                    window("SAME", 1, from_one_to(2)));
    };
    const auto next = [&](const Edge& x) {
      switch (below(11)) {
        case 0: return convolve("Conv2D", channels);
        case 1: return convolve("DepthwiseConv2dNative", 1);
        case 2: return net.op("BatchMatMulV2", {x, net.weights({channels, channels})});
        case 3: return net.times(net.weights(constants[below(4)]), x);
        case 4: return net.op("Sub", {x, net.weights(constants[below(4)])});
        case 5: return net.op("BiasAdd", {x, net.weights({channels})});
        case 6: return batch_norm(net, x, channels);
        case 7: return net.op(Names{"Relu", "Relu6", "Tanh"}[below(3)], {x});
        case 8: return gates[below(gates.size())](net, x);
        default: return net.add(values[below(values.size())], x);
      }
    };
    values.push_back(convolve("Conv2D", channels));
    for (int step = 0; step < 10; ++step) values.push_back(next(values.back()));
    CHECK_FALSE(has(net.check({values.back(), values[below(values.size())]}), "failure"));
  }
}

}  // namespace
}  // namespace fusion_test

#include <cstdint>
#include <string>
#include <string_view>
#include <tfe/all_ops.hpp>
#include <tuple>
#include <type_traits>
#include <vector>

#include "support/gpu.hpp"

namespace cuda_layers_test {
namespace {

using namespace test;
using tfe::Shape;
using Inputs = std::vector<tfe::AnyTensor>;

/// Around the lengths at which a row takes more threads, a whole warp, a block and several blocks.
const std::vector<Shape>& tables() {
  static const std::vector<Shape> shapes = {
      {300, 1}, {5, 3},   {131, 8}, {5, 10},   {5, 32},     {5, 33},     {5, 64},
      {3, 100}, {9, 512}, {3, 513}, {2, 1600}, {1, 16'384}, {2, 16'385}, {2, 20'480}};
  return shapes;
}

/// For 16-bit floats and doubles, whose packs differ.
const std::vector<Shape>& few_tables() {
  static const std::vector<Shape> shapes = {{3, 5}, {3, 16}, {3, 67}, {2, 1'104}, {1, 32'776}};
  return shapes;
}

Inputs outputs_of(std::string_view name, const Inputs& inputs) {
  auto op = tfe::unwrap(tfe::DynamicOp::create(name, tfe::all_ops()));
  for (const tfe::AnyTensor& input : inputs) op.add_input(input);
  return tfe::unwrap(op.execute());
}

/// By name, to see every output.
template <class... X>
void check_named(std::string_view name, const X&... inputs) {
  const Inputs on_cpu = {inputs...};
  INFO(fmt::format("{} of {} {}", name, on_cpu[0].dtype(), on_cpu[0].shape()));
  const Inputs expected = outputs_of(name, on_cpu);
  const Inputs actual = outputs_of(name, {on_gpu(inputs)...});
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i]));
}

template <class T>
tfe::TensorHandle<T> values(const Shape& shape, std::uint64_t seed, double low, double high) {
  return tfe::unwrap(tfe::cast<T>(noise(shape, seed, low, high)));
}

tfe::TensorHandle<std::int32_t> classes(const Shape& table) {
  return values<std::int32_t>({table[0]}, 7, 0, static_cast<double>(table[1]));
}

constexpr std::string_view dense = "SoftmaxCrossEntropyWithLogits";
constexpr std::string_view sparse = "SparseSoftmaxCrossEntropyWithLogits";

template <class T>
void check_softmax_family(const tfe::TensorHandle<T>& logits) {
  const Shape& shape = logits.shape();
  check_named("Softmax", logits);
  check_named("LogSoftmax", logits);
  check_named(sparse, logits, classes(shape));
  check_named(dense, logits, values<T>(shape, 2, 0, 2 / static_cast<double>(shape[1])));
}

TEST_CASE("softmax and its losses on a GPU match the CPU's at every length", "[cuda]") {
  for (const Shape& shape : tables()) check_softmax_family(values<float>(shape, 1, 95, 105));
  for (const Shape& shape : few_tables()) {
    check_softmax_family(values<tfe::float16>(shape, 1, -4, 4));
    check_softmax_family(values<double>(shape, 1, -4, 4));
  }
  check_softmax_family(values<tfe::bfloat16>({3, 67}, 1, -4, 4));
}

TEST_CASE("masked and broken rows on a GPU follow the CPU's conventions", "[cuda]") {
  for (const std::int64_t length : {5, 600, 16'400}) {
    const auto size = static_cast<std::size_t>(length);
    // One live class, none, an infinity, and a NaN among masked classes.
    Floats logits(4 * size, -infinity);
    logits[size - 1] = 3;
    logits[2 * size + 1] = infinity;
    logits[3 * size] = not_a_number;
    logits[4 * size - 1] = 1;
    const auto x = tfe::unwrap(tfe::reshape(tfe::tensor<float>(logits), {4, length}));
    check_softmax_family(x);
    check_named(dense, x, tfe::unwrap(tfe::cast<float>(tfe::equal(x, 3))));
  }
}

TEST_CASE("cross-entropy on a GPU broadcasts, and takes empty tables", "[cuda]") {
  for (const std::int64_t length : {8, 70}) {
    const auto table = values<float>({3, length}, 1, 0, 1);
    for (const Shape& shape : {Shape{3, 1}, Shape{1, length}, Shape{length}, Shape()}) {
      check_named(dense, table, values<float>(shape, 2, 0, 1));
      check_named(dense, values<float>(shape, 2, 0, 1), table);
    }
  }
  for (const Shape& shape : {Shape{0, 3}, Shape{3, 0}}) {
    const auto empty = noise<float>(shape);
    check_named("Softmax", empty);
    check_named(dense, empty, empty);
    check_same_as_cpu([](const auto& x) { return tfe::layer_norm(x); }, empty);
  }
}

TEST_CASE("a bad label on a GPU is the CPU's error", "[cuda]") {
  const auto error_of = [](const auto& logits, const auto& labels) {
    const auto losses = tfe::to_vector(tfe::cross_entropy(logits, labels));
    REQUIRE(tfe::code_of(losses) == tfe::Code::InvalidArgument);
    return std::string(losses.error().message());
  };
  for (const std::int64_t length : {0, 4, 600, 16'400}) {
    for (const std::int64_t bad : {std::int64_t{-1}, length, std::int64_t{1} << 40}) {
      const auto logits = noise<float>({3, length});
      const auto labels = tfe::unwrap(tfe::tensor<std::int64_t>({0, bad, -5}));
      CHECK(error_of(on_gpu(logits), on_gpu(labels)) == error_of(logits, labels));
    }
  }
}

/// The result, and the gradient of the input.
template <class X>
auto normalized_and_slope(const X& x, const X& gain, const X& bias, const X& dy) {
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = tfe::layer_norm(x, gain, bias);
  return std::tuple(y, tape.gradient(tfe::sum(y * dy), x));
}

template <class T>
void check_layer_norm(const tfe::TensorHandle<T>& x, const Shape& weights) {
  INFO(fmt::format("{} {}", x.dtype(), x.shape()));
  const auto gain = values<T>(weights, 2, 0.5, 2);
  const auto bias = values<T>(weights, 3, -1, 1);
  const auto dy = values<T>(x.shape(), 4, -1, 2);
  // In float, the CPU's own rounding of a long row would use up the tolerance.
  using Exact = std::conditional_t<std::is_same_v<T, float>, double, T>;
  const auto exact = [](const auto& tensor) { return tfe::unwrap(tfe::cast<Exact>(tensor)); };
  const auto [y, dx] = normalized_and_slope(exact(x), exact(gain), exact(bias), exact(dy));
  const auto [gpu_y, gpu_dx] =
      normalized_and_slope(on_gpu(x), on_gpu(gain), on_gpu(bias), on_gpu(dy));
  CHECK_THAT(gpu_y, AllClose(tfe::cast<T>(y)));
  CHECK_THAT(gpu_dx, AllClose(tfe::cast<T>(dx)));
}

TEST_CASE("layer normalisation on a GPU matches the CPU's, however large the mean", "[cuda]") {
  for (const Shape& shape : tables()) {
    // The slope gives the parts of a long row different means.
    const auto slope = counting({shape[1]}) * (8.0 / static_cast<double>(shape[1]));
    check_layer_norm(tfe::unwrap(values<float>(shape, 1, 1e5, 1e5 + 4) + slope), {shape[1]});
  }
  for (const Shape& shape : few_tables()) {
    check_layer_norm(values<tfe::float16>(shape, 1, 10, 14), {shape[1]});
    check_layer_norm(values<double>(shape, 1, 1e12, 1e12 + 4), Shape());
  }
  check_layer_norm(values<tfe::bfloat16>({2, 3, 67}, 1, -4, 4), Shape());
}

TEST_CASE("a constant row normalises to zero on a GPU", "[cuda]") {
  for (const std::int64_t length : {7, 700, 16'400}) {
    const auto x = on_gpu(tfe::full<float>({length}, 1e8F / 3));
    CHECK_THAT(tfe::layer_norm(x, {.epsilon = 1e-60}), AllEqual(tfe::zeros<float>({length})));
  }
}

TEST_CASE("layers on a GPU stride over the grid, take any address and work in place", "[cuda]") {
  const FewBlocks few;
  for (const Shape& shape : {Shape{400, 8}, Shape{5, 600}, Shape{3, 16'388}}) {
    const auto longer = noise<float>({shape.num_elements() + 1});
    const auto table = [&](const auto& x) { return tfe::reshape(tfe::slice(x, {1}, {-1}), shape); };
    check_like_cpu({}, [&](const auto& x) { return tfe::log_softmax(table(x)); }, longer);
    check_like_cpu({}, [&](const auto& x) { return tfe::softmax(table(x) * 2); }, longer);
    check_like_cpu({}, [&](const auto& x) { return tfe::layer_norm(table(x) * 2); }, longer);
  }
}

TEST_CASE("in_top_k on a GPU matches the CPU's", "[cuda]") {
  const auto check = [](const auto& predictions, const auto& targets, std::int64_t k) {
    check_same_as_cpu([k](const auto& x, const auto& y) { return tfe::in_top_k(x, y, k); },
                      predictions, targets);
  };
  for (const std::int64_t length : {7, 100, 600, 16'400}) {
    // Row r's target has r rivals, at the far end, and the rest tie with it.
    const auto rivals = tfe::greater_equal(counting({length}) + counting({4, 1}), length);
    const auto targets = tfe::unwrap(tfe::zeros<std::int32_t>({4}));
    for (const std::int64_t k : {0, 2}) check(tfe::unwrap(tfe::cast<float>(rivals)), targets, k);
    for (const float broken : {-infinity, not_a_number}) {
      check(tfe::unwrap(tfe::where(rivals, broken, 0.0F)), targets, length);
    }
    check(values<tfe::float16>({4, length}, 1, 0, 1),
          tfe::unwrap(tfe::tensor<std::int64_t>({-1, length, length - 1, 0})), length / 2);
  }
  check(noise<float>({2, 0}), tfe::unwrap(tfe::zeros<std::int32_t>({2})), 1);
}

TEST_CASE("batch normalisation and its gradient compose on a GPU", "[cuda]") {
  const auto x = noise<float>({2, 3, 2, 6});
  const auto channel = [](std::uint64_t seed) { return noise<float>({6}, seed, 0.5, 2); };
  const auto dy = noise<float>(x.shape(), 6);
  check_named("FusedBatchNorm", x, channel(2), channel(3), channel(4), channel(5));
  check_named("FusedBatchNormGradV3", dy, x, channel(2), channel(3), channel(4), channel(5));
  check_named("BiasAddGrad", dy);
}

}  // namespace
}  // namespace cuda_layers_test

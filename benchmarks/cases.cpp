#include "cases.hpp"

#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

#include "fashion_mnist/sizes.hpp"

namespace bench {
namespace {

std::int64_t element_count(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Case op(std::string name, Workload workload, const std::vector<Sizes>& shapes) {
  std::vector<Input> inputs;
  inputs.reserve(shapes.size());
  for (const Sizes& shape : shapes) inputs.push_back({shape});
  return {std::move(name), workload, std::move(inputs)};
}

/// Biases start at zero, so that checking them afterwards checks the update alone.
Case step(std::string name, Workload workload, const Sizes& batch,
          const std::vector<Sizes>& weights) {
  const auto classes = static_cast<float>(weights.back().back());
  std::vector<Input> inputs = {{batch}, {{batch.front()}, 0, classes - 0.01F}};
  for (const Sizes& shape : weights) {
    const std::int64_t fan_in = element_count(shape) / shape.back();
    const float limit = std::sqrt(3 / static_cast<float>(fan_in));
    inputs.push_back({shape, -limit, limit});
    inputs.push_back({{shape.back()}, 0, 0});
  }
  return {std::move(name), workload, std::move(inputs)};
}

}  // namespace

std::vector<Case> all_cases() {
  using enum Workload;
  using namespace fashion_mnist;
  const Sizes million = {1'000'000};
  const Sizes square = {1024, 1024};
  return {
      op("add_1", Add, {{1}, {1}}),
      op("add_1000", Add, {{1000}, {1000}}),
      op("add_1M", Add, {million, million}),
      op("exp_1M", Exp, {million}),
      op("tanh_1M", Tanh, {million}),
      op("sum_rows_1024x1024", SumRows, {square}),
      op("sum_columns_1024x1024", SumColumns, {square}),
      op("softmax_1024x1024", Softmax, {square}),
      op("transpose_1024x1024", Transpose, {square}),
      op("matmul_64", MatMul, {{64, 64}, {64, 64}}),
      op("matmul_256", MatMul, {{256, 256}, {256, 256}}),
      op("matmul_1024", MatMul, {square, square}),
      op("conv3x3_8x56x56x64", Conv2d, {{8, 56, 56, 64}, {3, 3, 64, 64}}),
      step("mlp_step_32x16x32", MlpStep, {32, 16}, {{16, 32}, {32, 10}}),
      step("mlp_step_128x784x256", MlpStep, {128, 784}, {{784, 256}, {256, 10}}),
      step("demo_step", DemoStep, {batch_size, image_side, image_side, 1},
           {{3, 3, 1, conv1_channels},
            {3, 3, conv1_channels, conv2_channels},
            {feature_count, hidden_units},
            {hidden_units, class_count}}),
  };
}

std::vector<Array> generate_inputs(const Case& benchmark_case) {
  // The standard fixes the engine's sequence but not a distribution's, so scale it by hand.
  std::mt19937 random;
  std::vector<Array> arrays;
  for (const Input& input : benchmark_case.inputs) {
    std::vector<float> values(static_cast<std::size_t>(element_count(input.shape)));
    for (float& value : values) {
      value = input.low + (input.high - input.low) * static_cast<float>(random() >> 8) * 0x1p-24F;
    }
    arrays.push_back({input.shape, std::move(values)});
  }
  return arrays;
}

}  // namespace bench

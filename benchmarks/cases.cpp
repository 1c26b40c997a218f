#include "cases.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

#include "fashion_mnist/sizes.hpp"

namespace bench {
namespace {

using Cases = std::vector<Case>;

/// A case that reads all of its inputs once, and writes `written` elements.
Case op(std::string name, Workload workload, const std::vector<Sizes>& shapes, std::int64_t written,
        Options options = {}) {
  Case made = {std::move(name), workload, {}, std::move(options), {.elements_written = written}};
  for (const Sizes& shape : shapes) {
    made.inputs.push_back({shape});
    made.work.elements_read += element_count(shape);
  }
  return made;
}

/// One whose output is as large as its first input.
Case pass(std::string name, Workload workload, const std::vector<Sizes>& shapes,
          Options options = {}) {
  return op(std::move(name), workload, shapes, element_count(shapes[0]), std::move(options));
}

Case unbounded(Case made) {
  made.work = {};
  return made;
}

Case reduction(std::string name, Workload workload, const Sizes& shape, const Sizes& axes) {
  std::int64_t results = element_count(shape);
  for (const std::int64_t axis : axes) results /= shape[static_cast<std::size_t>(axis)];
  return op(std::move(name), workload, {shape}, results, {.axes = axes});
}

Case gather(std::string name, const Sizes& table, std::int64_t axis, std::int64_t picks) {
  const std::int64_t entries = table[static_cast<std::size_t>(axis)];
  const std::int64_t picked = element_count(table) / entries * picks;
  return {std::move(name),
          Workload::Gather,
          {{table}, {{picks}, 0, static_cast<float>(entries) - 0.5F}},
          {.axes = {axis}},
          {.elements_read = std::min(picked, element_count(table)), .elements_written = picked}};
}

/// An m×k matrix times a k×n one, `batch` times. The name gives m, k and n.
Case product(const std::string& name, std::int64_t batch, std::int64_t m, std::int64_t k,
             std::int64_t n, const Options& options = {}) {
  Sizes a = options.transpose_a ? Sizes{k, m} : Sizes{m, k};
  Sizes b = options.transpose_b ? Sizes{n, k} : Sizes{k, n};
  if (batch > 1) {
    a.insert(a.begin(), batch);
    b.insert(b.begin(), batch);
  }
  Case made = op(name, Workload::MatMul, {a, b}, batch * m * n, options);
  made.work.multiply_adds = static_cast<double>(batch * m * k * n);
  return made;
}

enum class Passes : std::uint8_t { Forward, All };

void add_convolution(Cases& cases, const std::string& name, const Sizes& images,
                     std::int64_t window, std::int64_t outputs, Passes passes,
                     const Options& options = {}) {
  const auto side = [&](std::int64_t input) {
    return options.stride == 1 ? input : (input - window) / options.stride + 1;
  };
  const Sizes filter = {window, window, images[3], options.depthwise ? 1 : outputs};
  const Sizes result = {images[0], side(images[1]), side(images[2]), outputs};
  const auto add = [&](const char* suffix, Workload workload, const Sizes& written) {
    Case made =
        op(name + suffix, workload, {images, filter, result}, element_count(written), options);
    made.work.elements_read -= element_count(written);
    made.work.multiply_adds =
        static_cast<double>(result[0] * result[1] * result[2] * element_count(filter));
    cases.push_back(std::move(made));
  };
  add("", Workload::Conv, result);
  if (passes == Passes::Forward) return;
  add("_dx", Workload::ConvInputGradient, images);
  add("_dw", Workload::ConvFilterGradient, filter);
}

Case attention(std::string name, const Sizes& shape) {
  Case made = pass(std::move(name), Workload::Attention, {shape, shape, shape});
  made.work.multiply_adds = static_cast<double>(2 * element_count(shape) * shape[2]);
  return made;
}

Input weights(const Sizes& shape) {
  const std::int64_t fan_in = element_count(shape) / shape.back();
  const float limit = std::sqrt(3 / static_cast<float>(fan_in));
  return {shape, -limit, limit};
}

/// Biases start at zero, so that checking them afterwards checks the update alone.
Input bias(std::int64_t size) { return {{size}, 0, 0}; }

Input labels(std::int64_t count, std::int64_t classes) {
  return {{count}, 0, static_cast<float>(classes) - 0.01F};
}

/// Each layer has a forward product and two backward ones, but the first needs only one of those.
Case step(std::string name, Workload workload, const Sizes& batch,
          const std::vector<Sizes>& layers) {
  Case made = {std::move(name), workload, {{batch}, labels(batch.front(), layers.back().back())}};
  std::int64_t pixels = element_count(batch) / batch.back();
  std::int64_t products = 2;
  for (const Sizes& shape : layers) {
    made.inputs.push_back(weights(shape));
    made.inputs.push_back(bias(shape.back()));
    const std::int64_t rows = shape.size() == 4 ? std::exchange(pixels, pixels / 4) : batch.front();
    made.work.multiply_adds +=
        static_cast<double>(std::exchange(products, 3) * rows * element_count(shape));
  }
  return made;
}

Case transformer_step(std::string name, const Sizes& heads, int blocks, std::int64_t classes) {
  const std::int64_t tokens = heads[0] * heads[1];
  const std::int64_t width = heads[2] * heads[3];
  const Input gain = {{width}, 1, 1};
  const Input square = weights({width, width});
  std::vector<Input> inputs = {{{tokens, width}}, labels(tokens, classes)};
  for (int block = 0; block < blocks; ++block) {
    inputs.insert(inputs.end(), {gain, bias(width), square, square, square, square, bias(width),
                                 gain, bias(width), weights({width, 4 * width}), bias(4 * width),
                                 weights({4 * width, width}), bias(width)});
  }
  inputs.insert(inputs.end(), {weights({width, classes}), bias(classes)});
  const std::int64_t forward = tokens * width * (blocks * (12 * width + 2 * heads[1]) + classes);
  return {std::move(name),
          Workload::TransformerStep,
          std::move(inputs),
          {.axes = heads},
          {.multiply_adds = static_cast<double>(3 * forward)}};
}

Cases array_cases() {
  using enum Workload;
  const Sizes million = {1'000'000};
  const Sizes many = {10'000'000};
  const Sizes square = {1024, 1024};
  const Sizes cube = {101, 103, 97};
  return {
      unbounded(pass("add_1", Add, {{1}, {1}})),
      pass("add_1000", Add, {{1000}, {1000}}),
      pass("add_1M", Add, {million, million}),
      pass("add_10M", Add, {many, many}),
      pass("add_1M_double", Add, {million, million}, {.doubles = true}),
      pass("add_row_1024x1024", Add, {square, {1024}}),
      pass("add_column_1024x1024", Add, {square, {1024, 1}}),
      pass("add_row_333333x3", Add, {{333'333, 3}, {3}}),
      pass("add_column_100000x10", Add, {{100'000, 10}, {100'000, 1}}),
      pass("add_channel_32x64x23x23", Add, {{32, 64, 23, 23}, {64, 1, 1}}),
      pass("exp_1M", Exp, {million}),
      pass("exp_1M_double", Exp, {million}, {.doubles = true}),
      pass("tanh_1M", Tanh, {million}),
      pass("gelu_1M", Gelu, {million}),
      pass("chain_map_1M", MappedChain, {million, million, million}),
      pass("chain_traced_1M", TracedChain, {million, million, million}),
      reduction("sum_rows_1024x1024", Sum, square, {1}),
      reduction("sum_columns_1024x1024", Sum, square, {0}),
      reduction("sum_rows_100000x10", Sum, {100'000, 10}, {1}),
      reduction("sum_columns_100000x10", Sum, {100'000, 10}, {0}),
      reduction("sum_0_of_101x103x97", Sum, cube, {0}),
      reduction("sum_1_of_101x103x97", Sum, cube, {1}),
      reduction("sum_2_of_101x103x97", Sum, cube, {2}),
      reduction("sum_01_of_101x103x97", Sum, cube, {0, 1}),
      reduction("sum_02_of_101x103x97", Sum, cube, {0, 2}),
      reduction("sum_12_of_101x103x97", Sum, cube, {1, 2}),
      reduction("sum_012_of_101x103x97", Sum, cube, {0, 1, 2}),
      reduction("max_rows_1024x1024", Max, square, {1}),
      reduction("argmax_rows_1024x1000", ArgMax, {1024, 1000}, {1}),
      pass("softmax_1024x1024", Softmax, {square}),
      pass("softmax_100000x10", Softmax, {{100'000, 10}}),
      pass("softmax_16384x64", Softmax, {{16'384, 64}}),
      pass("layer_norm_1024x1024", LayerNorm, {square, {1024}, {1024}}),
      pass("layer_norm_8192x128", LayerNorm, {{8192, 128}, {128}, {128}}),
      pass("transpose_1024x1024", Transpose, {square}, {.axes = {1, 0}}),
      pass("transpose_1001x999", Transpose, {{1001, 999}}, {.axes = {1, 0}}),
      pass("transpose_to_nchw_8x224x224x3", Transpose, {{8, 224, 224, 3}}, {.axes = {0, 3, 1, 2}}),
      pass("transpose_heads_16x128x8x64", Transpose, {{16, 128, 8, 64}}, {.axes = {0, 2, 1, 3}}),
      gather("gather_4096_rows_of_30000x256", {30'000, 256}, 0, 4096),
      gather("gather_500_columns_of_1000x1000", {1000, 1000}, 1, 500),
      op("concat_rows_2x512x1024", Concat, {{512, 1024}, {512, 1024}}, 1 << 20, {.axes = {0}}),
      op("concat_columns_50000x7_13", Concat, {{50'000, 7}, {50'000, 13}}, million[0],
         {.axes = {1}}),
      op("top_10_of_64x30000", TopK, {{64, 30'000}}, 640, {.count = 10}),
      unbounded(pass("sort_256x1000", Sort, {{256, 1000}})),
      unbounded(pass("sort_300000", Sort, {{300'000}})),
      op("max_pool_4x113x113x64", MaxPool, {{4, 113, 113, 64}}, std::int64_t{4} * 56 * 56 * 64),
  };
}

Cases product_cases() {
  return {
      product("matmul_16", 1, 16, 16, 16),
      product("matmul_64", 1, 64, 64, 64),
      product("matmul_256", 1, 256, 256, 256),
      product("matmul_1024", 1, 1024, 1024, 1024),
      product("matmul_127x253x509", 1, 127, 253, 509),
      product("matmul_512_double", 1, 512, 512, 512, {.doubles = true}),
      product("matmul_512_at", 1, 512, 512, 512, {.transpose_a = true}),
      product("matmul_512_bt", 1, 512, 512, 512, {.transpose_b = true}),
      product("matmul_8x1024x1024", 1, 8, 1024, 1024),
      product("matmul_8x1024x1024_bt", 1, 8, 1024, 1024, {.transpose_b = true}),
      product("matmul_4096x512x10", 1, 4096, 512, 10),
      product("matmul_1024x8x1024", 1, 1024, 8, 1024),
      product("matmul_32x16384x32_at", 1, 32, 16'384, 32, {.transpose_a = true}),
      product("matrix_vector_1024", 1, 1024, 1024, 1),
      product("vector_matrix_1024", 1, 1, 1024, 1024),
      product("matmul_batch_64_of_64", 64, 64, 64, 64),
      product("matmul_batch_4096_of_4", 4096, 4, 4, 4),
      attention("attention_8x8x128x64", {8, 8, 128, 64}),
      attention("attention_1x4x1024x64", {1, 4, 1024, 64}),
  };
}

Cases convolution_cases() {
  using enum Passes;
  Cases cases;
  add_convolution(cases, "conv3x3_8x56x56x64", {8, 56, 56, 64}, 3, 64, All);
  add_convolution(cases, "conv3x3_4x27x27x128", {4, 27, 27, 128}, 3, 128, Forward);
  add_convolution(cases, "conv3x3_8x14x14x256", {8, 14, 14, 256}, 3, 256, All);
  add_convolution(cases, "conv3x3_1x7x7x512", {1, 7, 7, 512}, 3, 512, Forward);
  add_convolution(cases, "conv1x1_8x28x28x256_to_64", {8, 28, 28, 256}, 1, 64, All);
  add_convolution(cases, "conv3x3_stride2_4x57x57x64", {4, 57, 57, 64}, 3, 128, All, {.stride = 2});
  add_convolution(cases, "conv7x7_stride2_2x229x229x3", {2, 229, 229, 3}, 7, 64, All,
                  {.stride = 2});
  add_convolution(cases, "depthwise3x3_4x56x56x144", {4, 56, 56, 144}, 3, 144, All,
                  {.depthwise = true});
  return cases;
}

Cases step_cases() {
  using enum Workload;
  using namespace fashion_mnist;
  return {
      step("mlp_step_32x16x32", MlpStep, {32, 16}, {{16, 32}, {32, 10}}),
      step("mlp_step_128x784x256", MlpStep, {128, 784}, {{784, 256}, {256, 10}}),
      step("demo_step", DemoStep, {batch_size, image_side, image_side, 1},
           {{3, 3, 1, conv1_channels},
            {3, 3, conv1_channels, conv2_channels},
            {feature_count, hidden_units},
            {hidden_units, class_count}}),
      step("cnn_step_32x32x32x3", CnnStep, {32, 32, 32, 3},
           {{3, 3, 3, 64}, {3, 3, 64, 128}, {3, 3, 128, 128}, {2048, 128}, {128, 10}}),
      transformer_step("transformer_step_8x64x128", {8, 64, 4, 32}, 2, 100),
  };
}

}  // namespace

std::int64_t element_count(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::vector<Case> all_cases() {
  Cases cases;
  for (const Cases& part : {array_cases(), product_cases(), convolution_cases(), step_cases()}) {
    cases.insert(cases.end(), part.begin(), part.end());
  }
  return cases;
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

// Runs each kind of work at a base size, and then with each of its sizes ten times as large. It
// prints how time and peak memory grew beside the arithmetic and the data, as a Markdown table.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <tfe/all_ops.hpp>
#include <tfe/function.hpp>
#include <tuple>
#include <vector>

namespace growth {

using Tensor = tfe::TensorHandle<float>;
using Inputs = std::vector<Tensor>;
using Sizes = std::vector<std::int64_t>;
using Run = std::function<tfe::Result<Tensor>()>;

/// Work whose arithmetic is in proportion to each of its sizes.
struct Kind {
  std::string_view name;
  Sizes sizes;
  std::function<std::vector<tfe::Shape>(const Sizes&)> shapes;
  std::function<Run(const Inputs&, const Sizes&)> prepare;
};

auto calling(auto op) {
  return
      [op](const Inputs& in, const Sizes& /*sizes*/) -> Run { return [op, in] { return op(in); }; };
}

tfe::Result<Tensor> gradient_of(const Inputs& in, const auto& op) {
  tfe::GradientTape tape;
  tape.watch(in);
  return TFE_TRY(tape.gradient(op(in), in))[0];
}

auto training(auto op) {
  return calling([op](const Inputs& in) { return gradient_of(in, op); });
}

tfe::Result<Tensor> chain(tfe::Result<Tensor> x, std::int64_t length) {
  for (std::int64_t i = 0; i < length; ++i) x = tfe::tanh(x) + 1;
  return x;
}

std::vector<Kind> array_kinds() {
  using Shapes = std::vector<tfe::Shape>;
  const Sizes matrix = {1500, 1500};
  const auto one = [](const Sizes& s) { return Shapes{s}; };
  const auto over = [](std::int64_t axis) {
    return calling([axis](const Inputs& in) { return tfe::sum(in[0], {.axes = {axis}}); });
  };
  return {
      {"add a column", matrix, [](const Sizes& s) { return Shapes{s, {s[0], 1}}; },
       calling([](const Inputs& in) { return in[0] + in[1]; })},
      {"tanh", matrix, one, calling([](const Inputs& in) { return tfe::tanh(in[0]); })},
      {"sum of rows", matrix, one, over(1)},
      {"sum of columns", matrix, one, over(0)},
      {"softmax", matrix, one, training([](const Inputs& in) { return tfe::softmax(in[0]); })},
      {"layer norm", matrix, one,
       training([](const Inputs& in) { return tfe::layer_norm(in[0]); })},
      {"transpose", matrix, one, calling([](const Inputs& in) { return tfe::transpose(in[0]); })},
      {"concat", matrix, one,
       calling([](const Inputs& in) { return tfe::concat({in[0], in[0]}, {.axis = 1}); })},
      {"gather", matrix, one, calling([](const Inputs& in) {
         const std::int64_t rows = in[0].shape()[0];
         const auto picks = tfe::random_integers<std::int32_t>({rows}, {.high = rows, .seed = 1},
                                                               tfe::device_of(in[0]));
         return tfe::gather(in[0], picks);
       })},
      {"sort", {100, 3000}, one, calling([](const Inputs& in) { return tfe::sort(in[0]); })},
      {"top 10", {64, 30'000}, one, calling([](const Inputs& in) -> tfe::Result<Tensor> {
         return std::get<0>(TFE_TRY(tfe::top_k(in[0], 10)));
       })},
  };
}

std::vector<Kind> layer_kinds() {
  using Shapes = std::vector<tfe::Shape>;
  const auto convolving = [](std::int64_t stride) {
    return training([stride](const Inputs& in) {
      return tfe::conv2d(in[0], in[1], {.strides = stride, .padding = tfe::Padding::Same});
    });
  };
  const auto filtered = [](const Sizes& s) {
    return Shapes{{s[0], s[1], s[2], s[3]}, {3, 3, s[3], s[4]}};
  };
  const auto few = [](const Sizes& /*sizes*/) { return Shapes{{8}}; };
  return {
      {"matmul",
       {512, 512, 512},
       [](const Sizes& s) { return Shapes{{s[0], s[1]}, {s[1], s[2]}}; },
       training([](const Inputs& in) { return tfe::matmul(in[0], in[1]); })},
      {"3×3 convolution", {2, 28, 28, 64, 64}, filtered, convolving(1)},
      {"strided convolution", {2, 56, 56, 32, 32}, filtered, convolving(2)},
      {"depthwise convolution",
       {4, 56, 56, 96},
       [](const Sizes& s) { return Shapes{s, {3, 3, s[3], 1}}; },
       training([](const Inputs& in) {
         return tfe::depthwise_conv2d(in[0], in[1], {.padding = tfe::Padding::Same});
       })},
      {"max pool",
       {4, 112, 112, 32},
       [](const Sizes& s) { return Shapes{s}; },
       training([](const Inputs& in) { return tfe::max_pool(in[0]); })},
      {"attention",
       {4, 512, 512},
       [](const Sizes& s) { return Shapes{{s[0], s[1], 64}, {s[0], s[2], 64}}; },
       calling([](const Inputs& in) { return tfe::attention(in[0], in[1], in[1]); })},
      {"a tape's length",
       {5000},
       few,
       [](const Inputs& in, const Sizes& s) -> Run {
         return [=] { return gradient_of(in, [&](const Inputs& x) { return chain(x[0], s[0]); }); };
       }},
      {"tracing and a first call",
       {1000},
       few,
       [](const Inputs& in, const Sizes& s) -> Run {
         return
             [=] { return tfe::function([&](const Tensor& x) { return chain(x, s[0]); })(in[0]); };
       }},
  };
}

struct Cost {
  double seconds, bytes;
};

/// The least time of a few runs, and the most memory, inputs included.
Cost cost_of(const Kind& kind, const Sizes& sizes) {
  const tfe::Context<tfe::Cpu> context({.threads = 1, .track_memory = true});
  Inputs inputs;
  for (const tfe::Shape& shape : kind.shapes(sizes)) {
    inputs.push_back(tfe::unwrap(tfe::random_uniform<float>(shape, {.seed = 1}, context.device())));
  }
  const Run run = kind.prepare(inputs, sizes);
  double least = HUGE_VAL;
  double spent = 0;
  for (int runs = 0; runs < 3 || spent < 0.05; ++runs) {
    const auto start = std::chrono::steady_clock::now();
    tfe::unwrap(run());
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    least = std::min(least, taken.count());
    spent += taken.count();
  }
  return {least, static_cast<double>(tfe::unwrap(context.memory_stats()).peak_bytes)};
}

void report(const Kind& kind) {
  const Cost base = cost_of(kind, kind.sizes);
  std::vector<double> times;
  std::vector<double> memories;
  for (std::size_t axis = 0; axis < kind.sizes.size(); ++axis) {
    Sizes sizes = kind.sizes;
    sizes[axis] *= 10;
    const Cost grown = cost_of(kind, sizes);
    times.push_back(grown.seconds / base.seconds);
    memories.push_back(grown.bytes / base.bytes);
  }
  fmt::print("| {} | {} | {:.1f} | {:.1f} |\n", kind.name, fmt::join(kind.sizes, ", "),
             fmt::join(times, ", "), fmt::join(memories, ", "));
}

}  // namespace growth

int main() {
  fmt::print("\n| Work | Sizes | Time, at ten times each | Peak memory |\n|---|---:|---:|---:|\n");
  for (const auto& kinds : {growth::array_kinds(), growth::layer_kinds()}) {
    std::ranges::for_each(kinds, growth::report);
  }
}

// The programs that fixed tfe's first names, each followed by checks of what it computed.

#include <cmath>
#include <cstdint>
#include <stop_token>
#include <tfe/custom_op.hpp>
#include <tfe/tfe.hpp>
#include <tuple>
#include <vector>

#include "expect.hpp"

namespace design_snippets {

void first_steps(const std::stop_token& token) {
  auto x = tfe::tensor<float>({{1, 2}, {3, 4}});
  auto y = tfe::relu(tfe::matmul(x, x) + 1.0f);
  if (!y) fmt::print("{}\n", y.error());
  float by_hand = 0;
  for (float e : tfe::unwrap(tfe::values(y))) by_hand += e;
  float total = tfe::unwrap(tfe::item(tfe::sum(y)));
  auto rows = tfe::sum(y, {.axes = {1}, .keep_dims = true});
  auto z = tfe::zeros<float>({2, 3});
  auto v = tfe::tensor<float>(std::vector<float>{1, 2, 3, 4}, {2, 2});

  tfe::GradientTape tape;
  tape.watch(x);
  auto loss = tfe::sum(x * x);
  auto dx = tape.gradient(loss, x);

  tfe::Context<tfe::Cpu> context({.threads = 1});
  auto w = tfe::zeros<float>({2, 2}, context.device<tfe::Cpu>());
  tfe::Op<tfe::ops::MatMul> product({.transpose_b = true});
  product.set_stop_token(token);
  auto p = product(w, w);

  expect(total == 58 && by_hand == 58);
  expect_text(rows, "[[19.]\n [39.]]");
  expect_text(z, "[[0. 0. 0.]\n [0. 0. 0.]]");
  expect_text(v, "[[1. 2.]\n [3. 4.]]");
  expect_text(dx, "[[2. 4.]\n [6. 8.]]");
  expect_text(p, "[[0. 0.]\n [0. 0.]]");
}

tfe::Status training() {
  const auto images = tfe::random_uniform<float>({16, 784}, {.seed = 2});
  const auto labels = tfe::random_integers<std::int32_t>({16}, {.high = 10, .seed = 3});

  auto weights = tfe::unwrap(tfe::variable(tfe::random_normal<float>({784, 10}, {.seed = 1})));
  auto bias = tfe::unwrap(tfe::variable(tfe::zeros<float>({10})));
  tfe::Adam optimizer({weights, bias}, {.learning_rate = 1e-3});

  std::vector<float> losses;
  for (int step = 0; step < 50; ++step) {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::cross_entropy(tfe::matmul(images, weights) + bias, labels));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
    losses.push_back(TFE_TRY(tfe::item(loss)));
  }
  expect(losses.back() < losses.front() / 2);
  return {};
}

struct Squash : tfe::Elementwise {
  static constexpr std::string_view name = "Squash";
  static constexpr auto apply(auto x) { return x / (1 + tfe::math::abs(x)); }
};

void elementwise() {
  auto x = tfe::tensor<float>({0, 1, -3});
  auto y = tfe::tensor<float>(2);
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);

  auto s = tfe::call<Squash>(x);
  auto t = tfe::map([](auto a, auto b) { return tfe::math::exp(-a * a) * b; }, x, y);

  expect_text(s, "[ 0.    0.5  -0.75]");
  expect_text(tape.gradient(s, x), "[1.     0.25   0.0625]");
  expect(std::abs(tfe::unwrap(tfe::values(t))[1] - 2 / std::exp(1.0f)) < 1e-6f);
  expect(std::abs(tfe::unwrap(tfe::values(tape.gradient(t, x)))[1] + 4 / std::exp(1.0f)) < 1e-6f);
}

struct RmsNorm {
  static constexpr std::string_view name = "RmsNorm";
  struct Attrs {
    float epsilon = 1e-6f;
  };

  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x, const tfe::Shape& gain) {
    if (x.rank() == 1 && x == gain) return x;
    return tfe::invalid_argument("x and gain must be equal vectors, got {} and {}", x, gain);
  }

  // NOLINTBEGIN(performance-unnecessary-value-param): rules may take their tensors by value.
  template <class Tensor>
  static tfe::Result<std::tuple<Tensor, Tensor>> gradient(const Attrs& attrs, Tensor dy, Tensor x,
                                                          Tensor gain) {
    auto scale = 1 / tfe::sqrt(tfe::mean(x * x) + attrs.epsilon);
    auto unit = x * scale;
    auto dx = (dy * gain - unit * tfe::mean(dy * gain * unit)) * scale;
    return std::tuple{TFE_TRY(dx), TFE_TRY(dy * unit)};
  }
  // NOLINTEND(performance-unnecessary-value-param)
};

}  // namespace design_snippets

template <std::floating_point T>
struct tfe::Kernel<design_snippets::RmsNorm, tfe::Cpu, T> {
  static tfe::Status run(tfe::KernelContext&, const design_snippets::RmsNorm::Attrs& attrs,
                         tfe::View<const T> x, tfe::View<const T> gain, tfe::View<T> y) {
    T squares = 0;
    for (const T e : x) squares += e * e;
    const T scale = 1 / std::sqrt(squares / static_cast<T>(x.size()) + attrs.epsilon);
    for (std::int64_t i = 0; i < x.size(); ++i) y[i] = x[i] * scale * gain[i];
    return {};
  }
};

namespace design_snippets {

void general_op() {
  auto x = tfe::tensor<double>({1, 7});
  auto gain = tfe::tensor<double>({5, 10});
  tfe::GradientTape tape;
  tape.watch(std::tuple{x, gain});
  auto y = tfe::call<RmsNorm>({.epsilon = 0}, x, gain);
  auto [dx, dgain] = tfe::unwrap(tape.gradient(y, std::tuple{x, gain}));
  expect(fmt::format("{:.4} {:.4} {:.4}", y, dx, dgain) == "[ 1. 14.] [ 0.7 -0.1] [0.2 1.4]");
}

}  // namespace design_snippets

int main() {
  design_snippets::first_steps({});
  expect(design_snippets::training().has_value());
  design_snippets::elementwise();
  design_snippets::general_op();
  return verdict();
}

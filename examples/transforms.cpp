// Derivatives of plain callables, forward mode, a custom gradient and recomputation.

#include <cmath>
#include <cstdio>
#include <tfe/transforms.hpp>
#include <vector>

namespace {

using Tensor = tfe::TensorHandle<double>;

tfe::Status expect(const tfe::Result<Tensor>& actual, const std::vector<double>& expected) {
  const std::vector<double> found = TFE_TRY(tfe::to_vector(actual));
  bool close = found.size() == expected.size();
  for (std::size_t i = 0; close && i < found.size(); ++i) {
    close = std::abs(found[i] - expected[i]) < 1e-9;
  }
  if (!close) return tfe::fail(tfe::Code::Internal, "unexpected result {}", *actual);
  fmt::print("{}\n", *actual);
  return {};
}

tfe::Status gradients() {
  auto x = tfe::tensor<double>({1, 2});
  auto v = tfe::tensor<double>({1, 0});
  auto f = [](const Tensor& a) { return tfe::sum(a * a * a); };

  auto slope = tfe::grad(f)(x);                                 // [3, 12]
  auto [value, gradient] = TFE_TRY(tfe::value_and_grad(f)(x));  // 9 and [3, 12]
  auto curvature = tfe::hessian(f)(x);                          // [[6, 0], [0, 12]]
  auto column = tfe::hvp(f, x, v);                              // [6, 0]

  TFE_TRY(expect(slope, {3, 12}));
  TFE_TRY(expect(value, {9}));
  TFE_TRY(expect(gradient, {3, 12}));
  TFE_TRY(expect(curvature, {6, 0, 0, 12}));
  TFE_TRY(expect(column, {6, 0}));

  auto g = [](const Tensor& a) { return a * tfe::sum(a); };

  auto matrix = tfe::jacobian(g)(x);               // [[4, 1], [2, 5]]
  auto [y, tangent] = TFE_TRY(tfe::jvp(g, x, v));  // [3, 6] and [4, 2]
  auto [z, pullback] = TFE_TRY(tfe::vjp(g, x));
  auto row = pullback(v);  // [4, 1]

  TFE_TRY(expect(matrix, {4, 1, 2, 5}));
  TFE_TRY(expect(y, {3, 6}));
  TFE_TRY(expect(z, {3, 6}));
  TFE_TRY(expect(tangent, {4, 2}));
  return expect(row, {4, 1});
}

tfe::Status forward_mode() {
  auto x = tfe::tensor<double>(3);
  tfe::ForwardAccumulator accumulator(x, tfe::tensor<double>(10));
  auto y = 2.0 * x * x;
  auto tangent = accumulator.jvp(y);  // 120

  return expect(tangent, {120});
}

tfe::Status custom_gradient() {
  auto softplus =
      tfe::custom_gradient([](const Tensor& x) { return tfe::log(1.0 + tfe::exp(x)); },
                           [](const Tensor& dy, const Tensor& x) { return dy * tfe::sigmoid(x); });
  auto slope = tfe::grad(softplus)(tfe::tensor<double>(1000));  // 1, though exp(x) overflows

  return expect(slope, {1});
}

tfe::Status recomputation() {
  auto x = tfe::tensor<double>({1, 2});
  auto w = TFE_TRY(tfe::variable(tfe::tensor<double>(3)));
  auto block = tfe::recompute([w](const Tensor& a) { return tfe::square(a * w); });

  tfe::GradientTape tape;
  auto loss = tfe::sum(block(x));    // the tape keeps x and w, but not a * w
  auto dw = tape.gradient(loss, w);  // 30, after running the block again

  return expect(dw, {30});
}

}  // namespace

int main() {
  for (const auto part : {gradients, forward_mode, custom_gradient, recomputation}) {
    if (const tfe::Status status = part(); !status) {
      fmt::print(stderr, "{}\n", status.error());
      return 1;
    }
  }
}

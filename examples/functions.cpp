// Traced functions, with branches, loops, a training step and a call by name.

#include <cmath>
#include <cstdio>
#include <tfe/function.hpp>
#include <vector>

namespace {

using Tensor = tfe::TensorHandle<float>;

tfe::Status expect(const tfe::Result<Tensor>& actual, const std::vector<float>& expected) {
  const std::vector<float> found = TFE_TRY(tfe::to_vector(actual));
  bool close = found.size() == expected.size();
  for (std::size_t i = 0; close && i < found.size(); ++i) {
    close = std::abs(found[i] - expected[i]) < 1e-3F;
  }
  if (!close) return tfe::fail(tfe::Code::Internal, "unexpected result {}", *actual);
  fmt::print("{}\n", *actual);
  return {};
}

tfe::Status tracing() {
  auto scale = TFE_TRY(tfe::variable(tfe::tensor<float>(2)));
  auto f = tfe::function([&](const Tensor& x) { return tfe::sum(x * x) * scale; });

  auto a = f(tfe::tensor<float>({1, 2}));  // 10, after tracing
  TFE_TRY(scale.assign(3));
  auto b = f(tfe::tensor<float>({3, 4}));  // 75, from the same trace

  TFE_TRY(expect(a, {10}));
  return expect(b, {75});
}

tfe::Status signatures() {
  auto row_sums = tfe::function([](const Tensor& x) { return tfe::sum(x, {.axes = {1}}); },
                                {.signature = {{tfe::DType::Float32, {-1, 2}, "x"}}});
  auto one = row_sums(tfe::ones<float>({1, 2}));
  auto three = row_sums(tfe::ones<float>({3, 2}));  // trace_count() is still 1

  TFE_TRY(expect(one, {2}));
  return expect(three, {2, 2, 2});
}

tfe::Status control_flow() {
  auto root = tfe::function([](const Tensor& x) {
    auto newton = [&] {
      return tfe::while_loop([&](const Tensor& y) { return tfe::greater(y * y - x, 1e-4F); },
                             [&](const Tensor& y) { return (y + x / y) / 2; }, x + 1);
    };
    return tfe::cond(tfe::greater(x, 0), newton, [&] { return x * 0; });
  });

  auto x = tfe::tensor<float>(4);
  tfe::GradientTape tape;
  tape.watch(x);
  auto slope = tape.gradient(root(x), x);  // 0.25

  TFE_TRY(expect(root(tfe::tensor<float>(-1)), {0}));
  return expect(slope, {0.25});
}

tfe::Status training() {
  auto w = TFE_TRY(tfe::variable(tfe::tensor<float>(0)));
  tfe::Sgd optimizer({w}, {.learning_rate = 0.1});
  auto step = tfe::function([&](const Tensor& x, const Tensor& y) -> tfe::Result<Tensor> {
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::square(x * w - y));
    TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
    return loss;
  });

  for (int i = 0; i < 20; ++i) {
    TFE_TRY(step(tfe::tensor<float>({1, 2}), tfe::tensor<float>({3, 6})));
  }
  return expect(w.read(), {3});
}

tfe::Status by_name() {
  auto twice = tfe::function([](const Tensor& x) { return x + x; });
  const tfe::FunctionRegistry registry;  // the default context's
  TFE_TRY(registry.add("Twice", twice.trace(tfe::TensorSpec{tfe::DType::Float32, {-1}})));

  auto op = TFE_TRY(registry.op("Twice"));
  auto outputs = TFE_TRY(op.add_input(tfe::tensor<float>({1, 2})).execute());

  TFE_TRY(registry.remove("Twice"));
  return expect(tfe::as<float>(outputs[0]), {2, 4});
}

}  // namespace

int main() {
  for (const auto part : {tracing, signatures, control_flow, training, by_name}) {
    if (const tfe::Status status = part(); !status) {
      fmt::print(stderr, "{}\n", status.error());
      return 1;
    }
  }
}

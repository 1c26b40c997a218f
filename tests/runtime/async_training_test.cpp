// Variables, tapes, accumulators and optimisers over async ops.

#include <algorithm>
#include <chrono>
#include <optional>
#include <string_view>
#include <tfe/transforms.hpp>
#include <thread>

#include "support/async_ops.hpp"

using namespace test;

namespace async_training_tests {

using namespace std::chrono_literals;
using tfe::Code;
using tfe::code_of;
using tfe::Executor;
using tfe::ExecutorScope;
using tfe::Shape;

/// The identity, whose result and gradient have no rank until they are computed.
struct Unranked {
  static constexpr std::string_view name = "Unranked";
  using Attrs = tfe::NoAttrs;
  static tfe::Result<Shape> shape(const Attrs&, const Shape&) { return Shape::unknown_rank(); }
  template <class Tensor>
  static tfe::Result<Tensor> gradient(const Attrs&, tfe::Backward<Tensor>& op) {
    return tfe::Op<Unranked>()(op.dy());
  }
};

}  // namespace async_training_tests

template <>
struct tfe::Kernel<async_training_tests::Unranked, tfe::Cpu, float> {
  static Status run(KernelContext&, const NoAttrs&, View<const float> x, Output<float> y) {
    std::ranges::copy(x, TFE_TRY(y.allocate(x.shape())).data());
    return {};
  }
};

namespace async_training_tests {

FloatResult pair() { return tfe::tensor<float>({1, 2}); }

TEST_CASE("a tape's backward pass is queued too, whichever of tape and scope came first") {
  KernelGate gate;
  Executor executor;
  const auto x = pair();
  std::optional<tfe::GradientTape> tape;
  if (GENERATE(false, true)) tape.emplace();
  const ExecutorScope scope(executor);
  if (!tape) tape.emplace();
  const auto factor = gate.hold(pair());
  tape->watch(x);
  const auto gradient = tape->gradient(tfe::sum(x * x * factor), x);
  CHECK(gradient->shape() == Shape{2});
  gate.open();
  CHECK(elements(gradient) == Floats{2, 8});
}

TEST_CASE("an accumulator's tangents are queued too, whichever came first") {
  KernelGate gate;
  Executor executor;
  const auto x = pair();
  std::optional<tfe::ForwardAccumulator> accumulator;
  if (GENERATE(false, true)) accumulator.emplace();
  const ExecutorScope scope(executor);
  if (!accumulator) accumulator.emplace();
  REQUIRE(accumulator->watch(x, gate.hold(pair())));
  const auto tangent = accumulator->jvp(x * x);
  gate.open();
  CHECK(elements(tangent) == Floats{2, 8});
}

TEST_CASE("C8: a failure in a queued backward pass has the line of the forward op") {
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  const auto x = pair();
  tfe::GradientTape tape;
  tape.watch(x);
  const auto [y, line] = std::pair(x * gate.hold(pair()), tfe::Location::current().line());
  tfe::CancellationManager manager;
  const tfe::StopScope stop(manager.token());
  const auto gradient = tape.gradient(y, x);
  manager.cancel();
  gate.open();
  CHECK(tfe::values(gradient).error().location().line() == line);
}

TEST_CASE("recomputation works over pending handles") {
  Executor executor;
  const ExecutorScope scope(executor);
  const auto x = pair() + 1;
  tfe::GradientTape tape;
  tape.watch(x);
  const auto cube = tfe::recompute([](const auto& a) { return a * a * a; });
  CHECK(elements(tape.gradient(cube(x), x)) == Floats{12, 27});
}

TEST_CASE("a variable's queued updates come before later uses on any executor") {
  const auto total = tfe::unwrap(tfe::variable(pair()));
  const auto other = tfe::unwrap(tfe::variable(pair()));
  KernelGate gate;
  Executor first;
  Executor second({.async = GENERATE(false, true)});
  {
    const ExecutorScope scope(first);
    REQUIRE(total.assign_add(gate.hold(pair())));
  }
  const ExecutorScope scope(second);
  CHECK(elements(other) == Floats{1, 2});
  CHECK(total.shape() == Shape{2});
  const std::jthread opener([&] {
    if (!first.wait_for(2ms)) gate.open();
  });
  CHECK(elements(total) == Floats{2, 4});
}

TEST_CASE("a variable's queued reads come before a later sync update") {
  const auto total = tfe::unwrap(tfe::variable(pair()));
  KernelGate gate;
  Executor executor;
  std::optional<ExecutorScope> scope(executor);
  REQUIRE(gate.hold(pair()));
  const auto before = total.read();
  scope.reset();
  CHECK(elements(total) == Floats{1, 2});
  const std::jthread opener([&] {
    if (!executor.wait_for(2ms)) gate.open();
  });
  REQUIRE(total.assign_add(pair()));
  CHECK(elements(before) == Floats{1, 2});
}

TEST_CASE("a variable's shape follows its queued assignments") {
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  const auto weights = tfe::unwrap(tfe::variable(gate.hold(pair())));
  CHECK(weights.read()->shape() == Shape{2});
  REQUIRE(weights.assign(tfe::tensor<float>({1, 2, 3})));
  check_invalid(weights + pair(), "don't broadcast");
  const std::jthread opener([&] {
    if (!executor.wait_for(2ms)) gate.open();
  });
  CHECK(weights.shape() == Shape{3});
}

tfe::Status train_step(tfe::Adam<float>& optimizer) {
  const tfe::Variable<float>& weights = optimizer.variables()[0];
  tfe::GradientTape tape;
  return optimizer.apply(tape.gradient(tfe::sum(weights * weights), optimizer.variables()));
}

TEST_CASE("training runs ahead of its kernels, and gives the bits of a sync run") {
  const auto expected = tfe::unwrap(tfe::variable(pair()));
  const auto weights = tfe::unwrap(tfe::variable(pair()));
  tfe::Adam reference({expected});
  tfe::Adam optimizer({weights});
  for (int step = 0; step < 10; ++step) REQUIRE(train_step(reference));
  REQUIRE(train_step(optimizer));
  KernelGate gate;
  Executor executor;
  {
    const ExecutorScope scope(executor);
    REQUIRE(gate.hold(pair()));
    for (int step = 1; step < 10; ++step) REQUIRE(train_step(optimizer));
  }
  gate.open();
  CHECK(elements(weights) == elements(expected));
}

TEST_CASE("an optimiser whose first step was dropped can take another") {
  const auto weights = tfe::unwrap(tfe::variable(pair()));
  tfe::Adam optimizer({weights});
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  REQUIRE(failing(gate.hold(pair())));
  REQUIRE(train_step(optimizer));
  gate.open();
  CHECK(code_of(executor.wait()) == Code::DataLoss);
  executor.clear_error();
  CHECK(elements(weights) == Floats{1, 2});
  if (GENERATE(false, true)) {
    std::vector<Floats> moments;
    const auto keep = [&]<class Part>(const auto& /*name*/, [[maybe_unused]] const Part& part) {
      if constexpr (tfe::TensorLike<Part>) moments.push_back(elements(part));
    };
    REQUIRE(optimizer.visit_state(keep));
    CHECK(moments == std::vector<Floats>(2, Floats{0, 0}));
  }
  REQUIRE(train_step(optimizer));
  CHECK(elements(weights)[0] < 1);
}

TEST_CASE("an unseeded random fill is drawn once, and anew for each call") {
  Executor executor;
  const ExecutorScope scope(executor);
  const auto first = tfe::random_uniform<float>({16});
  const auto second = tfe::random_uniform<float>({16});
  CHECK(elements(first * 1) == elements(first));
  CHECK(elements(first) != elements(second));
}

TEST_CASE("a gradient whose rank is pending is summed over the axes that were broadcast") {
  const auto row = pair();
  const auto rows = tfe::ones<float>({3, 2});
  Executor executor;
  const ExecutorScope scope(executor);
  tfe::GradientTape tape;
  tape.watch(row);
  CHECK(elements(tape.gradient(tfe::Op<Unranked>()(rows + row), row)) == Floats{3, 3});
}

}  // namespace async_training_tests

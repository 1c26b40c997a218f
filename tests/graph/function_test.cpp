#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <tfe/async.hpp>
#include <tfe/custom_op.hpp>
#include <tfe/devices.hpp>
#include <tfe/function.hpp>
#include <tfe/ops/band_part.hpp>
#include <tfe/ops/bias.hpp>
#include <tfe/ops/borders.hpp>
#include <tfe/ops/depthwise.hpp>
#include <tfe/ops/einsum.hpp>
#include <tfe/ops/shape_query.hpp>
#include <tfe/transforms.hpp>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "support/tensors.hpp"

namespace function_test {

using namespace test;
using tfe::Code;
using tfe::DType;
using Tensor = tfe::TensorHandle<float>;
using Outcome = tfe::Result<Tensor>;

Tensor floats(const Floats& values) {
  return tfe::unwrap(tfe::tensor<float>(values, {values.size()}));
}
Tensor number(float value) { return tfe::unwrap(tfe::tensor<float>(value)); }
tfe::Variable<float> variable_of(const Tensor& value) { return tfe::unwrap(tfe::variable(value)); }

Floats first_output(const tfe::Result<std::vector<tfe::AnyTensor>>& outputs) {
  return elements(tfe::as<float>(tfe::unwrap(outputs).at(0)));
}

std::vector<std::string> ops_of(const tfe::ConcreteFunction& function) {
  std::vector<std::string> ops;
  for (const tfe::detail::Node& node : function.body().nodes) {
    if (node.op != "Const") ops.push_back(node.op);
  }
  return ops;
}

/// x / (1 + |x|), written in other ops.
struct SoftSign {
  static constexpr std::string_view name = "SoftSign";
  static constexpr bool composite = true;
  using Attrs = tfe::NoAttrs;
  using Inputs = tfe::Args<tfe::arg::Same>;
  using Outputs = tfe::Args<tfe::arg::Same>;
  template <class X>
  static tfe::Result<X> compose(const Attrs& /*attrs*/, const X& x) {
    return x / (1 + tfe::abs(x));
  }
};

/// Adds one to each element, with a kernel of its own.
struct Increment {
  static constexpr std::string_view name = "Increment";
  using Attrs = tfe::NoAttrs;
  static tfe::Result<tfe::Shape> shape(const Attrs& /*attrs*/, const tfe::Shape& x) { return x; }
};

}  // namespace function_test

template <>
struct tfe::Kernel<function_test::Increment, tfe::Cpu, float> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, View<const float> x,
                    View<float> y) {
    std::transform(x.begin(), x.end(), y.begin(), [](float each) { return each + 1; });
    return {};
  }
};

namespace function_test {

TEST_CASE("L1: the same calls run eagerly or as a trace, with parameters and outputs in order") {
  const auto plain = [](const Tensor& a, const Tensor& b) { return std::tuple(a - b, b, a * 2); };
  const auto traced = tfe::function(plain);
  for (const float scale : {1.0F, 3.0F}) {
    const Tensor a = floats({5 * scale, 7});
    const Tensor b = floats({1, 2 * scale});
    const auto [difference, same, twice] = tfe::unwrap(traced(a, b));
    CHECK(elements(difference) == elements(std::get<0>(plain(a, b))));
    CHECK(elements(same) == elements(b));
    CHECK(elements(twice) == elements(a * 2));
  }
  CHECK(traced.trace_count() == 1);

  const auto concrete = tfe::unwrap(traced.trace(tfe::TensorSpec{DType::Float32, {-1, 2}, "a"},
                                                 tfe::TensorSpec{DType::Float32, {2}}));
  CHECK(concrete.inputs() == std::vector<tfe::TensorSpec>{{DType::Float32, {-1, 2}, "a"},
                                                          {DType::Float32, {2}, "input_1"}});
  CHECK(concrete.outputs().at(0) == tfe::TensorSpec{DType::Float32, {-1, 2}, "output_0"});
  CHECK(first_output(concrete({counting({2, 2}), floats({1, 1})})) == Floats{-1, 0, 1, 2});
  check_invalid(concrete({floats({1, 1})}), "takes 2 tensors, got 1");
  check_invalid(concrete({floats({1}), floats({1, 1})}), "(a) must be float32 [-1,2]");
}

TEST_CASE("L2: a traced tensor can't be read, kept or used on another thread") {
  Tensor kept;
  Outcome elsewhere;
  const auto leaky = tfe::function([&](const Tensor& x) {
    kept = tfe::unwrap(tfe::exp(x));
    check_invalid(tfe::item(kept), "the tensor from Exp at");
    check_invalid(tfe::to_vector(x), "tfe::cond");
    std::thread([&] { elsewhere = x + 1; }).join();
    return kept;
  });
  CHECK(only(leaky(number(0))) == 1);
  CHECK_THAT(elsewhere, FailsWith(Code::InvalidArgument, "on another thread"));
  check_invalid(kept + 1, "a trace that has ended");
  const auto borrower = tfe::function([&](const Tensor& x) { return x + kept; });
  CHECK_THAT(borrower(number(0)), FailsWith(Code::InvalidArgument, "a trace that has ended"));
  CHECK(borrower.trace_count() == 0);
}

TEST_CASE("L2: a trace captures tensors as constants and variables by reference") {
  Floats lent = {1, 2};
  Tensor offset = tfe::unwrap(tfe::wrap(lent.data(), {2}));
  const auto scale = variable_of(floats({1, 1}));
  const auto f = tfe::function([&](const Tensor& x) { return x * scale + offset; });
  CHECK(elements(f(floats({10, 20}))) == Floats{11, 22});
  lent[0] = 100;
  offset = floats({0, 0});
  REQUIRE(scale.assign(floats({2, 3})));
  CHECK(elements(f(floats({10, 20}))) == Floats{21, 62});
  CHECK(f.trace_count() == 1);
}

TEST_CASE("a function is traced once per signature, within a bound") {
  int runs = 0;
  const auto f = tfe::function(
      [&](const auto& x, int factor) {
        ++runs;
        return x * factor;
      },
      {.max_traces = 2});
  CHECK(elements(f(floats({1}), 2)) == Floats{2});
  CHECK(elements(f(Outcome(floats({4})), 2)) == Floats{8});
  CHECK(runs == 1);
  CHECK(elements(f(floats({1}), 3)) == Floats{3});
  CHECK(elements(f(floats({1}), 2)) == Floats{2});
  CHECK(runs == 2);
  CHECK(elements(f(floats({1, 2}), 2)) == Floats{2, 4});
  CHECK(elements(f(floats({1}), 2)) == Floats{2});
  CHECK(runs == 3);
  CHECK(elements(f(floats({1}), 3)) == Floats{3});
  CHECK(elements(f(counting<int>({2}), 3)) == Int32s{0, 3});
  CHECK(f.trace_count() == 5);

  const tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
  const auto moved = tfe::unwrap(tfe::tensor<float>({1}, context.device(1)));
  CHECK(tfe::unwrap(f(moved, 3)).device_name() == moved.device_name());
  CHECK(f.trace_count() == 6);
}

TEST_CASE("a fixed signature is traced once for every shape that it allows") {
  const auto f = tfe::function([](const Tensor& x) { return tfe::sum(x, {.axes = {0}}); },
                               {.name = "columns", .signature = {{DType::Float32, {-1, 2}, "x"}}});
  CHECK(elements(f(counting({1, 2}))) == Floats{0, 1});
  CHECK(elements(f(counting({3, 2}))) == Floats{6, 9});
  CHECK(tfe::unwrap(f.trace(counting({5, 2}))).inputs().at(0).shape == tfe::Shape{-1, 2});
  CHECK(f.trace_count() == 1);
  CHECK_THAT(f(counting({2, 3})),
             FailsWith(Code::InvalidArgument, "(x) must be float32 [-1,2], got float32 [2,3]"));

  const auto sized = tfe::function([](const auto& x) { return tfe::tril(x, 1); });
  CHECK_THAT(sized.trace(tfe::TensorSpecOf<double>({-1, 2})),
             FailsWith(Code::InvalidArgument, "trace with known sizes"));
  CHECK_THAT(sized.trace(tfe::TensorSpec{DType::Int32, {1}}),
             FailsWith(Code::InvalidArgument, "TensorSpecOf"));
}

TEST_CASE("tensors like another are made for sizes that a trace doesn't know") {
  const auto f = tfe::function([](const Tensor& x) {
    return std::tuple(tfe::zeros_like(x), tfe::ones_like(tfe::greater(x, 0)),
                      tfe::full_like(x, 7) * x);
  });
  const auto concrete = tfe::unwrap(f.trace(tfe::TensorSpec{DType::Float32, {-1, 2}}));
  CHECK(concrete.outputs().at(0).shape == tfe::Shape{-1, 2});
  CHECK(first_output(concrete({counting({1, 2})})) == Floats{0, 0});
  const Tensor x = counting({2, 2});
  tfe::GradientTape tape;
  tape.watch(x);
  const auto outputs = tfe::unwrap(concrete({x}));
  CHECK(outputs.at(1).shape() == tfe::Shape{2, 2});
  CHECK(elements(tape.gradient(tfe::as<float>(outputs.at(2)), x)) == Floats{7, 7, 7, 7});
}

TEST_CASE("a callable that needs the sizes that its signature leaves open is traced per shape") {
  const auto slope = [](const Tensor& x, const Tensor& y) -> Outcome {
    tfe::GradientTape tape;
    tape.watch(y);
    return tape.gradient(tfe::sum(x * y), y);
  };
  const tfe::TensorSpec any_length = {DType::Float32, {-1}};
  const auto f = tfe::function(slope, {.signature = {any_length, any_length}});
  for (int round = 0; round < 2; ++round) {
    CHECK(elements(f(floats({1, 2}), floats({5, 5}))) == Floats{1, 2});
    CHECK(elements(f(floats({1, 2}), floats({5}))) == Floats{3});
  }
  CHECK(f.trace_count() == 2);
  CHECK_THAT(f(number(1), floats({5})), FailsWith(Code::InvalidArgument, "must be float32 [-1]"));
  CHECK_THAT(f.trace(floats({1}), floats({5})), FailsWith(Code::InvalidArgument, "known sizes"));
}

TEST_CASE("each tensor of a map keeps its key, whatever the map's order") {
  const auto f = tfe::function([](const auto& named) { return named.at(1) - named.at(2); });
  CHECK(only(f(std::map<int, Tensor, std::greater<>>{{1, number(5)}, {2, number(3)}})) == 2);
  CHECK(only(f(std::unordered_map<int, Tensor>{{1, number(5)}, {2, number(3)}})) == 2);
  CHECK(only(f(std::unordered_map<int, Tensor>{{2, number(3)}, {1, number(5)}})) == 2);

  const auto last = tfe::function([](const auto& entries) { return entries.back().second; });
  CHECK(only(last(std::multimap<int, Tensor>{{1, number(5)}, {1, number(3)}})) == 3);
}

struct Layer {
  tfe::Variable<float> weight;
  double gain = 1;
};

struct Batch {
  Tensor x;
  std::vector<Tensor> extras;
  std::string mode;
};

struct Totals {
  Outcome sum;
  Tensor count;
};

TEST_CASE("plain structs are arguments, results and the state of loops") {
  const auto f = tfe::function([](const Layer& layer, const Batch& batch) {
    return tfe::while_loop([](const Totals& so_far) { return tfe::less(so_far.count, 3); },
                           [&](const Totals& so_far) -> tfe::Result<Totals> {
                             const Tensor count = TFE_TRY(so_far.count + 1);
                             return Totals{so_far.sum + batch.x * layer.weight * layer.gain, count};
                           },
                           Totals{batch.extras.at(0), number(0)});
  });
  const Layer layer = {variable_of(number(2)), 10};
  CHECK(only(tfe::unwrap(f(layer, Batch{number(1), {number(5)}, "a"})).sum) == 65);
  CHECK(only(tfe::unwrap(f(layer, Batch{number(2), {number(1)}, "a"})).sum) == 121);
  CHECK(f.trace_count() == 1);
  CHECK(only(tfe::unwrap(f(Layer{layer.weight}, Batch{number(2), {number(1)}, "a"})).sum) == 13);

  const auto failing = tfe::function([] { return Totals{tfe::zeros<float>({-2}), number(0)}; });
  CHECK_THAT(failing(), FailsWith(Code::InvalidArgument, "negative"));
}

TEST_CASE("arguments and results of a function keep their structure") {
  const auto f = tfe::function([](const std::vector<Tensor>& list, const std::string& mode,
                                  const std::pair<Tensor, double>& scaled) {
    std::map<std::string, Outcome> named;
    named[mode] = scaled.first * scaled.second;
    return std::tuple(std::array{list.back(), list.front()}, named, list.size(),
                      tfe::argmax(list[0]));
  });
  const auto [ends, named, count, position] =
      tfe::unwrap(f(std::vector{floats({1, 2}), floats({3})}, "half", std::pair(number(8), 0.5)));
  CHECK(elements(ends[0]) == Floats{3});
  CHECK(only(named.at("half")) == 4);
  CHECK(count == 2);
  CHECK(only(position) == 1);
  CHECK(std::get<2>(tfe::unwrap(f(std::vector{floats({1})}, "x", std::pair(number(8), 1.0)))) == 1);

  const auto same = tfe::function([](const tfe::AnyTensor& x) { return x; });
  CHECK(tfe::unwrap(same(number(1).erased())).dtype() == DType::Float32);
  CHECK(tfe::unwrap(same(counting<int>({1}).erased())).dtype() == DType::Int32);
}

TEST_CASE("failures of a function name their op and line") {
  const auto f = tfe::function([](const auto& a, const auto& b) { return a / b; });
  const auto line = tfe::Location::current().line() - 1;
  const Outcome misshapen = f(floats({1, 2}), floats({1, 2, 3}));
  CHECK_THAT(misshapen, FailsWith(Code::InvalidArgument, "broadcast"));
  const auto by_zero = f(counting<int>({1}), counting<int>({1}));
  REQUIRE(!by_zero);
  CHECK(by_zero.error().location().line() == line);
  CHECK(f(misshapen, number(1)).error() == misshapen.error());
  CHECK_THAT(f(Tensor(), number(1)), FailsWith(Code::InvalidArgument, "null"));
}

TEST_CASE("a trace reads and assigns variables in program order") {
  const auto bump = tfe::function([](const tfe::Variable<float>& v) -> Outcome {
    const Outcome before = v.read();
    TFE_TRY(v.assign_add(1));
    TFE_TRY(v.assign(v * 10));
    return before + v;
  });
  const auto a = variable_of(number(0));
  const auto b = variable_of(number(1));
  CHECK(only(bump(a)) == 10);
  CHECK(only(bump(a)) == 120);
  CHECK(only(bump(b)) == 21);
  CHECK(bump.trace_count() == 2);

  const auto reset = tfe::function([&] { return a.assign(0); });
  CHECK_THAT(reset(), IsOk());
  CHECK(only(a) == 0);

  const auto creating = tfe::function([](const Tensor& x) { return tfe::variable(x); });
  CHECK_THAT(creating(number(1)), FailsWith(Code::FailedPrecondition, "create it before"));
}

TEST_CASE("a variable that changes shape is traced anew") {
  const auto v = variable_of(floats({2, 4}));
  const auto f = tfe::function([&] { return tfe::ones_like(v); });
  const auto concrete = tfe::unwrap(f.trace());
  CHECK(elements(f()) == Floats{1, 1});
  REQUIRE(v.assign(floats({1, 2, 3})));
  CHECK(elements(f()) == Floats{1, 1, 1});
  check_fails(concrete({}), Code::FailedPrecondition, "had shape [2]");
}

TEST_CASE("unseeded random ops differ within a call and between calls") {
  const auto f = tfe::function([] {
    return std::tuple(tfe::random_normal<float>({8}), tfe::random_normal<float>({8}),
                      tfe::dropout(tfe::ones<float>({64}), 0.5),
                      tfe::random_normal<float>({8}, {.seed = 1}));
  });
  const auto [a, b, mask, seeded] = tfe::unwrap(f());
  const auto [c, d, other_mask, again] = tfe::unwrap(f());
  CHECK(elements(a) != elements(b));
  CHECK(elements(a) != elements(c));
  CHECK(elements(mask) != elements(other_mask));
  CHECK(elements(seeded) == elements(again));
}

TEST_CASE("a trace holds custom ops, and knows the size of a constant range") {
  const auto f = tfe::function([](const Tensor& x) {
    const Outcome steps = tfe::range<float>(2);
    CHECK(tfe::unwrap(steps).shape() == tfe::Shape{2});
    return tfe::call<SoftSign>(tfe::call<Increment>(x)) + steps;
  });
  CHECK(elements(f(floats({0, 2}))) == Floats{0.5, 1.75});
}

TEST_CASE("map in a trace keeps its captures, and reads its references on each call") {
  float shift = 1;
  const auto f = tfe::function([&](const Tensor& x) {
    const float scale = 3;
    return tfe::map([scale, &shift](auto a) { return a * scale + shift; }, x);
  });
  CHECK(only(f(number(2))) == 7);
  shift = 2;
  CHECK(only(f(number(2))) == 8);
  CHECK(only(tfe::grad(f)(number(2))) == 3);
}

TEST_CASE("a trace computes integers from known shapes, and leaves failures to the run") {
  const auto f = tfe::function([](const Tensor& x) {
    CHECK(elements(tfe::shape_tensor(x) * 2) == Int64s{4, 6});
    return tfe::tensor<int>(1) / 0;
  });
  CHECK(f.trace(counting({2, 3})).has_value());
  CHECK(!f(counting({2, 3})));
}

TEST_CASE("equal results of a function are different tensors to a tape") {
  const auto f =
      tfe::function([] { return std::pair(tfe::ones<float>({}), tfe::ones<float>({})); });
  const auto [a, b] = tfe::unwrap(f());
  const Tensor again = tfe::unwrap(f()).first;
  tfe::GradientTape tape;
  tape.watch(a);
  CHECK(only(tape.gradient(a * b * again, a)) == 1);
}

TEST_CASE("composites are recorded whole, for a batch of any size too") {
  const Tensor filter = noise<float>({2, 2, 3, 2});
  const auto plain = [&](const Tensor& x) {
    const Outcome y = tfe::bias_add(tfe::depthwise_conv2d(x, filter), counting({6}));
    return tfe::einsum("bhwc,hwd->bcd", tfe::mirror_pad(y, {0, 0, 1, 1, 0, 0, 0, 0}),
                       tfe::ones<float>({5, 3, 2}));
  };
  const auto f = tfe::function(plain, {.signature = {{DType::Float32, {-1, 4, 4, 3}}}});
  for (const int batch : {1, 3}) {
    const Tensor x = noise<float>({batch, 4, 4, 3});
    CHECK_THAT(f(x), AllClose(tfe::unwrap(plain(x))));
  }
  const auto concrete = tfe::unwrap(f.trace(counting({1, 4, 4, 3})));
  const std::vector<std::string> ops = ops_of(concrete);
  for (const char* op : {"DepthwiseConv2dNative", "BiasAdd", "MirrorPad", "Einsum"}) {
    CHECK(std::ranges::count(ops, op) == 1);
  }
  CHECK(concrete.outputs().at(0).shape == tfe::Shape{-1, 6, 2});

  const auto matched = tfe::function(
      [](const Tensor& x) { return tfe::einsum("ij,jk->ik", x, tfe::ones<float>({3, 1})); },
      {.signature = {{DType::Float32, {-1, -1}}}});
  CHECK(elements(matched(counting({2, 3}))) == Floats{3, 12});
}

TEST_CASE("functions nest, and can't call themselves") {
  const auto inner = tfe::function([](const Tensor& x) { return x * x; });
  const auto concrete = tfe::unwrap(inner.trace(tfe::TensorSpec{DType::Float32}));
  const auto outer = tfe::function([&](const Tensor& x) -> Outcome {
    const auto closure = tfe::function([&](const Tensor& y) { return x + y; });
    return closure(tfe::as<float>(TFE_TRY(concrete({TFE_TRY(inner(x))}))[0]));
  });
  CHECK(only(outer(number(2))) == 18);

  using Recursive = std::function<Outcome(const Tensor&)>;
  std::optional<tfe::Function<Recursive>> self;
  self.emplace([&](const Tensor& x) { return (*self)(x); });
  CHECK_THAT((*self)(number(1)), FailsWith(Code::InvalidArgument, "can't call itself"));
}

TEST_CASE("derivatives flow through a call to arguments, constants and variables") {
  const Tensor c = number(5);
  const auto v = variable_of(number(7));
  const auto f = tfe::function([&](const Tensor& x) { return x * x * x * c * v; });
  const Tensor x = number(2);
  for (int call = 0; call < 2; ++call) {
    tfe::GradientTape outer;
    outer.watch(x);
    tfe::GradientTape tape;
    tape.watch({x, c});
    const auto [dx, dc, dv] = tfe::unwrap(tape.gradient(f(x), std::tie(x, c, v)));
    CHECK(Floats{only(dx), only(dc), only(dv)} == Floats{420, 56, 40});
    CHECK(only(outer.gradient(dx, x)) == 420);
  }
  const tfe::ForwardAccumulator accumulator(x, number(1));
  CHECK(only(accumulator.jvp(f(x))) == 420);
}

TEST_CASE("a captured tensor over lent memory has its derivatives in both modes") {
  Floats lent = {3};
  const Tensor c = tfe::unwrap(tfe::wrap(lent.data(), {1}));
  const auto f = tfe::function([&](const Tensor& x) { return x * c * c + c; });
  tfe::GradientTape tape;
  tape.watch(c);
  const tfe::ForwardAccumulator accumulator(c, floats({1}));
  const Outcome y = f(floats({2}));
  CHECK(elements(accumulator.jvp(y)) == Floats{13});
  CHECK(elements(tape.gradient(y, c)) == Floats{13});
}

TEST_CASE("threads that share a traced step take turns with its optimiser") {
  const auto w = variable_of(number(0));
  tfe::Adam optimizer({w});
  const auto step = tfe::function([&](const Tensor& g) { return optimizer.apply(std::vector{g}); });
  std::atomic<int> failures = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i) failures += step(number(1)) ? 0 : 1;
    });
  }
  threads.clear();
  CHECK(failures == 0);
  CHECK(optimizer.steps() == 400);
}

TEST_CASE("a traced training step matches the eager one, whatever its optimiser counts") {
  const Tensor x = noise<float>({8, 3});
  const auto train = [&](bool traced) {
    const auto w = variable_of(noise<float>({3, 1}, 2));
    tfe::Adam optimizer({w}, {.learning_rate = 0.1});
    const auto step = [&](const Tensor& batch) -> Outcome {
      tfe::GradientTape tape;
      Outcome loss = tfe::mean(tfe::square(tfe::matmul(batch, w) - 1));
      TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
      return loss;
    };
    const auto function = tfe::function(step);
    Floats losses;
    for (int i = 0; i < 6; ++i) {
      if (i == 3) optimizer.set_learning_rate(0.02);
      losses.push_back(only(traced ? function(x) : step(x)));
    }
    CHECK(optimizer.steps() == 6);
    return losses;
  };
  CHECK(distance(train(true), train(false)) < 1e-6);
}

TEST_CASE("a traced step follows its optimiser when that moves, and fails once it is gone") {
  const auto w = variable_of(number(0));
  std::optional<tfe::Sgd<float>> first(tfe::Sgd({w}, {.learning_rate = 1}));
  const auto step = tfe::function([&](const Tensor& g) { return first->apply(std::vector{g}); });
  CHECK_THAT(step(number(1)), IsOk());
  std::optional<tfe::Sgd<float>> second = std::exchange(first, std::nullopt);
  CHECK_THAT(step(number(1)), IsOk());
  CHECK(only(w) == -2);
  CHECK(second->steps() == 2);
  second.reset();
  CHECK_THAT(step(number(1)), FailsWith(Code::FailedPrecondition, "must outlive"));
}

TEST_CASE("a custom gradient holds for tapes inside and outside a trace") {
  const Tensor captured = number(3);
  const auto doubled =
      tfe::custom_gradient([&](const Tensor& x) { return x * captured; },
                           [](const Tensor& dy, const Tensor& x) { return dy * x * x; });
  const auto f = tfe::function([&](const Tensor& x) { return doubled(x + 1); });
  const Tensor x = number(4);
  CHECK(only(f(x)) == 15);
  CHECK(only(tfe::grad(f)(x)) == 25);
  CHECK(only(tfe::grad(tfe::grad(f))(x)) == 10);
  CHECK(only(tfe::function(tfe::grad(f))(x)) == 25);
  {
    const tfe::ForwardAccumulator accumulator(x, number(1));
    CHECK(only(accumulator.jvp(f(x))) == 25);
  }
  tfe::GradientTape tape;
  tape.watch(captured);
  CHECK_THAT(tape.gradient(f(x), captured), FailsWith(Code::InvalidArgument, "doesn't cover"));
}

TEST_CASE("recomputation holds for tapes inside and outside a trace") {
  const Tensor c = number(3);
  const auto v = variable_of(number(2));
  const auto cube = tfe::recompute([&](const Tensor& x) { return x * x * x * c * v; });
  const auto f = tfe::function(cube);
  const Tensor x = number(2);
  CHECK(only(tfe::function(tfe::grad(cube))(x)) == 72);
  tfe::GradientTape tape;
  tape.watch({x, c});
  const auto [dx, dc, dv] = tfe::unwrap(tape.gradient(f(x), std::tie(x, c, v)));
  CHECK(Floats{only(dx), only(dc), only(dv)} == Floats{72, 16, 24});
}

TEST_CASE("many threads share one function and its one trace") {
  const auto f = tfe::function([](const Tensor& x) { return x * 2 + 1; });
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) {
    threads.emplace_back([&, value] {
      for (int i = 0; i < 100; ++i) wrong += tfe::item(f(number(value))) == 2 * value + 1 ? 0 : 1;
    });
  }
  threads.clear();
  CHECK(wrong == 0);
  CHECK(f.trace_count() == 1);
}

TEST_CASE("a function runs on an async executor") {
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  const auto w = variable_of(number(10));
  tfe::Sgd optimizer({w}, {.learning_rate = 1});
  const Outcome pending = number(1) + 1;
  const auto step = tfe::function([&](const Tensor& x) -> Outcome {
    tfe::GradientTape tape;
    TFE_TRY(optimizer.apply(tape.gradient(w * x * pending, optimizer.variables())));
    return w.read();
  });
  CHECK(only(step(pending)) == 6);
  CHECK(only(step(pending + 1)) == 0);
}

TEST_CASE("a function takes tensors and variables on a parallel device") {
  tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
  const auto parallel = tfe::parallel_device(context, {context.device(0), context.device(1)});
  const auto part = [&](float value) { return tfe::tensor<float>({value}, context.device()); };
  const auto w = tfe::unwrap(tfe::variable(tfe::replicate(part(10), parallel)));
  tfe::Sgd optimizer({w}, {.learning_rate = 1});
  const auto step = tfe::function([&](const Tensor& x) -> Outcome {
    tfe::GradientTape tape;
    const Outcome loss = tfe::sum(w * x * 2);
    TFE_TRY(optimizer.apply(tfe::all_reduce_mean(tape.gradient(loss, optimizer.variables()))));
    return w + x;
  });
  const auto x = tfe::pack(std::vector{part(1), part(3)}, parallel);
  REQUIRE_THAT(step(x), IsOk());
  const auto parts = tfe::unwrap(tfe::unpack(step(x)));
  CHECK(Floats{only(parts[0]), only(parts[1])} == Floats{3, 5});
}

TEST_CASE("L3: a registered function runs as an op, and is differentiable") {
  tfe::Context<tfe::Cpu> context;
  const tfe::FunctionRegistry registry(context);
  const auto f = tfe::function([](const Tensor& a, const Tensor& b) { return a * a * b; });
  const Tensor x = number(3);
  REQUIRE(registry.add("Scaled", f.trace(x, x)));
  auto op = tfe::unwrap(registry.op("Scaled"));
  CHECK(first_output(op.add_input(x).add_input(number(2)).execute()) == Floats{18});
  check_invalid(op.add_input(x).execute(), "takes 2 inputs");
  check_invalid(op.add_input(x).add_input(x).add_input(x).execute(), "takes 2 inputs");
  check_invalid(op.add_input(x).add_input(counting<int>({})).execute(), "must be float32");
  check_invalid(op.add_input(x).add_input(floats({1})).execute(), "must be float32 []");

  const auto by_name = [&](const Tensor& a) -> Outcome {
    auto named = TFE_TRY(tfe::DynamicOp::create("Scaled", registry.table()));
    return tfe::as<float>(TFE_TRY(named.add_input(a).add_input(a).execute())[0]);
  };
  CHECK(only(tfe::grad(by_name)(x)) == 27);
  const auto caller = tfe::function(by_name);
  CHECK(only(caller(x)) == 27);
  REQUIRE(registry.remove("Scaled"));
  CHECK(only(caller(number(2))) == 8);
  check_fails(registry.op("Scaled"), Code::NotFound, "Scaled");

  std::stop_source source;
  source.request_stop();
  op.set_stop_token(source.get_token());
  CHECK(tfe::code_of(op.add_input(x).add_input(x).execute()) == Code::Cancelled);
}

TEST_CASE("L4: a context counts the registrations of each function") {
  std::optional<tfe::Context<tfe::Cpu>> context(std::in_place);
  const tfe::FunctionRegistry registry(*context);
  const auto f = tfe::function([](const Tensor& x) { return x + 1; });
  REQUIRE(registry.add("F", f.trace(number(0))));
  REQUIRE(tfe::FunctionRegistry(*context).add("F", f.trace(number(1))));
  CHECK(!tfe::FunctionRegistry().contains("F"));
  check_invalid(registry.add("F", f.trace(floats({0}))), "another function");
  REQUIRE(registry.remove("F"));
  CHECK(registry.contains("F"));
  REQUIRE(registry.remove("F"));
  CHECK(!registry.contains("F"));
  check_invalid(registry.remove("F"), "no function");

  REQUIRE(registry.add("F", f.trace(number(0))));
  context.reset();
  CHECK(!registry.contains("F"));
}

TEST_CASE("cross_entropy takes sequences whose batch and length are both left open") {
  const auto loss = tfe::function(
      [](const tfe::TensorHandle<float>& logits) { return tfe::cross_entropy(logits, logits); },
      {.signature = {{DType::Float32, {-1, -1, 1}}}});
  CHECK_THAT(loss(tfe::ones<float>({2, 3, 1})), AllEqual(tfe::zeros<float>({2, 3})));
}

}  // namespace function_test

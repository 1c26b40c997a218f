#include <chrono>
#include <stop_token>
#include <tfe/async.hpp>
#include <tfe/function.hpp>
#include <tfe/transforms.hpp>
#include <thread>
#include <tuple>
#include <vector>

#include "support/tensors.hpp"

namespace control_flow_test {

using namespace test;
using tfe::Code;
using Tensor = tfe::TensorHandle<double>;
using Count = tfe::TensorHandle<int>;
using Outcome = tfe::Result<Tensor>;

Tensor number(double value) { return tfe::unwrap(tfe::tensor<double>(value)); }
Count count(int value) { return tfe::unwrap(tfe::tensor<int>(value)); }

Outcome cube_or_negate(const Tensor& x) {
  return tfe::cond(tfe::greater(x, 0), [&] { return x * x * x; }, [&] { return -x; });
}

/// Applies `step` to `start`, `times` times over.
template <class Step>
Outcome repeat(const Count& times, const Tensor& start, const Step& step) {
  return std::get<1>(TFE_TRY(
      tfe::while_loop([&](const Count& i, const Tensor& /*x*/) { return tfe::less(i, times); },
                      [&](const Count& i, const Tensor& x) { return std::tuple(i + 1, step(x)); },
                      std::tuple(count(0), start))));
}

/// `x` is both the state and a capture.
Outcome power(const Tensor& x, const Count& exponent) {
  return repeat(tfe::unwrap(exponent - 1), x, [&](const Tensor& y) { return y * x; });
}

TEST_CASE("eagerly, cond calls one branch and while_loop iterates") {
  CHECK(only(cube_or_negate(number(2))) == 8);
  CHECK(only(cube_or_negate(number(-2))) == 2);
  CHECK(only(power(number(2), count(5))) == 32);
  bool called = false;
  CHECK_THAT(tfe::cond(tfe::tensor<bool>(true), [] {}, [&] { called = true; }), IsOk());
  CHECK(!called);
}

TEST_CASE("one trace serves both branches and any number of iterations") {
  const auto branch = tfe::function(&cube_or_negate);
  CHECK(only(branch(number(2))) == 8);
  CHECK(only(branch(number(-2))) == 2);
  const auto loop = tfe::function(&power);
  CHECK(only(loop(number(2), count(1))) == 2);
  CHECK(only(loop(number(2), count(10))) == 1024);
  CHECK(branch.trace_count() + loop.trace_count() == 2);

  const auto concrete = tfe::unwrap(loop.trace(number(2), count(1)));
  CHECK(concrete.body().nodes.back().op == "While");
  REQUIRE(concrete.library().size() == 2);
  for (const auto& [name, function] : concrete.library()) {
    CHECK(function->parameters.size() == 4);
    CHECK(function->results.size() == (name.starts_with("cond") ? 1U : 4U));
  }
}

TEST_CASE("branches and loops nest, also when a trace is inlined") {
  const auto collatz = tfe::function([](const Count& start) -> tfe::Result<Count> {
    const auto step = [](const Count& n, const Count& steps) {
      const auto next =
          tfe::cond(tfe::equal(n / 2 * 2, n), [&] { return n / 2; }, [&] { return 3 * n + 1; });
      return std::tuple(next, steps + 1);
    };
    const auto unfinished = [](const Count& n, const Count& /*steps*/) {
      return tfe::greater(n, 1);
    };
    return std::get<1>(TFE_TRY(tfe::while_loop(unfinished, step, std::tuple(start, count(0)))));
  });
  CHECK(only(collatz(count(27))) == 111);
  const auto concrete = tfe::unwrap(collatz.trace(count(1)));
  const auto twice =
      tfe::function([&](const Count& n) { return concrete(tfe::unwrap(concrete({n}))); });
  CHECK(only(tfe::as<int>(tfe::unwrap(twice(count(6))).at(0))) == 3);
}

TEST_CASE("shapes may differ between branches and between iterations") {
  const auto grow = tfe::function([](const Tensor& x, const Count& times) {
    return repeat(times, x, [](const Tensor& y) { return tfe::concat({y, y}); });
  });
  const Tensor x = counting<double>({1, 2});
  CHECK_THAT(grow(x, count(3)), HasShape({8, 2}));
  CHECK(tfe::unwrap(grow.trace(x, count(0))).outputs().at(0).shape == tfe::Shape{-1, 2});

  const auto either = tfe::function([&](const tfe::TensorHandle<bool>& flag) {
    return tfe::cond(flag, [&] { return tfe::identity(x); }, [&] { return tfe::sum(x); });
  });
  CHECK_THAT(either(tfe::tensor<bool>({true})), HasShape({1, 2}));
  CHECK_THAT(either(tfe::tensor<bool>({false})), HasShape({}));
}

TEST_CASE("only the branch that is taken has effects, once per iteration") {
  const auto total = tfe::unwrap(tfe::variable(number(0)));
  const auto f = tfe::function([&](const Count& times) -> Outcome {
    TFE_TRY(repeat(times, number(0), [&](const Tensor& x) -> Outcome {
      TFE_TRY(tfe::cond(
          tfe::less(total, 3), [&] { return total.assign_add(1); },
          [&] { return total.assign_add(100); }));
      return x;
    }));
    return total.read();
  });
  CHECK(only(f(count(0))) == 0);
  CHECK(only(f(count(2))) == 2);
  CHECK(only(f(count(3))) == 203);

  const auto reshaping = tfe::function([&](const Tensor& x) {
    return tfe::cond(tfe::less(total, 3), [&] { return total.assign(x); }, [] {});
  });
  CHECK_THAT(reshaping(counting<double>({2})), FailsWith(Code::Unimplemented, "variable's shape"));
}

TEST_CASE("cond and while_loop refuse what they can't run") {
  const auto zero = [] { return number(0); };
  check_invalid(tfe::cond(tfe::tensor<bool>({true, false}), zero, zero), "one bool, got bool [2]");
  check_invalid(tfe::cond(number(1), zero, zero), "one bool, got float64");
  Tensor leaked;
  const auto checks = tfe::function([&](const tfe::TensorHandle<bool>& flag) {
    check_invalid(tfe::cond(number(1), zero, zero), "one bool, got float64");
    const auto one = [] { return std::vector{number(0)}; };
    const auto none = [] { return std::vector<Tensor>(); };
    check_invalid(tfe::cond(flag, one, none), "equal lengths");
    const auto real = [] { return number(0).erased(); };
    const auto whole = [] { return count(0).erased(); };
    check_invalid(tfe::cond(flag, real, whole), "float64 and int32");
    const auto always = [&](const auto& /*state*/) { return flag; };
    const auto retyping = [&](const tfe::AnyTensor& /*state*/) { return whole(); };
    check_invalid(tfe::while_loop(always, retyping, real()), "keep the state's dtypes");
    const auto leaking = [&] { return leaked = tfe::unwrap(zero() + 1); };
    CHECK(tfe::cond(flag, leaking, zero).has_value());
    check_invalid(leaked + 1, "a trace that has ended");
  });
  CHECK_THAT(checks(tfe::tensor<bool>(true)), IsOk());
}

Outcome endless_branches(const Tensor& x) {
  return tfe::cond(tfe::greater(x, 0), [&] { return endless_branches(x); }, [&] { return x; });
}

TEST_CASE("recursion through cond is an error") {
  CHECK_THAT(tfe::function(&endless_branches)(number(0)),
             FailsWith(Code::InvalidArgument, "can't be recursive"));
}

TEST_CASE("a stop request ends an endless loop, traced or not") {
  const auto endless = [](const tfe::TensorHandle<bool>& flag) {
    const auto same = [](const tfe::TensorHandle<bool>& state) { return state; };
    return tfe::while_loop(same, same, flag);
  };
  const auto flag = tfe::unwrap(tfe::tensor<bool>(true));
  for (const bool traced : {false, true}) {
    std::stop_source source;
    const tfe::StopScope scope(source.get_token());
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      source.request_stop();
    });
    CHECK(tfe::code_of(traced ? tfe::function(endless)(flag) : endless(flag)) == Code::Cancelled);
  }
}

TEST_CASE("a traced loop runs on an async executor") {
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  CHECK(only(tfe::function(&power)(number(1) + 1, count(6))) == 64);
  CHECK(only(tfe::function(tfe::grad(&power))(number(2), count(3))) == 12);
}

TEST_CASE("derivatives of any order pass branches and loops, from inside or outside the trace") {
  const auto f = [](const Tensor& x) -> Outcome {
    return cube_or_negate(TFE_TRY(power(x, count(3))));
  };
  using tfe::function;
  using tfe::grad;
  for (const auto& [at, first, second] : {std::tuple(2, 2304, 9216), std::tuple(-2, -12, 12)}) {
    const Tensor x = number(at);
    CHECK(only(grad(function(f))(x)) == first);
    CHECK(only(function(grad(f))(x)) == first);
    CHECK(only(grad(grad(function(f)))(x)) == second);
    CHECK(only(grad(function(grad(f)))(x)) == second);
    CHECK(only(function(grad(grad(f)))(x)) == second);
    const auto forward = [&](const Tensor& point) {
      const tfe::ForwardAccumulator accumulator(point, number(1));
      return accumulator.jvp(f(point));
    };
    CHECK(only(function(forward)(x)) == first);
  }
}

TEST_CASE("a tape inside a trace sees the values that a loop read, and repeats no assignment") {
  const auto run = [](bool traced) {
    const auto w = tfe::unwrap(tfe::variable(number(2)));
    const Tensor c = number(3);
    const auto step = [&](const Tensor& x, const Count& times) -> tfe::Result<std::vector<Tensor>> {
      tfe::GradientTape outer;
      tfe::GradientTape tape;
      tape.watch({x, c});
      const Outcome y = repeat(times, x, [&](const Tensor& z) -> Outcome {
        Outcome next = z * w * c;
        TFE_TRY(w.assign_add(1));
        return next;
      });
      TFE_TRY(w.assign(w * 2));
      const auto [dx, dw, dc] = TFE_TRY(tape.gradient(y, std::tie(x, w, c)));
      const Tensor second = TFE_TRY(outer.gradient(dw, w));
      const Tensor now = TFE_TRY(w.read());
      return std::vector{dx, dw, dc, second, now};
    };
    const auto function = tfe::function(step);
    Doubles found;
    for (const int times : {2, 3}) {
      const Tensor x = number(5);
      for (const Tensor& each :
           tfe::unwrap(traced ? function(x, count(times)) : step(x, count(times)))) {
        found.push_back(only(each));
      }
    }
    return found;
  };
  CHECK(run(true) == run(false));
}

TEST_CASE("a gradient inside a trace uses the random numbers that its branch drew") {
  const auto g = tfe::function([](const Tensor& x) {
    tfe::GradientTape tape;
    tape.watch(x);
    const Outcome y = tfe::cond(
        tfe::greater(x, 0), [&] { return x * tfe::random_normal<double>({}); }, [&] { return x; });
    return std::tuple(y, tape.gradient(y, x));
  });
  const auto [y, dx] = tfe::unwrap(g(number(1)));
  CHECK(only(y) == only(dx));
  CHECK(only(y) != only(std::get<0>(tfe::unwrap(g(number(1))))));
}

TEST_CASE("a whole training loop runs as one trace") {
  const auto w = tfe::unwrap(tfe::variable(number(0)));
  tfe::Sgd optimizer({w}, {.learning_rate = 0.25});
  const auto train = tfe::function([&](const Count& steps) {
    return repeat(steps, number(0), [&](const Tensor& /*last*/) -> Outcome {
      tfe::GradientTape tape;
      Outcome loss = tfe::cond(
          tfe::less(w, 100), [&] { return tfe::square(w - 8); }, [&] { return w.read(); });
      TFE_TRY(optimizer.apply(tape.gradient(loss, optimizer.variables())));
      return loss;
    });
  });
  CHECK(only(train(count(3))) == 4);
  CHECK(only(w) == 7);
  CHECK(optimizer.steps() == 3);
}

TEST_CASE("recomputing a traced loop works unless it has state") {
  const auto w = tfe::unwrap(tfe::variable(number(2)));
  const auto pure = tfe::recompute([](const Tensor& x) { return power(x, count(3)); });
  CHECK(only(tfe::function(tfe::grad(pure))(number(2))) == 12);
  const auto reading = tfe::recompute(
      [&](const Tensor& x) { return repeat(count(2), x, [&](const Tensor& y) { return y * w; }); });
  CHECK_THAT(tfe::function(tfe::grad(reading))(number(2)),
             FailsWith(Code::Unimplemented, "read variables before it"));
}

}  // namespace control_flow_test

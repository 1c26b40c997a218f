#include <tfe/transforms.hpp>

#include "devices/parallel_fixtures.hpp"

namespace parallel_training_test {

using namespace parallel_fixtures;
using namespace test;
using tfe::Shape;

TEST_CASE("a parallel variable has a value on each component") {
  const Cpus cpus;
  const Tensor initial = cpus.packed({{1, 2}, {3, 4}});
  const auto v = tfe::unwrap(tfe::variable(initial));
  const auto before = v.read();
  CHECK(v.assign_add(cpus.packed({{10, 10}, {20, 20}})));
  CHECK(parts_of(v) == Parts{{11, 12}, {23, 24}});
  CHECK(parts_of(before) == Parts{{1, 2}, {3, 4}});
  CHECK(parts_of(initial) == Parts{{1, 2}, {3, 4}});
  CHECK(v.shape() == Shape{2});

  CHECK(v.assign(cpus.packed({{5}, {6}})));
  CHECK(v.shape() == Shape{1});
  check_invalid(v.assign_add(initial), "its update is float32 [2]");
  check_invalid(v.assign(cpus.plain({1})), "use pack or replicate");
  CHECK(parts_of(v) == Parts{{5}, {6}});
}

TEST_CASE("a tape gives each component its own gradient, of any order") {
  const Cpus cpus;
  const auto v = tfe::unwrap(tfe::variable(cpus.packed({{1, 2}, {3, 4}})));
  const auto unused = tfe::unwrap(tfe::variable(cpus.packed({{1}, {1}})));
  tfe::GradientTape outer({.persistent = true});
  tfe::GradientTape inner;
  const auto slope = inner.gradient(tfe::sum(v * v * v), v);
  CHECK(parts_of(outer.gradient(slope, v)) == Parts{{6, 12}, {18, 24}});
  CHECK(parts_of(slope) == Parts{{3, 12}, {27, 48}});
  CHECK(parts_of(outer.gradient(slope, unused, {.unconnected = tfe::Unconnected::Zero})) ==
        Parts{{0}, {0}});
}

TEST_CASE("gradients flow through pack, replicate, unpack and started ops") {
  const Cpus cpus;
  const Tensor a = cpus.plain({2});
  const Tensor b = cpus.plain({3});
  const Tensor shared = cpus.plain({5});
  tfe::GradientTape tape({.persistent = true});
  tape.watch({a, b, shared});
  const auto x = tfe::pack({a, b}, cpus.parallel);
  const auto y = tfe::replicate(shared, cpus.parallel);
  const auto parts =
      tfe::unwrap(tfe::unpack(cpus.parallel.start_execute([&] { return x * y; }).join()));

  const auto all = tfe::unwrap(tape.gradient(parts[0] + 10 * parts[1], {a, b, shared}));
  CHECK(Floats{only(all[0]), only(all[1]), only(all[2])} == Floats{5, 50, 32});
  CHECK(all[1].device_name() == b.device_name());
  CHECK(parts_of(tape.gradient(parts[1], x)) == Parts{{0}, {5}});
}

TEST_CASE("the gradient of uneven parts is UNIMPLEMENTED") {
  const Cpus cpus;
  const Tensor x = cpus.packed({{1, 2}, {3}});
  tfe::GradientTape tape;
  tape.watch(x);
  check_fails(tape.gradient(tfe::sum(x), x), tfe::Code::Unimplemented, "differ in size");
}

TEST_CASE("all-reduce gives every component the same bits, summed in order") {
  const Cpus cpus(3);
  const Tensor x = cpus.packed({{1e8F, 1}, {1, 2}, {-1e8F, 6}});
  CHECK(parts_of(tfe::all_reduce_sum(x)) == Parts{{0, 9}, {0, 9}, {0, 9}});
  CHECK(parts_of(tfe::all_reduce_mean(x)) == Parts{{0, 3}, {0, 3}, {0, 3}});
  const auto product = [](const Tensor& a, const Tensor& b) { return a * b; };
  CHECK(parts_of(tfe::all_reduce(cpus.packed({{2}, {3}, {4}}), product)) ==
        Parts{{24}, {24}, {24}});
  CHECK(parts_of(x) == Parts{{1e8F, 1}, {1, 2}, {-1e8F, 6}});
  check_invalid(tfe::all_reduce_sum(cpus.packed({{1, 2}, {3}, {4, 5}})), "got [2] and [1]");
  check_invalid(tfe::all_reduce_mean(cpus.plain({1})), "must be on a parallel device");
}

TEST_CASE("a mean of 16-bit floats doesn't overflow") {
  const Cpus cpus;
  const auto large = tfe::cast<tfe::float16>(cpus.packed({{60000}, {60000}}));
  CHECK(parts_of(tfe::cast<float>(tfe::all_reduce_mean(large))) == Parts{{60000}, {60000}});
}

TEST_CASE("the gradient of an all-reduce is the all-reduce of the gradient") {
  const Cpus cpus;
  const Tensor x = cpus.packed({{1}, {2}});
  const Tensor weights = cpus.packed({{10}, {30}});
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  CHECK(parts_of(tape.gradient(tfe::all_reduce_sum(x) * weights, x)) == Parts{{40}, {40}});
  CHECK(parts_of(tape.gradient(tfe::all_reduce_mean(x) * weights, x)) == Parts{{20}, {20}});
}

TEST_CASE("forward mode and recomputation work on parallel tensors") {
  const Cpus cpus;
  const Tensor x = cpus.packed({{1}, {2}});
  const Tensor scale = cpus.packed({{10}, {30}});
  SECTION("forward mode") {
    tfe::ForwardAccumulator accumulator;
    CHECK(accumulator.watch(x, scale));
    CHECK(parts_of(accumulator.jvp(tfe::all_reduce_sum(x * x))) == Parts{{140}, {140}});
  }
  SECTION("recomputation") {
    tfe::GradientTape tape;
    tape.watch({x, scale});
    const auto y = tfe::recompute([&](const auto& a) { return a * a * scale; })(x);
    const auto gradients = tfe::unwrap(tape.gradient(y, {x, scale}));
    CHECK(parts_of(gradients[0]) == Parts{{20}, {120}});
    CHECK(parts_of(gradients[1]) == Parts{{1}, {4}});
  }
}

TEST_CASE("data-parallel Adam keeps the replicas equal, and follows the single-device run") {
  const Cpus cpus;
  const auto train = [](const Tensor& initial, const Tensor& x, const auto& combine) {
    auto w = tfe::unwrap(tfe::variable(initial));
    tfe::Adam optimizer({w}, {.learning_rate = 0.1});
    for (int step = 0; step < 20; ++step) {
      tfe::GradientTape tape;
      const auto error = w * x + 3;
      REQUIRE(optimizer.apply(combine(tape.gradient(tfe::sum(error * error), {w}))));
    }
    return w;
  };
  const auto alone = train(cpus.plain({1}), cpus.plain({1, 2, -3, 4}), std::identity());
  const Parts together = parts_of(train(cpus.packed({{1}, {1}}), cpus.packed({{1, 2}, {-3, 4}}),
                                        [](const auto& all) { return tfe::all_reduce_sum(all); }));
  CHECK(together[0] == together[1]);
  CHECK(distance(together[0], elements(alone)) < 1e-5);
  CHECK(only(alone) < 0);
}

}  // namespace parallel_training_test

#include <tuple>

#include "autodiff/tangents.hpp"

namespace recompute_test {

using namespace test;

TEST_CASE("recomputation leaves every derivative as it is, for captured tensors too") {
  const Function f = [](const Inputs& x) -> tfe::Result<Tensor> {
    const auto inner = tfe::recompute([w = x[1]](const Tensor& a) { return tfe::tanh(a * w); });
    const auto outer = tfe::recompute([inner](const Inputs& a) {
      const auto y = inner(inner(a[0]) + a[1]);
      return std::tuple(y, y, a[0], tfe::argmax(y));
    });
    const auto [y, again, first, position] = TFE_TRY(outer(Inputs{x[0], x[0]}));
    return y * again + first * x[1];
  };
  const Inputs inputs = {noise({3}, 1), noise({3}, 2)};
  CHECK_THAT(check_gradients(f, inputs), IsOk());
  check_tangents(f, inputs);
}

TEST_CASE("a tape keeps nothing from inside a recomputed callable") {
  const double two = 2;
  int runs = 0;
  int released = 0;
  const auto f = [&](const Tensor& a) {
    ++runs;
    return a * lent_scalar(two, released) * a;
  };
  const Tensor x = scalar(3);
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  CHECK(only(f(x)) == 18);
  CHECK(released == 0);
  const auto y = tfe::recompute(f)(x);
  CHECK(released == 1);
  CHECK(runs == 2);
  CHECK(only(tape.gradient(y, x)) == 12);
  CHECK(only(tape.gradient(y, x)) == 12);
  CHECK(released == 3);
  CHECK(runs == 4);
}

TEST_CASE("the second run reads what the first did, and repeats no assignment") {
  const auto w = tfe::unwrap(tfe::variable(scalar(3)));
  const auto calls = tfe::unwrap(tfe::variable(scalar(0)));
  const auto layer = tfe::recompute([=](const Tensor& a) -> tfe::Result<Tensor> {
    TFE_TRY(calls.assign_add(1.0));
    return a * w * w * tfe::random_uniform<double>({}, {.low = 1, .high = 2});
  });
  const Tensor x = scalar(2);
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = tfe::recompute(layer)(x);
  REQUIRE(w.assign(100.0));
  const auto [by_x, by_w] = tfe::unwrap(tape.gradient(y, std::tuple(x, w)));
  CHECK(only(by_x) == Catch::Approx(only(y) / 2));
  CHECK(only(by_w) == Catch::Approx(only(y) * 2 / 3));
  CHECK(only(calls) == 1);
}

TEST_CASE("a callable that changes before its second run is reported") {
  const auto w = tfe::unwrap(tfe::variable(scalar(3)));
  const Tensor x = scalar(2);
  const Function plain = [](const Inputs& a) { return a[0] * a[0]; };
  const Function reading = [&](const Inputs& a) { return a[0] * w; };
  const Function wider = [](const Inputs& a) { return tfe::broadcast_to(a[0], {2}); };
  const Function constant = [](const Inputs& /*a*/) { return scalar(1); };
  const auto gradient = [&](Function f, const Function& later) {
    tfe::GradientTape tape;
    tape.watch(x);
    const auto y = tfe::recompute([&](const Inputs& a) { return f(a); })(Inputs{x});
    f = later;
    return tfe::code_of(tape.gradient(y, x));
  };
  CHECK(gradient(reading, reading) == tfe::Code::Ok);
  CHECK(gradient(plain, reading) == tfe::Code::FailedPrecondition);
  CHECK(gradient(reading, plain) == tfe::Code::FailedPrecondition);
  CHECK(gradient(plain, wider) == tfe::Code::FailedPrecondition);
  CHECK(gradient(plain, constant) == tfe::Code::FailedPrecondition);
}

TEST_CASE("recomputation passes failures on, and takes callables without inputs") {
  const auto flat = tfe::recompute([](const Tensor& a) { return tfe::reshape(a, {-1}); });
  check_invalid(flat(tfe::reshape(scalar(1), {2})), "can't fit");
  check_invalid(tfe::recompute([] { return tfe::reshape(scalar(1), {2}); })(), "can't fit");
  CHECK(only(tfe::recompute([] { return scalar(1) + 1.0; })()) == 2);
}

}  // namespace recompute_test

#include <tuple>

#include "autodiff/tangents.hpp"

namespace custom_gradient_test {

using namespace test;

TEST_CASE("a custom rule replaces that of the ops inside, in both modes") {
  const auto straight_through =
      tfe::custom_gradient([](const Tensor& x) { return tfe::sign(x) + x; },
                           [](const Tensor& dy, const Tensor& /*x*/) { return dy * 5.0; });
  const Tensor x = scalar(2);
  CHECK(only(straight_through(x)) == 3);
  CHECK(only(tfe::grad([&](const Tensor& a) { return straight_through(a) + a; })(x)) == 6);
  CHECK(only(tfe::unwrap(tfe::jvp(straight_through, x, x)).tangent) == 10);
}

TEST_CASE("a custom rule for several arguments and results has higher orders") {
  const auto both = tfe::custom_gradient(
      [](const Tensor& a, const Tensor& b) { return std::tuple(tfe::stop_gradient(a * b), a); },
      [](const std::tuple<Tensor, Tensor>& dy, const Tensor& a, const Tensor& b) {
        return std::tuple(std::get<0>(dy) * b + std::get<1>(dy), std::get<0>(dy) * a);
      });
  const Function all_used = [&](const Inputs& x) -> tfe::Result<Tensor> {
    const auto [product, first] = TFE_TRY(both(x[0], x[1]));
    return product * first;
  };
  const Function repeated = [&](const Inputs& x) -> tfe::Result<Tensor> {
    return std::get<0>(TFE_TRY(both(x[0], x[0])));
  };
  const Inputs pair = {noise({3}, 1), noise({3}, 2)};
  CHECK_THAT(check_gradients(all_used, pair), IsOk());
  check_tangents(all_used, pair);
  CHECK_THAT(check_gradients(repeated, Inputs{pair[0]}), IsOk());
}

TEST_CASE("a custom rule covers variables among the arguments, and passes integers by") {
  const auto times = tfe::custom_gradient(
      [](const auto& count, const Tensor& x) { return tfe::cast<double>(count) * x; },
      [](const Tensor& dy, const auto& count, const Tensor& x) {
        return dy * tfe::cast<double>(count) * x;
      });
  const auto w = tfe::unwrap(tfe::variable(scalar(3)));
  tfe::GradientTape tape;
  const auto y = times(tfe::tensor<int>(2), w);
  REQUIRE(w.assign(100.0));
  CHECK(only(tape.gradient(y, w)) == 6);
}

TEST_CASE("the gradient of something that a custom rule doesn't cover is an error") {
  const auto w = tfe::unwrap(tfe::variable(scalar(3)));
  const Tensor x = scalar(2);
  const auto rule = [&](const Tensor& dy, const Tensor& /*x*/) { return dy * w; };
  const auto scale = [&](const Tensor& a) { return a * w; };
  const auto stopped = [&](const Tensor& a) { return a * tfe::stop_gradient(w); };
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  CHECK(only(tape.gradient(tfe::custom_gradient(scale, rule)(x), x)) == 3);
  check_invalid(tape.gradient(tfe::custom_gradient(scale, rule)(x), w), "pass it as an argument");
  CHECK(only(tape.gradient(tfe::custom_gradient(stopped, rule)(x) + w, w)) == 1);
}

TEST_CASE("a custom rule that gives the wrong thing is reported") {
  const Tensor x = scalar(2);
  const auto same = [](const Tensor& a) { return a; };
  const auto misshapen = [](const Tensor& dy, const Tensor&) { return tfe::reshape(dy, {1}); };
  const auto narrow = [](const Tensor& dy, const Tensor&) { return tfe::cast<float>(dy); };
  const auto two = [](const Tensor& dy, const Tensor&) { return std::tuple(dy, dy); };
  const auto failing = [](const Tensor& dy, const Tensor&) { return tfe::reshape(dy, {2}); };
  const auto by_value = [](const Tensor& dy, const Tensor&) { return scalar(only(dy)); };
  check_invalid(tfe::grad(tfe::custom_gradient(same, misshapen))(x),
                "gave float64 [1] for argument");
  check_invalid(tfe::grad(tfe::custom_gradient(same, narrow))(x), "gave float32 []");
  check_invalid(tfe::grad(tfe::custom_gradient(same, two))(x), "2 gradients for 1");
  check_invalid(tfe::grad(tfe::custom_gradient(same, failing))(x), "in its gradient, Reshape");
  CHECK(only(tfe::grad(tfe::custom_gradient(same, by_value))(x)) == 1);
  check_fails(tfe::jvp(tfe::custom_gradient(same, by_value), x, x), tfe::Code::Unimplemented,
              "takes dy through differentiable ops");
}

}  // namespace custom_gradient_test

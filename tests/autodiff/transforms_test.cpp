#include <tuple>

#include "autodiff/tangents.hpp"

namespace transforms_test {

using namespace test;

TEST_CASE("grad nests, and passes further arguments on") {
  const auto power = [](const auto& x, double exponent) { return tfe::pow(x, exponent); };
  CHECK(only(tfe::grad(power)(scalar(2), 3.0)) == 12);
  CHECK(only(tfe::grad(tfe::grad(tfe::grad(power)))(scalar(2), 3.0)) == 6);
  const auto [value, gradient] = tfe::unwrap(tfe::value_and_grad(power)(scalar(3), 2.0));
  CHECK(only(value) == 9);
  CHECK(only(gradient) == 6);
}

TEST_CASE("a gradient is grouped like its argument, with zeros for what went unused") {
  const auto w = tfe::unwrap(tfe::variable(tfe::tensor<float>({1, 2})));
  const Tensor x = scalar(3);
  const auto f = [](const auto& point) {
    const auto& [weights, list] = point;
    return tfe::cast<double>(tfe::sum(weights)) * list[0];
  };
  const auto [by_w, by_list] = tfe::unwrap(tfe::grad(f)(std::tuple(w, Inputs{x, x})));
  CHECK(elements(by_w) == Floats{3, 3});
  CHECK(only(by_list.at(0)) == 3);
  CHECK(only(by_list.at(1)) == 0);
}

TEST_CASE("a callable's argument is told apart from the same tensor captured") {
  const Tensor x = scalar(3);
  const auto times_x = [&](const Tensor& y) { return x * y; };
  CHECK(only(tfe::grad(times_x)(x)) == 3);
  CHECK(only(tfe::unwrap(tfe::jvp(times_x, x, scalar(1))).tangent) == 3);
  const auto nested = [](const Tensor& a) {
    return a * tfe::grad([&](const Tensor& b) { return a + b; })(a);
  };
  CHECK(only(tfe::grad(nested)(x)) == 1);
  CHECK(only(tfe::unwrap(tfe::jvp(nested, x, scalar(1))).tangent) == 1);
}

TEST_CASE("transforms pass failures on, and refuse what doesn't fit") {
  const Tensor x = vector_of({1, 2});
  const auto twice = [](const Tensor& a) { return a * 2.0; };
  check_invalid(tfe::grad(twice)(x), "grad: the result must have one element, got shape [2]");
  check_invalid(tfe::hvp(twice, x, x), "one element");
  check_invalid(tfe::grad(twice)(Tensor()), "null");
  check_invalid(tfe::jacobian(twice)(tfe::reshape(x, {3})), "can't fit");
  check_invalid(tfe::grad([](const Tensor& a) { return tfe::reshape(a, {}); })(x), "can't fit");
  check_invalid(tfe::jvp(twice, x, scalar(1)), "jvp: a tangent must be float64 [2]");
  const auto pullback = tfe::unwrap(tfe::vjp(twice, x)).pullback;
  check_invalid(pullback(scalar(1)), "vjp: seed 0 must be float64 [2]");
  check_invalid(pullback(Inputs{x, x}), "got 2 for 1");
  check_invalid(pullback(Inputs{}), "got none");
}

TEST_CASE("jvp and vjp take and give groups, and a pullback can be used again") {
  const auto f = [](const Inputs& x) -> tfe::Result<std::tuple<Tensor, Tensor, Tensor>> {
    return std::tuple(TFE_TRY(x[0] * x[1]), x[0], scalar(7));
  };
  const Inputs x = {scalar(2), scalar(3)};
  const auto [product, first, constant] =
      tfe::unwrap(tfe::jvp(f, x, Inputs{scalar(1), scalar(10)})).tangent;
  CHECK(Doubles{only(product), only(first), only(constant)} == Doubles{23, 1, 0});

  const auto [value, pullback] = tfe::unwrap(tfe::vjp(f, x));
  CHECK(only(std::get<0>(value)) == 6);
  for (const double weight : {1.0, 10.0}) {
    const Inputs gradients = tfe::unwrap(pullback(Inputs{scalar(weight), scalar(1), scalar(1)}));
    CHECK(only(gradients.at(0)) == 3 * weight + 1);
    CHECK(only(gradients.at(1)) == 2 * weight);
  }
}

TEST_CASE("a Jacobian has the result's axes, then the argument's, in both modes") {
  const tfe::JacobianOptions options = {.forward = GENERATE(false, true)};
  const auto f = [](const Tensor& x, const Tensor& matrix) { return tfe::matmul(matrix, x * x); };
  const Tensor column = tfe::unwrap(tfe::tensor<double>({{1}, {2}}));
  const Tensor slopes = tfe::unwrap(tfe::jacobian(f, options)(column, counting<double>({3, 2})));
  CHECK(slopes.shape() == tfe::Shape{3, 1, 2, 1});
  CHECK(elements(slopes) == Doubles{0, 4, 4, 12, 8, 20});
  CHECK(tfe::unwrap(tfe::jacobian(f, options)(column, counting<double>({0, 2}))).shape() ==
        tfe::Shape{0, 1, 2, 1});

  const auto narrow_log = [](const Tensor& x) { return tfe::cast<float>(tfe::log(x)); };
  CHECK(elements(tfe::jacobian(narrow_log, options)(vector_of({0, 2}))) ==
        Doubles{HUGE_VAL, 0, 0, 0.5});
  const auto softmax = tfe::jacobian([](const Tensor& x) { return tfe::softmax(x); }, options);
  CHECK_THAT(check_gradients({.order = 1, .forward = false}, softmax, noise({3})), IsOk());
}

TEST_CASE("a Hessian agrees with its products") {
  const auto f = [](const Tensor& x) { return tfe::prod(x) + tfe::sum(tfe::pow(x, 3.0)); };
  const Tensor x = vector_of({0, 2, 3});
  const Tensor curvature = tfe::unwrap(tfe::hessian(f)(x));
  CHECK(curvature.shape() == tfe::Shape{3, 3});
  CHECK(distance(elements(curvature), Doubles{0, 3, 2, 3, 12, 0, 2, 0, 18}) < 1e-12);
  CHECK(distance(elements(tfe::hvp(f, x, vector_of({1, 10, 100}))), Doubles{230, 123, 1802}) <
        1e-12);
  CHECK(elements(tfe::hessian([](const Tensor& a) { return tfe::sum(a); })(x)) == Doubles(9, 0.0));
}

}  // namespace transforms_test

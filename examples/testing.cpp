// Unit tests of numeric code. Link it with Catch2's main, and run it from the project's root.

#include <tfe/testing.hpp>

#include "custom_ops/diffuse.hpp"
#include "custom_ops/rms_norm.hpp"
#include "custom_ops/squash.hpp"

using namespace tfe::testing;

TEST_CASE("values, shapes and errors") {
  auto x = tfe::tensor<float>({{0, 1}, {3, -1}});
  CHECK_THAT(tfe::call<Squash>(x), AllClose({{0, 0.5}, {0.75, -0.5}}));
  CHECK_THAT(tfe::log(tfe::exp(x)), AllClose(x, {.ulps = 4}));
  CHECK_THAT(tfe::argmax(x, {.axis = 1}), AllEqual({1, 0}) && HasShape({2}));
  CHECK_THAT(tfe::reshape(x, {3}), FailsWith(tfe::Code::InvalidArgument, "Reshape"));
}

TEST_CASE("gradients") {
  auto layer = [](auto x, auto w) { return tfe::call<Squash>(tfe::matmul(x, w)); };
  CHECK_THAT(check_gradients(layer, uniform<float>({2, 3}), normal<float>({3, 4})), IsOk());
}

TEST_CASE("a whole op") {
  CHECK_THAT(check_op<Squash>(), IsOk());
  CHECK_THAT(check_op<tfe::ops::Log>({.low = 0.1}), IsOk());
  CHECK_THAT(check_op<Diffuse>(), IsOk());
  CHECK_THAT(check_op<RmsNorm>({.attrs = {.epsilon = 0.01f}}), IsOk());
}

TEST_CASE("a golden file") {
  CHECK_THAT(tfe::softmax(normal<float>({2, 5})), MatchesGolden("examples/golden/softmax.npy"));
}

TEST_CASE("the first NaN") {
  NonFiniteScope scope;
  auto y = tfe::sum(tfe::sqrt(tfe::tensor<float>({4, -1})));
  CHECK_THAT(scope.status(), FailsWith(tfe::Code::FailedPrecondition, "Sqrt: output 0 has"));
}

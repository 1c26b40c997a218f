#include <cmath>
#include <cstdint>
#include <tfe/all_ops.hpp>
#include <tfe/testing.hpp>

#include "support/catch.hpp"

namespace statistics_test {

using namespace tfe::testing;

namespace {

auto IsInvalid(const char* text) { return FailsWith(tfe::Code::InvalidArgument, text); }

}  // namespace

TEST_CASE("all and any find one odd element, and hold their identities for none") {
  const auto odd = tfe::equal(counting<int>({2, 70}), 139);
  CHECK_THAT(tfe::any(odd, {.axes = 1}), AllEqual(tfe::tensor<bool>({false, true})));
  CHECK_THAT(tfe::all(tfe::logical_not(odd), {.axes = 1}),
             AllEqual(tfe::tensor<bool>({true, false})));
  CHECK(tfe::unwrap(tfe::item(tfe::all(tfe::zeros<bool>({0})))));
  CHECK_FALSE(tfe::unwrap(tfe::item(tfe::any(tfe::ones<bool>({0})))));
}

TEST_CASE("variance takes axes and a correction") {
  const auto x = tfe::tensor<double>({{1, 2, 6}, {4, 4, 4}});
  CHECK_THAT(tfe::variance(x), AllClose(tfe::full<double>({}, 15.5 / 6)));
  CHECK_THAT(tfe::variance(x, {.axes = -1, .correction = 1}), AllClose({7, 0}));
  CHECK_THAT(tfe::stddev(x, {.axes = 0, .keep_dims = true}),
             AllClose(tfe::tensor<double>({1.5, 1, 1}, {1, 3})));
  CHECK(std::isinf(tfe::unwrap(tfe::item(tfe::variance(x, {.correction = 7})))));
  CHECK(std::isnan(tfe::unwrap(tfe::item(tfe::stddev(tfe::zeros<float>({0}))))));
  CHECK_THAT(tfe::variance(x, {.axes = 2}), IsInvalid("axis 2 is out of range for shape [2,3]"));
}

TEST_CASE("variance survives a mean that dwarfs the spread, and float16's range") {
  // The mean lies halfway between two floats.
  const auto x = tfe::tile(tfe::tensor<float>({0x1p23F, 0x1p23F + 1}), {500});
  CHECK_THAT(tfe::variance(x), AllClose(tfe::full<float>({}, 0.25F)));
  CHECK_THAT(tfe::stddev(tfe::cast<tfe::float16>(tfe::tensor<float>({-1000, 1000}))),
             AllEqual(tfe::full<tfe::float16>({}, 1000)));
}

TEST_CASE("the norm and the spread of complex numbers are real") {
  const auto z = tfe::make_complex(tfe::tensor<double>({3, -3}), tfe::tensor<double>({4, -4}));
  CHECK_THAT(tfe::norm(z), AllClose(tfe::full<double>({}, std::sqrt(50))));
  CHECK_THAT(tfe::stddev(z), AllClose(tfe::full<double>({}, 5)));
}

TEST_CASE("gradients of the spread match finite differences, and are zero for equal elements") {
  const auto spread = [](const auto& x) {
    return tfe::variance(x, {.axes = 1, .correction = 1}) + tfe::stddev(x) * tfe::norm(x);
  };
  CHECK_THAT(check_gradients(spread, uniform<double>({2, 3})), IsOk());
  CHECK_THAT(check_gradients(spread, uniform<tfe::complex128>({2, 3})), IsOk());
  const auto level = tfe::full<float>({3}, 0.1F);
  tfe::GradientTape tape;
  tape.watch(level);
  CHECK_THAT(tape.gradient(tfe::stddev(level), level), AllEqual({0, 0, 0}));
}

TEST_CASE("bincount counts or weighs each row's values") {
  const auto values = tfe::tensor<int>({{0, 2, 2}, {1, 3, 1}});
  CHECK_THAT(tfe::bincount(values, 3), AllEqual(tfe::tensor<std::int64_t>({{1, 0, 2}, {0, 2, 0}})));
  CHECK_THAT(tfe::bincount(tfe::reshape(values, {-1}), 5, {.binary_output = true}),
             AllEqual({1, 1, 1, 1, 0}));
  CHECK_THAT(tfe::bincount(tfe::zeros<int>({0}), 2), AllEqual({0, 0}));
  const auto weigh = [&](const auto& weights) { return tfe::bincount(values, 3, weights); };
  CHECK_THAT(weigh(counting<double>({2, 3})),
             AllEqual(tfe::tensor<double>({{0, 0, 3}, {0, 8, 0}})));
  CHECK_THAT(check_gradients(weigh, uniform<double>({2, 3})), IsOk());

  CHECK_THAT(weigh(counting<double>({3})), IsInvalid("values' shape [2,3], got [3]"));
  CHECK_THAT(tfe::bincount(-values, 3), IsInvalid("must not be negative, got -2 at position 1"));
  CHECK_THAT(tfe::bincount(values, -1), IsInvalid("size must not be negative"));
  CHECK_THAT(tfe::bincount(values, INT64_MAX), IsInvalid("overflows"));
  CHECK_THAT(tfe::bincount(tfe::zeros<int>({1, 1, 1}), 1), IsInvalid("at most 2 axes"));
}

}  // namespace statistics_test

#include "support/tensors.hpp"

namespace random_test {

using namespace test;

TEST_CASE("a seed gives the values of TensorFlow's stateless ops for (seed, 0)") {
  CHECK_THAT(flat(tfe::random_uniform<float>({5}, {.seed = 7})),
             AllEqual(Floats{0.74707878F, 0.67218018F, 0.05777955F, 0.6442132F, 0.070308566F}));
  CHECK_THAT(flat(tfe::random_uniform<double>({3}, {.seed = 7})),
             AllEqual(Doubles{0.976630262419917, 0.46223689921985045, 0.5624688838946723}));
  CHECK_THAT(flat(tfe::random_normal<float>({5}, {.seed = 7})),
             AllClose(Doubles{-0.67417276, -0.35869256, -1.87958169, -1.47289312, -2.00625372},
                      {.rtol = 5e-7, .atol = 5e-7}));
  CHECK_THAT(flat(tfe::random_normal<double>({3}, {.seed = 7})),
             AllClose(Doubles{0.05111744622105001, -0.21137948648118993, -0.8740810151041886},
                      {.rtol = 5e-15, .atol = 5e-15}));
  const tfe::RandomIntegerOptions options = {.low = -3, .high = 100, .seed = 7};
  CHECK_THAT(flat(tfe::random_integers<std::int32_t>({5}, options)),
             AllEqual(Int32s{41, 72, 28, 48, 79}));
  CHECK_THAT(flat(tfe::random_integers<std::int64_t>({5}, options)),
             AllEqual(Int64s{28, 48, 37, 64, 89}));
}

TEST_CASE("without a seed every call draws anew") {
  CHECK(elements(tfe::random_uniform<double>({4})) != elements(tfe::random_uniform<double>({4})));
}

TEST_CASE("random fills have the moments and bounds that were asked for") {
  const auto normal = tfe::random_normal<float>({200'001}, {.mean = 3, .stddev = 2, .seed = 1});
  CHECK(only(tfe::mean(normal)) == Catch::Approx(3).margin(0.02));
  CHECK(only(tfe::mean(tfe::square(normal - 3))) == Catch::Approx(4).margin(0.05));
  const auto coarse = tfe::cast<float>(
      tfe::random_uniform<tfe::bfloat16>({9999}, {.low = -2, .high = -1, .seed = 1}));
  CHECK(only(tfe::min(coarse)) == -2);
  CHECK(only(tfe::max(coarse)) == -1.0078125F);
}

TEST_CASE("impossible distributions are errors") {
  check_invalid(tfe::random_normal<float>({1}, {.stddev = -1}), "stddev not negative");
  check_invalid(tfe::random_uniform<float>({1}, {.low = 1, .high = 1}), "low below high");
  check_invalid(tfe::random_uniform<float>({1}, {.high = 1e300}), "too wide in float32");
  check_invalid(tfe::random_integers<std::int8_t>({1}, {.high = 129}),
                "[0, 129) doesn't fit in int8");
  check_invalid(tfe::random_normal<float>({-1}), "must not be negative");
}

}  // namespace random_test

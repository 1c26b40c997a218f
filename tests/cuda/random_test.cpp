#include <cstdint>
#include <limits>
#include <utility>

#include "support/gpu.hpp"

namespace cuda_random_test {

using namespace test;

template <class T>
void check_draws(std::int64_t count) {
  const tfe::RandomUniformOptions uniform = {.low = -0.3, .high = 7.1, .seed = 0x1234'5678'9abc};
  CHECK_THAT(tfe::random_uniform<T>({count}, uniform, gpu()),
             AllEqual(tfe::random_uniform<T>({count}, uniform)));
  const tfe::RandomNormalOptions normal = {.mean = 0.1, .stddev = 0.3, .seed = 5};
  CHECK_THAT(tfe::random_normal<T>({count}, normal, gpu()),
             AllClose(tfe::random_normal<T>({count}, normal)));
}

template <class T>
void check_integers(std::int64_t count, std::int64_t low, std::int64_t high) {
  CHECK_THAT(tfe::random_integers<T>({count}, {low, high, 3}, gpu()),
             AllEqual(tfe::random_integers<T>({count}, {low, high, 3})));
}

TEST_CASE("a seed draws the CPU's values on a GPU") {
  const FewBlocks few;
  const std::int64_t count = GENERATE(0, 1, 2, 3, 4, 5, 4099);
  CAPTURE(count);
  check_draws<float>(count);
  check_draws<double>(count);
  check_draws<tfe::float16>(count);
  check_draws<tfe::bfloat16>(count);
  check_integers<std::int8_t>(count, -128, 128);
  check_integers<std::uint16_t>(count, 7, 60000);
  check_integers<std::int32_t>(count, -5, 12);
  check_integers<std::int32_t>(count, INT32_MIN, std::int64_t{INT32_MAX} + 1);
  check_integers<std::int64_t>(count, INT64_MIN, INT64_MAX / 3);
}

TEST_CASE("a GPU never draws the end of a range, and draws anew without a seed") {
  const auto narrow = tfe::random_uniform<tfe::bfloat16>({64}, {1, 1.0078125, 1}, gpu());
  CHECK_THAT(narrow, AllEqual(tfe::ones<tfe::bfloat16>({64})));
  CHECK(elements(tfe::random_normal<float>({8}, {}, gpu())) !=
        elements(tfe::random_normal<float>({8}, {}, gpu())));
}

TEST_CASE("a GPU refuses the ranges that the CPU does") {
  check_invalid(tfe::random_uniform<tfe::float16>({2}, {1, 1.0001}, gpu()), "empty or too wide");
  check_invalid(tfe::random_integers<std::int8_t>({0}, {0, 200}, gpu()), "doesn't fit in int8");
}

template <class T>
void check_dropout(std::int64_t count, std::int64_t offset) {
  const auto drop = [&](const auto& whole) {
    return tfe::dropout(tfe::slice(whole, {offset}, {count}), 0.3, {.seed = 11});
  };
  check_same_as_cpu(drop, noise<T>({count + 1}));
}

TEST_CASE("dropout on a GPU drops what the CPU does") {
  const FewBlocks few;
  const std::int64_t count = GENERATE(0, 1, 3, 4, 5, 8, 9, 9003);
  const std::int64_t offset = GENERATE(0, 1);
  CAPTURE(count, offset);
  check_dropout<float>(count, offset);
  check_dropout<double>(count, offset);
  check_dropout<tfe::float16>(count, offset);
}

TEST_CASE("dropout on a GPU works in place, zeroes NaN, and masks its gradient alike") {
  const auto dropped = tfe::dropout(tfe::full({99}, not_a_number, gpu()), 0.5, {.seed = 2});
  CHECK_THAT(dropped, AllEqual(tfe::dropout(tfe::full({99}, not_a_number), 0.5, {.seed = 2})));
  const auto x = tfe::unwrap(tfe::ones<float>({99}, gpu()));
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = tfe::dropout(x, 0.25);
  CHECK_THAT(tape.gradient(y, x), AllEqual(y));
}

}  // namespace cuda_random_test

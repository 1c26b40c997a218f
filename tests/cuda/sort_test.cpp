#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>

#include "cuda/indexing_inputs.hpp"

namespace cuda_sort_test {

using namespace test;
using namespace indexing_inputs;

template <class Outputs, class Expected>
void check_same_order(const Outputs& actual, const Expected& expected) {
  CHECK_THAT(std::get<0>(tfe::unwrap(actual)), AllEqual(std::get<0>(tfe::unwrap(expected))));
  CHECK_THAT(std::get<1>(tfe::unwrap(actual)), AllEqual(std::get<1>(tfe::unwrap(expected))));
}

template <class X>
void check_sort(const X& x, bool descending) {
  using tfe::detail::Sort;
  check_same_order(tfe::detail::invoke<Sort>({descending}, {}, on_gpu(x)),
                   tfe::detail::invoke<Sort>({descending}, {}, x));
}

template <class Index = std::int64_t, class X>
void check_top(const X& x, std::int64_t k) {
  CAPTURE(x.shape(), k);
  check_same_order(tfe::top_k<Index>(on_gpu(x), k), tfe::top_k<Index>(x, k));
}

TEMPLATE_TEST_CASE("a GPU sorts rows of any length, and ties keep their order", "", float, double) {
  const FewBlocks few;
  for (const std::int64_t length : {0, 1, 7, 8, 9, 100, 1024, 1025, 2048, 2049, 4096, 9000}) {
    CAPTURE(length);
    const std::int64_t rows = length < 10 ? 600 : 3;
    check_sort(whole<TestType>({rows, length}, -300, 300), length % 2 == 0);
  }
  check_sort(whole<TestType>({0, 5}, 0, 1), false);
  // Each merge takes all of one run before any of the other.
  for (const bool descending : {false, true}) check_sort(counting<TestType>({8193}), descending);
}

TEMPLATE_TEST_CASE("a GPU orders every dtype", "", bool, std::int8_t, std::uint8_t, std::int16_t,
                   std::uint32_t, std::int32_t, std::int64_t, std::uint64_t) {
  // The ends of the range have the keys that are nearest to the padding's.
  using Limits = std::numeric_limits<TestType>;
  const auto ends =
      tfe::unwrap(tfe::tensor<TestType>({Limits::max(), Limits::min(), Limits::max()}));
  const auto x = tfe::unwrap(tfe::concat({ends, whole<TestType>({90}, -100, 100), ends}));
  for (const bool descending : {false, true}) check_sort(x, descending);
}

TEMPLATE_TEST_CASE("on a GPU NaN is the largest and both zeros are equal", "", tfe::float16,
                   tfe::bfloat16, float, double) {
  const auto x = tfe::unwrap(tfe::cast<TestType>(tfe::tensor<float>(
      {0, -not_a_number, -0.0F, infinity, 1, not_a_number, -infinity, 0, -1, 1e-7F, -1e-7F})));
  for (const bool descending : {false, true}) check_sort(x, descending);
  const auto sorted = elements(tfe::sort(on_gpu(x)));
  CHECK_FALSE(std::signbit(static_cast<double>(sorted[3])));
  CHECK(std::signbit(static_cast<double>(sorted[4])));
}

TEST_CASE("a GPU finds the top entries of rows of any length") {
  const FewBlocks few(3);
  for (const std::int64_t k : {0, 1, 5, 8, 9, 10}) check_top(whole<float>({300, 10}, 0, 9), k);
  for (const std::int64_t k : {1, 5, 17, 999}) {
    check_top<std::int32_t>(whole<float>({5, 1000}, -99, 99), k);
  }
  // The last piece of a row has fewer entries than are wanted.
  for (const std::int64_t k : {5, 512, 513, 1500, 2048, 2049, 5000}) {
    check_top(whole<float>({2, 5 * 2048 + 3}, -999, 999), k);
  }
  for (const std::int64_t k : {3, 700}) check_top<std::int32_t>(noise({2, 4100}), k);
  check_top(counting({4099}), 5);
}

TEST_CASE("a GPU sorts along any axis, and gradients go back to their places") {
  const auto x = noise<float>({5, 6, 7});
  check_same_as_cpu([](const auto& all) { return tfe::sort(all, {.axis = 1}); }, x);
  check_same_as_cpu(
      [](const auto& all) {
        tfe::GradientTape tape;
        tape.watch(all);
        return tape.gradient(tfe::square(std::get<0>(tfe::unwrap(tfe::top_k(all, 3)))), all);
      },
      x);
}

}  // namespace cuda_sort_test

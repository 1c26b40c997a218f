// Kernels that take another path by the length of a row, each against plain loops.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <tfe/tfe.hpp>
#include <vector>

#include "support/tensors.hpp"

namespace row_lengths_test {

using namespace test;

/// Many ties and, among floats, both zeros, both infinities and NaN.
template <class T>
std::vector<T> awkward_values(std::int64_t count) {
  std::vector<T> values = elements(tfe::cast<T>(tfe::floor(noise({count}, 7, -100, 100))));
  if constexpr (std::is_floating_point_v<T>) {
    const T specials[] = {0, -T{0}, infinity, -infinity, not_a_number, -not_a_number, T{0.25}};
    for (std::size_t i = 0; i < values.size(); i += 11) values[i] = specials[i / 11 % 7];
  }
  return values;
}

TEMPLATE_TEST_CASE("sorts and top_k are stable at every length", "", float, double, std::int8_t,
                   std::int64_t) {
  for (const std::int64_t length : {63, 64, 137, 700, 5000}) {
    const std::vector<TestType> values = awkward_values<TestType>(length);
    const auto before = [&](std::int64_t i, std::int64_t j) {
      const TestType a = values.data()[i];
      const TestType b = values.data()[j];
      return !std::isnan(a) && (std::isnan(b) || a < b);
    };
    Int64s rising(values.size());
    std::iota(rising.begin(), rising.end(), 0);
    Int64s falling = rising;
    std::ranges::sort(rising, [&](auto i, auto j) { return i < j ? !before(j, i) : before(i, j); });
    std::ranges::sort(falling,
                      [&](auto i, auto j) { return i < j ? !before(i, j) : before(j, i); });
    const auto x = tfe::tensor(values);
    CHECK(elements(tfe::argsort(x)) == rising);
    for (const std::int64_t k : {std::int64_t{1}, length / 20, length / 9, length / 2, length}) {
      CAPTURE(length, k);
      CHECK(elements(std::get<1>(tfe::unwrap(tfe::top_k(x, k)))) ==
            Int64s(falling.begin(), falling.begin() + k));
    }
  }
}

TEST_CASE("top_k finds its entries in rows that rise, or are level") {
  CHECK(elements(std::get<1>(tfe::unwrap(tfe::top_k(counting({3000}), 2)))) == Int64s{2999, 2998});
  const auto level = tfe::full<std::uint64_t>({3000}, UINT64_MAX);
  CHECK(elements(std::get<1>(tfe::unwrap(tfe::top_k(level, 3)))) == Int64s{0, 1, 2});
}

TEMPLATE_TEST_CASE("extremes and their first positions are found anywhere in a row", "", float,
                   double) {
  for (const std::int64_t length : {5, 16, 35, 300}) {
    // Row i has the value at position i, and again at the end.
    const auto steps = tfe::range<std::int64_t>(length);
    const auto marked = tfe::logical_or(tfe::equal(tfe::reshape(steps, {-1, 1}), steps),
                                        tfe::equal(steps, length - 1));
    for (const TestType value : {TestType{2}, TestType{infinity}, TestType{not_a_number}}) {
      CAPTURE(length, value);
      const auto x = tfe::where(marked, value, noise<TestType>({length, length}));
      CHECK_THAT(tfe::argmax(x, {.axis = 1}), AllEqual(steps));
      CHECK_THAT(tfe::argmin(tfe::negative(x), {.axis = 1}), AllEqual(steps));
      for (const auto& found :
           {tfe::max(x, {.axes = 1}), tfe::negative(tfe::min(tfe::negative(x), {.axes = 1}))}) {
        CHECK(std::ranges::all_of(elements(found), [&](TestType each) {
          return each == value || (std::isnan(each) && std::isnan(value));
        }));
      }
    }
  }
}

TEST_CASE("softmax and cross-entropy keep short rows apart") {
  for (const std::int64_t length : {1, 2, 10, 24, 25}) {
    for (const std::int64_t rows : {1, 9, 70}) {
      CAPTURE(length, rows);
      const auto x = noise<float>({rows, length}, 1, -20, 20);
      const auto terms = tfe::exp(tfe::cast<double>(x));
      const auto expected = terms / tfe::sum(terms, {.axes = 1, .keep_dims = true});
      CHECK_THAT(tfe::softmax(x + 0), AllClose(tfe::cast<float>(expected)));
      CHECK_THAT(
          tfe::cross_entropy(x, tfe::zeros<int>({rows})),
          AllClose(tfe::cast<float>(-tfe::log(flat(tfe::slice(expected, {0, 0}, {-1, 1}))))));
    }
  }
  const Floats mixed =
      elements(tfe::softmax(tfe::tensor<float>({{not_a_number, 0}, {-infinity, 3}})));
  CHECK((std::isnan(mixed[0]) && std::isnan(mixed[1]) && mixed[2] == 0 && mixed[3] == 1));
}

TEST_CASE("layer_norm stays accurate when a row starts far from its mean") {
  const auto x = tfe::concat(
      {noise<float>({2, 16}, 1, 0, 1), noise<float>({2, 3000}, 2, 1e4, 1e4 + 1)}, {.axis = 1});
  const auto wide = tfe::cast<double>(x);
  const auto expected = (wide - tfe::mean(wide, {.axes = 1, .keep_dims = true})) /
                        tfe::stddev(wide, {.axes = 1, .keep_dims = true});
  CHECK(distance(elements(tfe::layer_norm(x)), elements(expected)) < 1e-6);
  // Squares of the distances from such a start would overflow.
  const auto steps = tfe::concat({tfe::ones<float>({16}), tfe::zeros<float>({4080})});
  CHECK_THAT(tfe::layer_norm(steps * 1e18), AllClose(tfe::layer_norm(steps, {.epsilon = 0})));
}

TEMPLATE_TEST_CASE("transposes cover their blocks at any size", "", std::uint8_t, float, double) {
  const std::int64_t rows = GENERATE(2, 4, 17, 130, 1030);
  const std::int64_t columns = GENERATE(3, 5, 64, 83, 1030);
  const std::int64_t planes = rows * columns < 10'000 ? 2 : 1;
  const auto x = counting<TestType>({planes, rows, columns});
  const auto given = elements(x);
  std::vector<TestType> expected;
  expected.reserve(given.size());
  for (std::int64_t i = 0; i < planes * rows * columns; ++i) {
    expected.push_back(
        given.data()[(i / rows / columns * rows + i % rows) * columns + i / rows % columns]);
  }
  CHECK((elements(tfe::transpose(x, {0, 2, 1})) == expected));
}

TEMPLATE_TEST_CASE("short rows are repeated and joined whole", "", std::uint8_t, float, double) {
  for (const std::int64_t length : {1, 3, 4, 7, 16, 31, 33, 257}) {
    CAPTURE(length);
    const std::int64_t rows = 40'000 / length / 3;
    const auto x = counting<TestType>({3, rows, length});
    const auto column = counting<TestType>({rows, 1});
    const auto given = elements(x);
    const auto firsts = elements(column);
    std::vector<TestType> sums;
    std::vector<TestType> joined;
    for (std::int64_t row = 0; row < 3 * rows; ++row) {
      const std::span<const TestType> part(given.data() + row * length,
                                           static_cast<std::size_t>(length));
      for (const TestType value : part) {
        sums.push_back(static_cast<TestType>(value + firsts.data()[row % rows]));
      }
      for (int copy = 0; copy < 2; ++copy) joined.insert(joined.end(), part.begin(), part.end());
    }
    CHECK((elements(x + column) == sums));
    const auto twice = tfe::concat({x, x}, {.axis = 2});
    CHECK((elements(twice) == joined));
    CHECK((elements(tfe::slice(twice, {0, 0, length}, {-1, -1, length})) == given));
  }
}

}  // namespace row_lengths_test

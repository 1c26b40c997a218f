#include <algorithm>
#include <limits>
#include <numeric>
#include <tfe/all_ops.hpp>

#include "support/gradients.hpp"

namespace index_ops_test {

using namespace test;
using tfe::Shape;

namespace {

tfe::TensorHandle<std::int32_t> indices_of(const Int32s& values, const Shape& shape) {
  return tfe::unwrap(tfe::tensor(values, shape));
}

}  // namespace

TEMPLATE_TEST_CASE("argsort agrees with a stable sort in both directions", "", bool, std::int8_t,
                   std::uint64_t, tfe::float16, double) {
  const auto x = tfe::unwrap(tfe::cast<TestType>(noise({300}, 1, -20, 20)));
  const Doubles xs = elements(tfe::cast<double>(x));
  const bool descending = GENERATE(false, true);
  Int64s expected(xs.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::sort(expected, {}, [&](std::int64_t i) {
    return std::pair(xs[static_cast<std::size_t>(i)] * (descending ? -1 : 1), i);
  });
  CHECK_THAT(flat(tfe::argsort(x, {.descending = descending})), AllEqual(expected));
}

TEST_CASE("sort takes any axis, and puts NaN last") {
  const auto x = tfe::tensor<float>({{3, 1, 2}, {0, 5, -1}});
  CHECK_THAT(flat(tfe::sort(x)), AllEqual(Floats{1, 2, 3, -1, 0, 5}));
  CHECK_THAT(flat(tfe::sort(x, {.axis = 0})), AllEqual(Floats{0, 1, -1, 3, 5, 2}));
  CHECK(tfe::unwrap(tfe::sort(counting({2, 0}))).shape() == Shape{2, 0});
  const auto odd = tfe::tensor<float>({-not_a_number, 0.0F, infinity, -0.0F, -infinity});
  CHECK_THAT(flat(tfe::argsort(odd)), AllEqual(Int64s{4, 1, 3, 2, 0}));
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  CHECK_THAT(flat(tfe::argsort(tfe::tensor<std::int64_t>({most, most - 1, -most - 1}))),
             AllEqual(Int64s{2, 1, 0}));
  check_invalid(tfe::sort(x, {.axis = 2}), "Sort: axis 2 is out of range for shape [2,3]");
  check_invalid(tfe::argsort(counting({})), "out of range");
}

TEST_CASE("a row that is sorted in several runs is in order") {
  const auto rising = counting<std::int32_t>({(1 << 20) + 3});
  CHECK((elements(tfe::sort(tfe::roll(rising, {1 << 18}, {0}))) == elements(rising)));
}

TEST_CASE("top_k prefers the first of equal entries") {
  const auto x = tfe::tensor<float>({2, 7, 2, 1});
  const auto [values, positions] = tfe::unwrap(tfe::top_k<std::int32_t>(x, 2));
  CHECK_THAT(flat(values), AllEqual(Floats{7, 2}));
  CHECK_THAT(flat(positions), AllEqual(Int32s{1, 0}));
  check_invalid(tfe::top_k(x, 5), "can't take 5 entries from the last axis of shape [4]");
}

TEST_CASE("argwhere lists coordinates in order across chunks") {
  const auto places = tfe::tensor<std::int64_t>({{0, 7}, {1, 0}, {2, 39999}});
  const auto x = tfe::scatter_nd(places, tfe::ones<float>({3}), {3, 40000});
  CHECK_THAT(flat(tfe::argwhere(x)), AllEqual(flat(places)));
  CHECK(tfe::unwrap(tfe::argwhere(tfe::tensor<bool>(true))).shape() == Shape{1, 0});
}

TEST_CASE("unique keeps the order of appearance, and every NaN") {
  const auto x = tfe::tensor<float>({5, not_a_number, 0.0F, 5, not_a_number, -0.0F});
  const auto [values, numbers] = tfe::unwrap(tfe::unique(x));
  CHECK(values.shape() == Shape{4});
  CHECK_THAT(flat(numbers), AllEqual(Int64s{0, 1, 2, 0, 3, 2}));
  check_invalid(tfe::unique(counting({2, 2})), "must have 1 axes");
}

TEST_CASE("searchsorted finds either side of equal entries") {
  const auto sorted = tfe::tensor<float>({1, 3, 3});
  const auto sought = tfe::tensor<float>({{0, 3}, {2, not_a_number}});
  CHECK(tfe::unwrap(tfe::searchsorted(sorted, sought)).shape() == Shape{2, 2});
  CHECK_THAT(flat(tfe::searchsorted(sorted, sought)), AllEqual(Int64s{0, 1, 1, 3}));
  CHECK_THAT(flat(tfe::searchsorted(sorted, sought, {.right = true})),
             AllEqual(Int64s{0, 3, 1, 3}));
  check_invalid(tfe::searchsorted(counting({3, 2}), sought), "needs a row of values");
}

TEST_CASE("non_max_suppression drops boxes that overlap a better one") {
  const auto boxes = tfe::tensor<float>({{0, 0, 4, 4}, {4, 3, 0, 0}, {5, 5, 6, 6}});
  const auto scores = tfe::tensor<float>({0.5, 0.75, 0.25});
  CHECK_THAT(flat(tfe::non_max_suppression(boxes, scores)), AllEqual(Int32s{1, 2}));
  CHECK_THAT(flat(tfe::non_max_suppression(boxes, scores,
                                           {.iou_threshold = 0.8F, .score_threshold = 0.25F})),
             AllEqual(Int32s{1, 0}));
  check_invalid(tfe::non_max_suppression(boxes, scores, {.iou_threshold = 2}), "in [0, 1]");
  check_invalid(tfe::non_max_suppression(boxes, counting({2})), "a score each");
}

TEST_CASE("repeated coordinates add up, or the last one wins") {
  const auto x = counting({3, 2});
  const auto rows = indices_of({2, 0, 2}, {3, 1});
  CHECK_THAT(flat(tfe::gather_nd(x, rows)), AllEqual(Floats{4, 5, 0, 1, 4, 5}));
  CHECK_THAT(flat(tfe::scatter_add(x, rows, x)), AllEqual(Floats{2, 4, 2, 3, 8, 11}));
  CHECK_THAT(flat(tfe::scatter_update(x, rows, x)), AllEqual(Floats{2, 3, 2, 3, 4, 5}));
  CHECK_THAT(flat(tfe::scatter_nd(rows, tfe::tensor<bool>({true, false, true}), {3})),
             AllEqual(std::vector{false, false, true}));
  CHECK_THAT(flat(tfe::scatter_nd(rows, tfe::tensor<std::int8_t>({-1, 2, -3}), {3})),
             AllEqual(std::vector<std::int8_t>{2, 0, -4}));
  CHECK(tfe::unwrap(tfe::gather_nd(x, indices_of({}, {2, 0}))).shape() == Shape{2, 3, 2});
  check_invalid(tfe::gather_nd(x, indices_of({0, -1}, {2})), "index -1 in list 0 is out of range");
  check_invalid(tfe::gather_nd(x, indices_of({0}, {})), "an axis of coordinates");
  check_invalid(tfe::scatter_nd(rows, x, {2, 2}), "index 2 in list 0");
  check_invalid(tfe::scatter_add(x, rows, counting({3})), "need updates of shape [3,2], got [3]");
}

TEST_CASE("scattering nothing into an empty tensor is quick, however wide it is") {
  const Shape wide = {0, std::int64_t{1} << 60};
  const auto none = tfe::zeros<int>({0, 1});
  const auto empty = tfe::zeros<float>(wide);
  CHECK(tfe::unwrap(tfe::scatter_nd(none, empty, wide)).shape() == wide);
  CHECK(tfe::unwrap(tfe::scatter_add(empty, none, empty)).shape() == wide);
}

TEST_CASE("dynamic_stitch undoes dynamic_partition") {
  const auto x = counting({4, 2});
  const auto partitions = indices_of({2, 0, 2, 0}, {4});
  const auto parts = tfe::unwrap(tfe::dynamic_partition(x, partitions, 3));
  const auto rows = tfe::unwrap(tfe::dynamic_partition(tfe::range(4), partitions, 3));
  CHECK_THAT(flat(parts.at(0)), AllEqual(Floats{2, 3, 6, 7}));
  CHECK(parts.at(1).shape() == Shape{0, 2});
  CHECK_THAT(flat(tfe::dynamic_stitch(rows, parts)), AllEqual(flat(x)));
  check_invalid(tfe::dynamic_partition(x, partitions, 2), "partition 2 is not in [0, 2)");
  check_invalid(tfe::dynamic_partition(counting({3}), partitions, 3), "must start with");
  check_invalid(tfe::dynamic_stitch(rows, std::vector{x}), "3 tensors of indices, but 1 of data");
  check_invalid(tfe::dynamic_stitch(std::vector{partitions - 1}, std::vector{x}), "negative");
}

TEST_CASE("sparse_to_dense checks the order of its indices unless told not to") {
  const auto falling = indices_of({2, 0}, {2});
  CHECK_THAT(flat(tfe::sparse_to_dense(falling, {3}, counting({2}), 9, {false})),
             AllEqual(Floats{1, 9, 0}));
  check_invalid(tfe::sparse_to_dense(falling, {3}, 1.0F, 0.0F), "index 1 is out of order");
  check_invalid(tfe::sparse_to_dense(falling * 0, {3}, 1.0F, 0.0F), "index 1 is repeated");
  check_invalid(tfe::sparse_to_dense(falling, {3, 3}, 1.0F, 0.0F), "need 2 coordinates");
}

TEST_CASE("reverse_sequence leaves what is past each length") {
  const auto x = counting({2, 3});
  CHECK_THAT(flat(tfe::reverse_sequence(x, indices_of({2, 3}, {2}))),
             AllEqual(Floats{1, 0, 2, 5, 4, 3}));
  check_invalid(tfe::reverse_sequence(x, indices_of({2, 4}, {2})), "length 4 at position 1");
  check_invalid(tfe::reverse_sequence(x, indices_of({2, 3}, {2}), {.sequence_axis = 0}),
                "must differ");
}

TEST_CASE("the index ops have first and second derivatives") {
  const Inputs one = {noise({3, 2})};
  const Inputs two = {one[0], noise({3, 2}, 2)};
  const auto rows = indices_of({2, 0, 2}, {3, 1});
  const auto list = indices_of({2, 0, 2}, {3});
  CHECK_THAT(check_gradients([](const Inputs& x) { return tfe::sort(x[0], {.axis = 0}); }, one),
             IsOk());
  CHECK_THAT(
      check_gradients([](const Inputs& x) { return std::get<0>(tfe::unwrap(tfe::top_k(x[0], 1))); },
                      one),
      IsOk());
  CHECK_THAT(check_gradients([&](const Inputs& x) { return tfe::gather_nd(x[0], rows); }, one),
             IsOk());
  CHECK_THAT(
      check_gradients([&](const Inputs& x) { return tfe::scatter_nd(rows, x[0], {4, 2}); }, one),
      IsOk());
  CHECK_THAT(
      check_gradients([&](const Inputs& x) { return tfe::scatter_add(x[0], rows, x[1]); }, two),
      IsOk());
  CHECK_THAT(
      check_gradients([&](const Inputs& x) { return tfe::scatter_update(x[0], rows, x[1]); }, two),
      IsOk());
  CHECK_THAT(
      check_gradients([&](const Inputs& x) { return tfe::reverse_sequence(x[0], list); }, one),
      IsOk());
  CHECK_THAT(
      check_gradients(
          [&](const Inputs& x) { return tfe::unwrap(tfe::dynamic_partition(x[0], list, 3))[2]; },
          one),
      IsOk());
  CHECK_THAT(
      check_gradients(
          [&](const Inputs& x) { return tfe::dynamic_stitch(std::vector{list, list}, x); }, two),
      IsOk());
}

}  // namespace index_ops_test

#include <cstdint>
#include <limits>
#include <tfe/all_ops.hpp>
#include <tfe/testing.hpp>

#include "support/catch.hpp"

namespace segment_test {

using namespace tfe::testing;
using tfe::Shape;

namespace {

auto IsInvalid(const char* text) { return FailsWith(tfe::Code::InvalidArgument, text); }

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();

}  // namespace

TEST_CASE("segment reductions match reductions of each run of rows") {
  const std::int64_t width = GENERATE(1, 7, 8, 9, 257);
  CAPTURE(width);
  const auto x = uniform<float>({4, 3, width});
  const auto rows = tfe::reshape(x, {12, width});
  const auto ids = tfe::range(12) / 3;
  CHECK_THAT(tfe::segment_sum(rows, ids), AllClose(tfe::sum(x, {.axes = 1})));
  CHECK_THAT(tfe::segment_mean(rows, ids), AllClose(tfe::mean(x, {.axes = 1})));
  CHECK_THAT(tfe::segment_prod(rows, ids), AllClose(tfe::prod(x, {.axes = 1})));
  CHECK_THAT(tfe::segment_max(rows, ids), AllEqual(tfe::max(x, {.axes = 1})));
  CHECK_THAT(tfe::segment_min(rows, ids), AllEqual(tfe::min(x, {.axes = 1})));
  const auto columns = tfe::broadcast_to(tfe::range(3), {4, 3});
  CHECK_THAT(tfe::unsorted_segment_sum(x, columns, 3), AllClose(tfe::sum(x, {.axes = 0})));
  CHECK_THAT(tfe::unsorted_segment_prod(x, columns, 3), AllClose(tfe::prod(x, {.axes = 0})));
  CHECK_THAT(tfe::unsorted_segment_max(x, columns, 3), AllEqual(tfe::max(x, {.axes = 0})));
  CHECK_THAT(tfe::unsorted_segment_min(x, columns, 3), AllEqual(tfe::min(x, {.axes = 0})));
}

TEST_CASE("empty segments have TensorFlow's values, and NaN wins") {
  const auto x = tfe::tensor<float>({-2, not_a_number, -3});
  const auto ids = tfe::tensor<int>({1, 1, 2});
  CHECK_THAT(tfe::segment_max(x, ids), AllEqual(tfe::tensor<float>({0, not_a_number, -3})));
  CHECK_THAT(tfe::segment_prod(x, ids), AllEqual(tfe::tensor<float>({1, not_a_number, -3})));
  CHECK_THAT(tfe::unsorted_segment_min(tfe::cast<tfe::float16>(x), tfe::tensor<int>({1, -1, 1}), 2),
             AllEqual({65504, -3}));
  CHECK_THAT(tfe::unsorted_segment_max(tfe::tensor<std::int8_t>({-5, -7, 3}), ids, 3),
             AllEqual({-128, -5, 3}));
  CHECK_THAT(tfe::segment_sum(tfe::zeros<float>({0, 2}), tfe::zeros<int>({0})), HasShape({0, 2}));
  CHECK_THAT(tfe::unsorted_segment_sum(tfe::zeros<float>({3, 0}), ids, huge), HasShape({huge, 0}));
}

TEST_CASE("long segments neither drift nor overflow") {
  constexpr std::int64_t length = 1 << 18;
  const std::int64_t width = GENERATE(1, 2);
  const auto x = tfe::full<float>({length, width}, 0.1F);
  const auto ids = tfe::zeros<int>({length});
  const auto total = tfe::full<float>({1, width}, 0.1F * length);
  CHECK_THAT(tfe::segment_sum(x, ids), AllEqual(total));
  CHECK_THAT(tfe::unsorted_segment_sum(x, ids, 1), AllEqual(total));
  CHECK_THAT(tfe::segment_mean(tfe::tensor<std::int8_t>({-100, -100, -99}), tfe::zeros<int>({3})),
             AllEqual(tfe::full<std::int8_t>({1}, -99)));
}

TEST_CASE("bad segment ids are errors") {
  const auto x = tfe::ones<float>({2, 3});
  const auto ids = [](std::int64_t a, std::int64_t b) { return tfe::tensor<std::int64_t>({a, b}); };
  CHECK_THAT(tfe::segment_sum(x, ids(1, 0)), IsInvalid("sorted, but 0 at position 1 follows 1"));
  CHECK_THAT(tfe::segment_sum(x, ids(-1, 0)), IsInvalid("must not be negative, got -1"));
  CHECK_THAT(tfe::segment_sum(x, ids(0, huge)), IsInvalid("too large"));
  CHECK_THAT(tfe::segment_sum(x, ids(0, huge - 1)), !IsOk());
  CHECK_THAT(tfe::segment_sum(x, tfe::zeros<int>({2, 3})), IsInvalid("must have 1 axes"));
  CHECK_THAT(tfe::segment_min(x, tfe::zeros<int>({3})), IsInvalid("[2,3] must start with"));
  CHECK_THAT(tfe::unsorted_segment_max(x, ids(0, 2), 2),
             IsInvalid("segment id 2 at position 1 must be less than 2"));
  CHECK_THAT(tfe::unsorted_segment_sum(x, ids(0, 0), -1), IsInvalid("must not be negative"));
  CHECK_THAT(tfe::sparse_segment_sum(x, ids(0, 2), ids(0, 0)), IsInvalid("index 2 at position 1"));
  CHECK_THAT(tfe::sparse_segment_mean(x, ids(0, 1), tfe::zeros<int>({3})),
             IsInvalid("each index needs a segment id, got shapes [2] and [3]"));
}

TEST_CASE("segment gradients match finite differences") {
  const auto sorted = tfe::tensor<int>({0, 0, 2, 2, 2, 3});
  const auto mixed = tfe::tensor<int>({2, 0, -1, 2, 0, 2});
  const auto picks = tfe::tensor<int>({5, 1, 1, 0, 1, 3});
  const auto others = [&](const auto& x) {
    return tfe::concat({tfe::segment_sum(x, sorted), tfe::segment_mean(x, sorted),
                        tfe::segment_max(x, sorted), tfe::unsorted_segment_sum(x, mixed, 4),
                        tfe::gather(tfe::unsorted_segment_min(x, mixed, 3), tfe::range(0, 3, 2)),
                        tfe::sparse_segment_sum(x, picks, sorted),
                        tfe::sparse_segment_mean(x, picks, sorted)});
  };
  CHECK_THAT(check_gradients(others, uniform<double>({6, 2})), IsOk());
  const auto products = [&](const auto& x) {
    return tfe::segment_prod(x, sorted) + tfe::unsorted_segment_prod(x, mixed, 4);
  };
  const auto with_zeros = tfe::tensor<double>({{2, 0}, {0, 3}, {4, 0}, {0, -1}, {3, 2}, {5, 0}});
  CHECK_THAT(check_gradients(products, with_zeros), IsOk());
  CHECK_THAT(check_gradients(products, uniform<tfe::complex128>({6})), IsOk());
}

TEST_CASE("a segment's gradient is shared by ties, and unspoilt by other segments") {
  const auto x = tfe::tensor<float>({3, 3, not_a_number, 1, 0, 2});
  const auto ids = tfe::tensor<int>({0, 0, 1, 1, 2, 2});
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  CHECK_THAT(tape.gradient(tfe::segment_max(x, ids), x),
             AllEqual(tfe::tensor<float>({0.5, 0.5, 0, 0, 0, 1})));
  CHECK_THAT(tape.gradient(tfe::segment_prod(x, ids), x),
             AllEqual(tfe::tensor<float>({3, 3, 1, not_a_number, 2, 0})));
}

}  // namespace segment_test

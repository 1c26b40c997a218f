#include <limits>
#include <optional>

#include "support/gradients.hpp"

namespace subscript_test {

using namespace test;
using tfe::ellipsis;
using tfe::new_axis;
using tfe::Shape;
using tfe::Slice;

namespace {

/// The positions that Python's `range(size)[slice]` gives, found by stepping.
Int64s stepped_positions(std::int64_t size, const Slice& slice) {
  const auto wrapped = [&](std::int64_t bound) { return bound < 0 ? bound + size : bound; };
  const bool forwards = slice.step > 0;
  Int64s passed;
  for (std::int64_t turn = 0; turn < size; ++turn) {
    const std::int64_t i = forwards ? turn : size - 1 - turn;
    if (slice.start && (forwards ? i < wrapped(*slice.start) : i > wrapped(*slice.start))) continue;
    if (slice.stop && (forwards ? i >= wrapped(*slice.stop) : i <= wrapped(*slice.stop))) break;
    passed.push_back(i);
  }
  std::erase_if(passed, [&, first = passed.empty() ? 0 : passed[0]](std::int64_t i) {
    return (i - first) % slice.step != 0;
  });
  return passed;
}

}  // namespace

TEST_CASE("a slice follows Python's rules for any bounds and step") {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  const std::vector<std::optional<std::int64_t>> bounds = {
      std::nullopt, least, -6, -5, -2, -1, 0, 1, 4, 5, most};
  const std::int64_t size = GENERATE(0, 1, 5);
  const auto x = counting<std::int64_t>({size});
  for (const std::int64_t step : Int64s{1, 2, 3, -1, -2, most, least}) {
    for (const auto& start : bounds) {
      for (const auto& stop : bounds) {
        const Slice slice = {start, stop, step};
        CAPTURE(size, start.has_value(), start.value_or(0), stop.value_or(0), step);
        CHECK_THAT(flat(tfe::subscript(x, {slice})), AllEqual(stepped_positions(size, slice)));
      }
    }
  }
}

TEST_CASE("a subscript mixes indices, slices, an ellipsis and new axes") {
  const auto x = counting({2, 3, 4});
  const auto y = tfe::unwrap(tfe::subscript(x, {-1, new_axis, ellipsis, Slice{.step = -2}}));
  CHECK(y.shape() == Shape{1, 3, 2});
  CHECK_THAT(flat(y), AllEqual(Floats{15, 13, 19, 17, 23, 21}));
  CHECK(tfe::unwrap(tfe::subscript(x, {1, 2, 3})).shape() == Shape{});
  CHECK(tfe::unwrap(tfe::subscript(x, {})).shape() == x.shape());
  CHECK(tfe::unwrap(tfe::subscript(x, {ellipsis, new_axis})).shape() == Shape{2, 3, 4, 1});

  const std::vector<tfe::Subscript> built = {Slice{}, std::size_t{1}, 0};
  CHECK_THAT(flat(tfe::subscript(x, built)), AllEqual(Floats{4, 16}));
  CHECK_THAT(flat(tfe::strided_slice(x, {1, 2}, {2, 0}, {1, -5})),
             AllEqual(Floats{20, 21, 22, 23}));
}

TEST_CASE("a contiguous subscript shares the buffer") {
  const auto x = counting({4, 3});
  CHECK(address(tfe::subscript(x, {Slice{1, 3}})) == tfe::unwrap(tfe::values(x)).data() + 3);
}

TEST_CASE("a reversed subscript is right across the chunks of a large tensor") {
  const auto x = counting<std::int32_t>({301, 499});
  Int32s expected;
  for (int row = 300; row >= 0; --row) {
    for (int column = 498; column > 0; column -= 2) expected.push_back(row * 499 + column);
  }
  CHECK((elements(tfe::subscript(x, {Slice{.step = -1}, Slice{-1, 0, -2}})) == expected));
}

TEST_CASE("with_subscript writes a broadcast value into a copy") {
  const auto x = counting({2, 3});
  CHECK_THAT(flat(tfe::with_subscript(x, {ellipsis, 1}, 9)), AllEqual(Floats{0, 9, 2, 3, 9, 5}));
  CHECK_THAT(flat(tfe::with_subscript(x, {Slice{}, Slice{.step = -2}}, tfe::tensor<float>({7, 8}))),
             AllEqual(Floats{8, 1, 7, 8, 4, 7}));
  CHECK_THAT(flat(tfe::with_subscript(x, {Slice{1, 1}}, 9)), AllEqual(flat(x)));
  CHECK_THAT(flat(x), AllEqual(Floats{0, 1, 2, 3, 4, 5}));
}

TEST_CASE("bad subscripts are refused") {
  const auto x = counting({2, 3});
  check_invalid(tfe::subscript(x, {0, -4}), "index -4 is out of range for axis 1 of shape [2,3]");
  check_invalid(tfe::subscript(x, {std::numeric_limits<std::size_t>::max()}), "out of range");
  check_invalid(tfe::subscript(x, {0, 0, 0}), "3 indices are too many for shape [2,3]");
  check_invalid(tfe::subscript(x, {ellipsis, ellipsis}), "one ellipsis, got 2");
  check_invalid(tfe::subscript(x, {Slice{.step = 0}}), "must not be 0");
  check_invalid(tfe::subscript(x, std::vector(64, new_axis)), "at most 63 items, got 64");
  check_invalid(tfe::strided_slice(x, {0}, {1, 1}, {1}), "equally long");
  check_invalid(tfe::with_subscript(x, {0}, x), "[2,3] doesn't broadcast to the slice's, [3]");
}

TEST_CASE("a strided slice's shape rule takes partial shapes") {
  using Op = tfe::ops::StridedSlice;
  const Op::Attrs attrs = {{0, 1, 1}, {0, 3, 3}, {1, 1, 1}, 0, 0, 0, 0, 1};
  CHECK(tfe::unwrap(Op::shape(attrs, {-1, -1, 5})) == Shape{-1, 2});
  CHECK(tfe::unwrap(Op::shape(attrs, Shape::unknown_rank())) == Shape::unknown_rank());
}

TEST_CASE("subscripts have first and second derivatives") {
  CHECK_THAT(
      check_gradients(
          [](const Inputs& x) { return tfe::subscript(x[0], {new_axis, Slice{.step = -2}, 1}); },
          Inputs{noise({3, 2, 2})}),
      IsOk());
  CHECK_THAT(
      check_gradients(
          [](const Inputs& x) { return tfe::with_subscript(x[0], {Slice{.step = 2}}, x[1]); },
          Inputs{noise({3, 2}), noise({2}, 2)}),
      IsOk());
}

}  // namespace subscript_test

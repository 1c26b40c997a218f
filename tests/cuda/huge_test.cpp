// Tensors whose positions don't fit in 32 bits. The cases are hidden, since they need 13 GiB.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tfe/all_ops.hpp>
#include <vector>

#include "support/gpu.hpp"

namespace cuda_huge_test {
namespace {

using namespace test;
using Byte = std::uint8_t;
using tfe::float16;

constexpr std::int64_t signed_end = std::int64_t{1} << 31;
constexpr std::int64_t unsigned_end = std::int64_t{1} << 32;

/// A prime, so that a position that has wrapped round holds another value.
constexpr std::int64_t period = 251;
constexpr std::int64_t width = 16 * period;

/// The rows of a matrix that ends just past each limit. Only the first shows a count that is taken
/// to fit in 32 bits and then used with a sign.
auto huge_rows() {
  return Catch::Generators::values({signed_end / width + 3, unsigned_end / width + 3});
}

/// Each element is its position modulo `period`.
template <class T>
auto cycling(const tfe::Shape& shape) {
  const auto cycle = tfe::tile(on_gpu(counting<T>({period})), {shape[1] / period});
  return tfe::unwrap(tfe::broadcast_to(cycle, shape.sizes()));
}

/// The same in bytes, for any number of columns. Unless `period` divides that, the rows differ.
auto staggered(std::int64_t rows, std::int64_t columns) {
  const auto all = flat(cycling<Byte>({rows * columns / width + 1, width}));
  return tfe::unwrap(tfe::reshape(tfe::slice(all, {0}, {rows * columns}), {rows, columns}));
}

/// Both ends of `count` elements, and the limits that lie between them.
Int64s landmarks(std::int64_t count) {
  Int64s places = {0, signed_end};
  if (count > unsigned_end) places.push_back(unsigned_end);
  places.push_back(count - 1);
  return places;
}

/// Compares the elements around each landmark with `expected(position)`.
template <class X, class Expected>
void check_landmarks(const X& x, const Expected& expected) {
  constexpr std::int64_t reach = 2 * width;
  const auto all = tfe::unwrap(flat(x));
  REQUIRE(all.size() > signed_end);
  for (const std::int64_t landmark : landmarks(all.size())) {
    const std::int64_t first = std::max<std::int64_t>(landmark - reach, 0);
    const std::int64_t count = std::min(2 * reach, all.size() - first);
    Doubles wanted;
    for (std::int64_t i = 0; i < count; ++i) {
      wanted.push_back(static_cast<double>(expected(first + i)));
    }
    const auto found =
        tfe::copy_to(tfe::slice(all, {first}, {count}), gpu_context().device<tfe::Cpu>());
    CAPTURE(all.size(), first);
    CHECK_THAT(tfe::cast<double>(found), AllEqual(tfe::tensor(wanted)));
  }
}

/// Zeros, but for 1, 2 and so on at the landmarks.
auto marked(std::int64_t count) {
  const Int64s places = landmarks(count);
  const auto marks = tfe::cast<float16>(tfe::range(std::ssize(places)) + 1);
  const auto lists = tfe::reshape(tfe::tensor(places), {-1, 1});
  return tfe::unwrap(tfe::scatter_nd(on_gpu(lists), on_gpu(marks), {count}));
}

TEST_CASE("a GPU fills a huge tensor", "[.huge]") {
  const std::int64_t count = GENERATE(huge_rows()) * width + 1;
  check_landmarks(tfe::full<Byte>({count}, 7, gpu()), [](std::int64_t) { return 7; });
}

TEST_CASE("a GPU casts a huge tensor", "[.huge]") {
  check_landmarks(tfe::cast<float16>(cycling<Byte>({GENERATE(huge_rows()), width})),
                  [](std::int64_t i) { return i % period; });
}

TEST_CASE("a GPU compares huge tensors", "[.huge]") {
  const std::int64_t count = GENERATE(huge_rows()) * width;
  const auto x = tfe::unwrap(flat(cycling<float16>({count / width + 1, width})));
  check_landmarks(tfe::less(tfe::slice(x, {0}, {count}), tfe::slice(x, {128}, {count})),
                  [](std::int64_t i) { return i % period < (i + 128) % period; });
}

TEST_CASE("a GPU broadcasts against a huge tensor", "[.huge]") {
  const std::int64_t rows = GENERATE(huge_rows());
  const auto column = on_gpu(tfe::cast<float16>(counting<Byte>({rows, 1})));
  check_landmarks(tfe::less(cycling<float16>({rows, width}), column),
                  [](std::int64_t i) { return i % period < i / width % 256; });
}

TEST_CASE("a GPU sums a huge tensor", "[.huge]") {
  const std::int64_t rows = GENERATE(huge_rows());
  const auto x = tfe::unwrap(tfe::reshape(marked(rows * width), {rows, width}));
  Floats by_row(static_cast<std::size_t>(rows));
  Floats by_column(width);
  float mark = 0;
  float total = 0;
  for (const std::int64_t place : landmarks(x.size())) {
    total += ++mark;
    by_row[static_cast<std::size_t>(place / width)] += mark;
    by_column[static_cast<std::size_t>(place % width)] += mark;
  }
  CHECK(only(tfe::cast<float>(tfe::sum(x))) == total);
  CHECK_THAT(tfe::cast<float>(tfe::sum(x, {1})), AllEqual(tfe::tensor(by_row)));
  CHECK_THAT(tfe::cast<float>(tfe::sum(x, {0})), AllEqual(tfe::tensor(by_column)));
}

TEST_CASE("a GPU finds the largest element of a huge tensor", "[.huge]") {
  const std::int64_t count = GENERATE(huge_rows()) * width;
  CHECK(only(tfe::argmax(marked(count))) == count - 1);
}

TEST_CASE("a GPU transposes a huge tensor", "[.huge]") {
  const std::int64_t rows = GENERATE(huge_rows());
  check_landmarks(tfe::transpose(staggered(rows, width + 1)),
                  [=](std::int64_t i) { return (i % rows * (width + 1) + i / rows) % period; });
}

// A margin of 16 lets the bytes move in wide units. An odd one makes a unit of each byte.
auto margins() { return Catch::Generators::values<std::int64_t>({16, 1}); }

TEST_CASE("a GPU slices a huge tensor", "[.huge]") {
  const std::int64_t margin = GENERATE(margins());
  const std::int64_t rows = GENERATE(huge_rows());
  check_landmarks(tfe::slice(staggered(rows, width + margin), {0, margin}, {rows, width}),
                  [=](std::int64_t i) { return (i + (i / width + 1) * margin) % period; });
}

TEST_CASE("a GPU joins huge tensors", "[.huge]") {
  const std::int64_t margin = GENERATE(margins());
  const std::int64_t rows = GENERATE(huge_rows());
  const std::int64_t wide = width + margin;
  check_landmarks(
      tfe::concat({staggered(rows, margin), staggered(rows, wide)}, {1}), [=](std::int64_t i) {
        const std::int64_t row = i / (margin + wide);
        const std::int64_t column = i % (margin + wide);
        return (column < margin ? row * margin + column : i - (row + 1) * margin) % period;
      });
}

TEST_CASE("a GPU pads a huge tensor", "[.huge]") {
  const std::int64_t margin = GENERATE(margins());
  const std::int64_t rows = GENERATE(huge_rows());
  const std::int64_t wide = width + margin;
  check_landmarks(tfe::pad(staggered(rows, wide), {0, 1, margin, 0}), [=](std::int64_t i) {
    const std::int64_t row = i / (margin + wide);
    const bool is_border = row == rows || i % (margin + wide) < margin;
    return is_border ? 0 : (i - (row + 1) * margin) % period;
  });
}

TEST_CASE("a GPU gathers the rows of a huge tensor", "[.huge]") {
  const std::int64_t wide = width + GENERATE(margins());
  const std::int64_t rows = GENERATE(huge_rows());
  const auto backwards = on_gpu(tfe::flip(counting<std::int32_t>({rows}), {0}));
  check_landmarks(tfe::gather(staggered(rows, wide), backwards), [=](std::int64_t i) {
    return ((rows - 1 - i / wide) * wide + i % wide) % period;
  });
}

}  // namespace
}  // namespace cuda_huge_test

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "support/gpu.hpp"

namespace cuda_fills_test {

using namespace test;

TEST_CASE("a fill on a GPU repeats an element of any size") {
  const FewBlocks few;
  const std::int64_t count = GENERATE(0, 1, 2, 3, 15, 16, 17, 40001);
  const auto check = [&](auto value) {
    CHECK_THAT(tfe::full({count}, value, gpu()), AllEqual(tfe::full({count}, value)));
  };
  check(true);
  check(std::int16_t{-12345});
  check(0.1F);
  check(0.1);
  check(tfe::complex128(0.1, -0.3));
}

TEST_CASE("tensors are made like others on a GPU") {
  const auto x = on_gpu(counting({2, 1}));
  CHECK_THAT(tfe::zeros_like(x), AllEqual(tfe::zeros<float>({2, 1})));
  CHECK_THAT(tfe::ones_like(x), AllEqual(tfe::ones<float>({2, 1})));
  CHECK(tfe::device_of(tfe::unwrap(tfe::full_like(x, 3))) == gpu());
  CHECK_THAT(tfe::ones<float>({1, 1}, gpu()), HasShape({1, 1}));
  check_invalid(tfe::zeros<float>({-2}, gpu()), "negative");
}

TEST_CASE("changing a fill of one element on a GPU changes no other") {
  const auto total = tfe::unwrap(tfe::variable(tfe::full({1}, 7.0F, gpu())));
  REQUIRE(total.assign_add(tfe::full({1}, 7.0F, gpu())));
  CHECK(only(total) == 14);
  CHECK(tfe::dropout(tfe::full({1}, 7.0F, gpu()), 0.5));
  CHECK(only(tfe::full({1}, 7.0F, gpu())) == 7);
}

TEST_CASE("a range on a GPU has the CPU's elements") {
  const FewBlocks few;
  const auto check = [](auto start, auto limit, auto step) {
    CHECK_THAT(tfe::range(start, limit, step, gpu()), AllEqual(tfe::range(start, limit, step)));
  };
  check(0, 5000, 1);
  check(3, 3, 1);
  check(std::int8_t{127}, std::int8_t{-128}, std::int8_t{-50});
  check(INT64_MIN, INT64_MAX, INT64_MAX / 3);
  check(0.1, 100.0, 0.03);
  check(1.0F, -7.0F, -0.1F);
  check(tfe::float16(0.5), tfe::float16(90), tfe::float16(0.3));
  CHECK(std::signbit(only(tfe::range(-0.0, 1.0, 1.0, gpu()))));
  check_invalid(tfe::range(0, 5, -1, gpu()), "a step of -1 doesn't lead from 0 to 5");
  check_invalid(tfe::range(0.0, 1e30, 1.0, gpu()), "too many elements");
}

TEST_CASE("a range reads bounds that a GPU computed") {
  const auto limit = tfe::cast<std::int32_t>(tfe::full({}, 3.5F, gpu()));
  CHECK(elements(tfe::call<tfe::ops::Range>(1, limit, 1)) == Int32s{1, 2});
}

TEST_CASE("a GPU's tensors are made from host memory and read back") {
  const auto x = tfe::tensor<float>({{1, 2}, {3, 4}}, gpu());
  CHECK(elements(x) == Floats{1, 2, 3, 4});
  CHECK(tfe::unwrap(tfe::values(x))[3] == 4);
  CHECK(fmt::format("{}", x) == fmt::format("{}", tfe::tensor<float>({{1, 2}, {3, 4}})));
  CHECK(elements(tfe::tensor(Int64s{5, 6}, gpu())) == Int64s{5, 6});
  CHECK(elements(tfe::tensor(Floats{}, gpu())).empty());
  CHECK(only(tfe::tensor<bool>(true, gpu())));
  check_invalid(tfe::item(x), "exactly one element");
}

TEST_CASE("editing a GPU's tensor goes through a copy on the host") {
  const auto change = [](tfe::View<float> view) { view[1] = 9; };
  const auto x = tfe::tensor<float>({1, 2}, gpu());
  const auto edited = tfe::unwrap(tfe::edit(x, change));
  CHECK(elements(edited) == Floats{1, 9});
  CHECK(tfe::device_of(edited) == gpu());
  CHECK(elements(x) == Floats{1, 2});
  CHECK(elements(tfe::edit(tfe::zeros<float>({2}, gpu()), change)) == Floats{0, 9});
}

TEST_CASE("wrapping host memory for a GPU copies it and ends the loan") {
  Floats lent = {1, 2, 3};
  int released = 0;
  const auto x = tfe::wrap(lent.data(), {3}, [&] { ++released; }, gpu());
  CHECK(released == 1);
  lent.assign(3, 0);
  CHECK(elements(x) == Floats{1, 2, 3});
  CHECK(elements(tfe::wrap(Floats{4, 5}, {2}, gpu())) == Floats{4, 5});
}

TEST_CASE("a GPU reports a tensor's shape") {
  const auto x = tfe::zeros<float>({2, 0, 5}, gpu());
  CHECK(elements(tfe::shape_tensor(x)) == Int64s{2, 0, 5});
  CHECK(elements(tfe::shape_tensor<std::int32_t>(tfe::ones<float>({}, gpu()))).empty());
  CHECK_THAT(tfe::size_tensor(tfe::ones<float>({2, 3}, gpu())),
             AllEqual(tfe::tensor<std::int64_t>(6)));
  CHECK_THAT(tfe::rank_tensor(x), AllEqual(tfe::tensor<std::int32_t>(3)));
}

TEST_CASE("a GPU computes with shapes that vectors hold") {
  const auto held = [](const Int32s& sizes) { return tfe::unwrap(tfe::tensor(sizes, gpu())); };
  CHECK(elements(tfe::broadcast_args(held({2, 1}), held({3}))) == Int32s{2, 3});
  CHECK(elements(tfe::broadcast_args(held({}), held({3}))) == Int32s{3});
  const auto [r0, r1] = tfe::unwrap(tfe::broadcast_gradient_args(held({2, 1}), held({3})));
  CHECK(elements(r0) == Int32s{1});
  CHECK(elements(r1) == Int32s{0});
  const auto corners = tfe::unwrap(tfe::concat_offset(std::vector{held({2, 3}), held({2, 4})}, -1));
  CHECK(elements(corners[1]) == Int32s{0, 3});
  check_invalid(tfe::broadcast_args(held({2}), held({3})), "[2]");
  check_invalid(tfe::broadcast_args(held({-2}), held({3})), "negative");
  check_invalid(tfe::broadcast_args(held(Int32s(1000, 1)), held({3})), "sizes, got 1000");
}

TEST_CASE("a GPU inverts a permutation, or names the CPU's first bad element") {
  const FewBlocks few;
  Int64s order(3001);
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = static_cast<std::int64_t>(i * 7 % 3001);
  const auto invert = [](const auto& x) { return tfe::invert_permutation(x); };
  check_same_as_cpu(invert, tfe::tensor(order));
  check_same_as_cpu(invert, tfe::tensor(Int32s{}));
  for (const Int32s& bad : {Int32s{1, 0, 1, 1}, Int32s{0, -1, 0}, Int32s{2, 2, 9}, Int32s{1}}) {
    const auto x = tfe::tensor(bad);
    CHECK_THAT(invert(on_gpu(x)),
               FailsWith(tfe::Code::InvalidArgument, std::string(invert(x).error().message())));
  }
}

}  // namespace cuda_fills_test

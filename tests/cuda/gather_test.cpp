#include <cstdint>
#include <limits>

#include "cuda/indexing_inputs.hpp"

namespace cuda_gather_test {

using namespace test;
using namespace indexing_inputs;

auto gathering(const tfe::GatherOptions& options = {}) {
  return [=](const auto& x, const auto& indices) { return tfe::gather(x, indices, options); };
}

auto gradient_for(const tfe::Shape& source, const tfe::GatherOptions& options = {}) {
  return [=](const auto& dy, const auto& indices) {
    return tfe::detail::invoke<tfe::detail::GatherGrad>({options, source}, {}, dy, indices);
  };
}

constexpr auto gather_lists = [](const auto& x, const auto& lists) {
  return tfe::gather_nd(x, lists);
};

TEST_CASE("a GPU gathers rows of any width and alignment") {
  const FewBlocks few(GENERATE(2, 1000));
  const auto indices = whole({3, 301}, 0, 50);
  for (const std::int64_t width : {1, 2, 3, 4, 8, 16, 24, 80}) {
    CAPTURE(width);
    const auto table = counting<std::uint8_t>({50, width});
    check_same_as_cpu(gathering(), table, indices);
    CHECK_THAT(tfe::gather(off_by_one(on_gpu(table)), on_gpu(indices)),
               AllEqual(tfe::gather(table, indices)));
  }
  check_same_as_cpu(gathering(), counting<tfe::complex128>({50, 3}), indices);
}

TEST_CASE("a GPU gathers along any axis, with batches and any integers") {
  const auto x = counting({2, 3, 4, 5, 2});
  check_same_as_cpu(gathering({.axis = 3}), x, whole<std::int8_t>({7}, 0, 5));
  check_same_as_cpu(gathering({.axis = -1}), x, whole<std::uint16_t>({}, 0, 2));
  for (const std::int64_t axis : {2, 3}) {
    for (const std::int64_t batch_dims : {0, 1, 2, -1}) {
      check_same_as_cpu(gathering({axis, batch_dims}), x, whole({2, 3, 6}, 0, 4));
    }
  }
  check_same_as_cpu(gathering(), x, whole({0, 2}, 0, 1));
  check_same_as_cpu(gathering(), counting({3, 0}), whole({4}, 0, 3));
  check_same_as_cpu(gathering({.axis = 1}), counting({0, 3}), whole({4}, 0, 3));
}

TEST_CASE("the first bad index of a gather on a GPU is the CPU's error") {
  constexpr auto lowest = std::numeric_limits<std::int64_t>::min();
  const auto x = counting({4, 8});
  for (const std::int64_t bad : Int64s{4, -1, std::int64_t{1} << 40, lowest}) {
    const auto indices = tfe::unwrap(tfe::tensor<std::int64_t>({0, 3, bad, 1, 99}));
    check_fails_like_cpu(gathering(), x, indices);
    check_fails_like_cpu(gathering(), counting({4, 0}), indices);
    check_fails_like_cpu(gathering({.axis = 1}), counting({0, 4}), indices);
    check_fails_like_cpu(gradient_for({4, 8}), counting({5, 8}), indices);
    check_fails_like_cpu(gradient_for({4, 8}), counting<tfe::float16>({5, 8}), indices);
  }
  check_fails_like_cpu(gathering(), counting({0, 8}), whole({3}, 0, 1));
  check_fails_like_cpu(gathering({1, 1}), x, whole({4, 200}, 0, 9));
}

TEMPLATE_TEST_CASE("a GPU adds up the gradient of a gather", "", float, double, tfe::float16,
                   tfe::bfloat16) {
  const FewBlocks few;
  for (const std::int64_t picks : {0, 1, 32, 33, 200}) {
    for (const std::int64_t width : {1, 3, 12}) {
      CAPTURE(picks, width);
      check_same_as_cpu(gradient_for({20, width}), whole<TestType>({picks, width}, -9, 9),
                        whole({picks}, 0, 20, 2));
      check_same_as_cpu(gradient_for({2, 3, 20, width}, {.axis = 2, .batch_dims = 1}),
                        whole<TestType>({2, 3, picks, width}, -9, 9), whole({2, picks}, 0, 20, 2));
    }
  }
  const auto dy = whole<TestType>({40, 8}, -9, 9);
  const auto indices = whole({40}, 0, 20, 2);
  CHECK_THAT(gradient_for({20, 8})(off_by_one(on_gpu(dy)), on_gpu(indices)),
             AllEqual(gradient_for({20, 8})(dy, indices)));
  // A sum that was rounded at each step would stop growing at 256 or 2048.
  check_same_as_cpu(gradient_for({2, 4}), whole<TestType>({4096, 4}, 1, 2), whole({4096}, 1, 2));
}

TEMPLATE_TEST_CASE("a GPU makes one-hot rows", "", std::int8_t, tfe::float16, float, double,
                   tfe::complex128) {
  const FewBlocks few(1);
  const auto on = whole<TestType>({}, 5, 6);
  const auto off = whole<TestType>({}, -2, -1);
  for (const std::int64_t depth : {0, 1, 3, 16, 301}) {
    for (const std::int64_t axis : {0, 1, -1}) {
      CAPTURE(depth, axis);
      const auto encode = [=](const auto& indices, const auto& hot, const auto& cold) {
        return tfe::one_hot(indices, depth, hot, cold, {axis});
      };
      check_same_as_cpu(encode, whole({3, 7}, -1, depth + 1), on, off);
      check_same_as_cpu(encode, whole({3, 0}, 0, 1), on, off);
    }
  }
}

TEST_CASE("a GPU gathers at lists of coordinates of any length") {
  const FewBlocks few;
  const auto x = counting({3, 4, 3, 3, 3, 3, 3, 3, 3, 4});
  for (const std::int64_t depth : {0, 1, 2, 8, 9, 10}) {
    CAPTURE(depth);
    const std::int64_t lists = depth < 8 ? 2 : 600;
    check_same_as_cpu(gather_lists, x, whole({lists, depth}, 0, 3));
    check_same_as_cpu(gather_lists, x, whole({0, depth}, 0, 3));
    if (depth > 0) check_fails_like_cpu(gather_lists, x, whole({depth < 8 ? 9 : 600, depth}, 0, 5));
  }
  check_fails_like_cpu(gather_lists, counting({2, 2, 0}), whole({9, 2}, -1, 2));
}

TEMPLATE_TEST_CASE("a GPU lists where elements are not zero", "", bool, tfe::float16, std::int32_t,
                   double, tfe::complex64, tfe::complex128) {
  const FewBlocks few(1);
  const auto list = [](const auto& x) { return tfe::argwhere(x); };
  for (const tfe::Shape& shape : {tfe::Shape{},
                                  {0, 2},
                                  {1},
                                  {33},
                                  {1023},
                                  {4, 256},
                                  {7, 41, 33},
                                  {2, 1, 2, 1, 2, 1, 2, 1, 3}}) {
    CAPTURE(shape);
    check_same_as_cpu(list, whole<TestType>(shape, -1, 2));
  }
  check_same_as_cpu(list, whole<TestType>({40}, 0, 1));
  check_same_as_cpu(list, whole<TestType>({}, 1, 2));
}

TEST_CASE("on a GPU a negative zero is zero, and NaN or an imaginary part is not") {
  const auto list = [](const auto& x) { return tfe::argwhere(x); };
  check_same_as_cpu(list, tfe::tensor<float>({-0.0F, not_a_number, 0, -infinity, 1e-45F}));
  check_same_as_cpu(list, tfe::tensor(std::vector<tfe::complex64>{{-0.0F, -0.0F}, {0, 1}, {1, 0}}));
  check_same_as_cpu(list, tfe::tensor<std::int32_t>({0, std::numeric_limits<std::int32_t>::min()}));
}

}  // namespace cuda_gather_test

#include <cstdint>
#include <limits>

#include "cuda/indexing_inputs.hpp"

namespace cuda_scatter_test {

using namespace test;
using namespace indexing_inputs;

constexpr auto adding = [](const auto& x, const auto& lists, const auto& updates) {
  return tfe::scatter_add(x, lists, updates);
};
constexpr auto overwriting = [](const auto& x, const auto& lists, const auto& updates) {
  return tfe::scatter_update(x, lists, updates);
};

enum class Change : std::uint8_t { Assign, Add, Subtract };

template <class Variable, class Indices, class Updates>
tfe::Status apply(Change change, const Variable& variable, const Indices& indices,
                  const Updates& updates) {
  if (change == Change::Assign) return tfe::assign_at(variable, indices, updates);
  if (change == Change::Add) return tfe::assign_add_at(variable, indices, updates);
  return tfe::assign_sub_at(variable, indices, updates);
}

TEMPLATE_TEST_CASE("a GPU scatters into tensors, and the last update wins", "", bool, std::int32_t,
                   std::int64_t, tfe::bfloat16, float, double) {
  const FewBlocks few;
  for (const std::int64_t lists : {0, 1, 32, 33, 600}) {
    for (const std::int64_t width : {0, 1, 4}) {
      CAPTURE(lists, width);
      const auto x = whole<TestType>({9, 11, width}, -1, 2);
      const auto places = whole({lists, 2}, 0, 9, 2);
      const auto updates = whole<TestType>({lists, width}, -3, 4, 3);
      check_same_as_cpu(adding, x, places, updates);
      check_same_as_cpu(overwriting, x, places, updates);
      check_same_as_cpu(
          [&](const auto& at, const auto& rows) { return tfe::scatter_nd(at, rows, x.shape()); },
          places, updates);
    }
  }
}

TEST_CASE("a GPU scatters with short lists, wide rows and unaligned updates") {
  const auto x = counting({3, 8});
  for (const std::int64_t depth : {0, 1}) {
    const auto places = whole({5, depth}, 0, 3);
    const auto updates = depth == 0 ? counting({5, 3, 8}) : counting({5, 8});
    const auto shifted = off_by_one(on_gpu(updates));
    CHECK_THAT(adding(on_gpu(x), on_gpu(places), shifted), AllEqual(adding(x, places, updates)));
    CHECK_THAT(overwriting(on_gpu(x), on_gpu(places), shifted),
               AllEqual(overwriting(x, places, updates)));
  }
  check_same_as_cpu(overwriting, counting({2, 20001}), whole({4, 1}, 0, 2),
                    noise<float>({4, 20001}));
}

TEST_CASE("a GPU tells apart repeated indices that are few among the entries") {
  const FewBlocks few;
  // The same scattered entries come up in each batch, and most of them several times.
  const auto spread = tfe::unwrap(tfe::gather(whole({40}, 0, 3000), whole({3, 42}, 0, 40, 2)));
  const auto updates = whole<tfe::float16>({126}, -9, 9, 3);
  const auto x = whole<tfe::float16>({3000}, -9, 9, 4);
  check_same_as_cpu(overwriting, x, tfe::reshape(spread, {126, 1}), updates);
  check_same_as_cpu(adding, x, tfe::reshape(spread, {126, 1}), updates);
  check_same_as_cpu(
      [](const auto& dy, const auto& indices) {
        return tfe::detail::invoke<tfe::detail::GatherGrad>({{1, 1}, {3, 3000}}, {}, dy, indices);
      },
      tfe::unwrap(tfe::reshape(updates, {3, 42})), spread);
}

TEST_CASE("a bad coordinate of a scatter on a GPU is the CPU's error") {
  for (const std::int64_t lists : {5, 90}) {
    for (const std::int64_t width : {0, 4}) {
      const auto x = counting({3, 4, width});
      const auto places = whole({lists, 2}, -1, 9);
      check_fails_like_cpu(adding, x, places, counting({lists, width}));
      check_fails_like_cpu(overwriting, x, places, counting({lists, width}));
      check_fails_like_cpu(overwriting, x, whole({lists, 1}, 0, 9), counting({lists, 4, width}));
    }
  }
}

TEMPLATE_TEST_CASE("a GPU scatters into a variable, and earlier reads keep their values", "",
                   std::int64_t, tfe::float16, float) {
  const FewBlocks few;
  const Change change = GENERATE(Change::Assign, Change::Add, Change::Subtract);
  const auto changed = [&](const auto& start, const auto& indices, const auto& updates) {
    const auto variable = tfe::unwrap(tfe::variable(start));
    const auto before = variable.read();
    REQUIRE(apply(change, variable, indices, updates));
    CHECK_THAT(before, AllEqual(whole<TestType>(start.shape(), -9, 9)));
    return variable.read();
  };
  for (const std::int64_t count : {0, 3, 100}) {
    for (const std::int64_t width : {0, 3, 8}) {
      CAPTURE(change, count, width);
      const auto start = whole<TestType>({30, width}, -9, 9);
      const auto indices = whole({2, count}, 0, 30, 2);
      check_same_as_cpu(changed, start, indices, whole<TestType>({2, count, width}, -9, 9, 3));
      check_same_as_cpu(changed, start, indices, whole<TestType>({}, 7, 8));
    }
  }
}

TEMPLATE_TEST_CASE("a bad index leaves a variable on a GPU as it was", "", tfe::float16, float) {
  const Change change = GENERATE(Change::Assign, Change::Add, Change::Subtract);
  const GpuContext context;
  const auto device = gpu_of(context);
  const auto start = counting<TestType>({3, 4});
  const auto variable = tfe::unwrap(tfe::variable(on_gpu(start, device)));
  const auto good = on_gpu(tfe::tensor<std::int64_t>({0, 1, 2}), device);
  const auto bad = on_gpu(tfe::tensor<std::int64_t>({0, 3, 2}), device);
  const auto updates = on_gpu(whole<TestType>({3, 4}, 20, 30), device);
  // The fault is the scatter's own, or that of an op before it.
  const tfe::Status launched = GENERATE(true, false)
                                   ? apply(change, variable, bad, updates)
                                   : apply(change, variable, good, tfe::gather(updates, bad));
  CHECK_THAT(launched ? tfe::cuda::synchronize(device) : launched,
             FailsWith(tfe::Code::InvalidArgument, "index 3 at position 1 is not in [0, 3)"));
  CHECK_THAT(variable.read(), AllEqual(start));
  CHECK_THAT(apply(change, variable, good, on_gpu(counting<TestType>({3, 5}), device)),
             FailsWith(tfe::Code::InvalidArgument, "need updates of shape [3,4]"));
}

template <class Data, class Ids>
void check_unsorted_segments(const Data& data, const Ids& ids, std::int64_t count) {
  const auto x = on_gpu(data);
  const auto at = on_gpu(ids);
  CHECK_THAT(tfe::unsorted_segment_sum(x, at, count),
             AllEqual(tfe::unsorted_segment_sum(data, ids, count)));
  CHECK_THAT(tfe::unsorted_segment_prod(x, at, count),
             AllEqual(tfe::unsorted_segment_prod(data, ids, count)));
  CHECK_THAT(tfe::unsorted_segment_max(x, at, count),
             AllEqual(tfe::unsorted_segment_max(data, ids, count)));
  CHECK_THAT(tfe::unsorted_segment_min(x, at, count),
             AllEqual(tfe::unsorted_segment_min(data, ids, count)));
}

template <class Data, class Ids>
void check_sorted_segments(const Data& data, const Ids& ids) {
  const auto x = on_gpu(data);
  const auto at = on_gpu(ids);
  CHECK_THAT(tfe::segment_sum(x, at), AllEqual(tfe::segment_sum(data, ids)));
  CHECK_THAT(tfe::segment_mean(x, at), AllEqual(tfe::segment_mean(data, ids)));
  CHECK_THAT(tfe::segment_prod(x, at), AllEqual(tfe::segment_prod(data, ids)));
  CHECK_THAT(tfe::segment_max(x, at), AllEqual(tfe::segment_max(data, ids)));
  CHECK_THAT(tfe::segment_min(x, at), AllEqual(tfe::segment_min(data, ids)));
}

TEMPLATE_TEST_CASE("a GPU reduces segments, of which some are empty", "", std::int32_t,
                   std::int64_t, tfe::float16, tfe::bfloat16, float, double) {
  const FewBlocks few(1);
  for (const std::int64_t rows : {0, 7, 8, 9, 300}) {
    for (const std::int64_t width : {0, 1, 9}) {
      CAPTURE(rows, width);
      const auto data = whole<TestType>({rows, width}, -3, 4);
      check_unsorted_segments(data, whole({rows}, -2, 38, 2), 40);
      check_sorted_segments(data, tfe::unwrap(tfe::sort(whole({rows}, 1, 40, 2))));
    }
  }
}

TEST_CASE("a GPU reduces segments that are longer or wider than its grid") {
  const FewBlocks few(1);
  for (const tfe::Shape& shape : {tfe::Shape{5000, 1}, {2000, 3}, {20, 300}}) {
    CAPTURE(shape);
    const auto data = whole<std::int64_t>(shape, -99, 99);
    check_unsorted_segments(data, whole({shape[0]}, -1, 2, 2), 2);
    check_sorted_segments(data, tfe::unwrap(tfe::sort(whole({shape[0]}, 0, 2, 2))));
  }
}

TEST_CASE("a GPU's segments keep the CPU's conventions") {
  const auto ids = tfe::unwrap(tfe::tensor<std::int64_t>({0, 0, 0, 1, 3, 4, 4}));
  const auto odd =
      tfe::unwrap(tfe::tensor<float>({2, not_a_number, 7, -infinity, infinity, 0, infinity}));
  check_unsorted_segments(odd, ids, 6);
  check_sorted_segments(odd, ids);
  const auto large = tfe::unwrap(tfe::tensor<float>({0x1p30F, 1, -0x1p30F, 0, 0, 3e38F, 3e38F}));
  check_unsorted_segments(large, ids, 6);
  check_sorted_segments(large, ids);
  constexpr std::int32_t highest = std::numeric_limits<std::int32_t>::max();
  const auto wrapping = whole<std::int32_t>({7}, highest - 9, highest);
  check_unsorted_segments(wrapping, ids, 6);
  check_sorted_segments(wrapping, ids);
  check_unsorted_segments(counting({7, 2}), whole({7, 2}, -1, 3), 3);
  check_unsorted_segments(counting({7}), whole({7}, -3, 0), 0);
}

TEST_CASE("a GPU spreads segments to rows, and refuses the ids that the CPU does") {
  const auto spread = [](const auto& segments, const auto& ids) {
    return tfe::detail::invoke<tfe::detail::SpreadSegments>({}, {}, segments, ids);
  };
  check_same_as_cpu(spread, noise<float>({5, 4}), whole({3, 9}, -2, 5));
  check_fails_like_cpu(spread, noise<float>({5, 4}), whole({3, 9}, -2, 9));
  for (const std::int64_t count : {0, 3}) {
    check_fails_like_cpu(
        [=](const auto& x, const auto& ids) { return tfe::unsorted_segment_max(x, ids, count); },
        counting({40, 2}), whole({40}, -2, 9));
  }
  constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
  for (const Int64s& ids : {Int64s{-1, 0, 2, 1}, {0, 5, 3, 1}, {0, 1, 2, -1}, {0, 2, 1, highest}}) {
    check_fails_like_cpu([](const auto& x, const auto& at) { return tfe::segment_sum(x, at); },
                         counting({4}), tfe::tensor(ids));
  }
}

}  // namespace cuda_scatter_test

// What the ops that take or give indices cost in launches and waits.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <stand_in.hpp>

#include "cuda/indexing_inputs.hpp"

namespace stand_in_indexing_test {

using namespace test;
using namespace indexing_inputs;

template <class Compute>
void check_cost(std::int64_t launches, std::int64_t waits, const Compute& compute) {
  const stand_in::Counts before = stand_in::counts();
  REQUIRE(compute());
  CHECK(stand_in::counts().launches - before.launches == launches);
  CHECK(stand_in::counts().waits - before.waits == waits);
}

TEST_CASE("indices are checked without a wait, and only a size is waited for") {
  const auto x = on_gpu(counting({8, 1000}));
  const auto ids = on_gpu(counting<std::int64_t>({8}));
  const auto lists = on_gpu(counting<std::int64_t>({8, 1}));
  check_cost(1, 0, [&] { return tfe::gather(x, ids); });
  check_cost(1, 0, [&] { return tfe::one_hot(ids, 10); });
  check_cost(1, 0, [&] { return tfe::scatter_add(x, lists, x); });
  check_cost(1, 0, [&] { return tfe::scatter_update(x, lists, x); });
  check_cost(1, 0, [&] { return tfe::top_k(x, 5); });
  check_cost(3, 0, [&] { return tfe::unsorted_segment_sum(x, ids, 8); });
  check_cost(4, 1, [&] { return tfe::segment_sum(x, ids); });
  check_cost(2, 1, [&] { return tfe::argwhere(x); });
}

TEST_CASE("a scatter's working memory doesn't grow with its target") {
  const auto x = on_gpu(counting<std::uint8_t>({1 << 20}));
  const auto lists = on_gpu(whole({100, 1}, 0, x.size()));
  const auto updates = on_gpu(counting<std::uint8_t>({100}));
  REQUIRE(tfe::cuda::release_cached_memory(gpu()));
  std::size_t free = 0;
  std::size_t total = 0;
  REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
  const std::size_t capacity = stand_in::set_capacity(total - free + (std::size_t{4} << 20));
  CHECK(tfe::scatter_update(x, lists, updates));
  stand_in::set_capacity(capacity);
}

}  // namespace stand_in_indexing_test

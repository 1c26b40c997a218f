#include <cstddef>
#include <cstdint>
#include <tfe/async.hpp>
#include <tfe/function.hpp>
#include <vector>

#include "ranks.hpp"

namespace test::on_ranks {
namespace {

using Handle = tfe::TensorHandle<double>;

/// A small regression, on all of its batch or on a cluster's shards of it.
struct Regression {
  tfe::Status step(const Handle& x, const mpi::Cluster* cluster) {
    tfe::GradientTape tape;
    const auto& variables = optimizer.variables();
    const auto loss =
        tfe::mean(tfe::square(tfe::tanh(tfe::matmul(x, variables[0])) - variables[1]));
    auto gradients = tape.gradient(loss, variables);
    if (cluster != nullptr) gradients = mpi::average_gradients(*cluster, gradients);
    return optimizer.apply(gradients);
  }

  [[nodiscard]] auto weights() const { return optimizer.variables()[0].read(); }

  tfe::Adam<double> optimizer{
      {tfe::unwrap(tfe::variable(noise({4, 2}))), tfe::unwrap(tfe::variable(noise({2}, 2)))},
      {.learning_rate = 0.05}};
};

}  // namespace

TEST_CASE_METHOD(Ranks, "shards differ by at most a row, and together are the whole") {
  for (const int rows : {0, 1, size, 2 * size + 1}) {
    const auto whole = counting<int>({rows, 2});
    const auto own = tfe::unwrap(mpi::shard(cluster, whole));
    const Int64s counts =
        elements(mpi::all_gather(cluster, tfe::tensor<std::int64_t>(own.shape()[0])));
    CHECK(counts.front() - counts.back() == (rows % size == 0 ? 0 : 1));
    CHECK_THAT(tfe::concat(each([&](int root) {
                 const auto like = tfe::zeros<int>({counts[static_cast<std::size_t>(root)], 2});
                 return mpi::broadcast(cluster, root == rank ? own : like, root);
               })),
               AllEqual(whole));
  }
  check_invalid(mpi::shard(cluster, tfe::tensor<int>(1)), "shard: the tensor must have rows");
}

TEST_CASE_METHOD(Ranks, "variables take the root's values, or stay as they were") {
  const auto own = [&] { return tfe::unwrap(tfe::variable(tfe::full<int>({2}, rank))); };
  std::vector variables = {own(), own()};
  CHECK_THAT(mpi::broadcast_variables(cluster, variables, 1), IsOk());
  for (const auto& variable : variables) CHECK(elements(variable) == Int32s{1, 1});

  variables = {own()};
  if (rank == last) variables.push_back(own());
  check_invalid(mpi::broadcast_variables(cluster, variables, 1), "disagree on the op");
  CHECK(elements(variables[0]) == Int32s{rank, rank});
}

TEST_CASE_METHOD(Ranks, "averages have the same bits whatever the buckets") {
  const auto gradients_of = [](int other) {
    std::vector<Handle> list;
    for (const tfe::Shape& shape : {tfe::Shape{}, {3, 5}, {0}, {300'000}, {1000}, {7}}) {
      list.push_back(noise(shape, static_cast<std::uint64_t>(other) + 1));
    }
    return list;
  };
  const auto all = each(gradients_of);
  for (const std::int64_t bucket_bytes : {0, 200, 10'000, 1 << 30}) {
    const auto means = tfe::unwrap(
        mpi::average_gradients(cluster, gradients_of(rank), {.bucket_bytes = bucket_bytes}));
    REQUIRE(means.size() == all[0].size());
    for (std::size_t i = 0; i < means.size(); ++i) {
      tfe::Result<Handle> total = all[0][i];
      for (std::size_t other = 1; other < all.size(); ++other) total = total + all[other][i];
      CHECK_THAT(means[i], AllEqual(total / size));
    }
  }
  CHECK(tfe::unwrap(mpi::average_gradients(cluster, std::vector<Handle>())).empty());
}

TEST_CASE_METHOD(Ranks, "training on shards matches one process: eager, traced and async") {
  const bool traced = GENERATE(false, true);
  const bool async = GENERATE(false, true);
  CAPTURE(traced, async);
  const Handle batch = noise({4 * size, 4}, 3);
  Regression alone;
  for (int i = 0; i < 10; ++i) REQUIRE(alone.step(batch, nullptr));

  tfe::Executor executor({.async = async});
  const tfe::ExecutorScope scope(executor);
  Regression together;
  const auto step = [&](const Handle& x) -> tfe::Status {
    return together.step(TFE_TRY(mpi::shard(cluster, x)), &cluster);
  };
  auto function = tfe::function(step);
  for (int i = 0; i < 10; ++i) CHECK_THAT(traced ? function(batch) : step(batch), IsOk());
  CHECK_THAT(together.weights(), AllClose(alone.weights(), {.rtol = 0, .atol = 1e-12}));
}

TEST_CASE_METHOD(Ranks, "a trace neither merges, reorders nor drops collectives") {
  const Handle constant = tfe::unwrap(tfe::ones<double>({size}));
  const auto body = [&](const Handle& x) -> tfe::Result<Handle> {
    TFE_TRY(mpi::all_to_all(cluster, constant));
    TFE_TRY(mpi::barrier(cluster));
    const auto first = mpi::all_reduce(cluster, x);
    const auto second = mpi::all_reduce(cluster, x);
    return first + second + mpi::reduce_scatter(cluster, mpi::all_gather(cluster, x));
  };
  auto function = tfe::function(body);
  // The other ranks run it op by op, so any change would be a disagreement.
  const auto either = [&] { return rank == 0 ? function(constant) : body(constant); };
  for (int call = 0; call < 2; ++call) {
    CHECK_THAT(either(), AllEqual(constant * (3 * size)));
  }
  tfe::GradientTape tape;
  tape.watch(constant);
  CHECK_THAT(tape.gradient(either(), constant), AllEqual(constant * (3 * size)));
}

TEST_CASE_METHOD(Ranks, "an executor returns from a collective before the other ranks have come") {
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  if (rank != 0) CHECK_THAT(cluster.get("queued", ample_time), IsOk());
  const auto gathered = mpi::all_gather(cluster, tfe::tensor<int>(rank));
  CHECK(gathered->shape() == tfe::Shape{size});
  if (rank == 0) CHECK_THAT(cluster.set("queued", ""), IsOk());
  CHECK_THAT(gathered, AllEqual(tfe::range(size)));
}

}  // namespace test::on_ranks

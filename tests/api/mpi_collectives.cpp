// The public API of tfe/mpi.hpp, on two ranks.

#include <chrono>
#include <tfe/mpi.hpp>
#include <vector>

#include "expect.hpp"

namespace {

template <class X>
void expect_elements(const X& x, const std::vector<float>& expected,
                     tfe::Location caller = tfe::Location::current()) {
  expect(tfe::to_vector(x) == expected, fmt::format("{}", x), caller);
}

tfe::Status use_a_cluster() {
  namespace mpi = tfe::mpi;
  const std::chrono::seconds minute(60);
  const auto cluster = TFE_TRY(mpi::Cluster::start({.timeout = minute}));
  expect(cluster.size() == 2);
  const bool first = cluster.rank() == 0;
  const auto by_rank = [&](const std::vector<float>& a, const std::vector<float>& b) {
    return first ? a : b;
  };
  const auto x = tfe::tensor<float>(by_rank({1, 2}, {10, 20}));

  expect_elements(mpi::all_reduce(cluster, x), {11, 22});
  expect_elements(mpi::all_reduce(cluster, x, mpi::Reduction::Max), {10, 20});
  expect_elements(mpi::all_gather(cluster, x), {1, 2, 10, 20});
  expect_elements(mpi::reduce_scatter(cluster, x), by_rank({11}, {22}));
  expect_elements(mpi::broadcast(cluster, x, 1), {10, 20});
  expect_elements(mpi::all_to_all(cluster, x), by_rank({1, 10}, {2, 20}));
  expect_elements(mpi::shard(cluster, x), by_rank({1}, {20}));
  TFE_TRY(mpi::send(cluster, x, 1 - cluster.rank()));
  expect_elements(mpi::receive(cluster, x, 1 - cluster.rank()), by_rank({10, 20}, {1, 2}));
  TFE_TRY(mpi::barrier(cluster));

  const auto weights = TFE_TRY(tfe::variable(x));
  const std::vector variables = {weights};
  TFE_TRY(mpi::broadcast_variables(cluster, variables));
  expect_elements(variables[0], {1, 2});
  tfe::GradientTape tape;
  const auto gradients = tape.gradient(variables[0] * x, variables);
  expect_elements(TFE_TRY(mpi::average_gradients(cluster, gradients, {.bucket_bytes = 64}))[0],
                  {5.5, 11});

  const auto adopted = TFE_TRY(mpi::Cluster::adopt(MPI_COMM_WORLD));
  TFE_TRY(adopted.set_timeout(minute));
  if (first) TFE_TRY(adopted.set("a/b", "c"));
  expect(TFE_TRY(adopted.get("a/b", minute)) == "c");
  TFE_TRY(adopted.meet("read", minute));
  TFE_TRY(adopted.erase("a"));
  if (first) adopted.abort(tfe::Error(tfe::Code::Aborted, "enough"));
  expect(tfe::code_of(mpi::barrier(adopted)) == tfe::Code::Aborted);
  expect(tfe::code_of(adopted.status()) == tfe::Code::Aborted);
  return cluster.status();
}

}  // namespace

int main() {
  tfe::unwrap(use_a_cluster());
  return verdict();
}

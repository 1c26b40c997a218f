// Several processes at work together: mpirun -n 2 build/tests/mpi/mpi_example

#include <chrono>
#include <cmath>
#include <string>
#include <tfe/mpi.hpp>

namespace {

using namespace std::chrono_literals;

/// Fits y = 3x, and returns the slope.
tfe::Result<float> fit_a_line(const tfe::mpi::Cluster& cluster) {
  const auto inputs = tfe::random_normal<float>({16 * cluster.size(), 1}, {.seed = 1});
  const auto targets = inputs * 3;
  const auto weights = TFE_TRY(tfe::variable(tfe::random_normal<float>({1, 1})));
  tfe::Sgd optimizer({weights}, {.learning_rate = 0.2});

  TFE_TRY(tfe::mpi::broadcast_variables(cluster, optimizer.variables()));  // all start alike
  for (int step = 0; step < 50; ++step) {
    auto x = tfe::mpi::shard(cluster, inputs);  // this rank's rows of the batch
    auto y = tfe::mpi::shard(cluster, targets);
    tfe::GradientTape tape;
    auto loss = tfe::mean(tfe::square(tfe::matmul(x, weights) - y));
    auto gradients = tape.gradient(loss, optimizer.variables());
    TFE_TRY(optimizer.apply(tfe::mpi::average_gradients(cluster, gradients)));
  }
  return tfe::item(weights);
}

tfe::Result<std::string> share_an_address(const tfe::mpi::Cluster& cluster) {
  if (cluster.rank() == 0) TFE_TRY(cluster.set("servers/main", "localhost:2222"));
  std::string address = TFE_TRY(cluster.get("servers/main", 60s));  // waits until it is set
  TFE_TRY(cluster.meet("all have read it", 60s));                   // a named barrier
  if (cluster.rank() == 0) TFE_TRY(cluster.erase("servers"));       // and all below it
  return address;
}

tfe::Status recover(tfe::mpi::Cluster& cluster) {
  auto sum = tfe::mpi::all_reduce(cluster, tfe::zeros<float>({2 + cluster.rank()}));
  if (!sum) {  // the ranks disagree on the shape: rank 0 has [2] and rank 1 has [3]
    cluster = TFE_TRY(tfe::mpi::Cluster::start());
  }
  return tfe::mpi::barrier(cluster);
}

tfe::Result<bool> work_together() {
  auto cluster = TFE_TRY(tfe::mpi::Cluster::start());
  auto mine = tfe::tensor<int>({1, cluster.rank()});
  auto total = tfe::mpi::all_reduce(cluster, mine);  // {2, 1} on each of two ranks

  const bool counted = TFE_TRY(tfe::values(total))[0] == cluster.size();
  const float slope = TFE_TRY(fit_a_line(cluster));
  const std::string address = TFE_TRY(share_an_address(cluster));
  TFE_TRY(recover(cluster));
  fmt::print("rank {}: the slope is {:.3f}, the server {}\n", cluster.rank(), slope, address);
  return counted && std::abs(slope - 3) < 0.01f;
}

}  // namespace

int main() { return tfe::unwrap(work_together()) ? 0 : 1; }

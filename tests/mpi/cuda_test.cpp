#include <cstdint>
#include <tfe/function.hpp>
#include <vector>

#include "ranks.hpp"
#include "support/gpu.hpp"

namespace test::on_ranks {

TEST_CASE_METHOD(Ranks, "a GPU's tensors go through the host, and so do their gradients") {
  using OnGpu = tfe::TensorHandle<float, tfe::Cuda>;
  const auto on_cpu = noise<float>({size, 5}, static_cast<std::uint64_t>(rank) + 1);
  const auto all_ops = [&](const auto& x) {
    auto y = mpi::all_to_all(cluster, mpi::all_reduce(cluster, x * x));
    y = y + mpi::all_gather(cluster, mpi::reduce_scatter(cluster, x));
    y = y + mpi::broadcast(cluster, x, last);
    y = y + mpi::send(cluster, x, next);
    return y + mpi::receive(cluster, x, previous);
  };
  const auto with_gradient = [&](const auto& x) {
    tfe::GradientTape tape;
    tape.watch(x);
    const auto y = all_ops(x);
    return tfe::stack({y, tape.gradient(y, x)});
  };
  const OnGpu x = on_gpu(on_cpu);
  const auto expected = with_gradient(on_cpu);
  CHECK_THAT(with_gradient(x), AllClose(expected));
  CHECK_THAT(tfe::function([&](const OnGpu& a) { return with_gradient(a); })(x),
             AllClose(expected));
  CHECK(mpi::all_reduce(cluster, x)->device_name() == gpu().name());

  const auto means = tfe::unwrap(mpi::average_gradients(cluster, std::vector{x, x}));
  CHECK(means[1].device_name() == gpu().name());
  CHECK_THAT(means[1], AllEqual(mpi::all_reduce(cluster, on_cpu, mpi::Reduction::Mean)));

  const auto variable = tfe::unwrap(tfe::variable(x));
  CHECK_THAT(mpi::broadcast_variables(cluster, std::vector{variable}), IsOk());
  CHECK_THAT(variable.read(), AllEqual(noise<float>({size, 5}, 1)));
}

}  // namespace test::on_ranks

#include <cmath>
#include <cstdint>
#include <functional>
#include <tfe/function.hpp>
#include <tfe/transforms.hpp>
#include <tuple>

#include "ranks.hpp"

namespace test::on_ranks {
namespace {

using Tensor = tfe::Result<tfe::TensorHandle<double>>;
using Collective = std::function<Tensor(const Tensor&)>;

/// Checks both modes against a central difference, in which every rank moves its input at once.
void check_derivatives(const Ranks& ranks, const Collective& op, bool forward_too = true) {
  const auto seed = static_cast<std::uint64_t>(ranks.rank);
  const Tensor x = noise({2 * ranks.size, 3}, seed + 1);
  const Tensor direction = noise({2 * ranks.size, 3}, seed + 100);
  constexpr double step = 1e-6;
  const Tensor ahead = op(x + step * direction);
  const Tensor slope = (ahead - op(x - step * direction)) / (2 * step);
  const Tensor weights = noise(tfe::unwrap(tfe::shape(slope)), seed + 200);
  const auto over_all_ranks = [&](const Tensor& terms) {
    return only(mpi::all_reduce(ranks.cluster, tfe::sum(terms)));
  };

  tfe::GradientTape tape;
  tape.watch(x);
  const Tensor dx = tape.gradient(op(x) * weights, x);
  const double expected = over_all_ranks(slope * weights);
  CHECK(std::abs(expected) > 1e-3);
  CHECK(over_all_ranks(dx * direction) == Catch::Approx(expected).margin(1e-7));

  if (!forward_too) return;
  tfe::ForwardAccumulator accumulator(x, direction);
  CHECK_THAT(accumulator.jvp(op(x)), AllClose(slope, {.rtol = 0, .atol = 1e-7}));
}

}  // namespace

TEST_CASE_METHOD(Ranks, "reductions have gradients") {
  using enum mpi::Reduction;
  for (const mpi::Reduction reduction : {Sum, Mean, Min, Max}) {
    CAPTURE(reduction);
    check_derivatives(*this,
                      [&](const Tensor& x) { return mpi::all_reduce(cluster, x, reduction); });
    check_derivatives(*this,
                      [&](const Tensor& x) { return mpi::reduce_scatter(cluster, x, reduction); });
  }
}

TEST_CASE_METHOD(Ranks, "ranks that tie for a maximum share its gradient") {
  const Tensor x = tfe::tensor<double>({1, static_cast<double>(rank)});
  tfe::GradientTape tape;
  tape.watch(x);
  const Tensor dx = tape.gradient(mpi::all_reduce(cluster, x, mpi::Reduction::Max), x);
  CHECK(elements(dx) == Doubles{1, rank == last ? size : 0.0});
}

TEST_CASE_METHOD(Ranks, "the collectives that only move elements have gradients") {
  check_derivatives(*this, [&](const Tensor& x) { return mpi::all_gather(cluster, x); });
  check_derivatives(*this, [&](const Tensor& x) { return mpi::all_gather(cluster, tfe::sum(x)); });
  check_derivatives(*this, [&](const Tensor& x) { return mpi::all_to_all(cluster, x); });
  check_derivatives(*this, [&](const Tensor& x) { return mpi::broadcast(cluster, x, 1); });
}

TEST_CASE_METHOD(Ranks, "a gradient goes back from a receive to its send") {
  const auto around_the_ring = [&](const Tensor& x) {
    const Tensor sent = mpi::send(cluster, x * x, next);
    return mpi::receive(cluster, x, previous) + sent;
  };
  check_derivatives(*this, around_the_ring, false);

  check_derivatives(*this, [&](const Tensor& x) -> Tensor {
    if (rank == 0) return x + mpi::send(cluster, x * x, 1);
    return rank == 1 ? x * mpi::receive(cluster, x, 0) : x;
  });
}

TEST_CASE_METHOD(Ranks, "a collective has a second derivative") {
  // Every rank's target is s^2 for the sum s, so the total is size * s^2.
  const Tensor x = tfe::tensor<double>(rank + 1.0);
  tfe::GradientTape outer;
  outer.watch(x);
  tfe::GradientTape inner;
  inner.watch(x);
  const Tensor first = inner.gradient(tfe::square(mpi::all_reduce(cluster, x)), x);
  CHECK(only(first) == size * size * (size + 1));
  CHECK(only(outer.gradient(first, x)) == 2 * size * size);
}

TEST_CASE_METHOD(Ranks, "a recomputed block may hold a collective") {
  const auto block = tfe::recompute([&](const tfe::TensorHandle<double>& x) {
    return tfe::square(mpi::all_reduce(cluster, x * x));
  });
  check_derivatives(*this, [&](const Tensor& x) { return block(x); });

  // Only one end runs again, so a second send would be taken for the next.
  const auto sending = tfe::recompute(
      [&](const tfe::TensorHandle<double>& x) { return x + mpi::send(cluster, x * x, 1); });
  const auto one_way = [&](const Tensor& x) -> Tensor {
    if (rank == 0) return sending(x);
    return rank == 1 ? x * mpi::receive(cluster, x, 0) : x;
  };
  check_derivatives(*this, one_way, false);
}

TEST_CASE_METHOD(Ranks, "a gradient passes through the collectives of a traced loop") {
  using Handle = tfe::TensorHandle<double>;
  auto looping = tfe::function([&](const Handle& x) -> Tensor {
    const auto ended = tfe::while_loop(
        [](const Handle& count, const Handle& /*y*/) { return tfe::less(count, 2); },
        [&](const Handle& count, const Handle& y) {
          return std::tuple(count + 1, y * mpi::all_reduce(cluster, y));
        },
        std::tuple(tfe::sum(tfe::zeros_like(x)), x));
    return std::get<1>(TFE_TRY(ended));
  });
  check_derivatives(*this, [&](const Tensor& x) { return looping(x); }, false);
}

}  // namespace test::on_ranks

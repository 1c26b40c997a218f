// Traced functions on a GPU.

#include <tfe/function.hpp>
#include <tfe/transforms.hpp>
#include <tuple>

#include "support/gpu.hpp"

namespace cuda_function_test {

using namespace test;
using tfe::Cuda;
using Tensor = tfe::TensorHandle<float, Cuda>;
using Count = tfe::TensorHandle<std::int32_t, Cuda>;

Count count(std::int32_t value) { return on_gpu(tfe::tensor<std::int32_t>(value)); }

tfe::Result<Tensor> cube(const Tensor& x) {
  const auto unfinished = [](const Count& i, const Tensor& /*y*/) { return tfe::less(i, 2); };
  const auto step = [&](const Count& i, const Tensor& y) { return std::tuple(i + 1, y * x); };
  return std::get<1>(TFE_TRY(tfe::while_loop(unfinished, step, std::tuple(count(0), x))));
}

TEST_CASE("a traced function on a GPU gives what its ops do, and so does its gradient") {
  const tfe::PlacementScope strict(tfe::PlacementPolicy::Explicit);
  const auto weights = tfe::unwrap(tfe::variable(on_gpu(noise<float>({6, 6}))));
  const Tensor bias = on_gpu(noise<float>({6}, 2));
  const auto loss = [&](const Tensor& x) {
    return tfe::sum(tfe::relu(tfe::matmul(x, weights * 2) + tfe::exp(bias)));
  };
  const auto traced = tfe::function(loss);
  const Tensor x = on_gpu(noise<float>({3, 6}, 3));
  CHECK_THAT(traced(x), AllEqual(loss(x)));
  REQUIRE(weights.assign_add(tfe::ones_like(weights)));
  CHECK_THAT(traced(x), AllEqual(loss(x)));
  CHECK_THAT(tfe::grad(traced)(x), AllEqual(tfe::grad(loss)(x)));
  CHECK_THAT(tfe::function(tfe::grad(loss))(x), AllEqual(tfe::grad(loss)(x)));
  CHECK(traced.trace_count() == 1);
}

TEST_CASE("a traced training step changes variables on a GPU") {
  const auto w = tfe::unwrap(tfe::variable(on_gpu(tfe::tensor<float>({1, 2}))));
  tfe::Sgd optimizer(std::vector{w}, {.learning_rate = 0.25});
  const auto step = tfe::function([&](const Tensor& target) {
    tfe::GradientTape tape;
    const auto loss = tfe::sum(tfe::square(w - target));
    return optimizer.apply(tape.gradient(loss, optimizer.variables()));
  });
  for (int i = 0; i < 2; ++i) REQUIRE_THAT(step(on_gpu(tfe::tensor<float>({5, 6}))), IsOk());
  CHECK(elements(w) == Floats{4, 5});
}

TEST_CASE("branches and loops run on a GPU, with their gradients") {
  const auto either = [](const Tensor& x) {
    return tfe::cond(tfe::greater(x, 0), [&] { return cube(x); }, [&] { return -x; });
  };
  const auto traced = tfe::function(either);
  const Tensor two = on_gpu(tfe::tensor<float>(2));
  CHECK(only(traced(two)) == 8);
  CHECK(only(traced(-two)) == 2);
  CHECK(only(tfe::grad(traced)(two)) == 12);
  CHECK(only(tfe::function(tfe::grad(either))(two)) == 12);
}

TEST_CASE("integers that a trace computes on the host are on the GPU for whatever needs them") {
  const tfe::PlacementScope strict(tfe::PlacementPolicy::Explicit);
  const auto traced = tfe::function(
      [](const Tensor& x) {
        const auto rows = tfe::gather(tfe::shape_tensor<std::int32_t>(x), count(0)) - 1;
        return std::tuple(rows, tfe::gather(x, rows), tfe::cast<float>(rows));
      },
      {.signature = {{tfe::DType::Float32, {-1, 2}}}});
  for (const std::int32_t size : {3, 5}) {
    const auto [last, row, real] = tfe::unwrap(traced(on_gpu(counting({size, 2}))));
    CHECK(only(last) == size - 1);
    CHECK(only(tfe::sum(row) - 4 * real) == 1);
    for (const auto name : {last.device_name(), row.device_name(), real.device_name()}) {
      CHECK(name == gpu().name());
    }
  }
}

TEST_CASE("a trace keeps ops on the CPU where they were") {
  const auto cpu = tfe::unwrap(gpu_context().device<tfe::Cpu>());
  const auto traced = tfe::function([&](const tfe::TensorHandle<float>& x) {
    return tfe::copy_to(tfe::square(tfe::copy_to(x + 1, gpu())), cpu) - 1;
  });
  const auto y = tfe::unwrap(traced(tfe::copy_to(counting({3}), cpu)));
  CHECK(elements(y) == Floats{0, 3, 8});
  CHECK(y.device_name() == cpu.name());
}

}  // namespace cuda_function_test

#include <tfe/transforms.hpp>
#include <tuple>

#include "support/gpu.hpp"

namespace gpu_autodiff {

using namespace test;
using tfe::Code;

namespace {

using OnGpu = tfe::TensorHandle<double, tfe::Cuda>;

OnGpu point() { return on_gpu(noise({3})); }

tfe::Result<OnGpu> bowl(const OnGpu& x) { return tfe::sum(tfe::tanh(x) * x * x); }

}  // namespace

TEST_CASE("nested tapes give higher orders on a GPU") {
  const auto x = tfe::unwrap(tfe::variable(tfe::tensor<double>({1, 2, 3}, gpu())));
  const auto unused = point();
  tfe::GradientTape outer;
  tfe::GradientTape inner;
  const auto slope = inner.gradient(x * x * x, x);
  CHECK_THAT(slope, AllEqual({3, 12, 27}));
  const auto [curve, none] = tfe::unwrap(
      outer.gradient(slope, std::tie(x, unused), {.unconnected = tfe::Unconnected::Zero}));
  CHECK_THAT(curve, AllEqual({6, 12, 18}));
  CHECK_THAT(none + 1, AllEqual({1, 1, 1}));
}

TEST_CASE("derivatives cross between the CPU and GPUs, and return to their own device") {
  const auto other = other_gpu_of(gpu_context());
  const auto cpu = gpu_context().device();
  const auto tour = [&](const tfe::TensorHandle<double>& x) {
    const auto first = tfe::sin(tfe::copy_to(x, gpu()));
    const auto second = tfe::copy_to(first, other) * tfe::copy_to(x, other);
    return tfe::sum(tfe::copy_to(second, cpu) * tfe::copy_to(x, cpu));
  };
  const auto x = noise({3});
  const auto gradient = tfe::unwrap(tfe::grad(tour)(x));
  CHECK(gradient.device_name() == x.device_name());
  CHECK_THAT(gradient, AllClose((tfe::cos(x) * x + 2 * tfe::sin(x)) * x));
  CHECK_THAT(check_gradients(tour, x), IsOk());

  const auto on_the_host = [&](const OnGpu& y) { return tfe::sum(tfe::sin(tfe::copy_to(y, cpu))); };
  const auto back = tfe::unwrap(tfe::grad(on_the_host)(point()));
  CHECK(back.device_name() == gpu().name());
  CHECK_THAT(back, AllClose(tfe::cos(x)));
}

TEST_CASE("the transforms give the CPU's derivatives on a GPU") {
  const auto hill = [](const auto& x) { return tfe::sum(tfe::tanh(x) * x * x); };
  const auto x = noise({3});
  const auto along = noise({3}, 2);
  const tfe::testing::Tolerance close = {.rtol = 1e-12, .atol = 1e-12};
  CHECK_THAT(tfe::hessian(bowl)(point()), AllClose(tfe::hessian(hill)(x), close));
  CHECK_THAT(tfe::hvp(bowl, point(), on_gpu(along)), AllClose(tfe::hvp(hill, x, along), close));
  CHECK_THAT(tfe::jacobian(bowl, {.forward = true})(point()), AllClose(tfe::grad(hill)(x), close));
}

TEST_CASE("custom gradients and recomputation work on a GPU") {
  const auto doubled = tfe::custom_gradient([](const OnGpu& x) { return x * x; },
                                            [](const OnGpu& dy, const OnGpu&) { return 2 * dy; });
  const auto x = point();
  const auto scale = tfe::unwrap(tfe::variable(tfe::tensor<double>(3, gpu())));
  const auto forgetful = tfe::recompute([&](const OnGpu& y) { return bowl(y) * scale; });
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  CHECK_THAT(tape.gradient(doubled(x), x), AllEqual({2, 2, 2}));
  const auto y = forgetful(x);
  CHECK_THAT(tape.gradient(y, x), AllClose(tape.gradient(bowl(x) * scale, x)));
  CHECK_THAT(tape.gradient(y, scale), AllClose(bowl(x)));
}

TEST_CASE("a derivative must be on the same side as its tensor") {
  const auto x = point();
  auto on_cpu = tfe::copy_to(x, gpu_context().device());
  tfe::GradientTape tape;
  tape.watch(x);
  check_invalid(tape.gradient(-x, x, {.seeds = {on_cpu}}), "a seed is on /job");
  tfe::ForwardAccumulator accumulator;
  check_invalid(accumulator.watch(on_cpu, x), "a tangent is on /job");
  const auto astray = tfe::custom_gradient([](const OnGpu& y) { return -y; },
                                           [&](const OnGpu&, const OnGpu&) { return on_cpu; });
  CHECK_THAT(tape.gradient(astray(x), x), FailsWith(Code::InvalidArgument, "use copy_to"));
}

TEST_CASE("forward mode on a GPU refuses a rule that ignores dy, unless it gives zeros") {
  const auto x = point();
  const auto tangent_with = [&](double constant) {
    const auto function = tfe::custom_gradient(
        [](const OnGpu& y) { return -y; },
        [=](const OnGpu&, const OnGpu& y) { return tfe::full_like(y, constant); });
    tfe::ForwardAccumulator accumulator(x, x);
    return accumulator.jvp(function(x));
  };
  CHECK_THAT(tangent_with(0), AllEqual({0, 0, 0}));
  CHECK_THAT(tangent_with(1), FailsWith(Code::Unimplemented, "takes dy"));
}

}  // namespace gpu_autodiff

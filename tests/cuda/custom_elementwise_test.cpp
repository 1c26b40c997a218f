#include "custom_elementwise.hpp"

#include <tfe/all_ops.hpp>
#include <tfe/transforms.hpp>

#include "support/gpu.hpp"

namespace custom_elementwise {

using namespace test;

/// The derivative of `function` at `x`, taken `order` times.
template <class Function, class Tensor>
tfe::Result<Tensor> derivative(const Function& function, const Tensor& x, int order) {
  if (order == 0) return function(x);
  tfe::GradientTape tape;
  tape.watch(x);
  return tape.gradient(derivative(function, x, order - 1), x);
}

template <class Function, class Tensor>
void check_orders(const Function& function, const Tensor& x, int highest) {
  for (int order = 0; order <= highest; ++order) {
    INFO("order " << order);
    CHECK_THAT(derivative(function, on_gpu(x), order), AllClose(derivative(function, x, order)));
  }
}

TEST_CASE("a user's elementwise op broadcasts on a GPU") {
  const auto mix = [](const auto&... x) { return tfe::call<Mix>(x...); };
  check_like_cpu({}, mix, noise({3, 1, 6}, 1), noise({5, 1}, 2), noise({6}, 3));
  check_like_cpu({}, mix, noise<tfe::float16>({19}, 1), noise<tfe::float16>({}, 2),
                 noise<tfe::float16>({19}, 3));
  check_same_as_cpu([](const auto& n) { return tfe::call<IsOdd>(n); }, counting<int>({21}));
}

TEST_CASE("dual numbers give two derivatives on a GPU, and forward mode") {
  const auto function = [](const auto& x) { return tfe::call<Mix>(x, x * x, x - 0.25); };
  const auto x = noise({13});
  check_orders(function, x, 2);
  CHECK(tfe::code_of(derivative(function, on_gpu(x), 3)) == tfe::Code::Unimplemented);
  check_like_cpu(
      {}, [&](const auto& at) { return tfe::unwrap(tfe::jvp(function, at, at)).tangent; }, x);
}

TEST_CASE("a stated derivative or gradient rule is the one that a GPU uses") {
  const auto x = tfe::unwrap(tfe::tensor<float>({0.25, 1.75, -2.125, 3, 0.625}));
  check_orders([](const auto& a) { return tfe::call<Steps>({.height = 3}, a, a * 2); }, x, 3);
  check_orders([](const auto& a) { return tfe::call<OwnRule>(a); }, x, 1);
}

TEST_CASE("a user's elementwise op runs on a GPU by name") {
  tfe::OpTable table;
  table.add_for<IsOdd, tfe::DTypeSet{tfe::DType::Int64}>();
  auto op = tfe::unwrap(tfe::DynamicOp::create("IsOdd", table));
  const auto outputs = tfe::unwrap(op.add_input(on_gpu(counting<std::int64_t>({2}))).execute());
  CHECK_THAT((tfe::as<bool, tfe::Cuda>(outputs[0])), AllEqual(tfe::tensor<bool>({false, true})));
}

TEST_CASE("an op that no .cu file names says so, or runs on the CPU under soft placement") {
  const auto x = counting({3});
  check_fails(tfe::call<Forgotten>(on_gpu(x)), tfe::Code::NotFound, "TFE_CUDA_ELEMENTWISE");

  const GpuContext soft({.soft_placement = true});
  const auto square = [](const auto& a) { return tfe::call<Forgotten>(a); };
  CHECK_THAT(derivative(square, on_gpu(x, gpu_of(soft)), 0), AllEqual({0, 1, 4}));
  CHECK_THAT(derivative(square, on_gpu(x, gpu_of(soft)), 1), AllEqual({0, 2, 4}));
}

}  // namespace custom_elementwise

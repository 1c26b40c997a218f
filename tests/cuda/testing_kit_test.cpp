#include <string_view>
#include <tfe/custom_op.hpp>

#include "support/gpu.hpp"

namespace gpu_testing_kit {

using namespace test;
using tfe::Code;

/// Its GPU kernel only passes the input on.
struct Doubled : tfe::Elementwise {
  static constexpr std::string_view name = "Doubled";
  static auto apply(auto x) { return x + x; }
};

}  // namespace gpu_testing_kit

template <>
struct tfe::Kernel<gpu_testing_kit::Doubled, tfe::Cuda, float> {
  static Status run(KernelContext& /*context*/, const gpu_testing_kit::Doubled::Attrs& /*attrs*/,
                    View<const float> x, Output<float> y) {
    return y.share(x.tensor(), x.shape());
  }
};

namespace gpu_testing_kit {

TEST_CASE("matchers and generators take GPU tensors") {
  const auto x = tfe::testing::uniform<float>({2, 3}, {}, gpu());
  CHECK_THAT(x, AllEqual(tfe::testing::uniform<float>({2, 3})) && HasShape({2, 3}));
  CHECK_THAT(x, IsOk());
  CHECK_THAT(tfe::testing::check_close(on_gpu(counting({2})), on_gpu(counting({2})) * 2),
             FailsWith(Code::FailedPrecondition, "[1]"));
  const auto quotient = tfe::tensor<int>({1, 2}, gpu()) / 0;
  REQUIRE(quotient);
  CHECK_THAT(quotient, !IsOk() && FailsWith(Code::InvalidArgument, "Div"));
}

TEST_CASE("check_gradients runs on a GPU, and finds a wrong gradient there") {
  const auto x = on_gpu(noise({3}));
  CHECK_THAT(check_gradients([](const auto& y) { return tfe::tanh(y) * y; }, x), IsOk());
  CHECK_THAT(check_gradients([](const auto& y) { return tfe::stop_gradient(y) * y; }, x),
             FailsWith(Code::FailedPrecondition, "input 0"));
}

TEST_CASE("check_op compares a GPU's kernel with the CPU's") {
  gpu();
  CHECK_THAT((check_op<tfe::ops::Mul, float, tfe::Cuda>({.gradient_order = 0})), IsOk());
  CHECK_THAT((check_op<Doubled, float, tfe::Cuda>()),
             FailsWith(Code::FailedPrecondition, "it differs on GPU"));
}

TEST_CASE("the non-finite scope reads a GPU's outputs") {
  const tfe::testing::NonFiniteScope scope;
  REQUIRE(tfe::sum(tfe::sqrt(tfe::tensor<float>({4, -1}, gpu()))));
  CHECK_THAT(scope.status(), FailsWith(Code::FailedPrecondition, "Sqrt: output 0 has"));
}

TEST_CASE("the non-finite scope doesn't swallow the error of a GPU's kernel") {
  const auto x = on_gpu(counting({3}));
  const tfe::testing::NonFiniteScope scope;
  CHECK(tfe::code_of(tfe::gather(x, tfe::tensor<int>({0, 5}, gpu()))) == Code::InvalidArgument);
}

}  // namespace gpu_testing_kit

#include <cstddef>
#include <cstdint>
#include <tfe/async.hpp>
#include <tfe/resources.hpp>
#include <thread>
#include <vector>

#include "support/gpu.hpp"

namespace cuda_variables_test {

using namespace test;

template <class T = float>
using GpuVariable = tfe::Variable<T, tfe::Cuda>;
using Gradients = std::vector<tfe::TensorHandle<float, tfe::Cuda>>;

GpuVariable<> variable_of(const Floats& values) {
  return tfe::unwrap(tfe::variable(tfe::tensor(values, gpu())));
}

/// Two elements, which depend on a check that fails and that the host hasn't heard of.
tfe::TensorHandle<float, tfe::Cuda> from_bad_data() {
  return tfe::unwrap(tfe::cast<float>(tfe::invert_permutation(tfe::tensor<int>({1, 1}, gpu()))));
}

template <class T>
void check_accumulation(std::int64_t count, std::int64_t offset) {
  const auto accumulate = [&](const auto& whole) {
    const auto variable = tfe::unwrap(tfe::variable(tfe::slice(whole, {0}, {count})));
    REQUIRE(variable.assign_add(tfe::slice(whole, {offset}, {count})));
    REQUIRE(variable.assign_add(variable));
    REQUIRE(variable.assign_sub(tfe::slice(whole, {0}, {count})));
    return variable.read();
  };
  check_same_as_cpu(accumulate, tfe::cast<T>(noise({count + 1}, 1, -2e4, 2e4) / 3));
}

TEST_CASE("a GPU adds to a variable of any length, from any alignment") {
  const FewBlocks few;
  const std::int64_t count = GENERATE(0, 1, 3, 4, 5, 1023, 1024, 1025, 9001);
  const std::int64_t offset = GENERATE(0, 1);
  CAPTURE(count, offset);
  check_accumulation<float>(count, offset);
  check_accumulation<tfe::float16>(count, offset);
  check_accumulation<std::int8_t>(count, offset);
  check_accumulation<std::int64_t>(count, offset);
}

TEST_CASE("a GPU adds both parts of a complex number") {
  const auto variable = tfe::unwrap(tfe::variable(tfe::full({3}, tfe::complex64(1, 2), gpu())));
  REQUIRE(variable.assign_sub(tfe::full({3}, tfe::complex64(3, 7), gpu())));
  CHECK_THAT(variable, AllEqual(tfe::full({3}, tfe::complex64(-2, -5))));
}

TEST_CASE("a read on a GPU keeps its value through later updates") {
  const auto a = variable_of({1, 2});
  const auto b = tfe::unwrap(tfe::variable(a));
  const auto before = tfe::unwrap(a.read());
  REQUIRE(tfe::Sgd({a, b}, {.learning_rate = 1}).apply(Gradients{before, before}));
  REQUIRE(a.assign_add(before));
  CHECK(elements(before) == Floats{1, 2});
  CHECK(elements(a) == Floats{1, 2});
  CHECK(elements(b) == Floats{0, 0});
}

TEST_CASE("a GPU refuses the updates that the CPU does") {
  const auto a = variable_of({1, 2});
  const auto x = tfe::ones<float>({2}, gpu());
  check_invalid(a.assign_add(tfe::ones<float>({3}, gpu())), "but its update is float32 [3]");
  check_invalid(tfe::call<tfe::ops::ResourceApplyMomentum>(a, a, x), "two different inputs");
  CHECK(elements(a) == Floats{1, 2});
}

TEST_CASE("a named variable on a GPU exists from its first value until it is destroyed") {
  const GpuContext context;
  const auto device = gpu_of(context);
  const auto named = tfe::unwrap(tfe::named_variable<float>("w", device));
  CHECK_FALSE(only(tfe::is_initialized(named)));
  check_fails(named.assign_add(1), tfe::Code::NotFound, "w");
  REQUIRE(named.assign(tfe::zeros<float>({2, 3}, device)));
  CHECK(only(tfe::is_initialized(named)));
  CHECK_THAT(tfe::call<tfe::ops::VariableShape>(named), AllEqual(tfe::tensor<int>({2, 3})));
  REQUIRE(tfe::destroy(named));
  check_fails(tfe::call<tfe::ops::VariableShape>(named), tfe::Code::NotFound, "w");
}

/// The variables after three steps, with gradients that are misaligned in turn.
template <template <class, class> class Optimizer, class T, class Device, class Options>
auto trained(const Int64s& sizes, const Options& options, const tfe::DeviceRef<Device>& device) {
  const auto draw = [&](std::int64_t size, std::uint64_t seed) {
    const auto whole = tfe::random_uniform<T>({size + 1}, {-1, 1, seed}, device);
    return tfe::unwrap(tfe::slice(whole, {seed % 2}, {size}));
  };
  std::uint64_t seed = 0;
  std::vector<tfe::Variable<T, Device>> variables;
  for (const std::int64_t size : sizes) {
    variables.push_back(tfe::unwrap(tfe::variable(draw(size, ++seed))));
  }
  Optimizer<T, Device> optimizer(variables, options);
  for (int step = 0; step < 3; ++step) {
    std::vector<tfe::TensorHandle<T, Device>> gradients;
    gradients.reserve(sizes.size());
    for (const std::int64_t size : sizes) gradients.push_back(draw(size, ++seed));
    REQUIRE(optimizer.apply(gradients));
  }
  return variables;
}

template <template <class, class> class Optimizer, class T, class Options>
void check_training(const Int64s& sizes, const Options& options) {
  const auto actual = trained<Optimizer, T>(sizes, options, gpu());
  const auto expected = trained<Optimizer, T>(sizes, options, tfe::unwrap(tfe::default_device()));
  for (std::size_t i = 0; i < sizes.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i]));
}

TEST_CASE("the optimisers step on a GPU as on the CPU") {
  const FewBlocks few(3);
  const Int64s sizes =
      GENERATE(Int64s{2051}, Int64s{0, 5, 0, 0, 1024, 1, 5003, 0}, Int64s(16, 9), Int64s(35, 7));
  CAPTURE(sizes);
  check_training<tfe::Sgd, float>(sizes, tfe::SgdOptions{0.1});
  check_training<tfe::Sgd, float>(sizes, tfe::SgdOptions{0.1, 0.9});
  check_training<tfe::Sgd, double>(sizes, tfe::SgdOptions{0.1, 0.9, true});
  check_training<tfe::Adam, float>(sizes, tfe::AdamOptions{0.1});
  check_training<tfe::Adam, tfe::bfloat16>(sizes, tfe::AdamOptions{0.01});
}

TEST_CASE("a variable that is listed twice takes both updates on a GPU") {
  const auto a = variable_of({8, 9});
  const auto one = tfe::unwrap(tfe::ones<float>({2}, gpu()));
  REQUIRE(tfe::Sgd({a, a}, {.learning_rate = 1}).apply(Gradients{one, one}));
  CHECK(elements(a) == Floats{6, 7});
}

TEST_CASE("a step on a GPU may be queued on an executor") {
  const auto a = variable_of({1, 2});
  const auto b = variable_of({3, 4});
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  const auto one = tfe::unwrap(tfe::ones<float>({2}, gpu()));
  REQUIRE(tfe::Sgd({a, b}, {.learning_rate = 1}).apply(Gradients{one, one}));
  CHECK(elements(b) == Floats{2, 3});
}

TEST_CASE("threads that step the same variables on a GPU lose no update") {
  const auto a = variable_of({0, 0});
  const auto b = variable_of({0, 0});
  const auto one = tfe::unwrap(tfe::ones<float>({2}, gpu()));
  const auto descend = [&](const GpuVariable<>& first, const GpuVariable<>& second) {
    tfe::Sgd optimizer({first, second}, {.learning_rate = 1});
    for (int step = 0; step < 100; ++step) tfe::unwrap(optimizer.apply(Gradients{one, one}));
  };
  std::jthread other(descend, b, a);
  descend(a, b);
  other.join();
  CHECK(elements(a) == Floats{-200, -200});
}

TEST_CASE("an update from bad data leaves a variable on a GPU as it was") {
  const auto a = variable_of({1, 2});
  // Whether the update or the wait reports it depends on when the host hears of the failure.
  const tfe::Status update = a.assign_add(from_bad_data());
  const tfe::Status wait = tfe::cuda::synchronize(gpu());
  CHECK_THAT(update ? wait : update, FailsWith(tfe::Code::InvalidArgument, "must occur once"));
  CHECK(elements(a) == Floats{1, 2});
}

TEST_CASE("one gradient from bad data leaves all variables and moments on a GPU as they were") {
  tfe::Adam optimizer({variable_of({1, 2}), variable_of({3, 4})});
  const auto good = tfe::unwrap(tfe::ones<float>({2}, gpu()));
  const tfe::Status step = optimizer.apply(Gradients{good, from_bad_data()});
  const tfe::Status wait = tfe::cuda::synchronize(gpu());
  CHECK_THAT(step ? wait : step, FailsWith(tfe::Code::InvalidArgument, "must occur once"));
  CHECK(elements(optimizer.variables()[0]) == Floats{1, 2});
  CHECK(elements(optimizer.variables()[1]) == Floats{3, 4});
  REQUIRE(optimizer.visit_state([]<class Part>(const auto& /*name*/, const Part& part) {
    if constexpr (tfe::TensorLike<Part>) CHECK(elements(part) == Floats{0, 0});
  }));
}

}  // namespace cuda_variables_test

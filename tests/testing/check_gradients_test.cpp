#include <tfe/testing.hpp>
#include <tfe/transforms.hpp>
#include <tuple>
#include <vector>

#include "support/catch.hpp"

namespace gradient_checks {

using namespace tfe::testing;
using tfe::Code;

enum class Bug { None, Factor, LastElement, SecondOrder, Detached };

/// x cubed, with a choice of faults in its rule.
struct Cube {
  static constexpr std::string_view name = "Cube";
  struct Attrs {
    Bug bug = Bug::None;
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape& x) { return x; }

  template <class Tensor>
  static tfe::Result<Tensor> gradient(const Attrs& attrs, const Tensor& dy, const Tensor& x) {
    const tfe::Result<Tensor> slope = 3 * x * x;
    switch (attrs.bug) {
      case Bug::Factor: return 1.05 * slope * dy;
      case Bug::LastElement: return tfe::pad(tfe::slice(slope * dy, {0}, {x.size() - 1}), {0, 1});
      case Bug::SecondOrder: return tfe::stop_gradient(slope) * dy;
      case Bug::Detached: return slope * (dy + tfe::stop_gradient(dy)) / 2;
      default: return slope * dy;
    }
  }
};

}  // namespace gradient_checks

template <std::floating_point T>
struct tfe::Kernel<gradient_checks::Cube, tfe::Cpu, T> {
  static tfe::Status run(tfe::KernelContext&, const gradient_checks::Cube::Attrs&,
                         tfe::View<const T> x, tfe::View<T> y) {
    for (std::int64_t i = 0; i < x.size(); ++i) y[i] = x[i] * x[i] * x[i];
    return {};
  }
};

namespace gradient_checks {

auto Reports(const char* text) { return FailsWith(Code::FailedPrecondition, text); }

TEMPLATE_TEST_CASE("check_gradients catches planted bugs", "", float, double) {
  const auto check = [](Bug bug, const GradientCheckOptions& options = {}, int size = 5) {
    return check_gradients(
        options, [=](auto x) { return tfe::call<Cube>({bug}, x); },
        uniform<TestType>({size}, {.low = 0.5, .high = 2}));
  };
  CHECK_THAT(check(Bug::None), IsOk());
  CHECK_THAT(check(Bug::Factor), Reports("the gradient of input 0 at [0]"));
  CHECK_THAT(check(Bug::Factor), Reports(":\nit came out as "));
  CHECK_THAT(check(Bug::LastElement, {}, 1000), Reports("input 0 at [999]"));
  CHECK_THAT(check(Bug::SecondOrder, {.order = 1}), IsOk());
  CHECK_THAT(check(Bug::SecondOrder), Reports("at second order: the gradient of input 0"));
  CHECK_THAT(check(Bug::Detached, {.order = 1, .forward = false}), IsOk());
  CHECK_THAT(check(Bug::Detached, {.order = 1}), Reports("the tangent of output 0 at [0]"));
  CHECK_THAT(check(Bug::Detached, {.forward = false}), Reports("the cotangent of output 0"));
}

TEMPLATE_TEST_CASE("right gradients pass at any scale, and close to kinks", "", float, double) {
  const auto layer = [](auto x, auto w) { return tfe::softmax(tfe::relu(tfe::matmul(x, w))); };
  const auto logarithm = [](auto x) { return tfe::log(x); };
  const auto loss = [](auto x) { return tfe::mean(tfe::square(x)); };
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    CAPTURE(seed);
    CHECK_THAT(
        check_gradients(layer, normal<TestType>({3, 4}, seed), normal<TestType>({4, 5}, seed + 10)),
        IsOk());
    CHECK_THAT(check_gradients(logarithm, uniform<TestType>({4}, {1e-3, 2e-3, seed})), IsOk());
    CHECK_THAT(check_gradients(logarithm, uniform<TestType>({4}, {1e5, 1e6, seed})), IsOk());
    CHECK_THAT(check_gradients(loss, uniform<TestType>({300}, {-30, 30, seed})), IsOk());
  }
  CHECK_THAT(
      check_gradients(
          {.order = 1}, [](auto x) { return tfe::relu(x); }, tfe::tensor<TestType>({1e-4, -1e-4})),
      IsOk());
}

TEST_CASE("check_gradients takes lists, indices, complex tensors and several outputs") {
  const auto x = tfe::unwrap(uniform<double>({3}));
  const auto join = [](const auto& list) { return tfe::concat(list); };
  CHECK_THAT(check_gradients(join, std::vector{x, x}), IsOk());
  const auto pick = [&](auto a, auto at) {
    return std::tuple(tfe::gather(a * x, at), tfe::argmax(a), tfe::cast<float>(a));
  };
  CHECK_THAT(check_gradients(pick, x, tfe::tensor<int>({2, 2, 0})), IsOk());
  const auto z = uniform<tfe::complex128>({3});
  CHECK_THAT(check_gradients([](auto a) { return tfe::exp(a) * tfe::conj(a); }, z), IsOk());
  const auto skewed = [](auto a) { return a + tfe::stop_gradient(tfe::conj(a) - a); };
  CHECK_THAT(check_gradients(skewed, z), Reports("[0] (imaginary part)"));
}

TEST_CASE("check_gradients fails where it can't tell") {
  const auto x = uniform<float>({3}, {.low = -2, .high = -1});
  const auto same = [](auto a) { return a; };
  CHECK_THAT(check_gradients([](auto a) { return tfe::log(a); }, x), Reports("isn't finite"));
  CHECK_THAT(check_gradients([](auto a) { return tfe::exp(a) + 3e5; }, x),
             Reports("can't confirm"));
  CHECK_THAT(check_gradients([](auto a) { return tfe::argmax(a); }, x),
             FailsWith(Code::InvalidArgument, "floating-point"));
  CHECK_THAT(check_gradients(same, tfe::cast<tfe::float16>(x)),
             FailsWith(Code::InvalidArgument, "float16 is too coarse"));
  CHECK_THAT(check_gradients({.order = 0}, same, x), FailsWith(Code::InvalidArgument, "order"));
  CHECK_THAT(check_gradients([](auto a) { return tfe::reshape(a, {2}); }, x),
             FailsWith(Code::InvalidArgument, "Reshape"));
}

}  // namespace gradient_checks

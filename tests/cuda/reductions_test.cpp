#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>
#include <tfe/all_ops.hpp>
#include <vector>

#include "support/gpu.hpp"

namespace cuda_reductions_test {
namespace {

using namespace test;
using tfe::Shape;

struct Case {
  Shape shape;
  tfe::Ints axes;
};

/// Around the sizes of a pack, a warp, a block and a part; then several runs of axes.
std::vector<Case> layouts() {
  std::vector<Case> cases;
  for (const std::int64_t length : {1, 2, 3, 4, 8, 15, 16, 17, 33, 128, 513, 1024, 4097}) {
    cases.push_back({{3, length}, {1}});
    cases.push_back({{length, 3}, {0}});
  }
  for (const std::int64_t inner : {2, 4, 8, 12, 31, 128, 132, 1025}) {
    cases.push_back({{3, 2, inner}, {1}});
    cases.push_back({{37, inner}, {0}});
  }
  cases.insert(cases.end(), {{{70'001}, {0}},
                             {{2, 66'000}, {1}},
                             {{9'001, 8}, {0}},
                             {{2, 5'000, 5}, {1}},
                             {{2'100, 40}, {1}},
                             {{3, 9'000}, {0}},
                             {{300, 3, 4}, {1}}});
  return cases;
}

/// Small whole numbers, whose sums are exact in any order.
template <class T>
tfe::TensorHandle<T> whole_numbers(const Shape& shape, double limit = 50) {
  return tfe::unwrap(tfe::cast<T>(tfe::round(noise<float>(shape, 3, -limit, limit))));
}

/// The same elements, at an address that no pack is aligned to.
template <class X>
auto unaligned(const X& x) {
  const auto longer = on_gpu(tfe::pad(flat(x), {1, 0}));
  return tfe::unwrap(tfe::reshape(tfe::slice(longer, {1}, {-1}), x.shape()));
}

/// By name, so that a test of every dtype compiles quickly.
tfe::AnyTensor reduced(std::string_view name, const tfe::AnyTensor& x, const tfe::AnyTensor& axes) {
  auto op = tfe::unwrap(tfe::DynamicOp::create(name, tfe::all_ops()));
  return tfe::unwrap(op.add_input(x).add_input(axes).execute()).front();
}

template <class T>
void check_reduction(std::string_view name, const tfe::TensorHandle<T>& x, const tfe::Ints& axes) {
  INFO(fmt::format("{} of {} {} over {}", name, x.dtype(), x.shape(), axes));
  const Int64s listed(axes.begin(), axes.end());
  const auto list = tfe::unwrap(tfe::tensor<std::int64_t>(listed));
  const auto which = name.starts_with("Arg") ? tfe::unwrap(tfe::reshape(list, Shape())) : list;
  CHECK_THAT(reduced(name, on_gpu(x), on_gpu(which)), AllEqual(reduced(name, x, which)));
}

TEST_CASE("a GPU reduces lines of every layout", "[cuda]") {
  for (const auto& [shape, axes] : layouts()) {
    check_reduction("Sum", whole_numbers<float>(shape), axes);
    check_reduction("ArgMax", whole_numbers<float>(shape, 500), axes);
  }
}

TEST_CASE("a GPU reduces every dtype, in one pass and in several", "[cuda]") {
  const std::vector<Case> cases = {{{5, 24}, {1}},    {{5, 19}, {1}},  {{9, 24}, {0}},
                                   {{2, 9, 19}, {1}}, {{66'000}, {0}}, {{8'200, 8}, {0}}};
  for (const auto& [shape, axes] : cases) {
    const auto x = whole_numbers<float>(shape, 20);
    const auto signs = tfe::unwrap(tfe::where(tfe::less(x, 0), -1.0F, 1.0F));
    const auto check_dtype = [&]<class T>(T) {
      const auto typed = tfe::unwrap(tfe::cast<T>(x));
      for (const auto* name : {"Mean", "Min", "ArgMin"}) check_reduction(name, typed, axes);
      check_reduction("Prod", tfe::unwrap(tfe::cast<T>(signs)), axes);
    };
    check_dtype(tfe::float16{});
    check_dtype(tfe::bfloat16{});
    check_dtype(double{});
    check_dtype(std::int32_t{});
    check_dtype(std::int64_t{});
    const auto rare = tfe::unwrap(tfe::equal(x, 20));
    for (const auto* name : {"Any", "ArgMax"}) check_reduction(name, rare, axes);
    const auto usual = tfe::unwrap(tfe::not_equal(x, 20));
    for (const auto* name : {"All", "ArgMin"}) check_reduction(name, usual, axes);
  }
}

TEST_CASE("a GPU reduces every set of axes", "[cuda]") {
  const Shape shape = {3, 1, 4, 2, 5, 3};
  for (int set = 0; set < 1 << shape.rank(); ++set) {
    tfe::Ints axes;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if ((set >> axis & 1) != 0) axes.push_back(axis);
    }
    check_reduction("Mean", whole_numbers<tfe::float16>(shape, 2000), axes);
    check_reduction("Mean", whole_numbers<std::int32_t>(shape, 2e9), axes);
    check_reduction("Max", whole_numbers<float>(shape), axes);
  }
}

TEST_CASE("reducing nothing on a GPU gives the identity", "[cuda]") {
  for (const auto* name : {"Sum", "Mean", "Prod", "Max", "Min"}) {
    for (const tfe::Ints& axes : {tfe::Ints{0}, tfe::Ints{1}, tfe::Ints{1, 2}}) {
      check_reduction(name, whole_numbers<float>({3, 0, 2}), axes);
      check_reduction(name, whole_numbers<std::int32_t>({3, 0, 2}), axes);
    }
  }
  for (const auto* name : {"All", "Any"}) check_reduction(name, whole_numbers<bool>({3, 0}), {1});
  check_reduction("ArgMax", whole_numbers<float>({0, 3}), {1});
}

TEST_CASE("reductions on a GPU stride over the grid and take any address", "[cuda]") {
  const FewBlocks few;
  for (const Shape& shape : {Shape{300, 128}, Shape{2, 34'000}}) {
    const auto x = noise<float>(shape);
    for (const int axis : {0, 1}) {
      const auto aligned = tfe::sum(on_gpu(x), {axis});
      CHECK_THAT(aligned, AllClose(tfe::sum(x, {axis}), {.atol = 1e-4}));
      CHECK_THAT(tfe::sum(unaligned(x), {axis}), AllEqual(aligned));
      CHECK_THAT(tfe::argmin<std::int32_t>(unaligned(x), {axis}),
                 AllEqual(tfe::argmin<std::int32_t>(x, {axis})));
      CHECK_THAT(tfe::cumsum(unaligned(x), {axis}), AllClose(tfe::cumsum(x, {axis})));
    }
  }
}

TEST_CASE("extremes on a GPU find the first NaN, and the first of equals", "[cuda]") {
  for (const std::size_t length : {6UL, 601UL, 40'000UL}) {
    Floats values(length, -infinity);
    for (const float next : {-infinity, 7.0F, infinity, not_a_number}) {
      values[length / 2] = values[length - 1] = next;
      const auto line = tfe::unwrap(tfe::tensor<float>(values));
      const auto table = tfe::unwrap(tfe::stack({line, line}, {1}));
      for (const auto* name : {"Max", "ArgMax"}) check_reduction(name, line, {0});
      for (const auto* name : {"Min", "ArgMin"}) check_reduction(name, tfe::unwrap(-table), {0});
    }
  }
  using Limits = std::numeric_limits<std::int64_t>;
  const auto ends = tfe::unwrap(
      tfe::tensor<std::int64_t>({{Limits::min(), Limits::min()}, {Limits::max(), Limits::max()}}));
  for (const auto* name : {"Max", "Min", "ArgMax", "ArgMin", "Sum", "Prod"}) {
    check_reduction(name, ends, {1});
  }
  CHECK(std::signbit(
      elements(tfe::sum(on_gpu(tfe::tensor<float>({-0.0F, 1.0F})), {tfe::Axes()})).front()));
}

TEST_CASE("long sums on a GPU stay accurate along any axis", "[cuda]") {
  for (const Shape& shape : {Shape{1 << 21, 1}, Shape{1 << 20, 2}, Shape{1'100, 8'192}}) {
    const auto means = tfe::mean(on_gpu(tfe::full<float>(shape, 0.1F)), {0});
    CHECK_THAT(means, AllClose(tfe::full<float>({shape[1]}, 0.1F), {.rtol = 4e-6, .atol = 0}));
  }
}

TEST_CASE("a GPU scans lines of every layout, both ways", "[cuda]") {
  int turn = 0;
  for (const auto& [shape, axes] : layouts()) {
    ++turn;
    const tfe::ScanOptions options = {axes[0], turn % 3 == 0, turn / 2 % 2 == 0};
    INFO(fmt::format("{} along {}", shape, axes));
    check_same_as_cpu([&](const auto& x) { return tfe::cumsum(x, options); },
                      whole_numbers<float>(shape));
  }
}

TEST_CASE("a GPU scans every dtype", "[cuda]") {
  for (const Shape& shape : {Shape{2, 16}, Shape{2, 21}, Shape{1, 17'000}}) {
    const tfe::ScanOptions options = {1, shape[1] == 21, shape[1] != 21};
    const auto sums = [&](const auto& x) { return tfe::cumsum(x, options); };
    const auto products = [&](const auto& x) { return tfe::cumprod(x, options); };
    check_same_as_cpu(sums, whole_numbers<tfe::float16>(shape));
    check_same_as_cpu(sums, whole_numbers<tfe::bfloat16>(shape));
    check_same_as_cpu(sums, whole_numbers<std::int32_t>(shape, 2e9));
    check_same_as_cpu(products, tfe::unwrap(whole_numbers<std::int64_t>(shape) * 2 + 1));
    check_like_cpu({}, products, noise<float>(shape, 1, 0.9, 1.1));
    check_like_cpu({}, products, noise<double>(shape, 1, -1.1, -0.9));
  }
  CHECK_THAT(tfe::cumsum(on_gpu(noise<float>({2, 0})), {1}), HasShape({2, 0}));
}

TEST_CASE("a running product on a GPU overflows only where the CPU's does", "[cuda]") {
  const auto products = [](const auto& x) { return tfe::cumprod(x); };
  check_same_as_cpu(products, counting({5'000}));
  check_like_cpu({}, products, tfe::unwrap(counting<double>({400}) + 1));
  check_same_as_cpu(products, tfe::unwrap(tfe::tensor<float>({2, -infinity, 0, 1})));
}

template <class Compute, class X>
auto slope_of(const Compute& compute, const X& x) {
  tfe::GradientTape tape;
  tape.watch(x);
  return tape.gradient(tfe::sum(tfe::square(compute(x))), x);
}

TEST_CASE("reductions and scans on a GPU have the CPU's gradients", "[cuda]") {
  const auto check = [](const auto& compute, const auto& x) {
    check_like_cpu(
        {.rtol = 1e-9, .atol = 1e-9}, [&](const auto& at) { return slope_of(compute, at); }, x);
  };
  check(
      [](const auto& x) {
        const tfe::ReduceOptions outer = {{0, 2}};
        return tfe::prod(x, outer) + tfe::max(x, outer) + tfe::logsumexp(x, outer) +
               tfe::norm(x, outer) + tfe::variance(x, {{0, 2}}) + tfe::l2_loss(x);
      },
      noise({3, 4, 5}));
  for (const Shape& shape : {Shape{1, 3}, Shape{70, 3}, Shape{9'000, 1}}) {
    // The zero is beyond the reach of any rule that divides.
    const auto is_zero = tfe::equal(counting<double>(shape), shape.num_elements() * 2 / 3);
    const auto x = tfe::unwrap(tfe::where(is_zero, 0, noise(shape, 1, 0.99, 1.01)));
    for (const bool reverse : {false, true}) {
      check([&](const auto& at) { return tfe::cumprod(at, {0, shape[0] == 70, reverse}); }, x);
    }
  }
}

}  // namespace
}  // namespace cuda_reductions_test

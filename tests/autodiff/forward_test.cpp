#include <complex>
#include <optional>
#include <string_view>
#include <tfe/custom_op.hpp>
#include <tuple>

#include "autodiff/tangents.hpp"

namespace forward_test {

using namespace test;
using tfe::Code;
using tfe::ForwardAccumulator;

struct Softsign : tfe::Elementwise {
  static constexpr std::string_view name = "Softsign";
  static constexpr auto apply(auto x) { return x / (1 + tfe::math::abs(x)); }
};

/// x + 1, which saves no values but is not linear. It has no gradient rule.
struct Increment {
  static constexpr std::string_view name = "Increment";
  static constexpr tfe::Saves saves = tfe::Saves::Shapes;
  using Attrs = tfe::NoAttrs;
  static tfe::Result<tfe::Shape> shape(const Attrs& /*attrs*/, const tfe::Shape& x) { return x; }
};

struct IncrementWithRule : Increment {
  template <class Handle>
  static tfe::Result<Handle> gradient(const Attrs& /*attrs*/, tfe::Backward<Handle>& op) {
    return op.take_dy();
  }
};

}  // namespace forward_test

template <std::derived_from<forward_test::Increment> Def>
struct tfe::Kernel<Def, tfe::Cpu, double> {
  static tfe::Status run(tfe::KernelContext& /*context*/, const tfe::NoAttrs& /*attrs*/,
                         tfe::View<const double> x, tfe::View<double> y) {
    for (std::int64_t i = 0; i < x.size(); ++i) y[i] = x[i] + 1;
    return {};
  }
};

namespace forward_test {

TEST_CASE("tangents follow ops, unwatched inputs are constants, and watching twice sums") {
  const Tensor x = scalar(3);
  const Tensor c = scalar(5);
  ForwardAccumulator accumulator(x, scalar(10));
  CHECK(only(accumulator.jvp(2.0 * x * x)) == 120);
  CHECK(only(accumulator.jvp(c * x + c)) == 50);
  REQUIRE(accumulator.watch(std::tuple(x, c), std::tuple(scalar(1), scalar(2))));
  const auto [of_x, of_product] = tfe::unwrap(accumulator.jvp(std::tuple(x, c * x)));
  CHECK(only(of_x) == 11);
  CHECK(only(of_product) == 61);
}

TEST_CASE("an unrelated, stopped, integer or paused result has no tangent, or zeros") {
  const Tensor x = vector_of({1, 2});
  ForwardAccumulator accumulator(x, x);
  check_invalid(accumulator.jvp(std::tuple(x, scalar(1))), "tensor 1 (float64 []) has no tangent");
  check_invalid(accumulator.jvp(tfe::stop_gradient(x)), "no tangent");
  check_invalid(accumulator.jvp(tfe::cast<int>(x)), "no tangent");
  const auto unseen = [&] {
    const auto paused = accumulator.pause();
    return x * x;
  }();
  CHECK(elements(accumulator.jvp(unseen, {tfe::Unconnected::Zero})) == Doubles{0, 0});
  CHECK(elements(accumulator.jvp(tfe::sign(x))) == Doubles{0, 0});
}

TEST_CASE("a tangent that doesn't match its tensor is refused") {
  const Tensor x = vector_of({1, 2});
  ForwardAccumulator accumulator;
  check_invalid(accumulator.watch(x, scalar(1)), "must be float64 [2] like its tensor");
  check_invalid(accumulator.watch(x, tfe::cast<float>(x)), "got float32 [2]");
  check_invalid(accumulator.watch(x, Inputs{x, x}), "got 2 for 1");
  check_invalid(accumulator.watch(tfe::range(2), tfe::range(2)), "got int32");
  check_invalid(accumulator.watch(x, Tensor()), "null");
  check_invalid(accumulator.watch(tfe::reshape(x, {3}), x), "can't fit");
  check_invalid(ForwardAccumulator(x, scalar(1)).jvp(x), "like its tensor");
}

TEST_CASE("elementwise ops have tangents, with and without broadcasting") {
  const tfe::Shape other = GENERATE(tfe::Shape{2, 3}, tfe::Shape{3}, tfe::Shape{});
  const Inputs inputs = {noise({2, 3}, 1, 0.5, 2), noise(other, 2, 0.5, 2)};
  check_tangents([](const Inputs& x) { return (x[0] + x[1]) * (x[1] - x[0]) / x[1]; }, inputs);
  check_tangents([](const Inputs& x) { return tfe::pow(x[0], x[1]) + tfe::sqrt(x[0]); }, inputs);
  check_tangents([](const Inputs& x) { return tfe::tanh(tfe::maximum(x[0], x[1])); }, inputs);
  check_tangents(
      [](const Inputs& x) {
        return tfe::where(tfe::less(x[0], x[1]), tfe::exp(x[1]), tfe::relu(tfe::log(x[0])));
      },
      inputs);
}

TEST_CASE("products, reductions, movement and layers have tangents") {
  const Inputs pair = {noise({2, 3}, 1), noise({2, 3}, 2)};
  const auto labels = tfe::tensor<int>({2, 0});
  check_tangents([](const Inputs& x) { return tfe::matmul(x[0], tfe::transpose(x[1])); }, pair);
  check_tangents([](const Inputs& x) { return tfe::prod(x[0], {.axes = 1}) * tfe::max(x[1]); },
                 pair);
  check_tangents([](const Inputs& x) { return tfe::concat({x[0], x[1], x[0]}); }, pair);
  check_tangents([](const Inputs& x) { return tfe::log_softmax(x[0]) * tfe::softmax(x[1]); }, pair);
  check_tangents([&](const Inputs& x) { return tfe::cross_entropy(x[0] * x[1], labels); }, pair);
  check_tangents([](const Inputs& x) { return tfe::cross_entropy(x[0], x[1]); }, pair);
  check_tangents([&](const Inputs& x) { return tfe::gather(x[0] + x[1], labels, {.axis = 1}); },
                 pair);
  check_tangents([](const Inputs& x) { return tfe::max_pool(tfe::conv2d(x[0], x[1])); },
                 {noise({1, 3, 3, 2}, 3), noise({2, 2, 2, 2}, 4)});
}

TEST_CASE("users' ops and mapped lambdas have tangents") {
  const Inputs pair = {noise({2, 3}, 1), noise({3}, 2)};
  check_tangents([](const Inputs& x) { return tfe::call<Softsign>(x[0] * x[1]); }, pair);
  check_tangents([](const Inputs& x) { return tfe::call<IncrementWithRule>(x[0] * x[1]); }, pair);
  double factor = 0;
  const auto scaled = [&factor](auto a, auto b) { return factor * a * a * b; };
  const Function f = [&](const Inputs& x) {
    factor = 3;
    auto y = tfe::map(scaled, x[0], x[1]);
    factor = 0;
    return y;
  };
  check_tangents(f, pair);
  check_tangents(f, {pair[0], noise({2, 3}, 3)});
}

TEST_CASE("an op without a rule runs, and fails only those who ask for its tangent") {
  const Tensor x = scalar(1);
  const ForwardAccumulator accumulator(x, x);
  CHECK(only(tfe::call<Increment>(x) * x) == 2);
  check_fails(accumulator.jvp(tfe::call<Increment>(x) * x), Code::NotFound,
              "Increment: in its tangent, there is no rule");
  CHECK(only(accumulator.jvp(tfe::stop_gradient(tfe::call<Increment>(x)) * x)) == 2);
}

TEST_CASE("tangents are right at singular points") {
  const Inputs x = {vector_of({0, 1})};
  const Inputs ones = {vector_of({1, 1})};
  const auto slope_of = [&](const Function& f) -> Function {
    return [f, &ones](const Inputs& at) { return tangent_along(f, at, ones); };
  };
  // The exponent is a vector or is broadcast, and a constant or not.
  const Tensor two = GENERATE(scalar(2), vector_of({2, 2}));
  const Function power = [&](const Inputs& at) { return tfe::pow(at[0], two); };
  CHECK(elements(slope_of(power)(x)) == Doubles{0, 2});
  CHECK(elements(slope_of(slope_of(power))(x)) == Doubles{2, 2});
  CHECK(elements(tangent_along([](const Inputs& at) { return tfe::pow(at[0], at[1]); }, {x[0], two},
                               {ones[0], two})) == Doubles{0, 2});

  const Function guarded = [&](const Inputs& at) {
    return tfe::where(tfe::greater(at[0], 0), tfe::log(at[0]) + two / at[0], 0);
  };
  CHECK(elements(slope_of(guarded)(x)) == Doubles{0, -1});
  CHECK(elements(slope_of(slope_of(guarded))(x)) == Doubles{0, 3});
  const Function root = [](const Inputs& at) { return tfe::sqrt(at[0]); };
  CHECK(elements(tangent_along(root, x, {vector_of({0, 1})})) == Doubles{0, 0.5});
}

TEST_CASE("complex tangents are not conjugated, and casts convert them") {
  using Z = std::complex<double>;
  const Z at(0.3, -0.8);
  const Z along(2, 1);
  const auto z = tfe::full<Z>({1, 1}, at);
  const ForwardAccumulator accumulator(z, tfe::full<Z>({1, 1}, along));
  const auto error = [&](const auto& y, Z expected) {
    return std::abs(only(accumulator.jvp(y)) - expected);
  };
  CHECK(error(z * z + z, (2.0 * at + 1.0) * along) < 1e-12);
  CHECK(error(tfe::matmul(z, tfe::exp(z)), (1.0 + at) * std::exp(at) * along) < 1e-12);
  CHECK(error(tfe::tanh(z), along / std::pow(std::cosh(at), 2)) < 1e-12);
  CHECK(error(tfe::conj(z), std::conj(along)) == 0);
  CHECK(only(accumulator.jvp(tfe::cast<float>(z))) == 2);
}

TEST_CASE("every read of a watched variable has its tangent") {
  const auto w = tfe::unwrap(tfe::variable(scalar(3)));
  const ForwardAccumulator accumulator(w, scalar(10));
  const auto before = w * w;
  REQUIRE(w.assign_add(1.0));
  CHECK(only(accumulator.jvp(w)) == 10);
  CHECK(only(accumulator.jvp(before)) == 60);
  CHECK(only(accumulator.jvp(w * w)) == 80);
  REQUIRE(w.assign(vector_of({1, 2})));
  check_invalid(accumulator.jvp(w.read()), "shape [2] has a tangent of shape []");
}

TEST_CASE("an outer accumulator sees an inner one's tangents, never the reverse") {
  const Tensor x = scalar(2);
  const ForwardAccumulator outer(x, scalar(1));
  const ForwardAccumulator inner(x, scalar(1));
  const auto y = x * x * x;
  CHECK(only(outer.jvp(y)) == 12);
  CHECK(only(outer.jvp(inner.jvp(y))) == 12);
  check_invalid(inner.jvp(outer.jvp(y)), "no tangent");
}

TEST_CASE("an accumulator and a tape differentiate each other, whichever is the older") {
  const Tensor x = scalar(2);
  tfe::GradientTape older({.persistent = true});
  const ForwardAccumulator accumulator(x, scalar(10));
  tfe::GradientTape newer({.persistent = true});
  older.watch(x);
  newer.watch(x);
  // The rule of exp uses its output, and that of map its partial derivatives.
  const auto y = tfe::exp(x - 2.0) + tfe::map([](auto a) { return a * a * a; }, x);
  for (tfe::GradientTape* tape : {&newer, &older}) {
    CHECK(only(accumulator.jvp(tape->gradient(y, x))) == 130);
    CHECK(only(tape->gradient(accumulator.jvp(y), x)) == 130);
  }
}

TEST_CASE("accumulators and tapes may end in any order") {
  const Tensor x = scalar(2);
  std::optional<ForwardAccumulator> first(std::in_place, x, x);
  std::optional<tfe::GradientTape> tape(std::in_place);
  const ForwardAccumulator second(x, scalar(1));
  first.reset();
  tape->watch(x);
  CHECK(only(tape->gradient(second.jvp(x * x), x)) == 2);
  tape.reset();
  CHECK(only(second.jvp(x * x)) == 4);
}

TEST_CASE("a tangent goes to the device that its tensor goes to") {
  const tfe::Context<tfe::Cpu> other({.threads = 1});
  const Tensor x = scalar(3);
  const ForwardAccumulator accumulator(x, scalar(10));
  const auto y = tfe::square(tfe::copy_to(x, other.device<tfe::Cpu>()));
  CHECK(only(accumulator.jvp(y) + y) == 69);
}

TEST_CASE("accumulators let go of tensors that nobody else holds, and keep the others") {
  const double one = 1;
  int released = 0;
  ForwardAccumulator outer;
  ForwardAccumulator inner;
  const Tensor x = scalar(1);
  {
    const Tensor dropped = scalar(0);
    REQUIRE(outer.watch(std::tuple(x, dropped), std::tuple(x, lent_scalar(one, released))));
    REQUIRE(inner.watch(std::tuple(x, dropped), std::tuple(x, lent_scalar(one, released))));
  }
  tfe::Result<Tensor> total = x;
  for (int i = 0; i < 1000; ++i) total = std::move(total) + x;
  CHECK(released == 2);
  CHECK(only(outer.jvp(total)) == 1001);
  CHECK(only(inner.jvp(total)) == 1001);
}

}  // namespace forward_test

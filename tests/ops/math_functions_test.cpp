#include <climits>
#include <complex>
#include <tfe/all_ops.hpp>

#include "support/gradients.hpp"

namespace math_functions_test {

using namespace test;

namespace {

using Complexes = std::vector<tfe::complex128>;
using UnaryFunction = std::function<tfe::Result<Tensor>(const Tensor&)>;
using ComplexTensor = tfe::TensorHandle<tfe::complex128>;
using ComplexFunction = std::function<tfe::Result<ComplexTensor>(const ComplexTensor&)>;

/// Checks two orders of derivatives in [low, high).
void check_unary(const UnaryFunction& f, double low = -3, double high = 3,
                 tfe::Location caller = tfe::Location::current()) {
  INFO("the check at line " << caller.line());
  CHECK_THAT(check_gradients(f, noise({9}, 1, low, high)), IsOk());
}

/// Checks two orders of derivatives by the real and imaginary parts, in all four quadrants.
void check_complex(const ComplexFunction& f, tfe::Location caller = tfe::Location::current()) {
  const Function mixed = [&](const Inputs& parts) {
    const auto z = f(tfe::unwrap(tfe::make_complex(parts[0], parts[1])));
    return tfe::real(z) - tfe::imag(z) * 0.7;
  };
  INFO("the check at line " << caller.line());
  CHECK_THAT(check_gradients(mixed, Inputs{tfe::unwrap(tfe::tensor<double>({0.3, -0.8})),
                                           tfe::unwrap(tfe::tensor<double>({{0.6}, {-0.4}}))}),
             IsOk());
}

/// Checks `f` of complex numbers against `reference`, and its derivatives.
void check_analytic(const ComplexFunction& f, tfe::complex128 (*reference)(const tfe::complex128&),
                    tfe::Location caller = tfe::Location::current()) {
  INFO("the check at line " << caller.line());
  for (const tfe::complex128 z : Complexes{{0.2, 0.1}, {-1.5, 2}, {-0.3, -0.7}, {2, 0}}) {
    CHECK(std::abs(only(f(tfe::unwrap(tfe::full({}, z)))) - reference(z)) < 1e-14);
  }
  check_complex(f, caller);
}

Doubles slopes(const UnaryFunction& f, const Doubles& at) {
  const Tensor x = tfe::unwrap(tfe::tensor(at));
  tfe::GradientTape tape;
  tape.watch(x);
  return elements(tape.gradient(tfe::sum(f(x)), x));
}

}  // namespace

TEST_CASE("the real functions have two orders of gradients") {
  check_unary([](const Tensor& x) { return tfe::sin(x) + 2 * tfe::cos(x) + tfe::atan(x); });
  check_unary([](const Tensor& x) { return tfe::tan(x) + tfe::asin(x) * tfe::acos(x); }, -0.8, 0.8);
  check_unary([](const Tensor& x) { return tfe::sinh(x) / tfe::cosh(x) + tfe::asinh(x); });
  check_unary([](const Tensor& x) { return tfe::acosh(x + 2) + tfe::atanh(x); }, -0.8, 0.8);
  check_unary([](const Tensor& x) { return tfe::expm1(x) * tfe::log1p(x); }, -0.5, 1);
  check_unary([](const Tensor& x) { return tfe::rsqrt(x) + tfe::reciprocal(x); }, 0.5, 3);
  check_unary([](const Tensor& x) { return tfe::erf(x) * tfe::erfc(x) + tfe::erfinv(x / 4); });
  check_unary([](const Tensor& x) { return tfe::lgamma(x) + tfe::digamma(x); }, 0.5, 20);
  check_unary([](const Tensor& x) { return tfe::lgamma(x) + tfe::digamma(x); }, -2.7, -2.3);
}

TEST_CASE("the activations have two orders of gradients") {
  check_unary([](const Tensor& x) { return tfe::relu6(x); }, -4, 10);
  check_unary([](const Tensor& x) { return tfe::leaky_relu(x, {.alpha = -0.3}); });
  check_unary([](const Tensor& x) { return tfe::elu(x); });
  check_unary([](const Tensor& x) { return tfe::selu(x); });
  check_unary([](const Tensor& x) { return tfe::softplus(x); });
  check_unary([](const Tensor& x) { return tfe::softsign(x); });
  check_unary([](const Tensor& x) { return tfe::gelu(x); });
  check_unary([](const Tensor& x) { return tfe::gelu(x, {.approximate = true}); });
}

TEST_CASE("the functions of several operands have two orders of gradients through broadcasting") {
  const Inputs inputs = {noise({2, 3}, 1, -3, 3), noise({3}, 2, 0.5, 2)};
  CHECK_THAT(check_gradients([](const Inputs& x) { return tfe::atan2(x[0], x[1]); }, inputs),
             IsOk());
  CHECK_THAT(
      check_gradients([](const Inputs& x) { return tfe::squared_difference(x[0], x[1]); }, inputs),
      IsOk());
  CHECK_THAT(
      check_gradients([](const Inputs& x) { return tfe::divide_no_nan(x[0], x[1]); }, inputs),
      IsOk());
  CHECK_THAT(check_gradients([](const Inputs& x) { return tfe::xlogy(x[0], x[1]); }, inputs),
             IsOk());
  CHECK_THAT(check_gradients([](const Inputs& x) { return tfe::xlog1py(x[0], x[1]); }, inputs),
             IsOk());
  CHECK_THAT(check_gradients([](const Inputs& x) { return tfe::fmod(x[0], x[1]); }, inputs),
             IsOk());
  CHECK_THAT(
      check_gradients([](const Inputs& x) { return tfe::clip(x[0], -1 * x[1], x[1]); }, inputs),
      IsOk());
  CHECK_THAT(
      check_gradients([](const Inputs& x) { return tfe::add_n({x[0], x[0], x[0]}); }, inputs),
      IsOk());
}

TEST_CASE("the analytic functions take complex numbers") {
  using Z = const ComplexTensor&;
  using Number = const tfe::complex128&;
  check_analytic([](Z z) { return tfe::sin(z); }, [](Number z) { return std::sin(z); });
  check_analytic([](Z z) { return tfe::cos(z); }, [](Number z) { return std::cos(z); });
  check_analytic([](Z z) { return tfe::tan(z); }, [](Number z) { return std::tan(z); });
  check_analytic([](Z z) { return tfe::asin(z); }, [](Number z) { return std::asin(z); });
  check_analytic([](Z z) { return tfe::acos(z); }, [](Number z) { return std::acos(z); });
  check_analytic([](Z z) { return tfe::atan(z); }, [](Number z) { return std::atan(z); });
  check_analytic([](Z z) { return tfe::sinh(z); }, [](Number z) { return std::sinh(z); });
  check_analytic([](Z z) { return tfe::cosh(z); }, [](Number z) { return std::cosh(z); });
  check_analytic([](Z z) { return tfe::asinh(z); }, [](Number z) { return std::asinh(z); });
  check_analytic([](Z z) { return tfe::acosh(z); }, [](Number z) { return std::acosh(z); });
  check_analytic([](Z z) { return tfe::atanh(z); }, [](Number z) { return std::atanh(z); });
  check_analytic([](Z z) { return tfe::expm1(z); }, [](Number z) { return std::exp(z) - 1.0; });
  check_analytic([](Z z) { return tfe::log1p(z); }, [](Number z) { return std::log(z + 1.0); });
  check_analytic([](Z z) { return tfe::rsqrt(z); }, [](Number z) { return std::pow(z, -0.5); });
  const tfe::complex128 tiny(1e-20, -3e-20);
  CHECK(std::abs(only(tfe::expm1(tfe::full({}, tiny))) - tiny) < 1e-35);
  CHECK(std::abs(only(tfe::log1p(tfe::full({}, tiny))) - tiny) < 1e-35);
}

TEST_CASE("complex numbers come apart and go together, with gradients") {
  using Z = const ComplexTensor&;
  const auto z = tfe::make_complex(tfe::tensor<double>({3, 0}), tfe::tensor<double>({-4, 0}));
  CHECK_THAT(flat(tfe::abs(z)), AllEqual(Doubles{5, 0}));
  CHECK_THAT(flat(tfe::sign(z)), AllEqual(Complexes{{0.6, -0.8}, 0}));
  CHECK_THAT(flat(tfe::squared_difference(z, 3)), AllEqual(Complexes{16, 9}));
  CHECK_THAT(flat(tfe::real(tfe::imag(z))), AllEqual(Doubles{-4, 0}));
  CHECK_THAT(flat(tfe::imag(tfe::real(z))), AllEqual(Doubles{0, 0}));
  check_complex([](Z x) { return tfe::make_complex(tfe::abs(x), tfe::angle(x)); });
  check_complex([](Z x) { return tfe::sign(x); });
  check_complex([](Z x) { return tfe::squared_difference(x, x * x); });
  check_complex([](Z x) { return tfe::xlogy(x, x * x) + tfe::xlog1py(x, x); });
  check_complex([](Z x) { return tfe::divide_no_nan(x, x + 2); });
}

TEST_CASE("singular points give the documented gradients") {
  CHECK(slopes([](const Tensor& x) { return tfe::xlogy(x, x); }, {0, 1}) == Doubles{0, 1});
  CHECK(slopes([](const Tensor& x) { return tfe::divide_no_nan(1, x); }, {0}) == Doubles{0});
  CHECK(slopes([](const Tensor& x) { return tfe::atan2(x, x); }, {0}) == Doubles{0});
  CHECK(slopes([](const Tensor& x) { return tfe::clip(x, 0, 1); }, {0, 1, 2}) == Doubles{1, 1, 0});
  CHECK(slopes([](const Tensor& x) { return tfe::relu6(x); }, {0, 1, 6}) == Doubles{0, 1, 0});
  CHECK(slopes([](const Tensor& x) { return tfe::abs(tfe::make_complex(x, x)); }, {0}) ==
        Doubles{0});
  CHECK(slopes([](const Tensor& x) { return tfe::where(tfe::less(x, 1), tfe::asin(x), 0); },
               {1, 2}) == Doubles{0, 0});
}

TEST_CASE("gelu has its known values, and activations have their limits") {
  const auto x = tfe::tensor<double>({-1, 0, 2});
  CHECK_THAT(flat(tfe::gelu(x)), AllClose(Doubles{-0.15865525393145705, 0, 1.9544997361036416},
                                          {.rtol = 5e-16, .atol = 5e-16}));
  CHECK_THAT(
      flat(tfe::gelu(x, {.approximate = true})),
      AllClose(Doubles{-0.1588080093917233, 0, 1.954597694087775}, {.rtol = 5e-16, .atol = 5e-16}));
  const auto huge = tfe::tensor<float>({-infinity, -1e30F, 1e30F, infinity});
  CHECK_THAT(flat(tfe::softplus(huge)), AllEqual(Floats{0, 0, 1e30F, infinity}));
  CHECK_THAT(flat(tfe::softsign(huge)), AllEqual(Floats{-1, -1, 1, 1}));
  for (const bool approximate : {false, true}) {
    CHECK_THAT(flat(tfe::gelu(huge, {approximate})), AllEqual(Floats{0, 0, 1e30F, infinity}));
    CHECK(std::isnan(only(tfe::gelu(tfe::tensor<float>(not_a_number), {approximate}))));
    CHECK(slopes([&](const Tensor& a) { return tfe::gelu(a, {approximate}); },
                 {-HUGE_VAL, -1e200, 1e200, HUGE_VAL}) == Doubles{0, 0, 1, 1});
  }
}

TEST_CASE("rounding goes to even, and clipping broadcasts") {
  CHECK_THAT(flat(tfe::round(tfe::tensor<float>({-2.5, 0.5, 1.5}))), AllEqual(Floats{-2, 0, 2}));
  CHECK_THAT(flat(tfe::round(tfe::tensor<int>({INT_MAX, -3}))), AllEqual(Int32s{INT_MAX, -3}));
  CHECK_THAT(flat(tfe::floor(tfe::tensor<float>({-0.5, 1.5}))), AllEqual(Floats{-1, 1}));
  CHECK_THAT(flat(tfe::ceil(tfe::tensor<float>({-1.5, 0.5}))), AllEqual(Floats{-1, 1}));
  CHECK_THAT(flat(tfe::truncate_divide(tfe::tensor<float>({-7, 7}), 2)), AllEqual(Floats{-3, 3}));
  // The quotient is 170.67, which as a bfloat16 would be 171.
  CHECK(only(tfe::cast<int>(tfe::truncate_divide(tfe::full<tfe::bfloat16>({}, 512), 3))) == 170);
  CHECK_THAT(flat(tfe::clip(tfe::range(4), 1, tfe::tensor<int>({{2}, {0}}))),
             AllEqual(Int32s{1, 1, 2, 2, 1, 1, 1, 1}));
  CHECK(std::isnan(only(tfe::clip(tfe::tensor<float>(not_a_number), 0, 1))));
  CHECK(only(tfe::is_inf(tfe::tensor<float>(-infinity))));
}

TEST_CASE("shifts and remainders are defined for every integer") {
  const auto counts = tfe::tensor<int>({-5, 1, 31, 99});
  CHECK_THAT(flat(tfe::left_shift(-3, counts)), AllEqual(Int32s{-3, -6, INT_MIN, INT_MIN}));
  CHECK_THAT(flat(tfe::right_shift(-4, counts)), AllEqual(Int32s{-4, -2, -1, -1}));
  CHECK(only(tfe::left_shift(tfe::tensor<std::uint8_t>(3), 200)) == 128);
  CHECK_THAT(flat(tfe::bitwise_xor(tfe::bitwise_or(counts, 2), tfe::bitwise_and(counts, 1))),
             AllEqual(Int32s{-6, 2, 30, 98}));
  CHECK(only(tfe::invert(tfe::tensor<std::uint8_t>(1))) == 254);
  CHECK(only(tfe::fmod(tfe::tensor<int>(INT_MIN), -1)) == 0);
}

TEST_CASE("composed elementwise ops blame their caller") {
  const auto x = tfe::tensor<int>({2, 0});
  const auto longer = tfe::zeros<int>({3});
  check_invalid(tfe::reciprocal(x), "Reciprocal: integer division by zero");
  check_invalid(tfe::truncate_divide(1, x), "TruncateDiv: integer division by zero");
  check_invalid(tfe::fmod(1, x), "TruncateMod: integer division by zero");
  check_invalid(tfe::clip(x, longer, 1), "ClipByValue: shapes [2] and [3] don't broadcast");
  check_invalid(tfe::add_n({x, longer}), "AddN: the tensors must have one shape, got [2] and [3]");
  check_invalid(tfe::add_n(Inputs{}), "AddN: it needs at least one tensor");
  check_invalid(tfe::call<tfe::ops::Select>(tfe::equal(x, 0), longer, longer),
                "match the shape [3] or its first axis, got [2]");
  check_invalid(tfe::call<tfe::ops::Select>(tfe::equal(x, 0), x, longer), "one shape");
}

TEST_CASE("a stated output dtype must be the one that the input implies") {
  const tfe::Op<tfe::ops::Real> to_double({.output = tfe::DType::Float64});
  CHECK(only(to_double(tfe::ones<tfe::complex128>({}))) == 1);
  check_invalid(to_double(tfe::ones<tfe::complex64>({})), "Tout must be float32");
}

TEST_CASE("clip limits a complex number's parts apart") {
  using tfe::complex64;
  CHECK_THAT(
      tfe::clip(tfe::tensor<complex64>({complex64(5, -5)}), complex64(0, -1), complex64(2, 3)),
      AllEqual({complex64(2, -1)}));
}

}  // namespace math_functions_test

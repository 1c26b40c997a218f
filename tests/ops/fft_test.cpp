#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <tfe/signal.hpp>
#include <tfe/testing.hpp>
#include <utility>
#include <vector>

#include "support/tensors.hpp"

namespace fft_test {

namespace {

using namespace tfe::testing;
using test::check_invalid;
using test::elements;
using test::noise;
using tfe::complex128;
using Real = tfe::TensorHandle<double>;
using Spectrum = tfe::Result<tfe::TensorHandle<complex128>>;

Spectrum complex_noise(const tfe::Shape& shape) {
  return tfe::make_complex(noise(shape, 1), noise(shape, 2));
}

/// Bin `k` of the transform of `n` points, by its definition.
complex128 naive_bin(const complex128* x, std::int64_t n, std::int64_t k) {
  complex128 sum;
  for (std::int64_t j = 0; j < n; ++j) {
    const double turns = static_cast<double>(j * k % n) / static_cast<double>(n);
    sum += x[j] * std::polar(1.0, -2 * std::numbers::pi * turns);
  }
  return sum;
}

double relative_error(const Spectrum& actual, const Spectrum& expected) {
  REQUIRE_THAT(actual, HasShape(expected->shape()));
  const auto energy = [](const Spectrum& z) {
    return test::only(tfe::sum(tfe::square(tfe::abs(z))));
  };
  return std::sqrt(energy(actual - expected) / energy(expected));
}

/// The first `count` entries along the last axis.
template <class X>
auto first_along_last(const X& x, std::int64_t count) {
  tfe::Shape end = tfe::unwrap(tfe::identity(x)).shape();
  end[end.rank() - 1] = count;
  const auto rank = static_cast<std::size_t>(end.rank());
  return tfe::strided_slice(x, test::Int64s(rank, 0), end, test::Int64s(rank, 1));
}

tfe::Result<Real> parts_of(const Spectrum& z) { return tfe::concat({tfe::real(z), tfe::imag(z)}); }

}  // namespace

TEST_CASE("fft follows its definition and ifft undoes it, whatever the length's factors") {
  // Past 31 a prime factor takes Bluestein's method, and past 16384 a length is split.
  const std::int64_t n = GENERATE(1, 2, 3, 7, 31, 37, 41, 53, 74, 120, 1009, 8209, 17325);
  INFO("length " << n);
  const Spectrum x = complex_noise({2, n});
  const Spectrum y = tfe::fft(x);
  const auto xs = tfe::unwrap(tfe::values(x));
  const auto ys = tfe::unwrap(tfe::values(y));
  for (std::int64_t k = n - 1; k >= 0; k -= n < 200 ? 1 : n / 3 + 1) {
    CHECK(std::abs(ys.data()[n + k] - naive_bin(xs.data() + n, n, k)) < 1e-11);
  }
  CHECK(relative_error(tfe::ifft(y), x) < 1e-14);
  CHECK(relative_error(tfe::cast<complex128>(tfe::fft(tfe::cast<tfe::complex64>(x))), y) < 5e-7);
}

TEST_CASE("rfft is the first half of fft, and irfft undoes it") {
  const std::int64_t n = GENERATE(1, 2, 3, 4, 6, 15, 16, 37, 74, 1000);
  INFO("length " << n);
  const Real x = noise({3, n});
  const Spectrum half = tfe::rfft(x);
  CHECK(relative_error(half, first_along_last(tfe::fft(x), n / 2 + 1)) < 1e-14);
  CHECK_THAT(tfe::irfft(half, {.length = n}), AllClose(x));
}

TEST_CASE("irfft assumes an even length, and ignores what no real signal has") {
  const auto z = tfe::tensor<complex128>(std::vector<complex128>{{4, 9}, {0, -2}, {0, 9}}, {3});
  CHECK_THAT(tfe::irfft(z), AllClose(tfe::tensor<double>({1, 2, 1, 0})));
}

TEST_CASE("a transform of several axes is one along each") {
  const Spectrum z = complex_noise({2, 3, 37, 4});
  const Spectrum planes = tfe::fft(tfe::fft(z), {.axis = -2});
  const Spectrum volumes = tfe::fft(planes, {.axis = 1});
  CHECK_THAT(tfe::fft2(z), AllClose(planes));
  CHECK_THAT(tfe::fftn(z, {{3, 37, 4}}), AllClose(volumes));
  CHECK_THAT(tfe::ifft2(planes), AllClose(z));
  CHECK_THAT(tfe::ifftn(volumes, {{3, 37, 4}}), AllClose(z));

  const Real x = noise({3, 5, 6});
  CHECK_THAT(tfe::rfft2(x), AllClose(first_along_last(tfe::fft2(x), 4)));
  CHECK_THAT(tfe::rfftn(x), AllClose(first_along_last(tfe::fftn(x), 4)));
  CHECK_THAT(tfe::irfft2(tfe::rfft2(x)), AllClose(x));
  CHECK_THAT(tfe::irfftn(tfe::rfftn(x)), AllClose(x));
  CHECK_THAT(tfe::fftn(x, {{6}}), AllEqual(tfe::fft(x)));
  CHECK_THAT(tfe::fftn(x, {{5, 6}}), AllEqual(tfe::fft2(x)));
}

TEST_CASE("a length cuts the input or pads it with zeros") {
  const Real x = noise({3, 6});
  CHECK_THAT(tfe::fft(x, {.length = 4}), AllEqual(tfe::fft(first_along_last(x, 4))));
  CHECK_THAT(tfe::rfft(x, {.length = 5, .axis = 0}),
             AllEqual(tfe::rfft(tfe::pad(x, {0, 2, 0, 0}), {.axis = 0})));
  CHECK_THAT(tfe::rfft2(x, {{4, 5}}),
             AllEqual(tfe::rfft2(tfe::pad(first_along_last(x, 5), {0, 1, 0, 0}))));
  const Spectrum z = complex_noise({3});
  CHECK_THAT(tfe::irfft(z, {.length = 8}), AllEqual(tfe::irfft(tfe::pad(z, {0, 2}))));
}

TEST_CASE("transforms take empty tensors") {
  const Real none = noise({2, 0});
  CHECK_THAT(tfe::ifft2(none), HasShape({2, 0}));
  CHECK_THAT(tfe::rfft(none), HasShape({2, 0}));
  CHECK_THAT(tfe::rfft(none, {.axis = 0}), HasShape({2, 0}));
  CHECK_THAT(tfe::irfft(complex_noise({1})), HasShape({0}));
  CHECK_THAT(tfe::call<tfe::ops::RFFT>({{4}}, none), AllEqual(tfe::zeros<complex128>({2, 3})));

  const Real x = noise({3});
  tfe::GradientTape tape;
  tape.watch(x);
  CHECK_THAT(tape.gradient(tfe::real(tfe::call<tfe::ops::RFFT>({{0}}, x)), x),
             AllEqual(tfe::zeros_like(x)));
}

TEMPLATE_TEST_CASE("complex transforms have gradients", "", tfe::ops::FFT, tfe::ops::IFFT,
                   tfe::ops::FFT2D, tfe::ops::IFFT2D, tfe::ops::FFT3D, tfe::ops::IFFT3D) {
  const auto f = [](const Real& re, const Real& im) {
    return parts_of(tfe::call<TestType>(tfe::make_complex(re, im)));
  };
  CHECK_THAT(check_gradients(f, noise({2, 2, 3}), noise({2, 2, 3}, 2)), IsOk());
}

TEMPLATE_TEST_CASE("real transforms have gradients, zero where the input is cut", "",
                   (std::pair<tfe::ops::RFFT, tfe::ops::IRFFT>),
                   (std::pair<tfe::ops::RFFT2D, tfe::ops::IRFFT2D>),
                   (std::pair<tfe::ops::RFFT3D, tfe::ops::IRFFT3D>)) {
  using Forward = typename TestType::first_type;
  using Inverse = typename TestType::second_type;
  const test::Int64s all = {2, 3, GENERATE(1, 3, 4)};
  const tfe::Ints lengths = test::Int64s(all.end() - Forward::axes, all.end());
  const auto forward = [&](const Real& x) { return parts_of(tfe::call<Forward>({lengths}, x)); };
  CHECK_THAT(check_gradients(forward, noise({2, 3, 4})), IsOk());
  // The spectrum is no real signal's, so that the parts which are ignored get checked too.
  const auto inverse = [&](const Real& re, const Real& im) {
    return tfe::call<Inverse>({lengths}, tfe::make_complex(re, im));
  };
  CHECK_THAT(check_gradients(inverse, noise({2, 3, 3}), noise({2, 3, 3}, 2)), IsOk());
}

TEST_CASE("transforms give the same bits on any number of threads") {
  const auto x = noise<float>({300, 2 * 67});
  const auto on_threads = [&](int threads) {
    const tfe::Context<tfe::Cpu> context({.threads = threads});
    return elements(tfe::rfft2(tfe::copy_to(x, context.device<tfe::Cpu>())));
  };
  const bool same = on_threads(1) == on_threads(3);
  CHECK(same);
}

TEST_CASE("transforms say what is wrong") {
  const Real x = noise({2, 4});
  check_invalid(tfe::fft2(noise({4})), "the input must have 2 or more axes, got shape [4]");
  check_invalid(tfe::fftn(noise({})), "the input must have 1 or more axes");
  check_invalid(tfe::fftn(noise({1, 1, 1, 1})), "at most 3 axes, got shape [1,1,1,1]");
  check_invalid(tfe::fft(x, {.axis = 2}), "axis 2 is out of range");
  check_invalid(tfe::rfft(x, {.length = -1}), "lengths from 0 to 2147483647, got [-1]");
  check_invalid(tfe::fft(x, {.length = INT64_MAX}), "lengths from 0 to 2147483647");
  check_invalid(tfe::rfft2(x, {{4}}), "it takes 2 lengths");
  check_invalid(tfe::call<tfe::ops::RFFT>({{5}}, x), "at least [5], got shape [2,4]");
  check_invalid(tfe::call<tfe::ops::RFFT>({{4}, tfe::DType::Complex64}, x),
                "a float64 input gives complex128, but complex64 was asked for");
}

}  // namespace fft_test

#pragma once

// `tfe::math` on xsimd batches.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "tfe/cpu/simd.hpp"
#include "tfe/math/functions.hpp"
#include "tfe/math/special.hpp"
#include "tfe/math/trigonometric.hpp"

namespace tfe::detail {

/// The scalar function on each lane.
template <class Function, class T, class... Rest>
[[gnu::noinline]] xsimd::batch<T> lane_by_lane(xsimd::batch<T> first, Rest... rest) {
  auto lanes = Simd<T>::spill(first);
  [&](const auto&... others) {
    for (std::size_t i = 0; i < lanes.size(); ++i)
      lanes[i] = Function::scalar(lanes[i], others[i]...);
  }(Simd<T>::spill(rest)...);
  return Simd<T>::load(lanes.data());
}

/// `fast`, with the scalar function's result in the rare lanes where xsimd's is wrong.
template <class Function, class T>
xsimd::batch<T> mended(xsimd::batch<T> fast, xsimd::batch<T> x, xsimd::batch_bool<T> doubtful) {
  if (xsimd::none(doubtful)) [[likely]]
    return fast;
  return xsimd::select(doubtful, lane_by_lane<Function>(x), fast);
}

/// `fast(x)`, for the functions in which xsimd casts a multiple of x to an integer. For doubles
/// that is a C++ cast, undefined for NaN and huge numbers, so those lanes are kept from it.
template <class Function, class T>
xsimd::batch<T> within_integers(xsimd::batch<T> x, auto fast) {
  if constexpr (std::is_same_v<T, float>) {
    return fast(x);
  } else {
    const auto castable = xsimd::abs(x) < xsimd::batch<T>(1e15);
    return mended<Function>(fast(xsimd::select(castable, x, xsimd::batch<T>(0))), x, ~castable);
  }
}

/// xsimd's exponentials give infinity a little before the true result overflows.
template <class T>
xsimd::batch_bool<T> near_overflow(xsimd::batch<T> x) {
  const xsimd::batch<T> start(std::is_same_v<T, float> ? 88 : 709);
  return x > start && x < start + 1;
}

// A function with no overload here runs lane by lane. `pow` is one: xsimd's loses digits in
// proportion to the logarithm of its result. Its `erfc` is 30 units out in the tail, and its
// `acosh` is not NaN for large negative numbers.
auto vectorized(fn::Abs /*function*/, auto x) { return xsimd::abs(x); }
auto vectorized(fn::Log1p /*function*/, auto x) { return xsimd::log1p(x); }
auto vectorized(fn::Sqrt /*function*/, auto x) { return xsimd::sqrt(x); }
#if defined(__aarch64__)
// xsimd 8 refines an estimate here, which gives NaN for infinity.
inline xsimd::batch<float> vectorized(fn::Sqrt /*function*/, xsimd::batch<float> x) {
  return vsqrtq_f32(x);
}
#endif
auto vectorized(fn::Sin /*function*/, auto x) {
  return within_integers<fn::Sin>(x, [](auto y) { return xsimd::sin(y); });
}
auto vectorized(fn::Cos /*function*/, auto x) {
  return within_integers<fn::Cos>(x, [](auto y) { return xsimd::cos(y); });
}
auto vectorized(fn::Floor /*function*/, auto x) {
  return within_integers<fn::Floor>(x, [](auto y) { return xsimd::floor(y); });
}
auto vectorized(fn::Tan /*function*/, auto x) {
  return within_integers<fn::Tan>(x, [](auto y) { return xsimd::tan(y); });
}
auto vectorized(fn::Asin /*function*/, auto x) { return xsimd::asin(x); }
auto vectorized(fn::Acos /*function*/, auto x) { return xsimd::acos(x); }
auto vectorized(fn::Atan /*function*/, auto x) { return xsimd::atan(x); }
auto vectorized(fn::Sinh /*function*/, auto x) {
  return within_integers<fn::Sinh>(x, [](auto y) { return xsimd::sinh(y); });
}
auto vectorized(fn::Cosh /*function*/, auto x) {
  return within_integers<fn::Cosh>(x, [](auto y) { return xsimd::cosh(y); });
}
auto vectorized(fn::Asinh /*function*/, auto x) { return xsimd::asinh(x); }
auto vectorized(fn::Atanh /*function*/, auto x) { return xsimd::atanh(x); }
auto vectorized(fn::Ceil /*function*/, auto x) {
  return within_integers<fn::Ceil>(x, [](auto y) { return xsimd::ceil(y); });
}
auto vectorized(fn::Rint /*function*/, auto x) {
  return within_integers<fn::Rint>(x, [](auto y) { return xsimd::nearbyint(y); });
}
auto vectorized(fn::Sigmoid /*function*/, auto x) { return fn::Sigmoid::scalar(x); }

auto vectorized(fn::Expm1 /*function*/, auto x) {
  const auto fast = within_integers<fn::Expm1>(x, [](auto y) { return xsimd::expm1(y); });
  return mended<fn::Expm1>(fast, x, near_overflow(x));
}

template <class T>
xsimd::batch<T> vectorized(fn::Log /*function*/, xsimd::batch<T> x) {
  const auto subnormal = x > 0 && x < std::numeric_limits<T>::min();
  return mended<fn::Log>(xsimd::log(x), x, subnormal);
}

/// The polynomial with these coefficients, from the constant one up.
template <class T>
[[gnu::always_inline]] inline xsimd::batch<T> polynomial(xsimd::batch<T> x, T first, auto... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return xsimd::batch<T>(first);
  } else {
    return xsimd::fma(polynomial<T>(x, rest...), x, xsimd::batch<T>(first));
  }
}

/// An odd function that rises to 1, from `ratio(|x|)`, which is a fit of it up to `end`.
[[gnu::always_inline]] inline xsimd::batch<float> saturating(xsimd::batch<float> x, float end,
                                                             auto ratio) {
  using Batch = xsimd::batch<float>;
  const Batch size = xsimd::abs(x);
  const Batch fit = ratio(size, x * x);
  return xsimd::select(size > Batch(end) || fit > Batch(1), Batch(1), fit) | (x ^ size);
}

// x P(x²) / Q(x²), a minimax fit up to where erf rounds to 1. It is within 4e-7 of the true value,
// relatively. For doubles, xsimd's is 30 units out near zero, and NaN for huge arguments.
[[gnu::always_inline]] inline xsimd::batch<float> vectorized(fn::Erf /*function*/,
                                                             xsimd::batch<float> x) {
  return saturating(x, 3.92F, [](auto size, auto square) {
    return size *
           polynomial(square, 1.12837911F, 0.189720556F, 0.0514987782F, 0.00358119886F,
                      0.000230382968F) /
           polynomial(square, 1.0F, 0.501467884F, 0.112800337F, 0.0144267567F, 0.00105383038F,
                      2.31595823e-5F, -1.1220979e-7F);
  });
}

/// exp(r) for |r| up to ln(2) / 2: a minimax fit.
[[gnu::always_inline]] inline xsimd::batch<float> exp_near_zero(xsimd::batch<float> r) {
  return polynomial(r, 1.0F, 1.0F, 0.499999934F, 0.166665205F, 0.0416683899F, 0.00836873567F,
                    0.00138145599F);
}

/// The same from Taylor's series, with its even and odd terms side by side for a shorter chain.
[[gnu::always_inline]] inline xsimd::batch<double> exp_near_zero(xsimd::batch<double> r) {
  const auto square = r * r;
  const auto even = polynomial(square, 1.0 / 2, 1.0 / 24, 1.0 / 720, 1.0 / 40'320, 1.0 / 3'628'800,
                               1.0 / 479'001'600);
  const auto odd = polynomial(square, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362'880,
                              1.0 / 39'916'800, 1.0 / 6'227'020'800);
  return xsimd::fma(xsimd::fma(odd, r, even), square, r) + 1.0;
}

/// The arguments whose exponential is a normal number, and ln(2) in two parts, the first short
/// enough that its product with an exponent is exact.
template <class T>
struct ExpRange {
  static constexpr T lowest = -87.3365F, highest = 88.7228317F;
  static constexpr T ln2_high = 0.693145752F, ln2_low = 1.42860682e-6F;
};
template <>
struct ExpRange<double> {
  static constexpr double lowest = -708.396418532264, highest = 709.782712893384;
  static constexpr double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
};

// exp(x) = 2^n exp(r). Results that would be subnormal are zero, which also keeps masked softmax
// rows off a slow path. Lanes out of range compute nonsense, and are replaced at the end.
template <class T>
[[gnu::always_inline]] inline xsimd::batch<T> vectorized(fn::Exp /*function*/, xsimd::batch<T> x) {
  using Batch = xsimd::batch<T>;
  using Range = ExpRange<T>;
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using Bits [[gnu::vector_size(sizeof(Batch))]] = Word;
  constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  // Adding this rounds to a whole number, and leaves that in the low bits.
  const Batch rounder(T{3} * static_cast<T>(Word{1} << (fraction_bits - 1)));
  const Batch shifted = xsimd::fma(x, Batch(std::numbers::log2e_v<T>), rounder);
  const Batch n = shifted - rounder;
  const Batch r = xsimd::fma(n, Batch(-Range::ln2_low), xsimd::fma(n, Batch(-Range::ln2_high), x));
  const Bits scaled = std::bit_cast<Bits>(exp_near_zero(r).data) +
                      (std::bit_cast<Bits>(shifted.data) << fraction_bits);
  const Batch bounded = xsimd::select(x <= Batch(Range::highest),
                                      Batch(std::bit_cast<typename Batch::register_type>(scaled)),
                                      x + Batch(std::numeric_limits<T>::infinity()));
  return xsimd::select(x < Batch(Range::lowest), Batch(T{0}), bounded);
}

template <class T>
[[gnu::always_inline]] inline xsimd::batch<T> vectorized(fn::Tanh /*function*/, xsimd::batch<T> x) {
  if constexpr (std::is_same_v<T, double>) {
    return within_integers<fn::Tanh>(x, [](auto y) { return xsimd::tanh(y); });
  } else {
    // A fit of the same kind and accuracy as erf's, and several times as fast as xsimd's.
    return saturating(x, 9.02F, [](auto size, auto square) {
      return size *
             polynomial(square, 1.0F, 0.133826867F, 0.0034974576F, 2.06358218e-5F, 1.33842901e-8F) /
             polynomial(square, 1.0F, 0.467160076F, 0.0258843601F, 3.28851718e-4F, 7.79024901e-7F);
    });
  }
}

template <class T>
struct Carrier<xsimd::batch<T>> {
  using Batch = xsimd::batch<T>;
  static constexpr int level = 2;

  static Batch promote(auto number) { return Batch(static_cast<T>(number)); }

  template <class Function, class... Rest>
  [[gnu::always_inline]] static Batch apply(Batch x, Rest... rest) {
    if constexpr (requires { vectorized(Function{}, x, rest...); }) {
      return vectorized(Function{}, x, rest...);
    } else {
      return lane_by_lane<Function>(x, rest...);
    }
  }

  static Batch select(xsimd::batch_bool<T> condition, Batch if_true, Batch if_false) {
    return xsimd::select(condition, if_true, if_false);
  }
  static Batch select(bool condition, Batch if_true, Batch if_false) {
    return condition ? if_true : if_false;
  }
};

template <class T, class X>
struct ChosenBy<xsimd::batch_bool<T>, X> : std::type_identity<xsimd::batch<T>> {};

}  // namespace tfe::detail

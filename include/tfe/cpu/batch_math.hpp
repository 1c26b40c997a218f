#pragma once

// `tfe::math` on xsimd batches.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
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

// For doubles, xsimd's is 30 units out near zero, and NaN for huge arguments.
inline xsimd::batch<float> vectorized(fn::Erf /*function*/, xsimd::batch<float> x) {
  return xsimd::erf(x);
}

/// x times 2 to the whole number `power`, which is from -250 to 250.
inline xsimd::batch<float> times_power_of_two(xsimd::batch<float> x, xsimd::batch<float> power) {
#if defined(__AVX512F__)
  return _mm512_maskz_scalef_ps(0xffff, x, power);
#else
  // In two steps, since the power alone can be out of a float's range. Adding 2^23 brings a biased
  // exponent to the low bits, from where a shift puts it in place.
  using Batch = xsimd::batch<float>;
  using Bits = std::uint32_t __attribute__((vector_size(sizeof(Batch))));
  const auto two_to = [](Batch biased) {
    return Batch(std::bit_cast<Batch::register_type>(std::bit_cast<Bits>(biased.data) << 23));
  };
  const Batch bias(0x1p23F + 127);
  const Batch half = xsimd::fma(power, Batch(0.5F), bias);
  return x * two_to(half) * two_to(power - (half - bias) + bias);
#endif
}

template <class T>
[[gnu::always_inline]] inline xsimd::batch<T> vectorized(fn::Exp /*function*/, xsimd::batch<T> x) {
  using Batch = xsimd::batch<T>;
  if constexpr (std::is_same_v<T, double>) {
    // Masks of -inf are common, and stay on the vector path this way.
    const Batch floored = xsimd::select(x < Batch(-1000), Batch(-1000), x);
    const Batch fast = within_integers<fn::Exp>(floored, [](auto y) { return xsimd::exp(y); });
    return mended<fn::Exp>(fast, x, near_overflow(x));
  } else {
    // exp(x) = 2^n exp(r), with |r| at most ln(2) / 2 and a minimax polynomial for exp(r). Results
    // that would be subnormal are zero, which also keeps masked softmax rows off a slow path.
    const auto underflows = x < Batch(-87.3365F);
    const Batch bounded =
        xsimd::select(underflows, Batch(0), xsimd::select(x > Batch(89), Batch(89), x));
    const Batch rounder(0x1.8p23F);
    const Batch n = xsimd::fma(bounded, Batch(1.44269504F), rounder) - rounder;
    // ln(2) in two parts, the first short enough that its product with n is exact.
    const Batch r =
        xsimd::fma(n, Batch(-1.42860682e-6F), xsimd::fma(n, Batch(-0.693145752F), bounded));
    Batch y = xsimd::fma(Batch(0.00138145599F), r, Batch(0.00836873567F));
    y = xsimd::fma(xsimd::fma(xsimd::fma(y, r, Batch(0.0416683899F)), r, Batch(0.166665205F)), r,
                   Batch(0.499999934F));
    y = xsimd::fma(xsimd::fma(y, r, Batch(1)), r, Batch(1));
    return xsimd::select(underflows, Batch(0), times_power_of_two(y, n));
  }
}

template <class T>
[[gnu::always_inline]] inline xsimd::batch<T> vectorized(fn::Tanh /*function*/, xsimd::batch<T> x) {
  using Batch = xsimd::batch<T>;
  if constexpr (std::is_same_v<T, double>) {
    return within_integers<fn::Tanh>(x, [](auto y) { return xsimd::tanh(y); });
  } else {
    // x P(x²) / Q(x²), a minimax fit on [0, 9.02], past which tanh rounds to 1. It is within
    // 4e-7 of the true value, relatively, and several times as fast as xsimd's.
    const Batch square = x * x;
    const auto polynomial = [square](T c1, T c2, T c3, T c4) {
      const Batch high = xsimd::fma(xsimd::fma(Batch(c4), square, Batch(c3)), square, Batch(c2));
      return xsimd::fma(xsimd::fma(high, square, Batch(c1)), square, Batch(1));
    };
    const Batch size = xsimd::abs(x);
    const Batch ratio = size *
                        polynomial(0.133826867F, 0.0034974576F, 2.06358218e-5F, 1.33842901e-8F) /
                        polynomial(0.467160076F, 0.0258843601F, 3.28851718e-4F, 7.79024901e-7F);
    return xsimd::select(size > Batch(9.02F) || ratio > Batch(1), Batch(1), ratio) | (x ^ size);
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

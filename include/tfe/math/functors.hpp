#pragma once

// The arithmetic of the built-in elementwise ops that are not primitives of `tfe::math`. Integer
// arithmetic wraps. A functor's `integer_rule` is broken by the integers that `accepts` refuses.

#include <cmath>
#include <complex>
#include <limits>
#include <string_view>
#include <type_traits>

#include "tfe/math/functions.hpp"

namespace tfe::detail::fn {

/// Base of the commonest functions of an instruction or two, whose loops repay unrolling.
struct Light {
  static constexpr bool is_light = true;
};

struct Add : Light {
  static constexpr auto apply(auto x, auto y) { return wrapping(x) + wrapping(y); }
};

struct Subtract : Light {
  static constexpr auto apply(auto x, auto y) { return wrapping(x) - wrapping(y); }
};

struct Multiply : Light {
  static constexpr auto apply(auto x, auto y) { return wrapping(x) * wrapping(y); }
};

struct Negate {
  static constexpr auto apply(auto x) { return -wrapping(x); }
};

struct Square {
  static constexpr auto apply(auto x) { return Multiply::apply(x, x); }
};

struct Division {
  static constexpr std::string_view integer_rule = "integer division by zero";
  static constexpr bool accepts(auto /*x*/, auto y) { return y != 0; }

  /// The one divisor that can overflow, which the hardware traps.
  template <class X>
  static constexpr bool is_minus_one(X y) {
    return std::is_signed_v<X> && y == static_cast<X>(-1);
  }
};

struct Divide : Division {
  template <class X>
  static constexpr X apply(X x, X y) {
    if constexpr (std::is_integral_v<X>) {
      if (is_minus_one(y)) return static_cast<X>(Negate::apply(x));
    }
    return static_cast<X>(x / y);
  }
};

struct TruncatedRemainder : Division {
  template <class X>
    requires std::is_arithmetic_v<X>
  static constexpr X apply(X x, X y) {
    if constexpr (std::is_integral_v<X>) {
      return is_minus_one(y) ? X{0} : static_cast<X>(x % y);
    } else {
      return std::fmod(x, y);
    }
  }
};

struct FlooredRemainder : Division {
  template <class X>
    requires std::is_arithmetic_v<X>
  static constexpr X apply(X x, X y) {
    const X remainder = TruncatedRemainder::apply(x, y);
    return remainder != 0 && (remainder > 0) != (y > 0) ? static_cast<X>(remainder + y) : remainder;
  }
};

struct FloorDivide : Division {
  template <class X>
  static constexpr X apply(X x, X y) {
    if constexpr (std::is_integral_v<X>) {
      const bool rounded_up = TruncatedRemainder::apply(x, y) != 0 && (x > 0) != (y > 0);
      return static_cast<X>(Divide::apply(x, y) - (rounded_up ? 1 : 0));
    } else {
      return math::floor(x / y);
    }
  }
};

struct TruncateDivide : Division {
  template <class X>
  static constexpr X apply(X x, X y) {
    const X quotient = Divide::apply(x, y);
    if constexpr (std::is_integral_v<X>) {
      return quotient;
    } else {
      return math::select(quotient < constant(x, 0), math::ceil(quotient), math::floor(quotient));
    }
  }
};

struct Power {
  static constexpr std::string_view integer_rule = "integers can't be raised to a negative power";
  static constexpr bool accepts(auto /*x*/, auto y) { return y > 0 || y == 0; }
  static constexpr auto apply(auto x, auto y) { return math::pow(x, y); }
};

struct MultiplyNoNan {
  static constexpr auto apply(auto x, auto y) {
    return math::select(y == constant(y, 0), constant(y, 0), x * y);
  }
};

struct DivideUnlessZero {
  static constexpr auto apply(auto x, auto y) {
    return math::select(x == constant(x, 0), constant(x, 0), x / y);
  }
};

struct DivideNoNan {
  static constexpr auto apply(auto x, auto y) {
    return math::select(y == constant(y, 0), constant(y, 0), x / y);
  }
};

/// x times a logarithm of y, but 0 where x is.
template <class Logarithm>
struct TimesLogarithm {
  static constexpr auto apply(auto x, auto y) {
    return MultiplyNoNan::apply(Logarithm::apply(y), x);
  }
};

struct Rsqrt {
  static constexpr auto apply(auto x) { return constant(x, 1) / math::sqrt(x); }
};

struct Maximum {
  static constexpr auto apply(auto x, auto y) { return math::maximum(x, y); }
};

struct Minimum {
  static constexpr auto apply(auto x, auto y) { return math::minimum(x, y); }
};

/// A `std::complex`, or the type that stands for one on a GPU.
template <class Z>
concept ComplexNumber = requires(Z z) { z.imag(); };

struct Sign {
  static constexpr auto apply(auto x) { return math::sign(x); }
  static constexpr auto apply(ComplexNumber auto z) {
    return z == constant(z, 0) ? z : z / math::abs(z);
  }
};

struct Conjugate {
  template <ComplexNumber Z>
  static constexpr Z apply(Z z) {
    return {z.real(), -z.imag()};
  }
};

/// The conjugate of a complex number; anything else as it is.
template <class X>
constexpr X conjugate(X x) {
  if constexpr (requires { Conjugate::apply(x); }) {
    return Conjugate::apply(x);
  } else {
    return x;
  }
}

struct SquaredDifference {
  static constexpr auto apply(auto x, auto y) {
    const auto difference = Subtract::apply(x, y);
    return conjugate(difference) * difference;
  }
};

struct RealPart {
  static constexpr auto apply(auto z) { return z.real(); }
};

struct ImaginaryPart {
  static constexpr auto apply(auto z) { return z.imag(); }
};

struct Angle {
  static constexpr auto apply(auto z) { return std::atan2(z.imag(), z.real()); }
};

struct MakeComplex {
  template <class Real>
  static constexpr auto apply(Real real, Real imaginary) {
    return std::complex<Real>(real, imaginary);
  }
};

struct Relu : Light {
  template <class X>
  static constexpr X apply(X x) {
    return math::select(x <= constant(x, 0), constant(x, 0), x);
  }
};

struct ReluGrad : Light {
  static constexpr auto apply(auto dy, auto x) {
    return math::select(x > constant(x, 0), dy, constant(x, 0));
  }
};

struct TanhGrad {
  static constexpr auto apply(auto y, auto dy) { return dy * conjugate(Tanh::derivative(y, y)); }
};

struct SigmoidGrad {
  static constexpr auto apply(auto y, auto dy) { return dy * conjugate(Sigmoid::derivative(y, y)); }
};

struct Equal {
  static constexpr auto apply(auto x, auto y) { return x == y; }
};

struct NotEqual {
  static constexpr auto apply(auto x, auto y) { return x != y; }
};

struct Less {
  static constexpr auto apply(auto x, auto y) { return x < y; }
};

struct LessEqual {
  static constexpr auto apply(auto x, auto y) { return x <= y; }
};

struct Greater {
  static constexpr auto apply(auto x, auto y) { return x > y; }
};

struct GreaterEqual {
  static constexpr auto apply(auto x, auto y) { return x >= y; }
};

struct IsNan {
  static constexpr auto apply(auto x) { return math::is_nan(x); }
};

struct IsFinite {
  template <class X>
  static constexpr bool apply(X x) {
    return std::abs(x) < std::numeric_limits<X>::infinity();
  }
};

struct IsInf {
  static constexpr bool apply(auto x) { return std::isinf(x); }
};

struct And {
  static constexpr bool apply(bool x, bool y) { return x && y; }
};

struct Or {
  static constexpr bool apply(bool x, bool y) { return x || y; }
};

struct Not {
  static constexpr bool apply(bool x) { return !x; }
};

struct Select {
  template <class X>
  static constexpr X apply(bool condition, X if_true, X if_false) {
    return condition ? if_true : if_false;
  }
};

/// A float becomes an integer by truncation, saturating, with NaN as 0. A complex number loses its
/// imaginary part.
template <class To, class From>
constexpr To convert(From from) {
  constexpr bool from_complex = requires { from.imag(); };
  if constexpr (std::is_same_v<To, bool>) {
    return from != From(0);
  } else if constexpr (requires(To to) { to.imag(); }) {
    using Real = typename To::value_type;
    if constexpr (from_complex) {
      return To(static_cast<Real>(from.real()), static_cast<Real>(from.imag()));
    } else {
      return To(static_cast<Real>(from));
    }
  } else if constexpr (from_complex) {
    return convert<To>(from.real());
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr To lowest = std::numeric_limits<To>::lowest();
    constexpr To highest = (std::numeric_limits<To>::max)();
    if (from >= static_cast<From>(highest)) return highest;
    if (from <= static_cast<From>(lowest)) return lowest;
    return math::is_nan(from) ? To{0} : static_cast<To>(from);
  } else {
    return static_cast<To>(from);
  }
}

}  // namespace tfe::detail::fn

#pragma once

// The circular and hyperbolic functions beyond `sin`, `cos` and `tanh`, and their inverses.

#include <cmath>
#include <utility>

#include "tfe/math/functions.hpp"

namespace tfe {
namespace detail::fn {

/// 1 - x², without cancellation near 1 and -1.
template <class X>
constexpr X one_minus_square(X x) {
  return (constant(x, 1) - x) * (constant(x, 1) + x);
}

struct Tan : Primitive<Tan> {
  static constexpr auto scalar(auto x) { return std::tan(x); }
  static constexpr auto derivative(auto /*x*/, auto y) { return constant(y, 1) + y * y; }
};

struct Asin : Primitive<Asin> {
  static constexpr auto scalar(auto x) { return std::asin(x); }
  static constexpr auto derivative(auto x, auto /*y*/) {
    return constant(x, 1) / Sqrt::apply(one_minus_square(x));
  }
};

struct Acos : Primitive<Acos> {
  static constexpr auto scalar(auto x) { return std::acos(x); }
  static constexpr auto derivative(auto x, auto y) { return -Asin::derivative(x, y); }
};

struct Atan : Primitive<Atan> {
  static constexpr auto scalar(auto x) { return std::atan(x); }
  static constexpr auto derivative(auto x, auto /*y*/) {
    return constant(x, 1) / (constant(x, 1) + x * x);
  }
};

struct Atan2 : Primitive<Atan2> {
  static constexpr auto scalar(auto y, auto x) { return std::atan2(y, x); }

  // The origin has no derivative; zero there keeps NaN out of a gradient.
  template <class X>
  static constexpr std::pair<X, X> derivative(X y, X x, X /*angle*/) {
    const X squared = x * x + y * y;
    const X divisor = math::select(squared == constant(x, 0), constant(x, 1), squared);
    return {x / divisor, -y / divisor};
  }
};

struct Cosh : Primitive<Cosh> {
  static constexpr auto scalar(auto x) { return std::cosh(x); }
  template <class X>
  static constexpr X derivative(X x, X y);
};

struct Sinh : Primitive<Sinh> {
  static constexpr auto scalar(auto x) { return std::sinh(x); }
  static constexpr auto derivative(auto x, auto /*y*/) { return Cosh::apply(x); }
};

template <class X>
constexpr X Cosh::derivative(X x, X /*y*/) {
  return Sinh::apply(x);
}

struct Asinh : Primitive<Asinh> {
  static constexpr auto scalar(auto x) { return std::asinh(x); }
  static constexpr auto derivative(auto x, auto /*y*/) {
    return constant(x, 1) / Sqrt::apply(constant(x, 1) + x * x);
  }
};

struct Acosh : Primitive<Acosh> {
  static constexpr auto scalar(auto x) { return std::acosh(x); }
  static constexpr auto derivative(auto x, auto /*y*/) {
    return constant(x, 1) / Sqrt::apply(-one_minus_square(x));
  }
};

struct Atanh : Primitive<Atanh> {
  static constexpr auto scalar(auto x) { return std::atanh(x); }
  static constexpr auto derivative(auto x, auto /*y*/) {
    return constant(x, 1) / one_minus_square(x);
  }
};

}  // namespace detail::fn

namespace math {

/// The tangent, of radians.
constexpr auto tan(auto x) { return detail::fn::Tan::apply(x); }
/// The inverse sine, in radians.
constexpr auto asin(auto x) { return detail::fn::Asin::apply(x); }
/// The inverse cosine, in radians.
constexpr auto acos(auto x) { return detail::fn::Acos::apply(x); }
/// The inverse tangent, in radians.
constexpr auto atan(auto x) { return detail::fn::Atan::apply(x); }
/// The angle of the point (x, y), from -π to π.
constexpr auto atan2(auto y, auto x) { return detail::fn::Atan2::apply(y, x); }
/// The hyperbolic sine.
constexpr auto sinh(auto x) { return detail::fn::Sinh::apply(x); }
/// The hyperbolic cosine.
constexpr auto cosh(auto x) { return detail::fn::Cosh::apply(x); }
/// The inverse hyperbolic sine.
constexpr auto asinh(auto x) { return detail::fn::Asinh::apply(x); }
/// The inverse hyperbolic cosine.
constexpr auto acosh(auto x) { return detail::fn::Acosh::apply(x); }
/// The inverse hyperbolic tangent.
constexpr auto atanh(auto x) { return detail::fn::Atanh::apply(x); }

}  // namespace math
}  // namespace tfe

#pragma once

#include <type_traits>

#include "tfe/math/functions.hpp"

namespace tfe::detail {

/// A value with its derivative along one direction. `V` is a scalar, a batch or another `Dual`.
template <class V>
struct Dual;

/// `tangent * factor`, where a zero tangent wins over infinity and NaN: what doesn't vary
/// contributes nothing.
template <class V>
constexpr V scale(V tangent, V factor) {
  const V zero = promote<V>(0);
  return math::select(tangent == zero, zero, tangent * factor);
}

template <class V>
constexpr Dual<V> scale(Dual<V> tangent, Dual<V> factor) {
  return {scale(tangent.value, factor.value),
          scale(tangent.tangent, factor.value) + scale(tangent.value, factor.tangent)};
}

template <class V>
struct Dual {
  constexpr Dual(V primal, V derivative) : value(primal), tangent(derivative) {}

  template <class Constant>
    requires(Carrier<Constant>::level <= Carrier<V>::level)
  constexpr Dual(Constant constant) : value(promote<V>(constant)), tangent(promote<V>(0)) {}

  friend constexpr Dual operator+(Dual a) { return a; }
  friend constexpr Dual operator-(Dual a) { return {-a.value, -a.tangent}; }
  friend constexpr Dual operator+(Dual a, Dual b) {
    return {a.value + b.value, a.tangent + b.tangent};
  }
  friend constexpr Dual operator-(Dual a, Dual b) {
    return {a.value - b.value, a.tangent - b.tangent};
  }
  friend constexpr Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, scale(a.tangent, b.value) + scale(b.tangent, a.value)};
  }
  friend constexpr Dual operator/(Dual a, Dual b) {
    const V quotient = a.value / b.value;
    return {quotient, scale(a.tangent - scale(b.tangent, quotient), promote<V>(1) / b.value)};
  }
  constexpr Dual& operator+=(Dual other) { return *this = *this + other; }
  constexpr Dual& operator-=(Dual other) { return *this = *this - other; }
  constexpr Dual& operator*=(Dual other) { return *this = *this * other; }
  constexpr Dual& operator/=(Dual other) { return *this = *this / other; }

  friend constexpr auto operator==(Dual a, Dual b) { return a.value == b.value; }
  friend constexpr auto operator!=(Dual a, Dual b) { return !(a.value == b.value); }
  friend constexpr auto operator<(Dual a, Dual b) { return a.value < b.value; }
  friend constexpr auto operator<=(Dual a, Dual b) { return a.value <= b.value; }
  friend constexpr auto operator>(Dual a, Dual b) { return a.value > b.value; }
  friend constexpr auto operator>=(Dual a, Dual b) { return a.value >= b.value; }

  V value;
  V tangent;
};

template <class V>
struct Carrier<Dual<V>> {
  static constexpr int level = Carrier<V>::level + 10;

  static constexpr Dual<V> promote(auto constant) { return Dual<V>(constant); }

  template <class Function>
  static constexpr Dual<V> apply(Dual<V> x) {
    const V y = Function::apply(x.value);
    return {y, scale(x.tangent, V(Function::derivative(x.value, y)))};
  }

  template <class Function>
  static constexpr Dual<V> apply(Dual<V> a, Dual<V> b) {
    const V y = Function::apply(a.value, b.value);
    const auto [by_a, by_b] = Function::derivative(a.value, b.value, y);
    return {y, scale(a.tangent, by_a) + scale(b.tangent, by_b)};
  }

  static constexpr Dual<V> select(auto condition, Dual<V> if_true, Dual<V> if_false) {
    return {math::select(condition, if_true.value, if_false.value),
            math::select(condition, if_true.tangent, if_false.tangent)};
  }
};

}  // namespace tfe::detail

#pragma once

// How `tfe::math` reaches the types that carry numbers. It goes through a trait, because a
// qualified call would miss overloads that are declared after it.

#include <type_traits>

namespace tfe::detail {

/// Specialised for SIMD batches and dual numbers; this one serves scalars. In a mixed call, every
/// argument is promoted to the type with the highest `level`.
template <class X>
struct Carrier {
  static constexpr int level = std::is_arithmetic_v<X> ? 0 : 1;

  template <class From>
  static constexpr X promote(From from) {
    if constexpr (level > 0 && std::is_arithmetic_v<From>) {
      return X(static_cast<typename X::value_type>(from));
    } else {
      return static_cast<X>(from);
    }
  }

  template <class Function, class... Rest>
  static constexpr auto apply(X x, Rest... rest) {
    return Function::scalar(x, rest...);
  }

  static constexpr X select(bool condition, X if_true, X if_false) {
    return condition ? if_true : if_false;
  }
};

/// The narrowest type that a comparison's result can choose between; for a bool, just `X`.
template <class Mask, class X>
struct ChosenBy : std::type_identity<X> {};

template <class A, class B>
constexpr auto wider_of() {
  if constexpr (std::is_arithmetic_v<A> && std::is_arithmetic_v<B>) {
    return std::common_type<A, B>{};
  } else {
    return std::conditional<(Carrier<A>::level >= Carrier<B>::level), A, B>{};
  }
}

template <class A, class B>
using Wider = typename decltype(wider_of<A, B>())::type;

template <class X, class From>
constexpr X promote(From from) {
  if constexpr (std::is_same_v<X, From>) {
    return from;
  } else {
    return Carrier<X>::promote(from);
  }
}

/// Base of the primitive functions. Each gives its `scalar` form, and its `derivative` from its
/// arguments and result.
template <class Function>
struct Primitive {
  template <class X>
  static constexpr auto apply(X x) {
    return Carrier<X>::template apply<Function>(x);
  }

  template <class A, class B>
  static constexpr auto apply(A a, B b) {
    using X = Wider<A, B>;
    return Carrier<X>::template apply<Function>(promote<X>(a), promote<X>(b));
  }
};

/// An integer as an unsigned one whose arithmetic wraps; anything else as it is.
template <class X>
constexpr auto wrapping(X x) {
  if constexpr (std::is_integral_v<X>) {
    return static_cast<std::make_unsigned_t<std::common_type_t<X, unsigned>>>(x);
  } else {
    return x;
  }
}

}  // namespace tfe::detail

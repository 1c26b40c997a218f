#pragma once

// The arithmetic of the optimisers, for scalars and SIMD batches. A rule is called with a gradient
// and the `variables` that it changes. Its settings are worked out in double, then `rounded`.

#include <limits>

#include "tfe/math/functions.hpp"

namespace tfe::detail::fn {

/// Zero for a subnormal number. The moments of a weight whose gradient stays zero decay into that
/// range, where x86 arithmetic is many times slower.
template <class Real, class X>
constexpr X flushed(X moment) {
  constexpr Real least = (std::numeric_limits<Real>::min)();
  return math::select(math::abs(moment) < X(least), 0, moment);
}

template <class Real>
struct DescentUpdate {
  static constexpr int variables = 1;

  template <class X>
  constexpr void operator()(X slope, X& value) const {
    value -= X(rate) * slope;
  }

  template <class To>
  [[nodiscard]] constexpr DescentUpdate<To> rounded() const {
    return {static_cast<To>(rate)};
  }

  Real rate;
};

template <class Real>
struct MomentumUpdate {
  static constexpr int variables = 2;

  template <class X>
  constexpr void operator()(X slope, X& value, X& velocity) const {
    velocity = flushed<Real>(X(momentum) * velocity + slope);
    value -= X(rate) * (nesterov ? X(momentum) * velocity + slope : velocity);
  }

  template <class To>
  [[nodiscard]] constexpr MomentumUpdate<To> rounded() const {
    return {static_cast<To>(rate), static_cast<To>(momentum), nesterov};
  }

  Real rate;
  Real momentum;
  bool nesterov;
};

template <class Real>
struct AdamUpdate {
  static constexpr int variables = 3;

  template <class X>
  constexpr void operator()(X slope, X& value, X& m, X& v) const {
    m = flushed<Real>(m + (slope - m) * X(first_gain));
    v = flushed<Real>(v + (slope * slope - v) * X(second_gain));
    value -= X(rate) * m / (math::sqrt(v) + X(epsilon));
  }

  template <class To>
  [[nodiscard]] constexpr AdamUpdate<To> rounded() const {
    return {static_cast<To>(rate), static_cast<To>(first_gain), static_cast<To>(second_gain),
            static_cast<To>(epsilon)};
  }

  /// With the moments' bias corrected.
  Real rate;
  Real first_gain;
  Real second_gain;
  Real epsilon;
};

}  // namespace tfe::detail::fn

#pragma once

// The arithmetic of reductions. A reducer `enter`s each `Value` as a `State`, and combines states
// with `follow` if the second comes later in the line, or else with `merge`. Its `neutral` value
// changes no result, and pads the packs that a line doesn't fill.

#include <limits>
#include <type_traits>

#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/math/functors.hpp"

namespace tfe::detail::gpu {

/// Sums and products.
template <class Combine, class Wide>
struct TotalReducer {
  using Value = Wide;
  using State = Wide;

  Value neutral;

  [[nodiscard]] __device__ State enter(Value value, int /*position*/) const { return value; }
  [[nodiscard]] __device__ Value value_of(State state) const { return state; }
  static __device__ State merge(State a, State b) {
    return static_cast<State>(Combine::apply(a, b));
  }
  static __device__ State follow(State a, State b) { return merge(a, b); }
};

/// Turns the order of values around if the smallest is wanted, so that one kernel finds both ends.
template <class Value>
struct ValueOrder {
  explicit ValueOrder(bool smallest) {
    using Limits = std::numeric_limits<Value>;
    if constexpr (std::is_floating_point_v<Value>) {
      turn = smallest ? -1 : 1;
      neutral = -turn * Limits::infinity();
    } else {
      turn = static_cast<Value>(smallest ? -1 : 0);
      neutral = smallest ? Limits::max() : Limits::lowest();
    }
  }

  /// Its own inverse.
  [[nodiscard]] __device__ Value turned(Value value) const {
    if constexpr (std::is_floating_point_v<Value>) {
      return value * turn;
    } else {
      return static_cast<Value>(value ^ turn);
    }
  }

  /// NaN beats every number.
  static __device__ bool beats(Value a, Value b) {
    const bool is_at_most = a <= b;
    return !is_at_most && !math::is_nan(b);
  }

  Value turn;
  Value neutral;
};

template <class Wide>
struct ExtremeReducer : ValueOrder<Wide> {
  using Value = Wide;
  using State = Wide;
  using ValueOrder<Wide>::ValueOrder;

  [[nodiscard]] __device__ State enter(Value value, int /*position*/) const {
    return this->turned(value);
  }
  [[nodiscard]] __device__ Value value_of(State state) const { return this->turned(state); }
  static __device__ State merge(State a, State b) { return ValueOrder<Wide>::beats(b, a) ? b : a; }
  static __device__ State follow(State a, State b) { return merge(a, b); }
};

/// The first extreme and its position. Padding comes last, so it wins no tie.
template <class Wide>
struct PositionReducer : ValueOrder<Wide> {
  using Value = Wide;
  using Ranked = std::conditional_t<std::is_same_v<Wide, bool>, int, Wide>;
  /// Both members have one size, so that a state has no padding to shuffle.
  struct State {
    Ranked value;
    std::conditional_t<sizeof(Ranked) == 8, std::int64_t, int> position;
  };
  using ValueOrder<Wide>::ValueOrder;

  [[nodiscard]] __device__ State enter(Value value, int position) const {
    return {this->turned(value), position};
  }
  [[nodiscard]] __device__ Value value_of(State state) const {
    return this->turned(static_cast<Value>(state.value));
  }
  static __device__ State follow(State a, State b) {
    return either(ValueOrder<Ranked>::beats(b.value, a.value), b, a);
  }
  static __device__ State merge(State a, State b) {
    const bool in_order = a.position < b.position;
    return follow(either(in_order, a, b), either(in_order, b, a));
  }

 private:
  // Choosing between whole structs would put them in memory.
  static __device__ State either(bool first, State a, State b) {
    return {first ? a.value : b.value, first ? a.position : b.position};
  }
};

}  // namespace tfe::detail::gpu

#pragma once

// The arithmetic of the bitwise ops.

#include <climits>

#include "tfe/math/functions.hpp"

namespace tfe::detail::fn {

struct BitwiseAnd {
  static constexpr auto apply(auto x, auto y) { return x & y; }
};

struct BitwiseOr {
  static constexpr auto apply(auto x, auto y) { return x | y; }
};

struct BitwiseXor {
  static constexpr auto apply(auto x, auto y) { return x ^ y; }
};

struct Invert {
  static constexpr auto apply(auto x) { return ~x; }
};

/// The nearest count by which C++ can shift an `X`.
template <class X>
constexpr X shift_count(X count) {
  return math::clamp(count, X{0}, X{sizeof(X) * CHAR_BIT - 1});
}

struct LeftShift {
  static constexpr auto apply(auto x, auto count) { return wrapping(x) << shift_count(count); }
};

struct RightShift {
  static constexpr auto apply(auto x, auto count) { return x >> shift_count(count); }
};

}  // namespace tfe::detail::fn

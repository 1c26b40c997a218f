#pragma once

// Operations on the bits of integers, in two's complement, with broadcasting.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/bits.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace ops {

struct BitwiseAnd : detail::Binary<detail::fn::BitwiseAnd> {
  static constexpr std::string_view name = "BitwiseAnd";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::integer;
};

struct BitwiseOr : detail::Binary<detail::fn::BitwiseOr> {
  static constexpr std::string_view name = "BitwiseOr";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::integer;
};

struct BitwiseXor : detail::Binary<detail::fn::BitwiseXor> {
  static constexpr std::string_view name = "BitwiseXor";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::integer;
};

struct LeftShift : detail::Binary<detail::fn::LeftShift> {
  static constexpr std::string_view name = "LeftShift";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::integer;
};

struct RightShift : detail::Binary<detail::fn::RightShift> {
  static constexpr std::string_view name = "RightShift";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::integer;
};

struct Invert : detail::Unary<detail::fn::Invert> {
  static constexpr std::string_view name = "Invert";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::integer;
};

}  // namespace ops

namespace detail {
struct BitwiseOps : TypeList<ops::BitwiseAnd, ops::BitwiseOr, ops::BitwiseXor, ops::LeftShift,
                             ops::RightShift, ops::Invert> {
  static PrecompiledTable precompiled();
};
template <MemberOf<BitwiseOps> Def>
struct OpFamily<Def> : std::type_identity<BitwiseOps> {};
}  // namespace detail

/// x & y.
template <TensorOrScalar X, TensorOrScalar Y>
auto bitwise_and(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::BitwiseAnd>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x | y.
template <TensorOrScalar X, TensorOrScalar Y>
auto bitwise_or(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::BitwiseOr>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x ^ y.
template <TensorOrScalar X, TensorOrScalar Y>
auto bitwise_xor(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::BitwiseXor>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x << y. The count y is limited to between 0 and one less than the dtype's bits.
template <TensorOrScalar X, TensorOrScalar Y>
auto left_shift(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::LeftShift>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x >> y, which keeps the sign. The count is limited as in `left_shift`.
template <TensorOrScalar X, TensorOrScalar Y>
auto right_shift(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::RightShift>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// ~x.
template <TensorLike X>
auto invert(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Invert>({}, {caller}, std::forward<X>(x));
}

}  // namespace tfe

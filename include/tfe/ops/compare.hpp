#pragma once

// Comparisons, logic and choice, with broadcasting. Comparisons are named functions, because `==`
// and `!` on a `Result` are about the `Result`.

#include <string_view>
#include <utility>

#include "tfe/math/functors.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace detail {

/// The gradient of an op that takes input `chosen` where `condition` holds, and another elsewhere.
template <class Tensor, class Condition>
Result<Tensor> gradient_of_choice(Backward<Tensor>& op, const Condition& condition, int chosen) {
  return op.unbroadcast(op.wrt() == chosen ? where(condition, op.take_dy(), 0)
                                           : where(condition, 0, op.take_dy()));
}

/// Base of `Equal` and `NotEqual`.
template <class Functor>
struct Equality : Binary<Functor, bool> {
  /// The answer for two tensors whose shapes don't broadcast.
  static constexpr bool for_incompatible = Functor::apply(0, 1);
  struct Attrs {
    /// Without it, such tensors give that answer as a scalar.
    bool incompatible_shape_error = true;
    void describe(auto& fields) {
      fields.attribute("incompatible_shape_error", incompatible_shape_error);
    }
  };

  static constexpr auto apply(const Attrs& /*attrs*/, auto x, auto y) {
    return Functor::apply(x, y);
  }

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& y) {
    Result<Shape> both = broadcast_shapes(x, y);
    if (attrs.incompatible_shape_error) return both;
    return x.is_known() && y.is_known() ? both.value_or(Shape()) : Shape::unknown_rank();
  }
};

}  // namespace detail

namespace ops {

struct Equal : detail::Equality<detail::fn::Equal> {
  static constexpr std::string_view name = "Equal";
  static constexpr std::string_view arguments = "x:T y:T";
};

struct NotEqual : detail::Equality<detail::fn::NotEqual> {
  static constexpr std::string_view name = "NotEqual";
  static constexpr std::string_view arguments = "x:T y:T";
};

struct Less : detail::Binary<detail::fn::Less, bool> {
  static constexpr std::string_view name = "Less";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
};

struct LessEqual : detail::Binary<detail::fn::LessEqual, bool> {
  static constexpr std::string_view name = "LessEqual";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
};

struct Greater : detail::Binary<detail::fn::Greater, bool> {
  static constexpr std::string_view name = "Greater";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
};

struct GreaterEqual : detail::Binary<detail::fn::GreaterEqual, bool> {
  static constexpr std::string_view name = "GreaterEqual";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
};

struct IsNan : detail::Unary<detail::fn::IsNan, bool> {
  static constexpr std::string_view name = "IsNan";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
};

struct IsFinite : detail::Unary<detail::fn::IsFinite, bool> {
  static constexpr std::string_view name = "IsFinite";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
};

struct LogicalAnd : detail::Binary<detail::fn::And> {
  static constexpr std::string_view name = "LogicalAnd";
  static constexpr std::string_view arguments = "x:bool y:bool";
  static constexpr DTypeSet dtypes = dtypes::boolean;
};

struct LogicalOr : detail::Binary<detail::fn::Or> {
  static constexpr std::string_view name = "LogicalOr";
  static constexpr std::string_view arguments = "x:bool y:bool";
  static constexpr DTypeSet dtypes = dtypes::boolean;
};

struct LogicalNot : detail::Unary<detail::fn::Not> {
  static constexpr std::string_view name = "LogicalNot";
  static constexpr std::string_view arguments = "x:bool";
  static constexpr DTypeSet dtypes = dtypes::boolean;
};

struct SelectV2 : Elementwise, detail::fn::Select {
  using Formula = detail::fn::Select;
  static constexpr std::string_view name = "SelectV2";
  static constexpr std::string_view arguments = "condition:bool t:T e:T";
  static constexpr Saves saves = Saves::Shapes;
  using Inputs = Args<bool, arg::Same, arg::Same>;
  using Outputs = Args<arg::Same>;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::gradient_of_choice(op, op.template input<bool>(0), 1);
  }
};

}  // namespace ops

namespace detail {
struct CompareOps : TypeList<ops::Equal, ops::NotEqual, ops::Less, ops::LessEqual, ops::Greater,
                             ops::GreaterEqual, ops::IsNan, ops::IsFinite, ops::LogicalAnd,
                             ops::LogicalOr, ops::LogicalNot, ops::SelectV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<CompareOps> Def>
struct OpFamily<Def> : std::type_identity<CompareOps> {};
}  // namespace detail

/// x == y, as a bool tensor.
template <TensorOrScalar X, TensorOrScalar Y>
auto equal(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Equal>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x != y, as a bool tensor.
template <TensorOrScalar X, TensorOrScalar Y>
auto not_equal(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::NotEqual>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x < y, as a bool tensor.
template <TensorOrScalar X, TensorOrScalar Y>
auto less(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Less>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x <= y, as a bool tensor.
template <TensorOrScalar X, TensorOrScalar Y>
auto less_equal(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::LessEqual>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x > y, as a bool tensor.
template <TensorOrScalar X, TensorOrScalar Y>
auto greater(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Greater>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x >= y, as a bool tensor.
template <TensorOrScalar X, TensorOrScalar Y>
auto greater_equal(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::GreaterEqual>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether each element is NaN.
template <TensorLike X>
auto is_nan(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::IsNan>({}, {caller}, std::forward<X>(x));
}

/// Whether each element is neither infinite nor NaN.
template <TensorLike X>
auto is_finite(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::IsFinite>({}, {caller}, std::forward<X>(x));
}

/// x && y, for bool tensors.
template <TensorOrScalar X, TensorOrScalar Y>
auto logical_and(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::LogicalAnd>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x || y, for bool tensors.
template <TensorOrScalar X, TensorOrScalar Y>
auto logical_or(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::LogicalOr>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// !x, for a bool tensor.
template <TensorLike X>
auto logical_not(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::LogicalNot>({}, {caller}, std::forward<X>(x));
}

/// `condition ? x : y`, with all three broadcast. If x and y are both numbers, x's type is the
/// dtype.
template <TensorOrScalar Condition, TensorOrScalar X, TensorOrScalar Y>
auto where(Condition&& condition, X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::SelectV2>({}, {caller}, std::forward<Condition>(condition),
                                       std::forward<X>(x), std::forward<Y>(y));
}

}  // namespace tfe

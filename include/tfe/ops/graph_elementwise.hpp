#pragma once

// Elementwise ops that TensorFlow's graphs contain, and that C++ code mostly spells another way.

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/ops/elementwise_bases.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace detail {

/// The condition of `Select`, shaped so that broadcasting picks what that op does.
template <class Mask>
Result<Mask> aligned_condition(const Mask& condition, const AnyTensor& x, const AnyTensor& y) {
  if (!may_equal(x.shape(), y.shape())) {
    return invalid_argument("t and e must have one shape, got {} and {}", x.shape(), y.shape());
  }
  const Shape mask = TFE_TRY(ranked_shape(condition));
  const Shape data = TFE_TRY(ranked_shape(x));
  if (mask.rank() == 0 || may_equal(mask, data)) return condition;
  if (mask.rank() != 1 || data.rank() == 0 || !may_equal(mask[0], data[0])) {
    return invalid_argument(
        "the condition must be a scalar, or match the shape {} or its first axis, got {}", data,
        mask);
  }
  Ints column = {mask[0]};
  for (int axis = 1; axis < data.rank(); ++axis) column.push_back(1);
  return reshape(condition, column);
}

}  // namespace detail

namespace ops {

struct AddN : detail::ComposedElementwise<1> {
  static constexpr std::string_view name = "AddN";
  static constexpr std::string_view arguments = "inputs:N*T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  using Inputs = Args<arg::List>;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const std::vector<Tensor>& terms) {
    if (terms.empty()) return invalid_argument("it needs at least one tensor");
    Tensor total = terms[0];
    for (std::size_t i = 1; i < terms.size(); ++i) {
      if (!detail::may_equal(total.shape(), terms[i].shape())) {
        return invalid_argument("the tensors must have one shape, got {} and {}", total.shape(),
                                terms[i].shape());
      }
      total = TFE_TRY(add(std::move(total), terms[i]));
    }
    return total;
  }
};

/// `SelectV2` without broadcasting, except that a vector of conditions picks along the first axis.
struct Select : detail::ComposedElementwise<3> {
  static constexpr std::string_view name = "Select";
  static constexpr std::string_view arguments = "condition:bool t:T e:T";
  using Inputs = Args<bool, arg::Same, arg::Same>;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const auto& condition, const Tensor& x,
                                const Tensor& y) {
    return where(TFE_TRY(detail::aligned_condition(condition, x, y)), x, y);
  }
};

struct ZerosLike : detail::ComposedElementwise<1> {
  static constexpr std::string_view name = "ZerosLike";
  static constexpr std::string_view arguments = "x:T";
  static constexpr bool differentiable = false;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& x) {
    return zeros_like(x);
  }
};

struct OnesLike : detail::ComposedElementwise<1> {
  static constexpr std::string_view name = "OnesLike";
  static constexpr std::string_view arguments = "x:T";
  static constexpr bool differentiable = false;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& x) {
    return ones_like(x);
  }
};

/// The gradient of `Reciprocal`, from its output.
struct ReciprocalGrad : detail::ComposedElementwise<2> {
  static constexpr std::string_view name = "ReciprocalGrad";
  static constexpr std::string_view arguments = "y:T dy:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& y, const Tensor& dy) {
    return negative(dy * square(conj(y)));
  }
};

/// The gradient of `Sqrt`, from its output.
struct SqrtGrad : detail::ComposedElementwise<2> {
  static constexpr std::string_view name = "SqrtGrad";
  static constexpr std::string_view arguments = "y:T dy:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& y, const Tensor& dy) {
    return dy * 0.5 / conj(y);
  }
};

/// The gradient of `Rsqrt`, from its output.
struct RsqrtGrad : detail::ComposedElementwise<2> {
  static constexpr std::string_view name = "RsqrtGrad";
  static constexpr std::string_view arguments = "y:T dy:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& y, const Tensor& dy) {
    return dy * -0.5 * conj(square(y) * y);
  }
};

}  // namespace ops

namespace detail {
struct GraphElementwiseOps : TypeList<ops::AddN, ops::Select, ops::ZerosLike, ops::OnesLike,
                                      ops::ReciprocalGrad, ops::SqrtGrad, ops::RsqrtGrad> {
  static PrecompiledTable precompiled();
};
template <MemberOf<GraphElementwiseOps> Def>
struct OpFamily<Def> : std::type_identity<GraphElementwiseOps> {};
}  // namespace detail

/// The sum of a range of tensors that have one shape, added in order.
template <detail::TensorRange Range>
auto add_n(const Range& tensors, Location caller = Location::current()) {
  return detail::invoke_on_list<ops::AddN>({}, {caller}, tensors);
}

/// The same for a braced list.
template <TensorLike X>
auto add_n(std::initializer_list<X> tensors, Location caller = Location::current()) {
  return detail::invoke_on_list<ops::AddN>({}, {caller}, tensors);
}

}  // namespace tfe

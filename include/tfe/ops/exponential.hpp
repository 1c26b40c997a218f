#pragma once

// Powers and logarithms. Their gradients are zero wherever dy is, even at a pole, so that a branch
// which `where` didn't choose leaks no NaN.

#include <string_view>
#include <utility>

#include "tfe/math/functors.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace ops {

struct Exp : detail::Unary<detail::fn::Exp> {
  static constexpr std::string_view name = "Exp";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr Saves saves = Saves::Outputs;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return multiply_no_nan(conj(op.output()), op.take_dy());
  }
};

struct Log : detail::Unary<detail::fn::Log> {
  static constexpr std::string_view name = "Log";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return xdivy(op.take_dy(), conj(op.input(0)));
  }
};

struct Sqrt : detail::Unary<detail::fn::Sqrt> {
  static constexpr std::string_view name = "Sqrt";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr Saves saves = Saves::Outputs;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return xdivy(multiply(op.take_dy(), 0.5), conj(op.output()));
  }
};

struct Pow : detail::Binary<detail::fn::Power> {
  static constexpr std::string_view name = "Pow";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::signed_integer | dtypes::inexact;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const Tensor x = op.input(0);
    const Tensor y = op.input(1);
    Result<Tensor> slope;
    if (op.wrt() == 0) {
      slope = multiply_no_nan(pow(x, subtract(y, 1)), y);
    } else if constexpr (detail::is_complex<typename Tensor::value_type>) {
      slope = multiply(op.output(), log(where(not_equal(x, 0), x, 1)));
    } else {
      slope = multiply_no_nan(op.output(), log(where(greater(x, 0), x, 1)));
    }
    return op.unbroadcast(multiply_no_nan(conj(std::move(slope)), op.take_dy()));
  }
};

}  // namespace ops

namespace detail {
struct ExponentialOps : TypeList<ops::Exp, ops::Log, ops::Sqrt, ops::Pow> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ExponentialOps> Def>
struct OpFamily<Def> : std::type_identity<ExponentialOps> {};
}  // namespace detail

/// e to the power x. Results below the smallest normal number may be 0.
template <TensorLike X>
auto exp(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Exp>({}, {caller}, std::forward<X>(x));
}

/// The natural logarithm.
template <TensorLike X>
auto log(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Log>({}, {caller}, std::forward<X>(x));
}

/// The square root.
template <TensorLike X>
auto sqrt(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Sqrt>({}, {caller}, std::forward<X>(x));
}

/// x to the power y, with broadcasting. A negative integer y is an error for integer tensors. The
/// gradient for y is 0 where a real x is not positive.
template <TensorOrScalar X, TensorOrScalar Y>
  requires TensorLike<X> || TensorLike<Y>
auto pow(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Pow>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

}  // namespace tfe

#pragma once

// Activation functions, and the fused ops that their gradients use.

#include <string_view>
#include <utility>

#include "tfe/math/functors.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace ops {

struct ReluGrad;
struct SigmoidGrad;
struct TanhGrad;

struct Relu : detail::Unary<detail::fn::Relu> {
  static constexpr std::string_view name = "Relu";
  static constexpr std::string_view arguments = "features:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr Saves saves = Saves::Outputs;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::invoke<ReluGrad>({}, {}, op.take_dy(), op.output());
  }
};

struct Tanh : detail::Unary<detail::fn::Tanh> {
  static constexpr std::string_view name = "Tanh";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr Saves saves = Saves::Outputs;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::invoke<TanhGrad>({}, {}, op.output(), op.take_dy());
  }
};

struct Sigmoid : detail::Unary<detail::fn::Sigmoid> {
  static constexpr std::string_view name = "Sigmoid";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr Saves saves = Saves::Outputs;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::invoke<SigmoidGrad>({}, {}, op.output(), op.take_dy());
  }
};

/// (dy, x): dy where x is positive, else 0.
struct ReluGrad : detail::Binary<detail::fn::ReluGrad> {
  static constexpr std::string_view name = "ReluGrad";
  static constexpr std::string_view arguments = "gradients:T features:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    if (op.wrt() == 1) return zeros_like(op.input(1));
    return op.unbroadcast(detail::invoke<ReluGrad>({}, {}, op.take_dy(), op.input(1)));
  }
};

/// (y, dy): dy (1 - y²).
struct TanhGrad : detail::Binary<detail::fn::TanhGrad> {
  static constexpr std::string_view name = "TanhGrad";
  static constexpr std::string_view arguments = "y:T dy:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const Tensor y = op.input(0);
    if (op.wrt() == 1) return op.unbroadcast(detail::invoke<TanhGrad>({}, {}, conj(y), op.dy()));
    return op.unbroadcast(multiply(multiply(conj(op.dy()), op.input(1)), multiply(conj(y), -2)));
  }
};

/// (y, dy): dy y (1 - y).
struct SigmoidGrad : detail::Binary<detail::fn::SigmoidGrad> {
  static constexpr std::string_view name = "SigmoidGrad";
  static constexpr std::string_view arguments = "y:T dy:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const Tensor y = op.input(0);
    if (op.wrt() == 1) return op.unbroadcast(detail::invoke<SigmoidGrad>({}, {}, conj(y), op.dy()));
    return op.unbroadcast(
        multiply(multiply(conj(op.dy()), op.input(1)), subtract(1, multiply(conj(y), 2))));
  }
};

}  // namespace ops

namespace detail {
struct ActivationOps
    : TypeList<ops::Relu, ops::Tanh, ops::Sigmoid, ops::ReluGrad, ops::TanhGrad, ops::SigmoidGrad> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ActivationOps> Def>
struct OpFamily<Def> : std::type_identity<ActivationOps> {};
}  // namespace detail

/// max(x, 0); NaN for NaN. Its gradient at 0 is 0.
template <TensorLike X>
auto relu(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Relu>({}, {caller}, std::forward<X>(x));
}

/// The hyperbolic tangent.
template <TensorLike X>
auto tanh(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Tanh>({}, {caller}, std::forward<X>(x));
}

/// 1 / (1 + exp(-x)).
template <TensorLike X>
auto sigmoid(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Sigmoid>({}, {caller}, std::forward<X>(x));
}

}  // namespace tfe

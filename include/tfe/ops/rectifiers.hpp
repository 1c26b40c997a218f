#pragma once

// The variants of `relu`, and `softsign`, each after the fused op that is its gradient.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/activations.hpp"
#include "tfe/ops/activation.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/elementwise_bases.hpp"
#include "tfe/ops/exponential.hpp"

namespace tfe {

namespace ops {

struct Relu6Grad : detail::FusedGradient<Relu6Grad, detail::fn::Relu6Grad> {
  static constexpr std::string_view name = "Relu6Grad";
  static constexpr std::string_view arguments = "gradients:T features:T";
  static constexpr DTypeSet dtypes = dtypes::real;
};

struct Relu6 : detail::WithFusedGradient<detail::fn::Relu6, Relu6Grad, Saves::Outputs> {
  static constexpr std::string_view name = "Relu6";
  static constexpr std::string_view arguments = "features:T";
  static constexpr DTypeSet dtypes = dtypes::real;
};

struct LeakyReluGrad : detail::FusedGradient<LeakyReluGrad, detail::fn::LeakyReluGrad> {
  static constexpr std::string_view name = "LeakyReluGrad";
  static constexpr std::string_view arguments = "gradients:T features:T";
  using Attrs = LeakyReluOptions;
};

struct LeakyRelu : detail::WithFusedGradient<detail::fn::LeakyRelu, LeakyReluGrad> {
  static constexpr std::string_view name = "LeakyRelu";
  static constexpr std::string_view arguments = "features:T";
  using Attrs = LeakyReluOptions;
};

struct EluGrad : detail::FusedGradient<EluGrad, detail::fn::EluGrad> {
  static constexpr std::string_view name = "EluGrad";
  static constexpr std::string_view arguments = "gradients:T outputs:T";
  template <class Tensor>
  static Result<Tensor> curvature(const Tensor& y) {
    return tfe::cast<typename Tensor::value_type>(less(y, 0));
  }
};

struct Elu : detail::WithFusedGradient<detail::fn::Elu, EluGrad, Saves::Outputs> {
  static constexpr std::string_view name = "Elu";
  static constexpr std::string_view arguments = "features:T";
};

struct SeluGrad : detail::FusedGradient<SeluGrad, detail::fn::SeluGrad> {
  static constexpr std::string_view name = "SeluGrad";
  static constexpr std::string_view arguments = "gradients:T outputs:T";
  template <class Tensor>
  static Result<Tensor> curvature(const Tensor& y) {
    return EluGrad::curvature(y);
  }
};

struct Selu : detail::WithFusedGradient<detail::fn::Selu, SeluGrad, Saves::Outputs> {
  static constexpr std::string_view name = "Selu";
  static constexpr std::string_view arguments = "features:T";
};

struct SoftplusGrad : detail::FusedGradient<SoftplusGrad, detail::fn::SoftplusGrad> {
  static constexpr std::string_view name = "SoftplusGrad";
  static constexpr std::string_view arguments = "gradients:T features:T";
  template <class Tensor>
  static Result<Tensor> curvature(const Tensor& x) {
    return sigmoid(x) * sigmoid(negative(x));
  }
};

struct Softplus : detail::WithFusedGradient<detail::fn::Softplus, SoftplusGrad> {
  static constexpr std::string_view name = "Softplus";
  static constexpr std::string_view arguments = "features:T";
};

struct SoftsignGrad : detail::FusedGradient<SoftsignGrad, detail::fn::SoftsignGrad> {
  static constexpr std::string_view name = "SoftsignGrad";
  static constexpr std::string_view arguments = "gradients:T features:T";
  template <class Tensor>
  static Result<Tensor> curvature(const Tensor& x) {
    return sign(x) * -2 / pow(1 + abs(x), 3);
  }
};

struct Softsign : detail::WithFusedGradient<detail::fn::Softsign, SoftsignGrad> {
  static constexpr std::string_view name = "Softsign";
  static constexpr std::string_view arguments = "features:T";
};

}  // namespace ops

namespace detail {
struct RectifierOps : TypeList<ops::Relu6, ops::Relu6Grad, ops::LeakyRelu, ops::LeakyReluGrad,
                               ops::Elu, ops::EluGrad, ops::Selu, ops::SeluGrad, ops::Softplus,
                               ops::SoftplusGrad, ops::Softsign, ops::SoftsignGrad> {
  static PrecompiledTable precompiled();
};
template <MemberOf<RectifierOps> Def>
struct OpFamily<Def> : std::type_identity<RectifierOps> {};
}  // namespace detail

/// x limited to [0, 6]; NaN for NaN. Its gradient at 0 and 6 is 0.
template <TensorLike X>
auto relu6(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Relu6>({}, {caller}, std::forward<X>(x));
}

/// x where it is positive, else alpha x. Its gradient at 0 is alpha.
template <TensorLike X>
auto leaky_relu(X&& x, const LeakyReluOptions& options = {},
                Location caller = Location::current()) {
  return detail::invoke<ops::LeakyRelu>(options, {caller}, std::forward<X>(x));
}

/// exp(x) - 1 where x is negative, else x.
template <TensorLike X>
auto elu(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Elu>({}, {caller}, std::forward<X>(x));
}

/// About 1.758 (exp(x) - 1) where x is negative, else 1.051 x, which keeps mean 0 and variance 1.
template <TensorLike X>
auto selu(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Selu>({}, {caller}, std::forward<X>(x));
}

/// log(1 + exp(x)), which doesn't overflow.
template <TensorLike X>
auto softplus(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Softplus>({}, {caller}, std::forward<X>(x));
}

/// x / (1 + |x|).
template <TensorLike X>
auto softsign(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Softsign>({}, {caller}, std::forward<X>(x));
}

}  // namespace tfe

#pragma once

// The Gaussian error linear unit. TensorFlow has no raw op for it, so these have no `arguments`.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/activations.hpp"
#include "tfe/ops/activation.hpp"
#include "tfe/ops/elementwise_bases.hpp"
#include "tfe/ops/exponential.hpp"

namespace tfe {

/// The options of `gelu`.
struct GeluOptions {
  /// Takes the form with tanh, which is within 0.0005 of the exact one.
  bool approximate = false;
};

namespace ops {

struct GeluGrad : detail::FusedGradient<GeluGrad, detail::fn::GeluGrad<detail::fn::NormalGate>> {
  static constexpr std::string_view name = "GeluGrad";
  template <class Tensor>
  static Result<Tensor> curvature(const Tensor& x) {
    const Result<Tensor> squared = square(x);
    return multiply_no_nan(2 - squared, exp(squared * -0.5) * detail::fn::NormalGate::peak);
  }
};

struct Gelu : detail::WithFusedGradient<detail::fn::Gelu<detail::fn::NormalGate>, GeluGrad> {
  static constexpr std::string_view name = "Gelu";
};

struct GeluTanhGrad
    : detail::FusedGradient<GeluTanhGrad, detail::fn::GeluGrad<detail::fn::TanhGate>> {
  static constexpr std::string_view name = "GeluTanhGrad";
  template <class Tensor>
  static Result<Tensor> curvature(const Tensor& x) {
    // For x s(v), where s is the sigmoid, it is s' (2 v' + x v'' + x v'² (1 - 2s)).
    using Gate = detail::fn::TanhGate;
    const Result<Tensor> bend = square(x) * Gate::cubic;
    const Result<Tensor> gate = sigmoid(x * (bend + Gate::linear));
    const Result<Tensor> rate = 3 * bend + Gate::linear;
    return multiply_no_nan(2 * rate + 6 * bend + x * square(rate) * (1 - 2 * gate),
                           gate * (1 - gate));
  }
};

struct GeluTanh : detail::WithFusedGradient<detail::fn::Gelu<detail::fn::TanhGate>, GeluTanhGrad> {
  static constexpr std::string_view name = "GeluTanh";
};

}  // namespace ops

namespace detail {
struct GeluOps : TypeList<ops::Gelu, ops::GeluGrad, ops::GeluTanh, ops::GeluTanhGrad> {
  static PrecompiledTable precompiled();
};
template <MemberOf<GeluOps> Def>
struct OpFamily<Def> : std::type_identity<GeluOps> {};
}  // namespace detail

/// x times the probability that a standard normal variable is below x. Far below zero, where it
/// vanishes, the exact form is accurate absolutely and not relatively.
template <TensorLike X>
auto gelu(X&& x, const GeluOptions& options = {}, Location caller = Location::current()) {
  if (options.approximate) return detail::invoke<ops::GeluTanh>({}, {caller}, std::forward<X>(x));
  return detail::invoke<ops::Gelu>({}, {caller}, std::forward<X>(x));
}

}  // namespace tfe

#pragma once

// Layer normalisation. TensorFlow has no raw op for it, so these have no `arguments`.

#include <cmath>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/cast.hpp"

namespace tfe {

/// The options of `layer_norm`.
struct LayerNormOptions {
  /// Added to the variance.
  double epsilon = 1e-5;
  /// For tfe's own use: names the members for calls by name.
  void describe_own(auto& fields) { fields.attribute("epsilon", epsilon); }
};

namespace detail {

inline Status check_epsilon(double epsilon) {
  if (std::isfinite(epsilon) && epsilon >= 0) return {};
  return invalid_argument("epsilon must be finite and not negative, got {}", epsilon);
}

struct NormalizesRows {
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr bool in_place = true;
  using Attrs = LayerNormOptions;
};

/// (dy, x): J dy, where J is the Jacobian of `layer_norm(x)`, which is symmetric.
struct LayerNormGrad : NormalizesRows {
  static constexpr std::string_view name = "LayerNormGrad";

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& dy, const Shape& x) {
    if (x.rank() != 0 && may_equal(dy, x)) return x;
    return invalid_argument("the gradient and the input must be rows of one shape, got {} and {}",
                            dy, x);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    if (op.wrt() == 0) return invoke<LayerNormGrad>(attrs, {}, op.take_dy(), op.input(1));
    using T = typename Tensor::value_type;
    using Wide = Computed<T>;
    return tfe::cast<T>(curvature(attrs, tfe::cast<Wide>(op.input(1)), tfe::cast<Wide>(op.input(0)),
                                  tfe::cast<Wide>(op.take_dy())));
  }

  /// The gradient of u J v with respect to x.
  template <class Tensor>
  static Result<Tensor> curvature(const Attrs& attrs, const Result<Tensor>& x,
                                  const Result<Tensor>& u, const Result<Tensor>& v) {
    const auto average = [](const Result<Tensor>& rows) {
      return mean(rows, {.axes = -1, .keep_dims = true});
    };
    // Centring again removes the rounding error of a large mean.
    const Result<Tensor> near_zero = subtract(x, average(x));
    const Result<Tensor> centered = subtract(near_zero, average(near_zero));
    const Result<Tensor> variance = add(average(square(centered)), attrs.epsilon);
    const Result<Tensor> ju = invoke<LayerNormGrad>(attrs, {}, u, x);
    const Result<Tensor> jv = invoke<LayerNormGrad>(attrs, {}, v, x);
    const auto term = [&](const Result<Tensor>& a, const Result<Tensor>& b,
                          const Result<Tensor>& c) { return multiply(a, average(multiply(b, c))); };
    return divide(add(term(centered, u, jv), add(term(ju, v, centered), term(jv, u, centered))),
                  negative(variance));
  }
};

}  // namespace detail

namespace ops {

struct LayerNorm : detail::NormalizesRows {
  static constexpr std::string_view name = "LayerNorm";

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& gain,
                             const Shape& bias) {
    TFE_TRY(detail::check_epsilon(attrs.epsilon));
    if (x.rank() == 0) return invalid_argument("the input needs at least one axis, got a scalar");
    const Shape row = {x.has_rank() ? x[x.rank() - 1] : Shape::unknown};
    const auto suits = [&](const Shape& s) { return s.rank() == 0 || detail::may_equal(s, row); };
    if (suits(gain) && suits(bias)) return x;
    return invalid_argument(
        "the gain and bias for shape {} must be scalars or of shape {}, got {} and {}", x, row,
        gain, bias);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    if (op.wrt() == 2) return op.unbroadcast(op.take_dy());
    if (op.wrt() == 1) {
      return op.unbroadcast(
          multiply(detail::invoke<LayerNorm>(attrs, {}, op.input(0), 1, 0), op.take_dy()));
    }
    return detail::invoke<detail::LayerNormGrad>(attrs, {}, multiply(op.take_dy(), op.input(1)),
                                                 op.input(0));
  }
};

}  // namespace ops

namespace detail {
struct LayerNormOps : TypeList<ops::LayerNorm, LayerNormGrad> {
  static PrecompiledTable precompiled();
};
template <MemberOf<LayerNormOps> Def>
struct OpFamily<Def> : std::type_identity<LayerNormOps> {};
}  // namespace detail

/// (x - mean) / sqrt(variance + epsilon) * gain + bias, with the mean and the variance (over n) of
/// each row along the last axis. `gain` and `bias` are scalars, or vectors as long as a row. A mean
/// that is far larger than the spread costs no accuracy.
template <TensorLike X, TensorOrScalar Gain, TensorOrScalar Bias>
auto layer_norm(X&& x, Gain&& gain, Bias&& bias, const LayerNormOptions& options = {},
                Location caller = Location::current()) {
  return detail::invoke<ops::LayerNorm>(options, {caller}, std::forward<X>(x),
                                        std::forward<Gain>(gain), std::forward<Bias>(bias));
}

/// The same with a gain of 1 and no bias.
template <TensorLike X>
auto layer_norm(X&& x, const LayerNormOptions& options = {},
                Location caller = Location::current()) {
  return tfe::layer_norm(std::forward<X>(x), 1, 0, options, caller);
}

}  // namespace tfe

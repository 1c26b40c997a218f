#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/cast.hpp"
#include "tfe/ops/exponential.hpp"
#include "tfe/ops/operators.hpp"

namespace tfe {

/// The options of `local_response_norm`.
struct LocalResponseOptions {
  /// How many channels on each side count as neighbours.
  std::int64_t depth_radius = 5;
  double bias = 1;    ///< Added to the scaled sum of squares.
  double alpha = 1;   ///< Scales the sum of squares.
  double beta = 0.5;  ///< The power of the divisor.
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) {
    fields.attribute("depth_radius", depth_radius);
    fields.attribute("bias", bias);
    fields.attribute("alpha", alpha);
    fields.attribute("beta", beta);
  }
};

namespace detail {

/// For each channel of NHWC images, the sum of those within `radius`. It is its own adjoint.
struct SumNearbyChannels {
  static constexpr std::string_view name = "SumNearbyChannels";
  static constexpr DTypeSet dtypes = {DType::Float32, DType::Float64};
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    std::int64_t radius = 0;
    void describe_own(auto& fields) { fields.attribute("radius", radius); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    if (attrs.radius >= 0) return with_rank(x, 4, "the images");
    return invalid_argument("depth_radius must not be negative, got {}", attrs.radius);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return invoke<SumNearbyChannels>(attrs, {}, op.take_dy());
  }
};

}  // namespace detail

namespace ops {

struct LRN {
  static constexpr std::string_view name = "LRN";
  static constexpr std::string_view arguments = "input:T";
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes = dtypes::floating;
  using Attrs = LocalResponseOptions;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& images) {
    using T = typename Tensor::value_type;
    const auto x = tfe::cast<detail::Computed<T>>(images);
    auto energy =
        detail::invoke<detail::SumNearbyChannels>({attrs.depth_radius}, {}, tfe::square(x));
    return tfe::cast<T>(x * tfe::pow(std::move(energy) * attrs.alpha + attrs.bias, -attrs.beta));
  }
};

}  // namespace ops

namespace detail {
struct LocalResponseOps : TypeList<ops::LRN, SumNearbyChannels> {
  static PrecompiledTable precompiled();
};
template <MemberOf<LocalResponseOps> Def>
struct OpFamily<Def> : std::type_identity<LocalResponseOps> {};
}  // namespace detail

/// x / (bias + alpha * s)^beta for NHWC images, where s is the sum, and not the mean, of the
/// squares in a channel and its neighbours.
template <TensorLike X>
auto local_response_norm(X&& images, const LocalResponseOptions& options = {},
                         Location caller = Location::current()) {
  return detail::invoke<ops::LRN>(options, {caller}, std::forward<X>(images));
}

}  // namespace tfe

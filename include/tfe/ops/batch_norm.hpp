#pragma once

// Batch normalisation. The reserve spaces hold the mean and the uncorrected variance that the
// forward op used, as in TensorFlow on a CPU.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tfe/ops/bias.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/layer_norm.hpp"
#include "tfe/ops/operators.hpp"
#include "tfe/ops/powers.hpp"

namespace tfe {

/// The options of `batch_norm`.
struct BatchNormOptions {
  /// Whether to normalise by the batch's own mean and variance, and not by those given.
  bool is_training = true;
  /// Added to the variance.
  double epsilon = 1e-4;
  /// In training, the batch's share of the mean and variance that are returned. At 1, those that
  /// were given are not read, and may be empty.
  double exponential_avg_factor = 1;
  /// At any rank, NHWC means that the channels are the last axis, and NCHW the second.
  DataFormat data_format = DataFormat::NHWC;
};

namespace detail {

struct BatchNormAttrs {
  enum class Layout : std::uint8_t { NHWC, NCHW, NDHWC, NCDHW };

  bool is_training = true;
  double epsilon = 1e-4;
  double exponential_avg_factor = 1;
  Layout data_format = Layout::NHWC;
  /// Lifts TensorFlow's demand for four or five axes.
  bool any_rank = false;

  void describe(auto& fields) {
    describe_all_but_factor(fields);
    fields.attribute("exponential_avg_factor", exponential_avg_factor);
  }

  void describe_all_but_factor(auto& fields) {
    fields.attribute("epsilon", epsilon);
    fields.choice("data_format", data_format, {"NHWC", "NCHW", "NDHWC", "NCDHW"});
    fields.attribute("is_training", is_training);
  }

  /// Validates the attributes too.
  [[nodiscard]] Result<Channels> channels_of(const AnyTensor& x) const {
    TFE_TRY(check_epsilon(epsilon));
    const Shape shape = TFE_TRY(ranked_shape(x));
    if (!any_rank && shape.rank() != 4 && shape.rank() != 5) {
      return invalid_argument("the input must have 4 or 5 axes, got shape {}", shape);
    }
    const bool last = data_format == Layout::NHWC || data_format == Layout::NDHWC;
    return Channels::of(x, last ? DataFormat::NHWC : DataFormat::NCHW);
  }
};

/// The result, the mean and variance to keep, and the mean and variance that were used.
template <class Tensor>
using BatchNormOutputs = std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor>;

template <class Tensor>
Result<Tensor> moving_average(const BatchNormAttrs& attrs, const Tensor& old,
                              const Result<Tensor>& fresh) {
  const double factor = attrs.exponential_avg_factor;
  if (factor == 1) return fresh;
  return old * (1 - factor) + fresh * factor;
}

template <class Tensor>
Result<BatchNormOutputs<Tensor>> normalize_batch(const BatchNormAttrs& attrs, const Tensor& x,
                                                 const Tensor& scale, const Tensor& offset,
                                                 const Tensor& mean, const Tensor& variance) {
  const Channels channels = TFE_TRY(attrs.channels_of(x));
  TFE_TRY(channels.check(scale, "the scale"));
  TFE_TRY(channels.check(offset, "the offset"));
  if (!attrs.is_training || attrs.exponential_avg_factor != 1) {
    TFE_TRY(channels.check(mean, "the mean"));
    TFE_TRY(channels.check(variance, "the variance"));
  }
  const ReduceOptions others = channels.other_axes();
  const Tensor center = attrs.is_training ? TFE_TRY(tfe::mean(x, others)) : mean;
  Result<Tensor> centered = x - channels.aligned<Tensor>(center);
  const Tensor spread =
      attrs.is_training ? TFE_TRY(tfe::mean(tfe::square(centered), others)) : variance;
  const Tensor y =
      TFE_TRY(std::move(centered) * channels.aligned(scale * tfe::rsqrt(spread + attrs.epsilon)) +
              channels.aligned<Tensor>(offset));
  if (!attrs.is_training) return std::tuple(y, mean, variance, mean, variance);

  const Shape sizes = TFE_TRY(full_shape(x));
  double count = 1;
  for (const std::int64_t axis : others.axes.list()) count *= static_cast<double>(sizes[axis]);
  const Result<Tensor> unbiased = spread * (count / std::max(count - 1, 1.0));
  const Tensor new_mean = TFE_TRY(moving_average<Tensor>(attrs, mean, center));
  const Tensor new_variance = TFE_TRY(moving_average(attrs, variance, unbiased));
  return std::tuple(y, new_mean, new_variance, center, spread);
}

/// The gradients of x, the scale and the offset.
template <class Tensor>
Result<std::tuple<Tensor, Tensor, Tensor>> batch_norm_gradients(const BatchNormAttrs& attrs,
                                                                const Tensor& dy, const Tensor& x,
                                                                const Tensor& scale,
                                                                const Tensor& mean,
                                                                const Tensor& variance) {
  const Channels channels = TFE_TRY(attrs.channels_of(x));
  TFE_TRY(check_matches(dy.shape(), x.shape(), "y_backprop"));
  TFE_TRY(channels.check(scale, "the scale"));
  TFE_TRY(channels.check(mean, "reserve_space_1"));
  TFE_TRY(channels.check(variance, "reserve_space_2"));
  const ReduceOptions others = channels.other_axes();
  const Result<Tensor> inverse_deviation = tfe::rsqrt(variance + attrs.epsilon);
  Result<Tensor> normalized =
      (x - channels.aligned<Tensor>(mean)) * channels.aligned(inverse_deviation);
  const Result<Tensor> products = dy * normalized;
  Result<Tensor> slope = dy;
  if (attrs.is_training) {
    slope = dy - channels.aligned(tfe::mean(dy, others)) -
            std::move(normalized) * channels.aligned(tfe::mean(products, others));
  }
  const Tensor dx = TFE_TRY(std::move(slope) * channels.aligned(scale * inverse_deviation));
  const Tensor dscale = TFE_TRY(tfe::sum(products, others));
  const Tensor doffset = TFE_TRY(tfe::sum(dy, others));
  return std::tuple(dx, dscale, doffset);
}

/// Base of the ops whose statistics are float32, whatever the data's dtype.
struct MixedBatchNorm {
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes = {DType::Float16, DType::BFloat16, DType::Float32};
};

}  // namespace detail

namespace ops {

struct FusedBatchNorm {
  static constexpr std::string_view name = "FusedBatchNorm";
  static constexpr std::string_view arguments = "x:T scale:T offset:T mean:T variance:T";
  static constexpr std::string_view results =
      "y:T batch_mean:T batch_variance:T reserve_space_1:T reserve_space_2:T";
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes = {DType::Float32, DType::Float64};
  using Attrs = detail::BatchNormAttrs;
  using Inputs = detail::SameArgs<5>;
  using Outputs = detail::SameArgs<5>;

  template <class Tensor>
  static Result<detail::BatchNormOutputs<Tensor>> compose(const Attrs& attrs, const Tensor& x,
                                                          const auto&... vectors) {
    return detail::normalize_batch(attrs, x, vectors...);
  }
};

struct FusedBatchNormV3 : detail::MixedBatchNorm {
  static constexpr std::string_view name = "FusedBatchNormV3";
  static constexpr std::string_view arguments = "x:T scale:U offset:U mean:U variance:U";
  static constexpr std::string_view results =
      "y:T batch_mean:U batch_variance:U reserve_space_1:U reserve_space_2:U reserve_space_3:U";
  using Attrs = detail::BatchNormAttrs;
  using Inputs = Args<arg::Same, float, float, float, float>;
  using Outputs = Args<arg::Same, float, float, float, float, float>;

  template <class Tensor, class Floats>
  static Result<std::tuple<Tensor, Floats, Floats, Floats, Floats, Floats>> compose(
      const Attrs& attrs, const Tensor& x, const Floats& scale, const auto&... vectors) {
    const auto [wide, mean, variance, center, spread] =
        TFE_TRY(detail::normalize_batch(attrs, TFE_TRY(tfe::cast<float>(x)), scale, vectors...));
    const Tensor y = TFE_TRY(tfe::cast<typename Tensor::value_type>(wide));
    const Floats unused = TFE_TRY(tfe::zeros<float>({}, device_of(x)));
    return std::tuple(y, mean, variance, center, spread, unused);
  }
};

struct FusedBatchNormGradV3 : detail::MixedBatchNorm {
  static constexpr std::string_view name = "FusedBatchNormGradV3";
  static constexpr std::string_view arguments =
      "y_backprop:T x:T scale:float32 reserve_space_1:U reserve_space_2:U reserve_space_3:U";
  static constexpr std::string_view results =
      "x_backprop:T scale_backprop:U offset_backprop:U reserve_space_4:U reserve_space_5:U";
  using Inputs = Args<arg::Same, arg::Same, float, float, float, float>;
  using Outputs = Args<arg::Same, float, float, float, float>;
  struct Attrs : detail::BatchNormAttrs {
    void describe(auto& fields) { describe_all_but_factor(fields); }
  };

  template <class Tensor, class Floats>
  static Result<std::tuple<Tensor, Floats, Floats, Floats, Floats>> compose(
      const Attrs& attrs, const Tensor& dy, const Tensor& x, const Floats& scale,
      const Floats& mean, const Floats& variance, const Floats& /*reserve_space_3*/) {
    const Floats wide_dy = TFE_TRY(tfe::cast<float>(dy));
    const Floats wide_x = TFE_TRY(tfe::cast<float>(x));
    const auto [wide_dx, dscale, doffset] =
        TFE_TRY(detail::batch_norm_gradients(attrs, wide_dy, wide_x, scale, mean, variance));
    const Tensor dx = TFE_TRY(tfe::cast<typename Tensor::value_type>(wide_dx));
    const Floats unused = TFE_TRY(tfe::zeros<float>({0}, device_of(x)));
    return std::tuple(dx, dscale, doffset, unused, unused);
  }
};

}  // namespace ops

namespace detail {
struct BatchNormOps
    : TypeList<ops::FusedBatchNorm, ops::FusedBatchNormV3, ops::FusedBatchNormGradV3> {
  static PrecompiledTable precompiled();
};
template <MemberOf<BatchNormOps> Def>
struct OpFamily<Def> : std::type_identity<BatchNormOps> {};
}  // namespace detail

/// (x - mean) / sqrt(variance + epsilon) * scale + offset, in a tuple with the mean and variance to
/// keep for the next call. `x` has two axes or more. The other four have one value per channel, and
/// are float where `x` has 16 bits. Training normalises by the batch's variance over n, but keeps
/// that over n - 1.
template <TensorLike X, TensorLike Scale, TensorLike Offset, TensorLike Mean, TensorLike Variance>
Result<std::tuple<detail::HandleOf<X>, detail::HandleOf<Mean>, detail::HandleOf<Variance>>>
batch_norm(const X& x, const Scale& scale, const Offset& offset, const Mean& mean,
           const Variance& variance, const BatchNormOptions& options = {},
           Location caller = Location::current()) {
  using Def = std::conditional_t<std::is_same_v<detail::ElementOf<X>, double>, ops::FusedBatchNorm,
                                 ops::FusedBatchNormV3>;
  using Layout = detail::BatchNormAttrs::Layout;
  const detail::BatchNormAttrs attrs = {
      .is_training = options.is_training,
      .epsilon = options.epsilon,
      .exponential_avg_factor = options.exponential_avg_factor,
      .data_format = options.data_format == DataFormat::NHWC ? Layout::NHWC : Layout::NCHW,
      .any_rank = true};
  const auto all = TFE_TRY(detail::invoke<Def>(attrs, {caller}, x, scale, offset, mean, variance));
  return std::tuple(std::get<0>(all), std::get<1>(all), std::get<2>(all));
}

}  // namespace tfe

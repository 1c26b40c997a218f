#pragma once

// Adding one value per channel, and summing per channel.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/reduce.hpp"
#include "tfe/ops/reshape.hpp"
#include "tfe/ops/window_attrs.hpp"

namespace tfe {

/// The options of `bias_add`.
struct BiasOptions {
  /// At any rank, NHWC means that the channels are the last axis, and NCHW the second.
  DataFormat data_format = DataFormat::NHWC;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) { fields.choice("data_format", data_format, {"NHWC", "NCHW"}); }
};

namespace detail {

/// The channel axis of a batch of any rank.
class Channels {
 public:
  static Result<Channels> of(const AnyTensor& batch, DataFormat format) {
    const Shape shape = TFE_TRY(ranked_shape(batch));
    if (shape.rank() < 2) {
      return invalid_argument("the input needs a batch axis and a channel axis, got shape {}",
                              shape);
    }
    return Channels(shape, format == DataFormat::NHWC ? shape.rank() - 1 : 1);
  }

  /// Reduces to one value per channel.
  [[nodiscard]] ReduceOptions other_axes() const {
    Ints axes;
    for (int axis = 0; axis < batch_.rank(); ++axis) {
      if (axis != axis_) axes.push_back(axis);
    }
    return {.axes = axes};
  }

  [[nodiscard]] Status check(const AnyTensor& vector, std::string_view what) const {
    if (may_equal(vector.shape(), {batch_[axis_]})) return {};
    return invalid_argument("{} needs one value per entry of axis {} of shape {}, got shape {}",
                            what, axis_, batch_, vector.shape());
  }

  /// A vector of one value per channel, shaped to broadcast with the batch.
  template <class Tensor>
  [[nodiscard]] Result<Tensor> aligned(const Result<Tensor>& vector) const {
    if (axis_ + 1 == batch_.rank()) return vector;
    Ints sizes = {-1};
    for (int axis = axis_ + 1; axis < batch_.rank(); ++axis) sizes.push_back(1);
    return tfe::reshape(vector, sizes);
  }

 private:
  Channels(const Shape& batch, int axis) : batch_(batch), axis_(axis) {}

  Shape batch_;
  int axis_;
};

struct PerChannel {
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes = dtypes::numeric;
  using Attrs = BiasOptions;
  using Outputs = Args<arg::Same>;
};

}  // namespace detail

namespace ops {

struct BiasAdd : detail::PerChannel {
  static constexpr std::string_view name = "BiasAdd";
  static constexpr std::string_view arguments = "value:T bias:T";
  using Inputs = Args<arg::Same, arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x, const Tensor& bias) {
    const auto channels = TFE_TRY(detail::Channels::of(x, attrs.data_format));
    TFE_TRY(channels.check(bias, "the bias"));
    return tfe::add(x, channels.template aligned<Tensor>(bias));
  }
};

struct BiasAddGrad : detail::PerChannel {
  static constexpr std::string_view name = "BiasAddGrad";
  static constexpr std::string_view arguments = "out_backprop:T";
  using Inputs = Args<arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& dy) {
    return tfe::sum(dy, TFE_TRY(detail::Channels::of(dy, attrs.data_format)).other_axes());
  }
};

}  // namespace ops

namespace detail {
struct BiasOps : TypeList<ops::BiasAdd, ops::BiasAddGrad> {
  static PrecompiledTable precompiled();
};
template <MemberOf<BiasOps> Def>
struct OpFamily<Def> : std::type_identity<BiasOps> {};
}  // namespace detail

/// Adds a vector with exactly one value per channel to `x`, which has two axes or more.
template <TensorLike X, TensorLike Bias>
auto bias_add(X&& x, Bias&& bias, const BiasOptions& options = {},
              Location caller = Location::current()) {
  return detail::invoke<ops::BiasAdd>(options, {caller}, std::forward<X>(x),
                                      std::forward<Bias>(bias));
}

}  // namespace tfe

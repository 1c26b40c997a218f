#pragma once

// Softmax and its losses, all along the last axis. A row of only -inf gives NaN, at any length.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "tfe/ops/reshape.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {
namespace detail {

struct AlongLastAxis {
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr Saves saves = Saves::Outputs;
  static constexpr bool in_place = true;
  using Attrs = NoAttrs;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& logits) {
    if (logits.rank() == 0)
      return invalid_argument("the logits need at least one axis, got a scalar");
    return logits;
  }
};

template <class Tensor>
Result<Tensor> row_sums(const Result<Tensor>& x) {
  return sum(x, {.axes = -1, .keep_dims = true});
}

/// The gradient of softmax, from its result.
template <class Tensor>
Result<Tensor> softmax_gradient(const Result<Tensor>& dy, const Result<Tensor>& probabilities) {
  return multiply(subtract(dy, row_sums(multiply(dy, probabilities))), probabilities);
}

/// Base of the losses, whose outputs are the loss per row and softmax(logits) - labels.
struct CrossEntropy {
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  using Attrs = NoAttrs;

  template <class Tensor>
  static Result<Tensor> dy_per_row(const Backward<Tensor>& op) {
    return reshape(op.dy(0), {op.output_shape(0)[0], 1});
  }

  /// Adds what reaches the logits through the second output, as a second derivative does.
  template <class Tensor>
  static Result<Tensor> plus_second_output(const Backward<Tensor>& op, Result<Tensor> gradient) {
    if (!op.has_dy(1)) return gradient;
    return add(std::move(gradient), softmax_gradient(op.dy(1), softmax(op.input(0))));
  }
};

}  // namespace detail

namespace ops {

struct Softmax : detail::AlongLastAxis {
  static constexpr std::string_view name = "Softmax";
  static constexpr std::string_view arguments = "logits:T";
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::softmax_gradient<Tensor>(op.dy(), op.output());
  }
};

struct LogSoftmax : detail::AlongLastAxis {
  static constexpr std::string_view name = "LogSoftmax";
  static constexpr std::string_view arguments = "logits:T";
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return subtract(op.dy(), multiply(exp(op.output()), detail::row_sums(op.dy())));
  }
};

struct SparseSoftmaxCrossEntropyWithLogits : detail::CrossEntropy {
  static constexpr std::string_view name = "SparseSoftmaxCrossEntropyWithLogits";
  static constexpr std::string_view arguments = "features:T labels:Tlabels";
  static constexpr std::string_view results = "loss:T backprop:T";
  using Inputs = Args<arg::Same, arg::Index>;

  static Result<std::array<Shape, 2>> shape(const Attrs& /*attrs*/, const Shape& logits,
                                            const Shape& labels) {
    const Shape table = TFE_TRY(detail::with_rank(logits, 2, "the logits"));
    if (!detail::may_equal(labels, {table[0]})) {
      return invalid_argument("logits of shape {} need one label per row, got shape {}", logits,
                              labels);
    }
    return std::array{Shape{table[0]}, table};
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return plus_second_output(op, multiply(op.output(1), dy_per_row(op)));
  }
};

struct SoftmaxCrossEntropyWithLogits : detail::CrossEntropy {
  static constexpr std::string_view name = "SoftmaxCrossEntropyWithLogits";
  static constexpr std::string_view arguments = "features:T labels:T";
  static constexpr std::string_view results = "loss:T backprop:T";
  static constexpr Saves saves = Saves::Inputs;

  static Result<std::array<Shape, 2>> shape(const Attrs& /*attrs*/, const Shape& logits,
                                            const Shape& labels) {
    const Shape table = TFE_TRY(detail::with_rank(TFE_TRY(detail::broadcast_shapes(logits, labels)),
                                                  2, "the logits and labels, broadcast,"));
    return std::array{Shape{table[0]}, table};
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const Result<Tensor> logits = broadcast_to(op.input(0), op.output_shape(1));
    if (op.wrt() == 1) {
      return op.unbroadcast(negative(add(multiply(log_softmax(logits), dy_per_row(op)), op.dy(1))));
    }
    // The labels' sum makes it right for rows that are not distributions.
    const Result<Tensor> labels = broadcast_to(op.input(1), op.output_shape(1));
    Result<Tensor> slope = subtract(multiply(softmax(logits), detail::row_sums(labels)), labels);
    return op.unbroadcast(plus_second_output(op, multiply(std::move(slope), dy_per_row(op))));
  }
};

}  // namespace ops

namespace detail {
struct SoftmaxOps
    : TypeList<ops::Softmax, ops::LogSoftmax, ops::SparseSoftmaxCrossEntropyWithLogits,
               ops::SoftmaxCrossEntropyWithLogits> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SoftmaxOps> Def>
struct OpFamily<Def> : std::type_identity<SoftmaxOps> {};
}  // namespace detail

/// exp(x) divided by its sum along the last axis, without overflow.
template <TensorLike X>
auto softmax(X&& logits, Location caller = Location::current()) {
  return detail::invoke<ops::Softmax>({}, {caller}, std::forward<X>(logits));
}

/// The logarithm of `softmax`, accurate for very small probabilities too.
template <TensorLike X>
auto log_softmax(X&& logits, Location caller = Location::current()) {
  return detail::invoke<ops::LogSoftmax>({}, {caller}, std::forward<X>(logits));
}

/// The cross-entropy of `softmax(logits)`, with the last axis gone. `labels` holds either integer
/// classes, one per row, or probabilities in the logits' dtype and shape.
template <TensorLike X, TensorLike Labels>
Result<detail::HandleOf<X>> cross_entropy(X&& logits, Labels&& labels,
                                          Location caller = Location::current()) {
  constexpr std::string_view name = "cross_entropy";
  constexpr bool sparse = IndexLike<Labels>;
  using Def = std::conditional_t<sparse, ops::SparseSoftmaxCrossEntropyWithLogits,
                                 ops::SoftmaxCrossEntropyWithLogits>;
  const auto loss_of = [&](const auto& table, const auto& targets) -> Result<detail::HandleOf<X>> {
    return std::get<0>(TFE_TRY(detail::invoke<Def>({}, {caller}, table, targets)));
  };
  const auto x = TFE_TRY(detail::handle_of(std::forward<X>(logits), name, caller));
  const auto y = TFE_TRY(detail::handle_of(std::forward<Labels>(labels), name, caller));
  Shape sizes = TFE_TRY(detail::ranked_shape(x));
  // More than two axes are reshaped, which can infer only one size.
  if (sizes.rank() > 2 && std::count(sizes.begin(), sizes.end(), Shape::unknown) > 1) {
    sizes = TFE_TRY(detail::full_shape(x));
  }
  const Shape rows = detail::axes_of(sizes, 0, sizes.rank() - 1);
  if (sizes.rank() == 0 || !detail::may_equal(y.shape(), sparse ? rows : sizes)) {
    return detail::attributed<detail::HandleOf<X>>(
        invalid_argument("logits of shape {} need integer labels of shape {} or probabilities of "
                         "their own shape, got {} {}",
                         sizes, rows, y.dtype(), y.shape()),
        name, caller);
  }
  if (sizes.rank() == 2) return loss_of(x, y);
  const Ints table = {rows.num_elements(), sizes[sizes.rank() - 1]};
  return tfe::reshape(
      loss_of(tfe::reshape(x, table, caller), tfe::reshape(y, sparse ? Ints{-1} : table, caller)),
      rows, caller);
}

}  // namespace tfe

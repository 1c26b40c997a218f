#pragma once

// Judging a model: the penalty on its weights, and whether its best guesses hold the answer.

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/reduce.hpp"

namespace tfe {
namespace ops {

struct L2Loss {
  static constexpr std::string_view name = "L2Loss";
  static constexpr std::string_view arguments = "t:T";
  static constexpr bool composite = true;
  static constexpr DTypeSet dtypes = dtypes::floating;
  using Attrs = NoAttrs;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& x) {
    using T = typename Tensor::value_type;
    return tfe::cast<T>(
        tfe::multiply(tfe::sum(tfe::square(tfe::cast<detail::Computed<T>>(x))), 0.5));
  }
};

struct InTopKV2 {
  static constexpr std::string_view name = "InTopKV2";
  static constexpr std::string_view arguments = "predictions:float32 targets:T k:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr bool differentiable = false;
  using Inputs = Args<arg::Same, arg::Index>;
  using Outputs = Args<bool>;
  struct Attrs {
    std::int64_t k = 1;
    void describe(auto& fields) { fields.host_input("k", k); }
  };

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& predictions,
                             const Shape& targets) {
    const std::int64_t rows = TFE_TRY(detail::with_rank(predictions, 2, "the predictions"))[0];
    if (detail::may_equal(targets, {rows})) return Shape{rows};
    return invalid_argument("predictions of shape {} need one target per row, got shape {}",
                            predictions, targets);
  }
};

}  // namespace ops

namespace detail {
struct ScoreOps : TypeList<ops::L2Loss, ops::InTopKV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ScoreOps> Def>
struct OpFamily<Def> : std::type_identity<ScoreOps> {};
}  // namespace detail

/// Half the sum of all squares.
template <TensorLike X>
auto l2_loss(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::L2Loss>({}, {caller}, std::forward<X>(x));
}

/// For each row of a matrix, whether fewer than `k` entries exceed the one that its target names,
/// so ties all count. As in TensorFlow, it is false for a target out of range, and for a row with
/// NaN or an infinity.
template <TensorLike X, IndexLike Targets>
auto in_top_k(X&& predictions, Targets&& targets, std::int64_t k,
              Location caller = Location::current()) {
  return detail::invoke<ops::InTopKV2>({k}, {caller}, std::forward<X>(predictions),
                                       std::forward<Targets>(targets));
}

}  // namespace tfe

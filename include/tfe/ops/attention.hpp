#pragma once

// Scaled dot-product attention. TensorFlow has no raw op for it.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/matmul.hpp"
#include "tfe/ops/softmax.hpp"

namespace tfe {

/// The options of `attention`.
struct AttentionOptions {
  /// The factor of the scores; by default, one over the square root of a query's width.
  std::optional<double> scale{};
};

namespace detail {

/// (queries, keys, values, mask), a few queries at a time. It takes only known shapes with the same
/// leading axes, and has no gradient, since that would need the scores which it doesn't keep.
struct BlockedAttention {
  static constexpr std::string_view name = "Attention";
  static constexpr DTypeSet dtypes = {DType::Float32};
  static constexpr bool differentiable = false;
  using Inputs = SameArgs<4>;
  struct Attrs {
    double scale = 1;
  };

  static bool takes(const Shape& q, const Shape& k, const Shape& v, const Shape& mask) {
    const int rank = q.rank();
    if (rank < 2 || k.rank() != rank || v.rank() != rank || q.num_elements() <= 0 ||
        !mask.has_rank() || mask.rank() > rank) {
      return false;
    }
    const std::int64_t keys = k[rank - 2];
    for (int axis = 0; axis < rank; ++axis) {
      if (axis < rank - 2 && (k[axis] != q[axis] || v[axis] != q[axis])) return false;
      const int own = axis - (rank - mask.rank());
      if (own >= 0 && mask[own] != 1 && mask[own] != (axis == rank - 1 ? keys : q[axis])) {
        return false;
      }
    }
    return k[rank - 1] == q[rank - 1] && v[rank - 2] == keys && keys > 0 && v[rank - 1] > 0;
  }

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& q, const Shape& k, const Shape& v,
                             const Shape& mask) {
    if (!takes(q, k, v, mask)) {
      return invalid_argument("can't take shapes {}, {}, {} and {} in blocks", q, k, v, mask);
    }
    Shape result = q;
    result[q.rank() - 1] = v[q.rank() - 1];
    return result;
  }
};

struct AttentionOps : TypeList<BlockedAttention> {
  static PrecompiledTable precompiled();
};
template <MemberOf<AttentionOps> Def>
struct OpFamily<Def> : std::type_identity<AttentionOps> {};

inline bool is_on_host(const AnyTensor& tensor) {
  return device_state_of(tensor)->in_host_memory();
}

/// `mask` is null if there is none.
template <class Tensor>
Result<Tensor> attend(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor* mask,
                      const AttentionOptions& options, Location caller) {
  Shape shape = TFE_TRY(ranked_shape(q));
  if (shape.rank() < 2) {
    return attributed<Tensor>(invalid_argument("the queries need two axes or more, got {}", shape),
                              "attention", caller);
  }
  if (!options.scale && shape[shape.rank() - 1] < 0) shape = TFE_TRY(full_shape(q));
  const double scale =
      options.scale.value_or(1 / std::sqrt(static_cast<double>(shape[shape.rank() - 1])));
  if constexpr (std::is_same_v<Tensor, TensorHandle<float>>) {
    if (innermost_interceptor == nullptr && is_on_host(q) && is_on_host(k) && is_on_host(v) &&
        (mask == nullptr || is_on_host(*mask)) &&
        BlockedAttention::takes(q.shape(), k.shape(), v.shape(),
                                mask != nullptr ? mask->shape() : Shape())) {
      return mask != nullptr ? invoke<BlockedAttention>({scale}, {caller}, q, k, v, *mask)
                             : invoke<BlockedAttention>({scale}, {caller}, q, k, v, 0.0F);
    }
  }
  Result<Tensor> scores =
      tfe::matmul(tfe::multiply(q, scale, caller), k, {.transpose_b = true}, caller);
  if (mask != nullptr) scores = tfe::add(std::move(scores), *mask, caller);
  return tfe::matmul(tfe::softmax(std::move(scores), caller), v, {}, caller);
}

}  // namespace detail

/// `softmax(scale * queries keysᵀ) values`, over the last two axes; the leading ones broadcast. On
/// a CPU, float32 operands whose leading axes are known to be equal never have their whole matrix
/// of scores in memory, unless a tape or a trace is recording. That may round differently.
template <TensorLike Q, TensorLike K, TensorLike V>
Result<detail::HandleOf<Q>> attention(const Q& queries, const K& keys, const V& values,
                                      const AttentionOptions& options = {},
                                      Location caller = Location::current()) {
  const auto q = TFE_TRY(detail::handle_of(queries, "attention", caller));
  const auto k = TFE_TRY(detail::handle_of(keys, "attention", caller));
  const auto v = TFE_TRY(detail::handle_of(values, "attention", caller));
  return detail::attend<detail::HandleOf<Q>>(q, k, v, nullptr, options, caller);
}

/// The same, with `mask` broadcast to the scores and added: -inf hides a key from a query. A query
/// that sees no key gives NaN.
template <TensorLike Q, TensorLike K, TensorLike V, TensorLike Mask>
Result<detail::HandleOf<Q>> attention(const Q& queries, const K& keys, const V& values,
                                      const Mask& mask, const AttentionOptions& options = {},
                                      Location caller = Location::current()) {
  const auto q = TFE_TRY(detail::handle_of(queries, "attention", caller));
  const auto k = TFE_TRY(detail::handle_of(keys, "attention", caller));
  const auto v = TFE_TRY(detail::handle_of(values, "attention", caller));
  const auto added = TFE_TRY(detail::handle_of(mask, "attention", caller));
  return detail::attend<detail::HandleOf<Q>>(q, k, v, &added, options, caller);
}

}  // namespace tfe

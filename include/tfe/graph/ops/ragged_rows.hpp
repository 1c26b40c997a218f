#pragma once

// Making ragged tensors from ranges, and from rows of others.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/graph/ops/ragged_tensor.hpp"

namespace tfe {
namespace detail::media {

/// The length of a range, which saturates at more than any tensor can hold.
template <class T>
std::int64_t range_length(T start, T limit, T delta) {
  constexpr std::int64_t endless = std::int64_t{1} << 62;
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  if constexpr (std::is_integral_v<T>) {
    const auto wide = [](T value) { return static_cast<std::uint64_t>(value); };
    const std::uint64_t steps = delta > 0 ? (wide(limit) - wide(start) - 1) / wide(delta)
                                          : (wide(start) - wide(limit) - 1) / (0 - wide(delta));
    return static_cast<std::int64_t>(std::min(steps + 1, wide(endless)));
  } else {
    const T steps = std::ceil(std::abs((limit - start) / delta));
    return steps < static_cast<T>(endless) ? static_cast<std::int64_t>(steps) : endless;
  }
}

template <class T>
Status make_ranges(NodeCall& call, DType splits_type) {
  std::vector<Array<const T>> bounds;
  std::int64_t rows = 1;
  for (const AnyTensor& input : call.inputs) {
    bounds.push_back(TFE_TRY(reals<T>(call, input, any_rank, "a range's bounds")));
    if (input.rank() > 0) rows = input.size();
  }
  for (const AnyTensor& input : call.inputs) {
    if (input.rank() == 0 || input.shape() == Shape{rows}) continue;
    return invalid_argument("the bounds must be scalars or vectors of {}, got shape {}", rows,
                            input.shape());
  }
  const auto bound = [&](std::size_t which, std::int64_t row) {
    return bounds[which][bounds[which].size == 1 ? 0 : row];
  };
  const Indices splits = TFE_TRY(filled(call, {rows + 1}));
  for (std::int64_t row = 0; row < rows; ++row) {
    if (bound(2, row) == 0) return invalid_argument("delta must not be 0");
    const std::int64_t length = range_length(bound(0, row), bound(1, row), bound(2, row));
    if (__builtin_add_overflow(splits[row], length, &splits[row + 1])) {
      return invalid_argument("the ranges' total length overflows 64 bits");
    }
  }
  TFE_TRY(give_splits(call, splits, splits_type));
  const Array<T> values = TFE_TRY(filled<T>(call, {splits[rows]}));
  for (std::int64_t row = 0; row < rows; ++row) {
    // Floats round as they do in TensorFlow only if they are summed step by step.
    for (std::int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      values[i] = i == splits[row] ? bound(0, row) : values[i - 1] + bound(2, row);
    }
  }
  return give(call, cast_to(call, values.tensor, call.inputs[0].dtype()));
}

inline Result<NodeKernel> bind_ragged_range(const NodeBinding& binding) {
  const DType splits_type = TFE_TRY(binding.attr("Tsplits", DType::Int64));
  return [splits_type](NodeCall& call) {
    const DType dtype = call.inputs[0].dtype();
    if (dtypes::integer.contains(dtype)) return make_ranges<std::int64_t>(call, splits_type);
    if (dtype == DType::Float64) return make_ranges<double>(call, splits_type);
    return make_ranges<float>(call, splits_type);
  };
}

inline Status gather_ragged(NodeCall& call, std::int64_t ragged_rank) {
  const Ragged x = TFE_TRY(Ragged::read(call, call.inputs.first(call.inputs.size() - 1), 1));
  Indices rows = TFE_TRY(integers(call, call.inputs.back(), any_rank, "the indices"));
  const Shape shape = rows.shape();
  if (ragged_rank != std::ssize(x.splits) + shape.rank() - 1) {
    return invalid_argument("indices of shape {} into {} ragged axes don't give {} of them", shape,
                            x.splits.size(), ragged_rank);
  }
  const std::int64_t count = x.splits[0].size - 1;
  for (const std::int64_t row : rows) {
    if (row < 0 || row >= count) return invalid_argument("index {} is not in [0, {})", row, count);
  }
  const DType splits_type = call.inputs[0].dtype();
  for (int axis = 1; axis < shape.rank(); ++axis) {
    const Indices even = TFE_TRY(counting(call, one_more(shape.num_elements(0, axis))));
    for (std::int64_t& split : even) split *= shape[axis];
    TFE_TRY(give_splits(call, even, splits_type));
  }
  // A scalar index takes the outermost axis away.
  bool dropped = shape.rank() == 0;
  for (const Indices& from : x.splits) {
    const Indices splits = TFE_TRY(filled(call, {rows.size + 1}));
    for (std::int64_t i = 0; i < rows.size; ++i) {
      if (__builtin_add_overflow(splits[i], from[rows[i] + 1] - from[rows[i]], &splits[i + 1])) {
        return invalid_argument("the rows' total length overflows 64 bits");
      }
    }
    if (!std::exchange(dropped, false)) TFE_TRY(give_splits(call, splits, splits_type));
    const Indices items = TFE_TRY(filled(call, {splits[rows.size]}));
    for (std::int64_t i = 0; i < rows.size; ++i) {
      std::iota(items.data + splits[i], items.data + splits[i + 1], from[rows[i]]);
    }
    rows = items;
  }
  return give(call, picked(call, x.values, rows));
}

inline Result<NodeKernel> bind_ragged_gather(const NodeBinding& binding) {
  const std::int64_t rank =
      TFE_TRY(bounded_attr(binding, "OUTPUT_RAGGED_RANK", 0, Shape::max_rank));
  return [rank](NodeCall& call) { return gather_ragged(call, rank); };
}

}  // namespace detail::media

namespace ops {

struct RaggedRange : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedRange";
  static constexpr std::string_view arguments = "starts:T limits:T deltas:T";
  static constexpr std::string_view results = "rt_nested_splits:Tsplits rt_dense_values:T";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_ragged_range(binding);
  }
};

struct RaggedGather : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedGather";
  static constexpr std::string_view arguments =
      "params_nested_splits:PARAMS_RAGGED_RANK*Tsplits params_dense_values:Tvalues "
      "indices:Tindices";
  static constexpr std::string_view results =
      "output_nested_splits:OUTPUT_RAGGED_RANK*Tsplits output_dense_values:Tvalues";
  static constexpr std::string_view uses = "GatherV2";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_ragged_gather(binding);
  }
};

}  // namespace ops

namespace detail {
using RaggedRowOps = TypeList<ops::RaggedRange, ops::RaggedGather>;
}  // namespace detail
}  // namespace tfe

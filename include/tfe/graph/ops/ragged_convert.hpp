#pragma once

// Ragged tensors as dense and sparse ones.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/ops/ragged_tensor.hpp"
#include "tfe/graph/ops/sparse_tensor.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe {
namespace detail::media {

inline Result<Indices> splits_from_ids(const NodeCall& call, const Indices& ids,
                                       std::int64_t rows) {
  TFE_TRY(check_sorted(ids, "the row ids"));
  if (ids.size > 0 && (ids[0] < 0 || ids[ids.size - 1] >= rows)) {
    return invalid_argument("the row ids must be in [0, {}), got {} to {}", rows, ids[0],
                            ids[ids.size - 1]);
  }
  Indices splits = TFE_TRY(filled(call, {one_more(rows)}));
  for (const std::int64_t id : ids) ++splits[id + 1];
  std::partial_sum(splits.begin(), splits.end(), splits.begin());
  return splits;
}

/// The operand of RaggedTensorToTensor, whose partitions are of the `kinds` named.
inline Result<Ragged> read_partitions(const NodeCall& call, std::span<const std::string> kinds) {
  if (call.inputs.size() != kinds.size() + 3) {
    return invalid_argument("{} row partitions need {} inputs, got {}", kinds.size(),
                            kinds.size() + 3, call.inputs.size());
  }
  Ragged ragged{{}, call.inputs[1]};
  std::int64_t rows = -1;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const AnyTensor& partition = call.inputs[i + 3];
    if (kinds[i] == "FIRST_DIM_SIZE" && i == 0) {
      rows = TFE_TRY(count_in(partition, "the number of rows"));
      continue;
    }
    const Indices numbers = TFE_TRY(integers(call, partition, 1, "a row partition"));
    if (kinds[i] == "ROW_SPLITS") {
      ragged.splits.push_back(numbers);
      rows = numbers.size > 0 ? numbers[numbers.size - 1] : 0;
    } else if (kinds[i] == "VALUE_ROWIDS" && rows >= 0) {
      ragged.splits.push_back(TFE_TRY(splits_from_ids(call, numbers, rows)));
      rows = numbers.size;
    } else {
      return invalid_argument("row partition {} can't be of type {}", i, in_quotes(kinds[i]));
    }
  }
  TFE_TRY(ragged.check(1));
  return ragged;
}

/// The bounding shape, but for the sizes that input 0 gives.
inline Result<Shape> padded_shape(const NodeCall& call, const Ragged& ragged) {
  const Indices wanted = TFE_TRY(integers(call, call.inputs[0], any_rank, "shape"));
  Shape shape = ragged.bounding_shape();
  if (wanted.shape().rank() == 0 && wanted[0] == -1) return shape;
  bool fits = wanted.shape() == Shape{shape.rank()};
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    if (wanted[axis] == -1) continue;
    fits = wanted[axis] >= 0 && (axis <= std::ssize(ragged.splits) || wanted[axis] == shape[axis]);
    shape[axis] = wanted[axis];
  }
  if (fits) return shape;
  return invalid_argument("shape {} doesn't suit a ragged tensor within {}", Ints(wanted),
                          ragged.bounding_shape());
}

inline Status pad_ragged(NodeCall& call, std::span<const std::string> kinds) {
  const Ragged x = TFE_TRY(read_partitions(call, kinds));
  const Shape shape = TFE_TRY(padded_shape(call, x));
  const int outer = static_cast<int>(x.splits.size()) + 1;
  // Each cell names the row that it shows, at first of the outermost level and at last of the
  // values.
  Indices cells = TFE_TRY(counting(call, shape[0]));
  std::int64_t rows = x.splits[0].size - 1;
  for (int axis = 1; axis < outer; ++axis) {
    const Indices& splits = x.splits[static_cast<std::size_t>(axis - 1)];
    const std::int64_t none = splits[splits.size - 1];
    const Indices finer = TFE_TRY(filled(call, axes_of(shape, 0, axis + 1), none));
    for (std::int64_t i = 0; i < cells.size; ++i) {
      if (cells[i] >= rows) continue;
      const std::int64_t length = std::min(splits[cells[i] + 1] - splits[cells[i]], shape[axis]);
      std::iota(finer.data + i * shape[axis], finer.data + i * shape[axis] + length,
                splits[cells[i]]);
    }
    cells = finer;
    rows = none;
  }
  const AnyTensor one_row =
      TFE_TRY(vector_of(call, joined({1}, axes_of(shape, outer, shape.rank()))));
  if (call.inputs[2].rank() >= x.values.rank()) {
    return invalid_argument("the default's shape {} must broadcast to a row of {}",
                            call.inputs[2].shape(), x.values.shape());
  }
  const AnyTensor filler = TFE_TRY(call.compute("BroadcastTo", {call.inputs[2], one_row}));
  return give(call, picked(call, TFE_TRY(chained(call, {x.values, filler})), cells));
}

inline Result<NodeKernel> bind_ragged_padding(const NodeBinding& binding) {
  const auto kinds = TFE_TRY(binding.attr<std::vector<std::string>>("row_partition_types"));
  return [kinds](NodeCall& call) { return pad_ragged(call, kinds); };
}

inline Status list_ragged_entries(NodeCall& call) {
  const Ragged x = TFE_TRY(Ragged::read(call, call.inputs, 1));
  const Shape shape = x.bounding_shape();
  const std::size_t outer = x.splits.size() + 1;
  const Shape inner = axes_of(x.values.shape(), 1, x.values.rank());
  const std::int64_t width = inner.num_elements();
  const Indices indices = TFE_TRY(filled(call, {x.values.size(), shape.rank()}));
  std::vector<std::int64_t> rows(x.splits.size());
  for (std::int64_t i = 0; i < x.values.size(); ++i) {
    const Coordinates place = row_of(indices, i);
    place_offset(inner, i % width, place.subspan(outer));
    std::int64_t item = i / width;
    for (std::size_t level = x.splits.size(); level-- > 0;) {
      const Indices& splits = x.splits[level];
      while (splits[rows[level] + 1] <= item) ++rows[level];
      place[level + 1] = item - splits[rows[level]];
      item = rows[level];
    }
    place[0] = item;
  }
  const AnyTensor values = TFE_TRY(reshaped(call, x.values, {x.values.size()}));
  const AnyTensor sizes = TFE_TRY(vector_of(call, shape));
  return give(call, {indices.tensor, values, sizes});
}

}  // namespace detail::media

namespace ops {

struct RaggedTensorToTensor : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedTensorToTensor";
  static constexpr std::string_view arguments =
      "shape:Tshape values:T default_value:T "
      "row_partition_tensors:num_row_partition_tensors*Tindex";
  static constexpr std::string_view results = "result:T";
  static constexpr std::string_view uses = "BroadcastTo ConcatV2 GatherV2";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_ragged_padding(binding);
  }
};

struct RaggedTensorToSparse : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedTensorToSparse";
  static constexpr std::string_view arguments =
      "rt_nested_splits:RAGGED_RANK*Tsplits rt_dense_values:T";
  static constexpr std::string_view results =
      "sparse_indices:int64 sparse_values:T sparse_dense_shape:int64";
  static constexpr std::string_view uses = "Reshape";

  static Status run(detail::NodeCall& call) { return detail::media::list_ragged_entries(call); }
};

}  // namespace ops

namespace detail {
using RaggedConvertOps = TypeList<ops::RaggedTensorToTensor, ops::RaggedTensorToSparse>;
}  // namespace detail
}  // namespace tfe

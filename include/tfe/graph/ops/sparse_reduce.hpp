#pragma once

// Reducing sparse tensors. Only their entries take part, not the zeros between them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tfe/graph/ops/sparse_tensor.hpp"

namespace tfe {
namespace detail::media {

/// Inputs 0 to 3 are a sparse tensor and its axes to reduce with `op`.
inline Result<Sparse> reduce_entries(const NodeCall& call, std::string_view op, bool keep_dims) {
  const Sparse x = TFE_TRY(Sparse::bounded(call));
  const Indices axes = TFE_TRY(integers(call, call.inputs[3], any_rank, "reduction_axes"));
  if (axes.shape().rank() > 1) {
    return invalid_argument("reduction_axes must have at most one axis, got {}", axes.shape());
  }
  std::vector<bool> reduced(x.shape.sizes().size());
  for (const std::int64_t axis : axes) {
    reduced[static_cast<std::size_t>(TFE_TRY(checked_axis(axis, x.shape)))] = true;
  }
  Shape shape;
  for (std::size_t axis = 0; axis < reduced.size(); ++axis) {
    if (keep_dims || !reduced[axis]) shape.push_back(reduced[axis] ? 1 : x.shape[axis]);
  }
  const Indices places = TFE_TRY(filled(call, {x.count, shape.rank()}));
  std::int64_t* next = places.data;
  for (std::int64_t i = 0; i < x.count; ++i) {
    for (std::size_t axis = 0; axis < reduced.size(); ++axis) {
      if (keep_dims || !reduced[axis]) *next++ = reduced[axis] ? 0 : x.at(i)[axis];
    }
  }
  const RowGroups groups = TFE_TRY(RowGroups::of(call, places));
  const AnyTensor values = TFE_TRY(pooled(call, x.values, groups.slots, groups.count, op));
  return Sparse{groups.distinct, values, shape, groups.count};
}

inline Result<NodeKernel> bind_dense_reduction(const NodeBinding& binding, std::string_view op) {
  const bool keep_dims = TFE_TRY(binding.attr("keep_dims", false));
  return [=](NodeCall& call) -> Status {
    const Sparse y = TFE_TRY(reduce_entries(call, op, keep_dims));
    TFE_TRY(check_requested(y.shape));
    const Indices places = TFE_TRY(filled(call, {y.count}));
    for (std::int64_t i = 0; i < y.count; ++i) places[i] = offset_in(y.shape, y.at(i));
    const AnyTensor flat = TFE_TRY(pooled(call, y.values, places, y.shape.num_elements()));
    return give(call, reshaped(call, flat, y.shape));
  };
}

inline Result<NodeKernel> bind_sparse_reduction(const NodeBinding& binding, std::string_view op) {
  const bool keep_dims = TFE_TRY(binding.attr("keep_dims", false));
  return [=](NodeCall& call) -> Status {
    const Sparse y = TFE_TRY(reduce_entries(call, op, keep_dims));
    const AnyTensor sizes = TFE_TRY(vector_of(call, y.shape));
    return give(call, {y.indices.tensor, y.values, sizes});
  };
}

/// The results are in row-major order, whatever the entries' was.
inline Status softmax_of_entries(NodeCall& call) {
  const Sparse x = TFE_TRY(Sparse::bounded(call));
  if (x.shape.rank() < 2)
    return invalid_argument("it needs at least 2 axes, got shape {}", x.shape);
  const Indices order = TFE_TRY(sorted_order(call, x.indices));
  const Indices places = TFE_TRY(rows_at(call, x.indices, order));
  for (std::int64_t i = 0; i < x.count; ++i) row_of(places, i).back() = 0;
  const RowGroups rows = TFE_TRY(RowGroups::of(call, places));
  const auto across_row = [&](const AnyTensor& values, std::string_view op) -> Result<AnyTensor> {
    return picked(call, TFE_TRY(pooled(call, values, rows.slots, rows.count, op)), rows.slots);
  };
  const AnyTensor logits = TFE_TRY(picked(call, x.values, order));
  const AnyTensor peaks = TFE_TRY(across_row(logits, "UnsortedSegmentMax"));
  const AnyTensor shifted = TFE_TRY(call.compute("Sub", {logits, peaks}));
  const AnyTensor powers = TFE_TRY(call.compute("Exp", {shifted}));
  const AnyTensor totals = TFE_TRY(across_row(powers, "UnsortedSegmentSum"));
  return give(call, call.compute("RealDiv", {powers, totals}));
}

}  // namespace detail::media

namespace ops {

struct SparseReduceSum : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseReduceSum";
  static constexpr std::string_view arguments =
      "input_indices:int64 input_values:T input_shape:int64 reduction_axes:int32";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Reshape UnsortedSegmentSum";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_dense_reduction(binding, "UnsortedSegmentSum");
  }
};

struct SparseReduceSumSparse : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseReduceSumSparse";
  static constexpr std::string_view arguments =
      "input_indices:int64 input_values:T input_shape:int64 reduction_axes:int32";
  static constexpr std::string_view results =
      "output_indices:int64 output_values:T output_shape:int64";
  static constexpr std::string_view uses = "UnsortedSegmentSum";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_sparse_reduction(binding, uses);
  }
};

struct SparseReduceMax : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseReduceMax";
  static constexpr std::string_view arguments =
      "input_indices:int64 input_values:T input_shape:int64 reduction_axes:int32";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Reshape UnsortedSegmentMax UnsortedSegmentSum";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_dense_reduction(binding, "UnsortedSegmentMax");
  }
};

struct SparseReduceMaxSparse : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseReduceMaxSparse";
  static constexpr std::string_view arguments =
      "input_indices:int64 input_values:T input_shape:int64 reduction_axes:int32";
  static constexpr std::string_view results =
      "output_indices:int64 output_values:T output_shape:int64";
  static constexpr std::string_view uses = "UnsortedSegmentMax";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_sparse_reduction(binding, uses);
  }
};

struct SparseSoftmax : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSoftmax";
  static constexpr std::string_view arguments = "sp_indices:int64 sp_values:T sp_shape:int64";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses =
      "Exp GatherV2 RealDiv Sub UnsortedSegmentMax UnsortedSegmentSum";

  static Status run(detail::NodeCall& call) { return detail::media::softmax_of_entries(call); }
};

}  // namespace ops

namespace detail {
using SparseReduceOps =
    TypeList<ops::SparseReduceSum, ops::SparseReduceSumSparse, ops::SparseReduceMax,
             ops::SparseReduceMaxSparse, ops::SparseSoftmax>;
}  // namespace detail
}  // namespace tfe

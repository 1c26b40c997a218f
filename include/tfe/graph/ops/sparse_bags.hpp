#pragma once

// Bags of embeddings, and counts of the values in each row of a sparse or ragged tensor.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "tfe/graph/ops/ragged_tensor.hpp"
#include "tfe/graph/ops/sparse_tensor.hpp"

namespace tfe {
namespace detail::media {

enum class Combiner : std::uint8_t { Sum, Mean, SqrtN };

/// The inputs are a table, rows of it, the bag of each and, perhaps, the number of bags.
inline Status combine_bags(NodeCall& call, Combiner combiner) {
  const AnyTensor& table = call.inputs[0];
  if (combiner != Combiner::Sum)
    TFE_TRY(expect(table, dtypes::floating, "floats", any_rank, "data"));
  const Indices rows = TFE_TRY(integers(call, call.inputs[1], 1, "the indices"));
  const Indices ids = TFE_TRY(integers(call, call.inputs[2], 1, "the segment ids"));
  if (rows.size != ids.size) {
    return invalid_argument("each of {} indices needs a segment id, got {}", rows.size, ids.size);
  }
  TFE_TRY(check_sorted(ids, "the segment ids"));
  if (ids.size > 0 && ids[0] < 0) {
    return invalid_argument("the segment ids must not be negative, got {}", ids[0]);
  }
  // The largest int64 can't be a row, and is refused below like any other id out of range.
  std::int64_t bags = ids.size > 0 ? one_more(ids[ids.size - 1]) : 0;
  if (call.inputs.size() > 3) bags = TFE_TRY(count_in(call.inputs[3], "num_segments", bags));
  const AnyTensor sums = TFE_TRY(pooled(call, TFE_TRY(picked(call, table, rows)), ids, bags));
  if (combiner == Combiner::Sum) return give(call, sums);
  Shape column = {bags};
  while (column.rank() < table.rank()) column.push_back(1);
  const Array<double> sizes = TFE_TRY(filled<double>(call, column));
  for (const std::int64_t id : ids) ++sizes[id];
  for (double& size : sizes)
    size = std::max(combiner == Combiner::Mean ? size : std::sqrt(size), 1.0);
  const AnyTensor divisors = TFE_TRY(cast_to(call, sizes.tensor, table.dtype()));
  return give(call, call.compute("RealDiv", {sums, divisors}));
}

/// Counts input 1 into `bins`, in the row that `rows` gives for each. The last input has weights.
inline Status count_into(NodeCall& call, const Shape& bins, const Indices& rows, bool binary) {
  TFE_TRY(check_requested(bins));
  const Indices values = TFE_TRY(integers(call, call.inputs[1], any_rank, "the values"));
  const std::int64_t size = bins.sizes().back();
  const Indices places = TFE_TRY(filled(call, {values.size}, bins.num_elements()));
  for (std::int64_t i = 0; i < values.size; ++i) {
    if (values[i] < 0) return invalid_argument("values must not be negative, got {}", values[i]);
    if (values[i] < size) places[i] = rows[i] * size + values[i];
  }
  const AnyTensor total = TFE_TRY(scalar_of(call, bins.num_elements()));
  const AnyTensor weights = TFE_TRY(reshaped(call, call.inputs.back(), {-1}));
  const AnyTensor counts = TFE_TRY(
      call.compute("DenseBincount", {places.tensor, total, weights}, {{"binary_output", binary}}));
  return give(call, reshaped(call, counts, bins));
}

inline Result<NodeKernel> bind_sparse_counts(const NodeBinding& binding) {
  const bool binary = TFE_TRY(binding.attr("binary_output", false));
  return [binary](NodeCall& call) -> Status {
    const Sparse x = TFE_TRY(Sparse::bounded(call));
    const std::int64_t size = TFE_TRY(count_in(call.inputs[3], "size"));
    const Indices rows = TFE_TRY(filled(call, {x.count}));
    if (x.shape.rank() < 2) return count_into(call, {size}, rows, binary);
    for (std::int64_t i = 0; i < x.count; ++i) rows[i] = x.at(i)[0];
    return count_into(call, {x.shape[0], size}, rows, binary);
  };
}

inline Result<NodeKernel> bind_ragged_counts(const NodeBinding& binding) {
  const bool binary = TFE_TRY(binding.attr("binary_output", false));
  return [binary](NodeCall& call) -> Status {
    const Indices splits = TFE_TRY(integers(call, call.inputs[0], 1, "the row splits"));
    TFE_TRY(check_splits(splits, call.inputs[1].size()));
    const std::int64_t size = TFE_TRY(count_in(call.inputs[2], "size"));
    const Indices rows = TFE_TRY(filled(call, {call.inputs[1].size()}));
    for (std::int64_t row = 0; row + 1 < splits.size; ++row) {
      std::fill(rows.data + splits[row], rows.data + splits[row + 1], row);
    }
    return count_into(call, {splits.size - 1, size}, rows, binary);
  };
}

}  // namespace detail::media

namespace ops {

struct SparseSegmentSqrtN : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSegmentSqrtN";
  static constexpr std::string_view arguments = "data:T indices:Tidx segment_ids:Tsegmentids";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Cast GatherV2 RealDiv UnsortedSegmentSum";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_bags(call, detail::media::Combiner::SqrtN);
  }
};

struct SparseSegmentSumWithNumSegments : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSegmentSumWithNumSegments";
  static constexpr std::string_view arguments =
      "data:T indices:Tidx segment_ids:Tsegmentids num_segments:Tnumsegments";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "GatherV2 UnsortedSegmentSum";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_bags(call, detail::media::Combiner::Sum);
  }
};

struct SparseSegmentMeanWithNumSegments : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSegmentMeanWithNumSegments";
  static constexpr std::string_view arguments =
      "data:T indices:Tidx segment_ids:Tsegmentids num_segments:Tnumsegments";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Cast GatherV2 RealDiv UnsortedSegmentSum";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_bags(call, detail::media::Combiner::Mean);
  }
};

struct SparseSegmentSqrtNWithNumSegments : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSegmentSqrtNWithNumSegments";
  static constexpr std::string_view arguments =
      "data:T indices:Tidx segment_ids:Tsegmentids num_segments:Tnumsegments";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Cast GatherV2 RealDiv UnsortedSegmentSum";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_bags(call, detail::media::Combiner::SqrtN);
  }
};

struct SparseBincount : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseBincount";
  static constexpr std::string_view arguments =
      "indices:int64 values:Tidx dense_shape:int64 size:Tidx weights:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "DenseBincount Reshape";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_sparse_counts(binding);
  }
};

struct RaggedBincount : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedBincount";
  static constexpr std::string_view arguments = "splits:int64 values:Tidx size:Tidx weights:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "DenseBincount Reshape";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_ragged_counts(binding);
  }
};

}  // namespace ops

namespace detail {
using SparseBagOps =
    TypeList<ops::SparseSegmentSqrtN, ops::SparseSegmentSumWithNumSegments,
             ops::SparseSegmentMeanWithNumSegments, ops::SparseSegmentSqrtNWithNumSegments,
             ops::SparseBincount, ops::RaggedBincount>;
}  // namespace detail
}  // namespace tfe

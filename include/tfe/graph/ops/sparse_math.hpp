#pragma once

// Arithmetic on sparse tensors. Gradients flow to their values and to dense operands.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tfe/graph/ops/sparse_tensor.hpp"

namespace tfe {
namespace detail::media {

/// Two sparse tensors with values, if only zeros, wherever either has an entry.
struct Aligned {
  static Result<Aligned> read(const NodeCall& call) {
    const Sparse a = TFE_TRY(Sparse::bounded(call));
    const Sparse b = TFE_TRY(Sparse::bounded(call, 3));
    if (a.shape != b.shape) {
      return invalid_argument("the dense shapes must be equal, got {} and {}", a.shape, b.shape);
    }
    const Indices a_slots = TFE_TRY(filled(call, {a.count}));
    const Indices b_slots = TFE_TRY(filled(call, {b.count}));
    std::vector<std::int64_t> merged;
    std::vector<bool> shared;
    for (std::int64_t i = 0, j = 0; i < a.count || j < b.count;) {
      const bool from_a = i < a.count && (j == b.count || !precedes(b.at(j), a.at(i)));
      const bool from_b = j < b.count && (i == a.count || !precedes(a.at(i), b.at(j)));
      const Coordinates place = from_a ? a.at(i) : b.at(j);
      merged.insert(merged.end(), place.begin(), place.end());
      if (from_a) a_slots[i++] = std::ssize(shared);
      if (from_b) b_slots[j++] = std::ssize(shared);
      shared.push_back(from_a && from_b);
    }
    const Indices indices = TFE_TRY(filled(call, {shared.size(), a.shape.rank()}));
    std::ranges::copy(merged, indices.begin());
    const AnyTensor left = TFE_TRY(pooled(call, a.values, a_slots, std::ssize(shared)));
    const AnyTensor right = TFE_TRY(pooled(call, b.values, b_slots, std::ssize(shared)));
    return Aligned{indices, left, right, shared};
  }

  Indices indices;
  AnyTensor left;
  AnyTensor right;
  /// Whether both have each entry.
  std::vector<bool> shared;
};

inline Status combine_sparse(NodeCall& call, std::string_view op) {
  const Aligned both = TFE_TRY(Aligned::read(call));
  call.outputs.push_back(both.indices.tensor);
  return give(call, call.compute(op, {both.left, both.right}));
}

inline Status add_sparse(NodeCall& call) {
  const Aligned both = TFE_TRY(Aligned::read(call));
  const double threshold = TFE_TRY(number_in(call.inputs[6], "thresh"));
  const AnyTensor sums = TFE_TRY(call.compute("AddV2", {both.left, both.right}));
  const Array<const complex128> wide(
      TFE_TRY(on_host(TFE_TRY(cast_to(call, sums, DType::Complex128)))));
  std::vector<std::int64_t> large;
  for (std::int64_t i = 0; i < wide.size; ++i) {
    if (!both.shared[static_cast<std::size_t>(i)] || std::abs(wide[i]) >= threshold)
      large.push_back(i);
  }
  const Indices kept(TFE_TRY(vector_of(call, large)));
  const Indices indices = TFE_TRY(rows_at(call, both.indices, kept));
  const AnyTensor values = TFE_TRY(picked(call, sums, kept));
  return give(call, {indices.tensor, values, call.inputs[2]});
}

inline Status add_to_dense(NodeCall& call) {
  const Sparse a = TFE_TRY(Sparse::bounded(call));
  const AnyTensor& b = call.inputs[3];
  if (a.shape != b.shape()) {
    return invalid_argument("the shapes must be equal, got {} and {}", a.shape, b.shape());
  }
  return give(call, call.compute("TensorScatterAdd", {b, a.indices.tensor, a.values}));
}

/// Applies `op` to each value and the element that broadcasts to its place.
inline Status combine_with_dense(NodeCall& call, std::string_view op) {
  const Sparse x = TFE_TRY(Sparse::bounded(call));
  const Shape& dense = call.inputs[3].shape();
  if (TFE_TRY(broadcast_shapes(x.shape, dense)) != x.shape) {
    return invalid_argument("the dense shape {} must broadcast to the sparse one, {}", dense,
                            x.shape);
  }
  const Indices places = TFE_TRY(filled(call, {x.count}));
  for (std::int64_t i = 0; i < x.count; ++i) {
    const Coordinates last = x.at(i).last(dense.sizes().size());
    for (std::size_t axis = 0; axis < last.size(); ++axis) {
      if (dense[axis] != 1) places[i] = places[i] * dense[axis] + last[axis];
    }
  }
  const AnyTensor flat = TFE_TRY(reshaped(call, call.inputs[3], {-1}));
  const AnyTensor partners = TFE_TRY(picked(call, flat, places));
  return give(call, call.compute(op, {x.values, partners}));
}

inline Status multiply_by_dense(NodeCall& call, bool adjoint_a, bool adjoint_b) {
  const Sparse a = TFE_TRY(Sparse::bounded(call));
  AnyTensor b = call.inputs[3];
  const int inner = adjoint_a ? 0 : 1;
  if (a.shape.rank() != 2 || b.rank() != 2 || a.shape[inner] != b.shape()[adjoint_b ? 1 : 0]) {
    return invalid_argument("can't multiply matrices of shapes {} and {}", a.shape, b.shape());
  }
  const Indices rows = TFE_TRY(filled(call, {a.count}));
  const Indices columns = TFE_TRY(filled(call, {a.count}));
  for (std::int64_t i = 0; i < a.count; ++i) {
    rows[i] = a.indices[2 * i + 1 - inner];
    columns[i] = a.indices[2 * i + inner];
  }
  b = TFE_TRY(picked(call, b, columns, adjoint_b ? 1 : 0));
  if (adjoint_b) {
    const AnyTensor swap = TFE_TRY(vector_of(call, {1, 0}));
    b = TFE_TRY(call.compute("ConjugateTranspose", {b, swap}));
  }
  AnyTensor factors = TFE_TRY(reshaped(call, a.values, {a.count, 1}));
  if (adjoint_a && dtypes::complex.contains(factors.dtype())) {
    factors = TFE_TRY(call.compute("Conj", {factors}));
  }
  const AnyTensor terms = TFE_TRY(call.compute("Mul", {b, factors}));
  return give(call, pooled(call, terms, rows, a.shape[1 - inner]));
}

inline Result<NodeKernel> bind_sparse_product(const NodeBinding& binding) {
  const bool adjoint_a = TFE_TRY(binding.attr("adjoint_a", false));
  const bool adjoint_b = TFE_TRY(binding.attr("adjoint_b", false));
  return [=](NodeCall& call) { return multiply_by_dense(call, adjoint_a, adjoint_b); };
}

}  // namespace detail::media

namespace ops {

struct SparseAdd : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseAdd";
  static constexpr std::string_view arguments =
      "a_indices:int64 a_values:T a_shape:int64 b_indices:int64 b_values:T b_shape:int64 "
      "thresh:Treal";
  static constexpr std::string_view results = "sum_indices:int64 sum_values:T sum_shape:int64";
  static constexpr std::string_view uses = "AddV2 Cast GatherV2 UnsortedSegmentSum";

  static Status run(detail::NodeCall& call) { return detail::media::add_sparse(call); }
};

struct SparseSparseMaximum : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSparseMaximum";
  static constexpr std::string_view arguments =
      "a_indices:int64 a_values:T a_shape:int64 b_indices:int64 b_values:T b_shape:int64";
  static constexpr std::string_view results = "output_indices:int64 output_values:T";
  static constexpr std::string_view uses = "Maximum UnsortedSegmentSum";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_sparse(call, "Maximum");
  }
};

struct SparseSparseMinimum : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseSparseMinimum";
  static constexpr std::string_view arguments =
      "a_indices:int64 a_values:T a_shape:int64 b_indices:int64 b_values:T b_shape:int64";
  static constexpr std::string_view results = "output_indices:int64 output_values:T";
  static constexpr std::string_view uses = "Minimum UnsortedSegmentSum";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_sparse(call, "Minimum");
  }
};

struct SparseTensorDenseAdd : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseTensorDenseAdd";
  static constexpr std::string_view arguments =
      "a_indices:Tindices a_values:T a_shape:Tindices b:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "TensorScatterAdd";

  static Status run(detail::NodeCall& call) { return detail::media::add_to_dense(call); }
};

struct SparseDenseCwiseAdd : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseDenseCwiseAdd";
  static constexpr std::string_view arguments =
      "sp_indices:int64 sp_values:T sp_shape:int64 dense:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "AddV2 GatherV2 Reshape";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_with_dense(call, "AddV2");
  }
};

struct SparseDenseCwiseMul : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseDenseCwiseMul";
  static constexpr std::string_view arguments =
      "sp_indices:int64 sp_values:T sp_shape:int64 dense:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "GatherV2 Mul Reshape";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_with_dense(call, "Mul");
  }
};

struct SparseDenseCwiseDiv : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseDenseCwiseDiv";
  static constexpr std::string_view arguments =
      "sp_indices:int64 sp_values:T sp_shape:int64 dense:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Div GatherV2 Reshape";

  static Status run(detail::NodeCall& call) {
    return detail::media::combine_with_dense(call, "Div");
  }
};

struct SparseTensorDenseMatMul : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseTensorDenseMatMul";
  static constexpr std::string_view arguments = "a_indices:Tindices a_values:T a_shape:int64 b:T";
  static constexpr std::string_view results = "product:T";
  static constexpr std::string_view uses =
      "Conj ConjugateTranspose GatherV2 Mul Reshape UnsortedSegmentSum";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_sparse_product(binding);
  }
};

}  // namespace ops

namespace detail {
using SparseMathOps =
    TypeList<ops::SparseAdd, ops::SparseSparseMaximum, ops::SparseSparseMinimum,
             ops::SparseTensorDenseAdd, ops::SparseDenseCwiseAdd, ops::SparseDenseCwiseMul,
             ops::SparseDenseCwiseDiv, ops::SparseTensorDenseMatMul>;
}  // namespace detail
}  // namespace tfe

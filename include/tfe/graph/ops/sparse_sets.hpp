#pragma once

// Set algebra on the last axis of tensors of integers or strings.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/ops/sparse_tensor.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe {
namespace detail::media {

enum class SetOperation : std::uint8_t { FirstOnly, SecondOnly, Intersection, Union };

/// Every element of a dense tensor, as an entry.
inline Result<Sparse> all_entries(const NodeCall& call, const AnyTensor& dense) {
  const Shape& shape = dense.shape();
  const Indices indices = TFE_TRY(filled(call, {dense.size(), shape.rank()}));
  for (std::int64_t i = 0; i < dense.size(); ++i) place_offset(shape, i, row_of(indices, i));
  const AnyTensor values = TFE_TRY(reshaped(call, dense, {-1}));
  return Sparse{indices, values, shape, dense.size()};
}

/// Integers that compare as the vector `values` does.
inline Result<Indices> set_keys(const NodeCall& call, const AnyTensor& values) {
  if (values.dtype() != DType::String)
    return integers(call, values, 1, "a set that has no strings");
  const std::span<const std::string> strings = TFE_TRY(strings_of(values));
  std::vector<std::string_view> sorted(strings.begin(), strings.end());
  std::ranges::sort(sorted);
  Indices keys = TFE_TRY(filled(call, {strings.size()}));
  std::ranges::transform(strings, keys.begin(), [&](std::string_view each) {
    return std::ranges::lower_bound(sorted, each) - sorted.begin();
  });
  return keys;
}

inline Status combine_sets(NodeCall& call, const Sparse& a, const Sparse& b,
                           SetOperation operation) {
  const int last = a.shape.rank() - 1;
  if (last < 1 || b.shape.rank() != last + 1 ||
      axes_of(a.shape, 0, last) != axes_of(b.shape, 0, last)) {
    return invalid_argument("sets need 2 or more axes, equal but for the last, got {} and {}",
                            a.shape, b.shape);
  }
  const AnyTensor values = TFE_TRY(on_host(TFE_TRY(chained(call, {a.values, b.values}))));
  const Indices keys = TFE_TRY(set_keys(call, values));
  // With its key for a last coordinate, each distinct row is one member of one set.
  const Indices members = TFE_TRY(filled(call, {keys.size, last + 1}));
  std::ranges::copy(b.indices, std::ranges::copy(a.indices, members.begin()).out);
  for (std::int64_t i = 0; i < keys.size; ++i) row_of(members, i).back() = keys[i];
  const RowGroups groups = TFE_TRY(RowGroups::of(call, members));
  const Indices in_a = TFE_TRY(filled(call, {groups.count}, -1));
  const Indices in_b = TFE_TRY(filled(call, {groups.count}, -1));
  for (std::int64_t i = 0; i < keys.size; ++i) (i < a.count ? in_a : in_b)[groups.slots[i]] = i;
  std::vector<std::int64_t> chosen;
  for (std::int64_t i = 0; i < groups.count; ++i) {
    SetOperation kind = SetOperation::Intersection;
    if (in_a[i] < 0) kind = SetOperation::SecondOnly;
    if (in_b[i] < 0) kind = SetOperation::FirstOnly;
    if (operation == kind || operation == SetOperation::Union)
      chosen.push_back(std::max(in_a[i], in_b[i]));
  }
  const Indices kept(TFE_TRY(vector_of(call, chosen)));
  const Indices indices = TFE_TRY(rows_at(call, members, kept));
  Shape shape = joined(axes_of(a.shape, 0, last), {0});
  for (std::int64_t i = 0; i < kept.size; ++i) {
    const Coordinates place = row_of(indices, i);
    const bool same_set =
        i > 0 && std::equal(place.begin(), place.end() - 1, row_of(indices, i - 1).begin());
    place.back() = same_set ? row_of(indices, i - 1).back() + 1 : 0;
    shape[last] = std::max(shape[last], place.back() + 1);
  }
  const AnyTensor result = TFE_TRY(picked(call, values, kept));
  const AnyTensor sizes = TFE_TRY(vector_of(call, shape));
  return give(call, {indices.tensor, result, sizes});
}

/// The first `dense` of the two operands are one input each, and the others three.
inline Result<NodeKernel> bind_set_operation(const NodeBinding& binding, int dense) {
  const auto operation = static_cast<SetOperation>(
      TFE_TRY(chosen_attr(binding, "set_operation", {"a-b", "b-a", "intersection", "union"})));
  return [=](NodeCall& call) -> Status {
    const Sparse a = TFE_TRY(dense > 0 ? all_entries(call, call.inputs[0]) : Sparse::bounded(call));
    const Sparse b = TFE_TRY(dense > 1 ? all_entries(call, call.inputs[1])
                                       : Sparse::bounded(call, call.inputs.size() - 3));
    return combine_sets(call, a, b, operation);
  };
}

}  // namespace detail::media

namespace ops {

struct DenseToDenseSetOperation : detail::GraphOpBase {
  static constexpr std::string_view name = "DenseToDenseSetOperation";
  static constexpr std::string_view arguments = "set1:T set2:T";
  static constexpr std::string_view results =
      "result_indices:int64 result_values:T result_shape:int64";
  static constexpr std::string_view uses = "ConcatV2 GatherV2 Reshape";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_set_operation(binding, 2);
  }
};

struct DenseToSparseSetOperation : detail::GraphOpBase {
  static constexpr std::string_view name = "DenseToSparseSetOperation";
  static constexpr std::string_view arguments =
      "set1:T set2_indices:int64 set2_values:T set2_shape:int64";
  static constexpr std::string_view results =
      "result_indices:int64 result_values:T result_shape:int64";
  static constexpr std::string_view uses = "ConcatV2 GatherV2 Reshape";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_set_operation(binding, 1);
  }
};

struct SparseToSparseSetOperation : detail::GraphOpBase {
  static constexpr std::string_view name = "SparseToSparseSetOperation";
  static constexpr std::string_view arguments =
      "set1_indices:int64 set1_values:T set1_shape:int64 set2_indices:int64 set2_values:T "
      "set2_shape:int64";
  static constexpr std::string_view results =
      "result_indices:int64 result_values:T result_shape:int64";
  static constexpr std::string_view uses = "ConcatV2 GatherV2 Reshape";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_set_operation(binding, 0);
  }
};

}  // namespace ops

namespace detail {
using SparseSetOps = TypeList<ops::DenseToDenseSetOperation, ops::DenseToSparseSetOperation,
                              ops::SparseToSparseSetOperation>;
}  // namespace detail
}  // namespace tfe

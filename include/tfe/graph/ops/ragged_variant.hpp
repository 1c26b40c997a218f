#pragma once

// Ragged tensors inside variants, which is how tf.map_fn loops over their rows. One tensor is held
// as an optional of its splits and values, and a batch of rows as a vector of those.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/ops/ragged_tensor.hpp"
#include "tfe/graph/ops/tensor_list.hpp"

namespace tfe {
namespace detail::media {

inline Result<AnyTensor> variant_vector(const NodeCall& call, lists::Items items) {
  const Shape shape = {items.size()};
  const AnyTensor list = TFE_TRY(lists::make_variant(
      call, {.items = std::move(items), .dtype = DType::Variant, .nesting = 1}));
  return share_buffer(list, shape, &call.environment.host());
}

inline Result<AnyTensor> wrap_ragged(const NodeCall& call, lists::Items parts) {
  for (const AnyTensor& part : parts) {
    TFE_TRY(expect(part, dtypes::all | DTypeSet{DType::String}, "numbers or strings", any_rank,
                   "a ragged tensor"));
  }
  return lists::make_variant(call, {.items = std::move(parts), .is_optional = true});
}

inline Result<AnyTensor> wrap_row(const NodeCall& call, const Ragged& x, std::int64_t row) {
  lists::Items parts;
  std::int64_t first = row;
  std::int64_t last = row + 1;
  for (std::size_t level = 0; level < x.splits.size(); ++level) {
    const Indices& splits = x.splits[level];
    if (level > 0) {
      const Indices own = TFE_TRY(filled(call, {last - first + 1}));
      for (std::int64_t i = 0; i < own.size; ++i) own[i] = splits[first + i] - splits[first];
      parts.push_back(own.tensor);
    }
    first = splits[first];
    last = splits[last];
  }
  const Indices rows = TFE_TRY(filled(call, x.splits.empty() ? Shape{} : Shape{last - first}));
  std::iota(rows.begin(), rows.end(), first);
  parts.push_back(TFE_TRY(picked(call, x.values, rows)));
  return wrap_ragged(call, std::move(parts));
}

inline Result<NodeKernel> bind_ragged_wrapping(const NodeBinding& binding) {
  const bool batched = TFE_TRY(binding.attr<bool>("batched_input"));
  return [batched](NodeCall& call) -> Status {
    const Ragged x = TFE_TRY(Ragged::read(call, call.inputs, 0));
    if (!batched) return give(call, wrap_ragged(call, {call.inputs.begin(), call.inputs.end()}));
    TFE_TRY(x.check_values());
    lists::Items rows(TFE_TRY(lists::checked_length(x.rows(0))));
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = TFE_TRY(wrap_row(call, x, static_cast<std::int64_t>(i)));
    return give(call, variant_vector(call, std::move(rows)));
  };
}

inline Result<Ragged> unwrap_ragged(const NodeCall& call, const AnyTensor& variant,
                                    std::int64_t ragged_rank, DType dtype) {
  const lists::Contents* const held = lists::contents_of(variant);
  if (held == nullptr || !held->is_optional || std::ssize(held->items) != ragged_rank + 1 ||
      held->items.back().dtype() != dtype) {
    return invalid_argument("expected a variant of {} values with {} ragged axes", dtype,
                            ragged_rank);
  }
  lists::Items parts = held->items;
  for (AnyTensor& part : parts) part = TFE_TRY(on_host(part));
  return Ragged::read(call, parts, 0);
}

/// Makes `rows` the rows of one tensor with `ragged_rank` ragged axes.
inline Result<Ragged> stack_ragged(const NodeCall& call, const std::vector<Ragged>& rows,
                                   std::size_t ragged_rank, DType dtype) {
  std::vector<std::vector<std::int64_t>> levels(ragged_rank, {0});
  std::vector<AnyTensor> values;
  for (const Ragged& row : rows) {
    if (ragged_rank == 0) {
      values.push_back(TFE_TRY(reshaped(call, row.values, joined({1}, row.values.shape()))));
      continue;
    }
    TFE_TRY(row.check_values());
    values.push_back(row.values);
    for (std::size_t level = 0; level < ragged_rank; ++level) {
      const std::int64_t start = levels[level].back();
      if (row.rows(level) > largest_int64 - start)
        return invalid_argument("the rows' total length overflows 64 bits");
      if (level == 0) {
        levels[0].push_back(start + row.rows(0));
        continue;
      }
      const Indices& splits = row.splits[level - 1];
      for (std::int64_t i = 1; i < splits.size; ++i) levels[level].push_back(start + splits[i]);
    }
  }
  if (values.empty()) {
    values.push_back(TFE_TRY(dtype == DType::String
                                 ? make_strings({}, {0}, &call.environment.host())
                                 : call.allocate(dtype, {0})));
  }
  Ragged whole;
  whole.values = TFE_TRY(chained(call, std::move(values)));
  for (const std::vector<std::int64_t>& level : levels)
    whole.splits.emplace_back(TFE_TRY(vector_of(call, level)));
  return whole;
}

inline Result<NodeKernel> bind_ragged_unwrapping(const NodeBinding& binding) {
  const std::int64_t inner =
      TFE_TRY(bounded_attr(binding, "input_ragged_rank", -1, Shape::max_rank));
  const std::int64_t outer =
      TFE_TRY(bounded_attr(binding, "output_ragged_rank", 0, Shape::max_rank));
  const DType dtype = TFE_TRY(binding.attr<DType>("Tvalues"));
  const DType splits_type = TFE_TRY(binding.attr("Tsplits", DType::Int64));
  return [=](NodeCall& call) -> Status {
    const AnyTensor& encoded = call.inputs[0];
    const std::int64_t each = std::max<std::int64_t>(outer - encoded.rank(), 0);
    const lists::Contents* const batch = lists::contents_of(encoded);
    if (batch == nullptr || encoded.rank() > 1 || (inner != -1 && inner != each)) {
      return invalid_argument("variants of shape {} with {} ragged axes don't give {}",
                              encoded.shape(), inner, outer);
    }
    std::vector<Ragged> rows;
    for (const AnyTensor& row : encoded.rank() == 0 ? lists::Items{encoded} : batch->items) {
      rows.push_back(TFE_TRY(unwrap_ragged(call, row, each, dtype)));
    }
    const Ragged whole =
        encoded.rank() == 0
            ? rows[0]
            : TFE_TRY(stack_ragged(call, rows, static_cast<std::size_t>(outer), dtype));
    for (const Indices& splits : whole.splits) TFE_TRY(give_splits(call, splits, splits_type));
    return give(call, whole.values);
  };
}

}  // namespace detail::media

namespace ops {

struct RaggedTensorToVariant : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedTensorToVariant";
  static constexpr std::string_view arguments =
      "rt_nested_splits:RAGGED_RANK*Tsplits rt_dense_values:Tvalues";
  static constexpr std::string_view results = "encoded_ragged:variant";
  static constexpr std::string_view uses = "GatherV2";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_ragged_wrapping(binding);
  }
};

struct RaggedTensorFromVariant : detail::GraphOpBase {
  static constexpr std::string_view name = "RaggedTensorFromVariant";
  static constexpr std::string_view arguments = "encoded_ragged:variant";
  static constexpr std::string_view results =
      "output_nested_splits:output_ragged_rank*Tsplits output_dense_values:Tvalues";
  static constexpr std::string_view uses = "ConcatV2 Reshape";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_ragged_unwrapping(binding);
  }
};

}  // namespace ops

namespace detail {
using RaggedVariantOps = TypeList<ops::RaggedTensorToVariant, ops::RaggedTensorFromVariant>;
}  // namespace detail
}  // namespace tfe

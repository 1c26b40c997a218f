#pragma once

// Tensor lists made from a tensor, and tensors made from a list.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/graph/ops/tensor_list.hpp"

namespace tfe {
namespace detail::lists {

/// Outputs a new list of `items`, which differ at most in their first size.
inline Status give_list(NodeCall& call, DType dtype, const AnyTensor& element_shape, Items items) {
  Contents list = TFE_TRY(empty_list(dtype, element_shape));
  if (!items.empty()) TFE_TRY(admit(list, items.front()));
  list.items = std::move(items);
  return give(call, make_variant(call, std::move(list)));
}

/// Puts the rows of `tensor` at `indices`.
inline Status scatter(const NodeCall& call, Contents& list, const AnyTensor& tensor,
                      const AnyTensor& indices, bool grows) {
  Items rows = TFE_TRY(unstack(call, tensor));
  const Ints places = TFE_TRY(integers_of(indices, "indices"));
  if (places.size() != rows.size()) {
    return invalid_argument("{} rows need as many indices, got {}", rows.size(), places.size());
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (grows) list.items.resize(std::max(list.items.size(), TFE_TRY(length_to_hold(places[i]))));
    TFE_TRY(admit(list, rows[i]));
    list.items[TFE_TRY(checked_position(places[i], list.items.size()))] = std::move(rows[i]);
  }
  return {};
}

/// A `length` of -1 leaves it to the indices.
inline Status give_scattered(NodeCall& call, DType dtype, std::int64_t length) {
  Contents list = TFE_TRY(empty_list(dtype, call.inputs[2]));
  if (length != -1) list.items.resize(TFE_TRY(checked_length(length)));
  TFE_TRY(scatter(call, list, call.inputs[0], call.inputs[1], length == -1));
  return give(call, make_variant(call, std::move(list)));
}

inline Status give_concatenated(NodeCall& call, const Shape& element_shape, Ints lengths) {
  const Contents& list = *TFE_TRY(list_of(call.inputs[0]));
  const Shape shape = TFE_TRY(merged(list.element_shape, element_shape));
  if (shape.rank() == 0) return invalid_argument("the elements need an axis, but are scalars");
  std::int64_t usual = shape.has_rank() ? shape[0] : Shape::unknown;
  // Without `lengths`, unset items are as long as the others, if those agree.
  if (usual < 0 && lengths.empty()) {
    const Result<Shape> common = common_shape(list.items, shape);
    if (common && common->rank() > 0) usual = (*common)[0];
  }
  if (usual >= 0) lengths.clear();
  while (lengths.size() < list.items.size()) lengths.push_back(usual);
  lengths.resize(list.items.size());
  return concatenate(call, list.items, list.dtype, without_first_axis(shape), std::move(lengths));
}

}  // namespace detail::lists

namespace ops {

struct TensorListFromTensor : detail::lists::TypedOp<TensorListFromTensor> {
  static constexpr std::string_view name = "TensorListFromTensor";
  static constexpr std::string_view arguments = "tensor:element_dtype element_shape:shape_type";
  static constexpr std::string_view results = "output_handle:variant";
  static constexpr std::string_view uses = "Unpack";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    if (dtype == DType::Variant && call.inputs[0].rank() == 1) {
      TFE_TRY(list_of(call.inputs[0], dtype));
      return give(call, detail::share_buffer(call.inputs[0], {}, &call.environment.host()));
    }
    return give_list(call, dtype, call.inputs[1], TFE_TRY(unstack(call, call.inputs[0])));
  }
};

struct TensorListSplit : detail::lists::TypedOp<TensorListSplit> {
  static constexpr std::string_view name = "TensorListSplit";
  static constexpr std::string_view arguments =
      "tensor:element_dtype element_shape:shape_type lengths:int64";
  static constexpr std::string_view results = "output_handle:variant";
  static constexpr std::string_view uses = "SplitV";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    Items pieces = TFE_TRY(split(call, call.inputs[0], call.inputs[2]));
    return give_list(call, dtype, call.inputs[1], std::move(pieces));
  }
};

struct TensorListScatter : detail::lists::TypedOp<TensorListScatter> {
  static constexpr std::string_view name = "TensorListScatter";
  static constexpr std::string_view arguments =
      "tensor:element_dtype indices:int32 element_shape:shape_type";
  static constexpr std::string_view results = "output_handle:variant";
  static constexpr std::string_view uses = "Unpack";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    return detail::lists::give_scattered(call, dtype, -1);
  }
};

struct TensorListScatterV2 : detail::lists::TypedOp<TensorListScatterV2> {
  static constexpr std::string_view name = "TensorListScatterV2";
  static constexpr std::string_view arguments =
      "tensor:element_dtype indices:int32 element_shape:shape_type num_elements:int32";
  static constexpr std::string_view results = "output_handle:variant";
  static constexpr std::string_view uses = "Unpack";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    return give_scattered(call, dtype, TFE_TRY(integer_of(call.inputs[3], "num_elements")));
  }
};

struct TensorListScatterIntoExistingList
    : detail::lists::TypedOp<TensorListScatterIntoExistingList> {
  static constexpr std::string_view name = "TensorListScatterIntoExistingList";
  static constexpr std::string_view arguments =
      "input_handle:variant tensor:element_dtype indices:int32";
  static constexpr std::string_view results = "output_handle:variant";
  static constexpr std::string_view uses = "Unpack";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    Contents& list = *TFE_TRY(edit_list(call, dtype));
    return scatter(call, list, call.inputs[1], call.inputs[2], true);
  }
};

struct TensorListStack : detail::GraphOpBase {
  static constexpr std::string_view name = "TensorListStack";
  static constexpr std::string_view arguments = "input_handle:variant element_shape:int32";
  static constexpr std::string_view results = "tensor:element_dtype";
  static constexpr std::string_view uses = "Fill Pack";
  static constexpr bool passes_tensors_on = true;
  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    using namespace detail::lists;
    const DType dtype = TFE_TRY(binding.attr<DType>("element_dtype"));
    const std::int64_t length = TFE_TRY(binding.attr<std::int64_t>("num_elements", -1));
    return [dtype, length](detail::NodeCall& call) -> Status {
      const Contents& list = *TFE_TRY(list_of(call.inputs[0], dtype));
      if (length != -1 && std::cmp_not_equal(length, list.items.size())) {
        return invalid_argument("expected a list of {} tensors, got {}", length, list.items.size());
      }
      // A vector of variants, such as the rows of a ragged tensor, is a list with a length.
      if (dtype == DType::Variant) {
        const Shape vector = {list.items.size()};
        return give(call, detail::share_buffer(call.inputs[0], vector, &call.environment.host()));
      }
      const Shape shape = TFE_TRY(element_shape_of(list, call.inputs[1]));
      return give(call, stack(call, list.items, dtype, shape));
    };
  }
};

struct TensorListGather : detail::lists::TypedOp<TensorListGather> {
  static constexpr std::string_view name = "TensorListGather";
  static constexpr std::string_view arguments =
      "input_handle:variant indices:int32 element_shape:int32";
  static constexpr std::string_view results = "values:element_dtype";
  static constexpr std::string_view uses = "Fill Pack";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    const Contents& list = *TFE_TRY(list_of(call.inputs[0], dtype));
    const Ints indices = TFE_TRY(integers_of(call.inputs[1], "indices"));
    Items chosen;
    chosen.reserve(indices.size());
    for (const std::int64_t index : indices) {
      chosen.push_back(list.items[TFE_TRY(checked_position(index, list.items.size()))]);
    }
    const Shape shape = TFE_TRY(element_shape_of(list, call.inputs[2]));
    return give(call, stack(call, chosen, dtype, shape));
  }
};

struct TensorListConcat : detail::composed::Op<TensorListConcat> {
  static constexpr std::string_view name = "TensorListConcat";
  static constexpr std::string_view arguments = "input_handle:variant";
  static constexpr std::string_view results = "tensor:element_dtype lengths:int64";
  static constexpr std::string_view uses = "ConcatV2 Fill";
  static Status compose(Composer& c) {
    const Shape shape = TFE_TRY(c.attr("element_shape", Shape::unknown_rank()));
    return detail::lists::give_concatenated(c.call, shape, {});
  }
};

struct TensorListConcatV2 : detail::composed::Op<TensorListConcatV2> {
  static constexpr std::string_view name = "TensorListConcatV2";
  static constexpr std::string_view arguments =
      "input_handle:variant element_shape:shape_type leading_dims:int64";
  static constexpr std::string_view results = "tensor:element_dtype lengths:int64";
  static constexpr std::string_view uses = "ConcatV2 Fill";
  static Status compose(Composer& c) {
    using namespace detail::lists;
    const Shape shape = TFE_TRY(partial_shape_of(c[1]));
    return give_concatenated(c.call, shape, TFE_TRY(integers_of(c[2], "leading_dims")));
  }
};

}  // namespace ops

namespace detail {
using ListConversionOps =
    TypeList<ops::TensorListFromTensor, ops::TensorListSplit, ops::TensorListScatter,
             ops::TensorListScatterV2, ops::TensorListScatterIntoExistingList, ops::TensorListStack,
             ops::TensorListGather, ops::TensorListConcat, ops::TensorListConcatV2>;
}  // namespace detail
}  // namespace tfe

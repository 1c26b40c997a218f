#pragma once

// Tensor lists, an item at a time. A list is a value, but its only holder changes it in place.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/graph/ops/tensor_list.hpp"

namespace tfe {
namespace ops {

struct EmptyTensorList : detail::lists::TypedOp<EmptyTensorList> {
  static constexpr std::string_view name = "EmptyTensorList";
  static constexpr std::string_view arguments = "element_shape:shape_type max_num_elements:int32";
  static constexpr std::string_view results = "handle:variant";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    Contents list = TFE_TRY(empty_list(dtype, call.inputs[0]));
    list.capacity = TFE_TRY(integer_of(call.inputs[1], "max_num_elements"));
    return give(call, make_variant(call, std::move(list)));
  }
};

struct TensorListReserve : detail::lists::TypedOp<TensorListReserve> {
  static constexpr std::string_view name = "TensorListReserve";
  static constexpr std::string_view arguments = "element_shape:shape_type num_elements:int32";
  static constexpr std::string_view results = "handle:variant";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    Contents list = TFE_TRY(empty_list(dtype, call.inputs[0]));
    list.items.resize(TFE_TRY(checked_length(TFE_TRY(integer_of(call.inputs[1], "num_elements")))));
    return give(call, make_variant(call, std::move(list)));
  }
};

struct TensorListGetItem : detail::lists::TypedOp<TensorListGetItem> {
  static constexpr std::string_view name = "TensorListGetItem";
  static constexpr std::string_view arguments =
      "input_handle:variant index:int32 element_shape:int32";
  static constexpr std::string_view results = "item:element_dtype";
  static constexpr std::string_view uses = "Fill";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    const Contents& list = *TFE_TRY(list_of(call.inputs[0], dtype));
    const std::int64_t index = TFE_TRY(integer_of(call.inputs[1], "index"));
    const AnyTensor& item = list.items[TFE_TRY(checked_position(index, list.items.size()))];
    if (item.is_null()) [[unlikely]]
      return give(call, unset_item(call, list, call.inputs[2]));
    call.outputs.emplace_back(item);
    return {};
  }
};

struct TensorListSetItem : detail::GraphOpBase {
  static constexpr std::string_view name = "TensorListSetItem";
  static constexpr std::string_view arguments =
      "input_handle:variant index:int32 item:element_dtype";
  static constexpr std::string_view results = "output_handle:variant";
  static constexpr bool passes_tensors_on = true;
  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    using namespace detail::lists;
    const bool grows = TFE_TRY(binding.attr("resize_if_index_out_of_bounds", false));
    return [grows](detail::NodeCall& call) -> Status {
      Contents& list = *TFE_TRY(edit_list(call));
      const std::int64_t index = TFE_TRY(integer_of(call.inputs[1], "index"));
      if (grows && std::cmp_greater_equal(index, list.items.size())) {
        list.items.resize(TFE_TRY(length_to_hold(index)));
      }
      TFE_TRY(admit(list, call.inputs[2]));
      list.items[TFE_TRY(checked_position(index, list.items.size()))] = std::move(call.inputs[2]);
      return {};
    };
  }
};

struct TensorListPushBack : detail::GraphOpBase {
  static constexpr std::string_view name = "TensorListPushBack";
  static constexpr std::string_view arguments = "input_handle:variant tensor:element_dtype";
  static constexpr std::string_view results = "output_handle:variant";
  static constexpr bool passes_tensors_on = true;
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    Contents& list = *TFE_TRY(edit_list(call));
    const auto length = static_cast<std::int64_t>(list.items.size());
    if (list.capacity >= 0 && length >= list.capacity) {
      return invalid_argument("the list is full, with max_num_elements {}", list.capacity);
    }
    TFE_TRY(length_to_hold(length));
    TFE_TRY(admit(list, call.inputs[1]));
    list.items.push_back(std::move(call.inputs[1]));
    return {};
  }
};

struct TensorListPopBack : detail::lists::TypedOp<TensorListPopBack> {
  static constexpr std::string_view name = "TensorListPopBack";
  static constexpr std::string_view arguments = "input_handle:variant element_shape:int32";
  static constexpr std::string_view results = "output_handle:variant tensor:element_dtype";
  static constexpr std::string_view uses = "Fill";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    Contents& list = *TFE_TRY(edit_list(call, dtype));
    if (list.items.empty()) return invalid_argument("the list is empty");
    AnyTensor last = std::move(list.items.back());
    list.items.pop_back();
    return give(call, last.is_null() ? unset_item(call, list, call.inputs[1]) : std::move(last));
  }
};

struct TensorListResize : detail::GraphOpBase {
  static constexpr std::string_view name = "TensorListResize";
  static constexpr std::string_view arguments = "input_handle:variant size:int32";
  static constexpr std::string_view results = "output_handle:variant";
  static constexpr bool passes_tensors_on = true;
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    const std::size_t length = TFE_TRY(checked_length(TFE_TRY(integer_of(call.inputs[1], "size"))));
    TFE_TRY(edit_list(call))->items.resize(length);
    return {};
  }
};

struct TensorListLength : detail::GraphOpBase {
  static constexpr std::string_view name = "TensorListLength";
  static constexpr std::string_view arguments = "input_handle:variant";
  static constexpr std::string_view results = "length:int32";
  static constexpr bool passes_tensors_on = true;
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    const Contents& list = *TFE_TRY(list_of(call.inputs[0]));
    return give(call, make_integer(call, static_cast<std::int64_t>(list.items.size())));
  }
};

struct TensorListElementShape : detail::composed::Op<TensorListElementShape> {
  static constexpr std::string_view name = "TensorListElementShape";
  static constexpr std::string_view arguments = "input_handle:variant";
  static constexpr std::string_view results = "element_shape:shape_type";
  static Status compose(Composer& c) {
    using namespace detail::lists;
    const Shape& shape = TFE_TRY(list_of(c[0]))->element_shape;
    const DType dtype = TFE_TRY(c.attr<DType>("shape_type"));
    return c.give(shape.has_rank() ? make_integers(c.call, shape.sizes(), dtype)
                                   : make_integer(c.call, -1, dtype));
  }
};

struct TensorListConcatLists : detail::lists::TypedOp<TensorListConcatLists> {
  static constexpr std::string_view name = "TensorListConcatLists";
  static constexpr std::string_view arguments = "input_a:variant input_b:variant";
  static constexpr std::string_view results = "output:variant";
  static Status run_for(detail::NodeCall& call, DType dtype) {
    using namespace detail::lists;
    const Contents& tail = *TFE_TRY(list_of(call.inputs[1], dtype));
    Contents& list = *TFE_TRY(edit_list(call, dtype));
    if (list.element_shape != tail.element_shape) {
      return invalid_argument("the lists must have one element shape, got {} and {}",
                              list.element_shape, tail.element_shape);
    }
    TFE_TRY(checked_length(static_cast<std::int64_t>(list.items.size() + tail.items.size())));
    list.items.insert(list.items.end(), tail.items.begin(), tail.items.end());
    list.nesting = std::max(list.nesting, tail.nesting);
    list.has_handle |= tail.has_handle;
    return {};
  }
};

}  // namespace ops

namespace detail {
using ListItemOps = TypeList<ops::EmptyTensorList, ops::TensorListReserve, ops::TensorListGetItem,
                             ops::TensorListSetItem, ops::TensorListPushBack,
                             ops::TensorListPopBack, ops::TensorListResize, ops::TensorListLength,
                             ops::TensorListElementShape, ops::TensorListConcatLists>;
}  // namespace detail
}  // namespace tfe

#pragma once

// TensorFlow 1's tensor arrays and stacks. A flow is a number that only orders the nodes. The older
// spellings name an array by a string, and pass the same handle in its place.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/ops/tensor_array.hpp"

namespace tfe {
namespace detail::lists {

struct TFE_DETAIL_PROCESS_WIDE TensorStack {
  static constexpr std::string_view name = "stack";
  std::mutex mutex;
  std::int64_t capacity = max_items;
  Items items;
};

}  // namespace detail::lists

namespace ops {

struct TensorArrayV3 : detail::composed::Op<TensorArrayV3> {
  static constexpr std::string_view name = "TensorArrayV3";
  static constexpr std::string_view arguments = "size:int32";
  static constexpr std::string_view results = "handle:resource flow:float32";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;
  static Status compose(Composer& c) {
    TFE_TRY(detail::lists::give_array(c));
    return c.give(detail::composed::make_number(c.call, 0, DType::Float32));
  }
};

struct TensorArrayV2 : detail::composed::Op<TensorArrayV2> {
  static constexpr std::string_view name = "TensorArrayV2";
  static constexpr std::string_view arguments = "size:int32";
  static constexpr std::string_view results = "handle:resource";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;
  static Status compose(Composer& c) { return detail::lists::give_array(c); }
};

struct TensorArrayWriteV3 : detail::lists::ArrayOp<TensorArrayWriteV3> {
  static constexpr std::string_view name = "TensorArrayWriteV3";
  static constexpr std::array aliases = {"TensorArrayWriteV2"};
  static constexpr std::string_view arguments =
      "handle:resource index:int32 value:T flow_in:float32";
  static constexpr std::string_view results = "flow_out:float32";
  static constexpr std::string_view uses = "AddN";
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static Status use(Composer& c, TensorArray& array) {
    TFE_TRY(array.write(c.call, TFE_TRY(detail::lists::integer_of(c[1], "index")), c[2]));
    return c.give(c[3]);
  }
};

struct TensorArrayReadV3 : detail::lists::ArrayOp<TensorArrayReadV3> {
  static constexpr std::string_view name = "TensorArrayReadV3";
  static constexpr std::array aliases = {"TensorArrayReadV2"};
  static constexpr std::string_view arguments = "handle:resource index:int32 flow_in:float32";
  static constexpr std::string_view results = "value:dtype";
  static constexpr std::string_view uses = "Fill";
  static Status use(Composer& c, TensorArray& array) {
    return c.give(array.read(c.call, TFE_TRY(detail::lists::integer_of(c[1], "index"))));
  }
};

struct TensorArrayGatherV3 : detail::lists::ArrayOp<TensorArrayGatherV3> {
  static constexpr std::string_view name = "TensorArrayGatherV3";
  static constexpr std::array aliases = {"TensorArrayGatherV2"};
  static constexpr std::string_view arguments = "handle:resource indices:int32 flow_in:float32";
  static constexpr std::string_view results = "value:dtype";
  static constexpr std::string_view uses = "Fill Pack";
  static Status use(Composer& c, TensorArray& array) {
    using namespace detail::lists;
    const Shape stated = TFE_TRY(c.attr("element_shape", Shape::unknown_rank()));
    array.element_shape = TFE_TRY(merged(array.element_shape, stated));
    const Items items = TFE_TRY(array.read_all(c.call, TFE_TRY(integers_of(c[1], "indices"))));
    return c.give(stack(c.call, items, array.dtype, array.element_shape));
  }
};

struct TensorArrayScatterV3 : detail::lists::ArrayOp<TensorArrayScatterV3> {
  static constexpr std::string_view name = "TensorArrayScatterV3";
  static constexpr std::array aliases = {"TensorArrayScatterV2"};
  static constexpr std::string_view arguments =
      "handle:resource indices:int32 value:T flow_in:float32";
  static constexpr std::string_view results = "flow_out:float32";
  static constexpr std::string_view uses = "AddN Unpack";
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static Status use(Composer& c, TensorArray& array) {
    using namespace detail::lists;
    const Ints indices = TFE_TRY(integers_of(c[1], "indices"));
    const Items rows = TFE_TRY(unstack(c.call, c[2]));
    if (indices.size() != rows.size()) {
      return invalid_argument("{} rows need as many indices, got {}", rows.size(), indices.size());
    }
    for (std::size_t i = 0; i < rows.size(); ++i) TFE_TRY(array.write(c.call, indices[i], rows[i]));
    return c.give(c[3]);
  }
};

struct TensorArrayConcatV3 : detail::lists::ArrayOp<TensorArrayConcatV3> {
  static constexpr std::string_view name = "TensorArrayConcatV3";
  static constexpr std::array aliases = {"TensorArrayConcatV2"};
  static constexpr std::string_view arguments = "handle:resource flow_in:float32";
  static constexpr std::string_view results = "value:dtype lengths:int64";
  static constexpr std::string_view uses = "ConcatV2 Fill";
  static Status use(Composer& c, TensorArray& array) {
    using namespace detail::lists;
    const Shape row = TFE_TRY(c.attr("element_shape_except0", Shape::unknown_rank()));
    Ints all;
    while (all.size() < array.slots.size()) all.push_back(static_cast<std::int64_t>(all.size()));
    Items items = TFE_TRY(array.read_all(c.call, all));
    return concatenate(c.call, std::move(items), array.dtype, row, all);
  }
};

struct TensorArraySplitV3 : detail::lists::ArrayOp<TensorArraySplitV3> {
  static constexpr std::string_view name = "TensorArraySplitV3";
  static constexpr std::array aliases = {"TensorArraySplitV2"};
  static constexpr std::string_view arguments =
      "handle:resource value:T lengths:int64 flow_in:float32";
  static constexpr std::string_view results = "flow_out:float32";
  static constexpr std::string_view uses = "AddN SplitV";
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static Status use(Composer& c, TensorArray& array) {
    const auto pieces = TFE_TRY(detail::lists::split(c.call, c[1], c[2]));
    if (pieces.size() < array.slots.size()) {
      return invalid_argument("an array of {} needs as many lengths, got {}", array.slots.size(),
                              pieces.size());
    }
    std::int64_t index = 0;
    for (const AnyTensor& piece : pieces) TFE_TRY(array.write(c.call, index++, piece));
    return c.give(c[3]);
  }
};

struct TensorArraySizeV3 : detail::lists::ArrayOp<TensorArraySizeV3> {
  static constexpr std::string_view name = "TensorArraySizeV3";
  static constexpr std::array aliases = {"TensorArraySizeV2"};
  static constexpr std::string_view arguments = "handle:resource flow_in:float32";
  static constexpr std::string_view results = "size:int32";
  static Status use(Composer& c, const TensorArray& array) {
    return c.give(c.integer(static_cast<std::int64_t>(array.slots.size())));
  }
};

struct TensorArrayGradV3 : detail::lists::ArrayOp<TensorArrayGradV3> {
  static constexpr std::string_view name = "TensorArrayGradV3";
  static constexpr std::string_view arguments = "handle:resource flow_in:float32";
  static constexpr std::string_view results = "grad_handle:resource flow_out:float32";
  static Status use(Composer& c, TensorArray& array) {
    TFE_TRY(c.give(array.gradient(c.call, TFE_TRY(c.attr<std::string>("source")))));
    return c.give(c[1]);
  }
};

struct TensorArrayCloseV3 : detail::GraphOpBase {
  static constexpr std::string_view name = "TensorArrayCloseV3";
  static constexpr std::array aliases = {"TensorArrayCloseV2"};
  static constexpr std::string_view arguments = "handle:resource";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static Status run(detail::NodeCall& call) {
    return detail::lists::close<detail::lists::TensorArray>(call.inputs[0]);
  }
};

struct StackV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "StackV2";
  static constexpr std::string_view arguments = "max_size:int32";
  static constexpr std::string_view results = "handle:resource";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    const auto made = std::make_shared<TensorStack>();
    const std::int64_t capacity = TFE_TRY(integer_of(call.inputs[0], "max_size"));
    if (capacity >= 0 && capacity < max_items) made->capacity = capacity;
    return give(call, handle_to(call, made));
  }
};

struct StackPushV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "StackPushV2";
  static constexpr std::string_view arguments = "handle:resource elem:T";
  static constexpr std::string_view results = "output:T";
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static constexpr bool passes_tensors_on = true;
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    // The gradient of nested loops stacks the handles of arrays, which hold no handles themselves.
    if (!detail::slot_behind(call.inputs[1], &detail::resource_kind<TensorArray>)) {
      TFE_TRY(check_storable(call.inputs[1].dtype()));
    }
    const auto target = TFE_TRY(behind<TensorStack>(call.inputs[0]));
    const std::lock_guard lock(target->mutex);
    if (std::cmp_greater_equal(target->items.size(), target->capacity)) {
      return invalid_argument("the stack is full, with {} tensors", target->capacity);
    }
    return give(call, target->items.emplace_back(call.inputs[1]));
  }
};

struct StackPopV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "StackPopV2";
  static constexpr std::string_view arguments = "handle:resource";
  static constexpr std::string_view results = "elem:elem_type";
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static Status run(detail::NodeCall& call) {
    const auto source = TFE_TRY(detail::lists::behind<detail::lists::TensorStack>(call.inputs[0]));
    const std::lock_guard lock(source->mutex);
    if (source->items.empty()) return invalid_argument("the stack is empty");
    call.outputs.push_back(std::move(source->items.back()));
    source->items.pop_back();
    return {};
  }
};

struct StackCloseV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "StackCloseV2";
  static constexpr std::string_view arguments = "handle:resource";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static Status run(detail::NodeCall& call) {
    return detail::lists::close<detail::lists::TensorStack>(call.inputs[0]);
  }
};

}  // namespace ops

namespace detail {
using TensorArrayOps =
    TypeList<ops::TensorArrayV3, ops::TensorArrayV2, ops::TensorArrayWriteV3,
             ops::TensorArrayReadV3, ops::TensorArrayGatherV3, ops::TensorArrayScatterV3,
             ops::TensorArrayConcatV3, ops::TensorArraySplitV3, ops::TensorArraySizeV3,
             ops::TensorArrayGradV3, ops::TensorArrayCloseV3, ops::StackV2, ops::StackPushV2,
             ops::StackPopV2, ops::StackCloseV2>;
}  // namespace detail
}  // namespace tfe

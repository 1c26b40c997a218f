#pragma once

// The resource behind TensorFlow 1's tensor arrays. It ends with its last handle.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/ops/list_items.hpp"
#include "tfe/runtime/resource.hpp"

namespace tfe::detail::lists {

template <class R>
Value handle_to(const NodeCall& call, const std::shared_ptr<R>& object) {
  auto slot = std::make_unique<ObjectSlot>(resource_kind<R>);
  slot->fill(object);
  return make_resource_handle(std::move(slot), &call.environment.host());
}

template <class R>
Result<std::shared_ptr<R>> behind(const AnyTensor& handle) {
  return std::static_pointer_cast<R>(TFE_TRY(object_behind(handle, resource_kind<R>)));
}

template <class R>
Status close(const AnyTensor& handle) {
  TFE_TRY(slot_behind(handle, &resource_kind<R>))->take();
  return {};
}

/// Handles inside a resource could form a cycle, which nothing would free.
inline Status check_storable(DType dtype) {
  if (dtypes::all.contains(dtype) || dtype == DType::String) return {};
  return fail(Code::Unimplemented, "it holds numbers and strings, but not {} tensors", dtype);
}

/// Each index is written once, but for a gradient's array, which adds up what is written.
struct TFE_DETAIL_PROCESS_WIDE TensorArray {
  static constexpr std::string_view name = "tensor array";

  enum class State : std::uint8_t { Unset, Written, Read, Cleared };
  struct Slot {
    AnyTensor value{};
    /// It outlasts the value, for the gradient's zeros.
    std::shared_ptr<const Shape> shape{};
    State state = State::Unset;
  };

  /// Needs AddN.
  Status write(const NodeCall& call, std::int64_t index, AnyTensor value) {
    if (value.dtype() != dtype || !may_equal(value.shape(), element_shape)) {
      return invalid_argument("the array holds {} {}, got {} {}", dtype, element_shape,
                              value.dtype(), value.shape());
    }
    if (grows && std::cmp_greater_equal(index, slots.size())) {
      slots.resize(TFE_TRY(length_to_hold(index)));
    }
    Slot& slot = slots[TFE_TRY(checked_position(index, slots.size()))];
    if (slot.state == State::Written && order > 0) {
      value = TFE_TRY(call.compute("AddN", {slot.value, value}));
    } else if (slot.state != State::Unset) {
      return invalid_argument("index {} has already been {}", index,
                              slot.state == State::Written ? "written" : "read");
    }
    if (!last_shape || *last_shape != value.shape()) {
      last_shape = std::make_shared<const Shape>(TFE_TRY(composed::shape_of(value)));
    }
    if (has_one_shape) element_shape = *last_shape;
    slot = {std::move(value), last_shape, State::Written};
    return {};
  }

  /// Needs Fill.
  Value read(const NodeCall& call, std::int64_t index) {
    Slot& slot = slots[TFE_TRY(checked_position(index, slots.size()))];
    if (slot.state == State::Cleared) {
      return invalid_argument("index {} was cleared by an earlier read (see clear_after_read)",
                              index);
    }
    if (slot.value.is_null()) {
      slot.value = TFE_TRY(zeros(call, dtype, slot.shape ? *slot.shape : element_shape));
    }
    slot.state = clears ? State::Cleared : State::Read;
    return clears ? std::move(slot.value) : slot.value;
  }

  Result<Items> read_all(const NodeCall& call, const Ints& indices) {
    Items items;
    items.reserve(indices.size());
    for (const std::int64_t index : indices) {
      TFE_TRY(call.check_stop());
      items.push_back(TFE_TRY(read(call, index)));
    }
    return items;
  }

  /// The handle of the array that gathers gradients for `source`. This one stops growing.
  Value gradient(const NodeCall& call, const std::string& source) {
    if (const auto found = gradients.find(source); found != gradients.end()) return found->second;
    if (order == max_order) {
      return fail(Code::ResourceExhausted, "its gradients go up to order {}", max_order);
    }
    grows = false;
    const auto array = std::make_shared<TensorArray>();
    array->dtype = dtype;
    array->element_shape = element_shape;
    array->order = order + 1;
    array->slots.reserve(slots.size());
    for (const Slot& slot : slots) array->slots.push_back({.shape = slot.shape});
    return gradients.emplace(source, TFE_TRY(handle_to(call, array))).first->second;
  }

  static constexpr int max_order = 8;

  /// Guards all the rest.
  std::mutex mutex;
  DType dtype = DType::Invalid;
  Shape element_shape;
  bool grows = false;
  bool clears = true;
  bool has_one_shape = false;
  /// Above zero for a gradient.
  int order = 0;
  std::vector<Slot> slots;
  std::shared_ptr<const Shape> last_shape;
  ByName<AnyTensor> gradients;
};

/// Base of an op with `static Status use(Composer&, TensorArray&)`, on its first input's array.
template <class Def>
struct ArrayOp : composed::Op<Def> {
  using TensorArray = lists::TensorArray;
  static constexpr Effects effects = Effects::ReadsState;
  static Status compose(composed::Composer& c) {
    const auto array = TFE_TRY(behind<TensorArray>(c[0]));
    const std::lock_guard lock(array->mutex);
    return Def::use(c, *array);
  }
};

/// Outputs the handle of a new array.
inline Status give_array(composed::Composer& c) {
  const auto array = std::make_shared<TensorArray>();
  array->dtype = TFE_TRY(c.attr<DType>("dtype"));
  TFE_TRY(check_storable(array->dtype));
  array->element_shape = TFE_TRY(c.attr("element_shape", Shape::unknown_rank()));
  array->grows = TFE_TRY(c.attr("dynamic_size", false));
  array->clears = TFE_TRY(c.attr("clear_after_read", true));
  array->has_one_shape = TFE_TRY(c.attr("identical_element_shapes", false));
  array->slots.resize(TFE_TRY(checked_length(TFE_TRY(integer_of(c[0], "size")))));
  return c.give(handle_to(c.call, array));
}

}  // namespace tfe::detail::lists

#pragma once

// What tensor lists and tensor arrays share: cutting a tensor into items, and joining them again.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/ops/composer.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe::detail::lists {

using composed::give;
using composed::integer_of;
using composed::integers_of;
using composed::make_integer;
using composed::make_integers;
using composed::Value;

/// A null item has not been set, and reads as zeros.
using Items = std::vector<AnyTensor>;

/// The most items in a tensor list, a tensor array or a stack.
inline constexpr std::int64_t max_items = std::int64_t{1} << 22;

inline Result<std::size_t> checked_length(std::int64_t length) {
  if (length < 0) return invalid_argument("a length must not be negative, got {}", length);
  if (length <= max_items) return static_cast<std::size_t>(length);
  return fail(Code::ResourceExhausted, "a list holds at most {} tensors, got {}", max_items,
              length);
}

/// The least length that has this index.
inline Result<std::size_t> length_to_hold(std::int64_t index) {
  if (index < 0) return invalid_argument("an index must not be negative, got {}", index);
  return checked_length(index < INT64_MAX ? index + 1 : index);
}

inline Result<std::size_t> checked_position(std::int64_t index, std::size_t length) {
  if (index >= 0 && std::cmp_less(index, length)) [[likely]]
    return static_cast<std::size_t>(index);
  return invalid_argument("index {} is out of range for {} tensors", index, length);
}

/// All that either says.
inline Result<Shape> merged(const Shape& a, const Shape& b) {
  if (!may_equal(a, b)) return invalid_argument("element shapes {} and {} don't agree", a, b);
  if (!a.has_rank()) return b;
  Shape both = a;
  for (int axis = 0; axis < b.rank(); ++axis) {
    if (both[axis] < 0) both[axis] = b[axis];
  }
  return both;
}

inline Shape without_first_axis(const Shape& shape) {
  return shape.has_rank() ? axes_of(shape, 1, shape.rank()) : shape;
}

inline Result<Shape> shape_with_rows(const AnyTensor& tensor) {
  Shape shape = TFE_TRY(composed::shape_of(tensor));
  if (shape.rank() == 0) return invalid_argument("the tensor needs an axis, but is a scalar");
  return shape;
}

/// Needs Fill, for strings.
inline Value zeros(const NodeCall& call, DType dtype, const Shape& shape) {
  if (!shape.is_known()) {
    return invalid_argument("an element that was never set needs a whole element shape, got {}",
                            shape);
  }
  if (dtype == DType::String) {
    const AnyTensor sizes = TFE_TRY(make_integers(call, shape.sizes()));
    const AnyTensor empty = TFE_TRY(make_strings({std::string()}, {}, &call.environment.host()));
    return call.compute("Fill", {sizes, empty});
  }
  AnyTensor tensor = TFE_TRY(call.allocate(dtype, shape));
  if (tensor.size() > 0) std::memset(data_of(tensor)->data, 0, data_of(tensor)->bytes());
  return tensor;
}

/// Whether no tape or device has to see an op on it.
inline bool is_unwatched(const AnyTensor& tensor) {
  return innermost_interceptor == nullptr && composed::is_host_array(tensor);
}

/// The slices along the first axis. Needs Unpack.
inline Result<Items> unstack(const NodeCall& call, const AnyTensor& tensor) {
  const Shape shape = TFE_TRY(shape_with_rows(tensor));
  const std::size_t count = TFE_TRY(checked_length(shape[0]));
  Items items;
  if (count == 0) return items;
  if (!is_unwatched(tensor)) {
    const Tensors rows = TFE_TRY(call.run("Unpack", {&tensor, 1}, {{"num", count}}));
    return Items(rows.begin(), rows.end());
  }
  const Shape row = without_first_axis(shape);
  const std::int64_t step = row.num_elements();
  Anchor* const device = data_of(tensor)->device.get();
  if (step == 0) return Items(count, TFE_TRY(share_buffer(tensor, row, device)));
  items.reserve(count);
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    items.push_back(TFE_TRY(share_buffer(tensor, row, device, i * step)));
  }
  return items;
}

/// `known`, completed from the items that are set.
inline Result<Shape> common_shape(std::span<const AnyTensor> items, Shape known) {
  for (const AnyTensor& item : items) {
    if (item.is_null() || (item.size() >= 0 && item.shape() == known)) continue;
    known = TFE_TRY(merged(known, TFE_TRY(composed::shape_of(item))));
  }
  return known;
}

/// Joins items of `dtype` along a new first axis. Needs Fill and Pack.
inline Value stack(const NodeCall& call, std::span<const AnyTensor> items, DType dtype,
                   const Shape& element_shape) {
  const Shape shape = TFE_TRY(common_shape(items, element_shape));
  if (!shape.is_known()) {
    return invalid_argument("with no element set, it needs a whole element shape, got {}", shape);
  }
  const Shape whole = joined({items.size()}, shape);
  if (items.empty()) return zeros(call, dtype, whole);
  bool plain = dtypes::all.contains(dtype);
  for (const AnyTensor& item : items) plain = plain && (item.is_null() || is_unwatched(item));
  if (!plain) {
    Items filled(items.begin(), items.end());
    AnyTensor zero;
    for (AnyTensor& item : filled) {
      if (item.is_null() && zero.is_null()) zero = TFE_TRY(zeros(call, dtype, shape));
      if (item.is_null()) item = zero;
    }
    return TFE_TRY(call.run("Pack", filled))[0];
  }
  AnyTensor stacked = TFE_TRY(call.allocate(dtype, whole));
  const std::size_t bytes = data_of(stacked)->bytes() / items.size();
  auto* const start = static_cast<std::byte*>(data_of(stacked)->data);
  for (std::size_t i = 0; i < items.size() && bytes > 0; ++i) {
    if (items[i].is_null()) {
      std::memset(start + i * bytes, 0, bytes);
    } else {
      std::memcpy(start + i * bytes, data_of(items[i])->data, bytes);
    }
  }
  return stacked;
}

/// Cuts the first axis into pieces of the given lengths. Needs SplitV.
inline Result<Items> split(const NodeCall& call, const AnyTensor& tensor,
                           const AnyTensor& lengths) {
  const Shape shape = TFE_TRY(shape_with_rows(tensor));
  const Ints sizes = TFE_TRY(integers_of(lengths, "lengths"));
  TFE_TRY(checked_length(static_cast<std::int64_t>(sizes.size())));
  std::int64_t left = shape[0];
  for (const std::int64_t size : sizes) left = size < 0 || size > left ? -1 : left - size;
  if (left != 0) {
    return invalid_argument("lengths must not be negative, and must add up to the first size of {}",
                            shape);
  }
  if (sizes.empty()) return Items();
  const Items operands = {tensor, lengths, TFE_TRY(make_integer(call, 0))};
  const Tensors pieces = TFE_TRY(call.run("SplitV", operands, {{"num_split", sizes.size()}}));
  return Items(pieces.begin(), pieces.end());
}

/// Outputs the items joined along their first axis, and their lengths. One that is not set has the
/// length in `lengths`, and `row` says what is known of the other axes. Needs Fill and ConcatV2.
inline Status concatenate(NodeCall& call, Items items, DType dtype, Shape row, Ints lengths) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].is_null()) continue;
    const Shape shape = TFE_TRY(shape_with_rows(items[i]));
    row = TFE_TRY(merged(row, without_first_axis(shape)));
    lengths[i] = shape[0];
  }
  if (!row.is_known()) {
    return invalid_argument("with no element set, it needs the sizes after the first, got {}", row);
  }
  if (items.empty()) items.push_back(TFE_TRY(zeros(call, dtype, joined({0}, row))));
  AnyTensor zero;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!items[i].is_null()) continue;
    TFE_TRY(call.check_stop());
    if (zero.is_null() || zero.shape()[0] != lengths[i]) {
      zero = TFE_TRY(zeros(call, dtype, joined({lengths[i]}, row)));
    }
    items[i] = zero;
  }
  items.push_back(TFE_TRY(make_integer(call, 0)));
  call.outputs = TFE_TRY(call.run("ConcatV2", items));
  return give(call, make_integers(call, lengths));
}

}  // namespace tfe::detail::lists

#pragma once

// Works out which elements TensorFlow's encoding of a NumPy subscript selects.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tfe/core/walk.hpp"

namespace tfe::detail {

/// One entry of each list for each item of a subscript. Bit i of a mask speaks of item i.
struct StridedSliceAttrs {
  Ints begin{};
  Ints end{};
  Ints strides{};
  /// The item starts, or ends, as far out as it can.
  std::int64_t begin_mask = 0;
  std::int64_t end_mask = 0;
  std::int64_t ellipsis_mask = 0;
  std::int64_t new_axis_mask = 0;
  /// The item is the single index `begin`, and its axis goes.
  std::int64_t shrink_axis_mask = 0;

  void describe(auto& fields) {
    fields.host_input("begin", begin);
    fields.host_input("end", end);
    fields.host_input("strides", strides);
    fields.attribute("begin_mask", begin_mask);
    fields.attribute("end_mask", end_mask);
    fields.attribute("ellipsis_mask", ellipsis_mask);
    fields.attribute("new_axis_mask", new_axis_mask);
    fields.attribute("shrink_axis_mask", shrink_axis_mask);
  }
};

/// The items that a mask can speak of.
inline constexpr std::size_t mask_bits = 63;

/// For each axis of the input: where the selection starts, its step and how many it takes.
class SliceRegion {
 public:
  /// Fills the lists and returns the result's shape. `x` may be partial.
  Result<Shape> select(const StridedSliceAttrs& attrs, const Shape& x) {
    const int spare_axes = TFE_TRY(count_spare_axes(attrs, x));
    if (!x.has_rank()) return x;
    Shape result;
    const auto keep_whole = [&](int until) {
      while (next_axis() < until) result.push_back(add(0, 1, x[next_axis()]));
    };
    for (std::size_t item = 0; item < attrs.begin.size(); ++item) {
      if (has(attrs.ellipsis_mask, item)) {
        keep_whole(next_axis() + spare_axes);
      } else if (has(attrs.new_axis_mask, item)) {
        result.push_back(1);
      } else if (has(attrs.shrink_axis_mask, item)) {
        TFE_TRY(add_index(attrs.begin[item], attrs.strides[item], x));
      } else if (attrs.strides[item] == 0) {
        return invalid_argument("the step along axis {} must not be 0", next_axis());
      } else {
        result.push_back(add_range(attrs, item, x[next_axis()]));
      }
    }
    keep_whole(x.rank());
    return result;
  }

  Ints starts;
  Ints steps;
  Ints counts;

 private:
  static bool has(std::int64_t mask, std::size_t item) {
    return item < mask_bits && ((mask >> item) & 1) != 0;
  }

  /// How many axes no item names.
  static Result<int> count_spare_axes(const StridedSliceAttrs& attrs, const Shape& x) {
    const std::size_t items = attrs.begin.size();
    if (attrs.end.size() != items || attrs.strides.size() != items) {
      return invalid_argument("begin {}, end {} and strides {} must be equally long", attrs.begin,
                              attrs.end, attrs.strides);
    }
    std::int64_t ellipses = 0;
    std::int64_t named = 0;
    for (std::size_t item = 0; item < items; ++item) {
      ellipses += has(attrs.ellipsis_mask, item) ? 1 : 0;
      named += has(attrs.ellipsis_mask | attrs.new_axis_mask, item) ? 0 : 1;
    }
    if (ellipses > 1) return invalid_argument("there may be one ellipsis, got {}", ellipses);
    if (x.has_rank() && named > x.rank()) {
      return invalid_argument("{} indices are too many for shape {}", named, x);
    }
    return static_cast<int>(x.rank() - named);
  }

  [[nodiscard]] int next_axis() const { return static_cast<int>(counts.size()); }

  std::int64_t add(std::int64_t start, std::int64_t step, std::int64_t count) {
    // A start or step that is never used may be too large to multiply by a stride.
    starts.push_back(count > 0 ? start : 0);
    steps.push_back(count > 1 ? step : 1);
    counts.push_back(count);
    return count;
  }

  Status add_index(std::int64_t index, std::int64_t step, const Shape& x) {
    const std::int64_t size = x[next_axis()];
    if (step <= 0) return invalid_argument("a single index needs a positive step, got {}", step);
    if (size >= 0 && (index < -size || index >= size)) {
      return invalid_argument("index {} is out of range for axis {} of shape {}", index,
                              next_axis(), x);
    }
    add(index < 0 && size > 0 ? index + size : index, 1, 1);
    return {};
  }

  std::int64_t add_range(const StridedSliceAttrs& attrs, std::size_t item, std::int64_t size) {
    const std::int64_t step = attrs.strides[item];
    if (size < 0) return add(0, step, Shape::unknown);
    const std::int64_t first = step > 0 ? 0 : size - 1;
    const std::int64_t past = step > 0 ? size : -1;
    const auto bound = [&](std::int64_t at) {
      return std::clamp(at < 0 ? at + size : at, std::min(first, past), std::max(first, past));
    };
    const std::int64_t start = has(attrs.begin_mask, item) ? first : bound(attrs.begin[item]);
    const std::int64_t stop = has(attrs.end_mask, item) ? past : bound(attrs.end[item]);
    if (step > 0 ? stop <= start : stop >= start) return add(start, step, 0);
    return add(start, step, (stop - start + (step > 0 ? -1 : 1)) / step + 1);
  }
};

/// The elements of an array that a strided slice selects.
struct SlicePath {
  /// The shape rule must have passed.
  [[gnu::noinline]] SlicePath(const StridedSliceAttrs& attrs, const Shape& whole) {
    SliceRegion region;
    shape = *region.select(attrs, whole);
    if (shape.num_elements() == 0) return;
    offset = corner_offset(whole, region.starts, 1);
    for (int axis = 0; axis < whole.rank(); ++axis) {
      walk.nest(region.counts[axis],
                region.steps[axis] * whole.num_elements(axis + 1, whole.rank()));
    }
  }

  Shape shape;
  Walk walk;
  std::int64_t offset = 0;
};

}  // namespace tfe::detail

#pragma once

// NumPy's basic indexing: `x[0, 1:-1, ..., None, ::2]` is
// `subscript(x, {0, Slice{1, -1}, ellipsis, new_axis, Slice{.step = 2}})`.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <utility>

#include "tfe/ops/strided_slice.hpp"

namespace tfe {

/// Python's `start:stop:step`, so `Slice{}` is a whole axis. Negative bounds count from the end,
/// bounds outside the axis are clipped to it, and a negative step runs backwards.
struct Slice {
  std::optional<std::int64_t> start{};  ///< Left out, the end that the steps begin at.
  std::optional<std::int64_t> stop{};   ///< Never taken. Left out, the steps run to the other end.
  std::int64_t step = 1;                ///< Not zero.
};

namespace detail {
struct Subscripts;
/// The mask that marks an item of a subscript, if any does.
using SliceMask = std::int64_t StridedSliceAttrs::*;
}  // namespace detail

/// One item of a subscript: an index, which removes its axis, a `Slice`, `ellipsis` or `new_axis`.
class Subscript {
 public:
  /// One index, whose axis goes.
  template <std::integral Index>
    requires(!std::is_same_v<Index, bool>)
  constexpr Subscript(Index index)
      : range_{detail::AnyInteger(index).value},
        mask_(&detail::StridedSliceAttrs::shrink_axis_mask) {}
  /// A range of an axis.
  constexpr Subscript(const Slice& range) : range_(range) {}

  /// For tfe's own use.
  constexpr Subscript(detail::Unchecked /*tag*/, detail::SliceMask mask) : mask_(mask) {}

 private:
  friend struct detail::Subscripts;

  Slice range_;
  detail::SliceMask mask_ = nullptr;
};

/// Python's `...`: as many whole axes as the other items leave. There may be one.
inline constexpr Subscript ellipsis = {detail::Unchecked{},
                                       &detail::StridedSliceAttrs::ellipsis_mask};

/// NumPy's `newaxis`: adds an axis of size 1.
inline constexpr Subscript new_axis = {detail::Unchecked{},
                                       &detail::StridedSliceAttrs::new_axis_mask};

namespace detail {

/// The items of a subscript, from a braced list or a range, encoded for `StridedSlice`.
struct Subscripts {
  Subscripts(std::initializer_list<Subscript> items) {
    for (const Subscript& item : items) add(item);
  }
  template <class Range>
    requires std::is_convertible_v<ItemOf<Range>, Subscript>
  Subscripts(const Range& items) {
    for (const auto& item : items) add(item);
  }

  template <class Def, class X, class... Value>
  Result<HandleOf<X>> run(Location caller, X&& x, Value&&... value) const {
    if (attrs_.begin.size() > mask_bits) {
      return attributed<HandleOf<X>>(invalid_argument("a subscript has at most {} items, got {}",
                                                      mask_bits, attrs_.begin.size()),
                                     Def::name, caller);
    }
    return detail::invoke<Def>(attrs_, {caller}, std::forward<X>(x), std::forward<Value>(value)...);
  }

 private:
  void add(const Subscript& item) {
    const std::size_t position = attrs_.begin.size();
    const std::int64_t bit = position < mask_bits ? std::int64_t{1} << position : 0;
    attrs_.begin.push_back(item.range_.start.value_or(0));
    attrs_.end.push_back(item.range_.stop.value_or(0));
    attrs_.strides.push_back(item.range_.step);
    if (item.mask_ != nullptr) {
      attrs_.*item.mask_ |= bit;
    } else {
      attrs_.begin_mask |= item.range_.start ? 0 : bit;
      attrs_.end_mask |= item.range_.stop ? 0 : bit;
    }
  }

  StridedSliceAttrs attrs_;
};

}  // namespace detail

/// NumPy's `x[items...]`, for a braced list or a range of `Subscript`s. Axes that no item names are
/// taken whole. A result that is contiguous in `x` shares its buffer.
template <TensorLike X>
auto subscript(X&& x, const detail::Subscripts& items, Location caller = Location::current()) {
  return items.run<ops::StridedSlice>(caller, std::forward<X>(x));
}

/// A copy of `x` after NumPy's `x[items...] = value`. The value broadcasts to the selection.
template <TensorLike X, TensorOrScalar Value>
auto with_subscript(X&& x, const detail::Subscripts& items, Value&& value,
                    Location caller = Location::current()) {
  return items.run<ops::TensorStridedSliceUpdate>(caller, std::forward<X>(x),
                                                  std::forward<Value>(value));
}

}  // namespace tfe

#pragma once

// Tensors that copy the user's values.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <type_traits>
#include <utility>

#include "tfe/core/scalar.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/runtime/default_context.hpp"

namespace tfe {
namespace detail {

/// A number, or a braced list of literals. It borrows the braces, so it lives for one call only.
template <class T>
struct Literal {
  template <Scalar Number>
  Literal(Number number) : value(convert_scalar<T>(number)), fits(fits_in<T>(number)) {
    if constexpr (is_integer<Number>) misfit = static_cast<long double>(number);
  }
  Literal(std::initializer_list<Literal> list)
      : items(std::data(list)), count(static_cast<std::int64_t>(list.size())) {}

  T value{};
  bool fits = true;
  long double misfit = 0;
  const Literal* items = nullptr;
  std::int64_t count = -1;  // Of items; negative for a number.
};

template <class Range>
concept NumberRange = requires(Range& range) { std::ranges::begin(range); };

template <class X>
struct Innermost : std::type_identity<X> {};
template <NumberRange Range>
struct Innermost<Range>
    : Innermost<std::remove_cvref_t<std::iter_value_t<std::ranges::iterator_t<Range>>>> {};

/// The element type of a tensor made from `Range`: `T`, or the range's own if that is void.
template <class T, class Range>
using ElementFor = ElementOr<T, typename Innermost<std::remove_cvref_t<Range>>::type>;

/// Gathers nested values in one pass, and checks that they form a box.
template <class T>
class Gatherer {
 public:
  Status add(const Literal<T>& literal, int depth) {
    if (literal.count < 0) {
      if (!literal.fits)
        return invalid_argument("{:.0f} doesn't fit in {}", literal.misfit, dtype_of<T>);
      return add_number(literal.value, depth);
    }
    for (std::int64_t i = 0; i < literal.count; ++i) TFE_TRY(add(literal.items[i], depth + 1));
    return close_list(literal.count, depth);
  }

  template <NumberRange Range>
  Status add(Range& range, int depth) {
    using Item = std::iter_value_t<std::ranges::iterator_t<Range>>;
    if constexpr (std::ranges::sized_range<Range> && !NumberRange<Item>) {
      TFE_TRY(make_room(AnyInteger(static_cast<std::uint64_t>(std::ranges::size(range))).value));
    }
    std::int64_t count = 0;
    for (auto&& item : range) {
      if constexpr (NumberRange<Item>) {
        TFE_TRY(add(item, depth + 1));
      } else {
        TFE_TRY(add_number(TFE_TRY(checked_scalar<T, Item>(item)), depth + 1));
      }
      ++count;
    }
    return close_list(count, depth);
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const void* data() const { return elements_.data(); }

 private:
  Status make_room(std::int64_t more) {
    if (more <= capacity_ - count_) return {};
    const std::int64_t capacity =
        count_ + std::max({std::min(more, INT64_MAX - count_), count_, std::int64_t{16}});
    Scratch<T> larger = TFE_TRY(Scratch<T>::allocate(capacity));
    std::copy_n(elements_.data(), count_, larger.data());
    elements_ = std::move(larger);
    capacity_ = capacity;
    return {};
  }

  Status add_number(T value, int depth) {
    TFE_TRY(make_room(1));
    elements_[count_++] = value;
    if (number_depth_ < 0) number_depth_ = depth;
    return depth == number_depth_ && shape_.rank() <= depth ? Status() : mixed_nesting();
  }

  Status close_list(std::int64_t count, int depth) {
    if (number_depth_ >= 0 && depth >= number_depth_) return mixed_nesting();
    while (shape_.rank() <= depth) shape_.push_back(Shape::unknown);
    if (shape_[depth] < 0) shape_[depth] = count;
    if (shape_[depth] == count) return {};
    return invalid_argument("lists along axis {} must be equally long, got {} and {}", depth,
                            shape_[depth], count);
  }

  static Status mixed_nesting() {
    return invalid_argument("every number must be nested equally deep");
  }

  Scratch<T> elements_;
  std::int64_t count_ = 0;
  std::int64_t capacity_ = 0;
  Shape shape_;
  int number_depth_ = -1;
};

inline Status check_fills(std::int64_t count, const Shape& shape) {
  TFE_TRY(check_requested(shape));
  if (count == shape.num_elements()) return {};
  return invalid_argument("shape {} needs {} elements, got {}", shape, shape.num_elements(), count);
}

/// A copy of host elements in shape `found`, given the shape `wanted` if that is not null.
[[gnu::noinline]] inline Result<AnyTensor> copy_elements(DType dtype, const void* elements,
                                                         const Shape& found, const Shape* wanted,
                                                         DeviceState& device) {
  if (wanted != nullptr) TFE_TRY(check_fills(found.num_elements(), *wanted));
  AnyTensor tensor = TFE_TRY(allocate_fresh(dtype, wanted != nullptr ? *wanted : found, device));
  if (tensor.size() > 0) std::memcpy(data_of(tensor)->data, elements, data_of(tensor)->bytes());
  return place_fresh(std::move(tensor), device);
}

template <class Source, class T>
concept ContiguousOf = std::ranges::contiguous_range<Source> && std::ranges::sized_range<Source> &&
                       std::is_same_v<std::iter_value_t<std::ranges::iterator_t<Source>>, T>;

template <class T, class Source>
Result<AnyTensor> gather_elements(Source& source, const Shape* wanted, DeviceState& device) {
  if constexpr (ContiguousOf<Source, T>) {
    return copy_elements(dtype_of<T>, std::ranges::data(source), {std::ranges::size(source)},
                         wanted, device);
  } else {
    Gatherer<T> gatherer;
    TFE_TRY(gatherer.add(source, 0));
    return copy_elements(dtype_of<T>, gatherer.data(), gatherer.shape(), wanted, device);
  }
}

template <class T, class Source, class On>
Result<TensorHandle<T, FamilyOf<On>>> create(Source& source, const Shape* wanted, const On& device,
                                             Location caller) {
  DeviceState& state = *TFE_TRY(state_of(device));
  return assume<T, FamilyOf<On>>(
      attributed(gather_elements<T>(source, wanted, state), "tensor", caller));
}

}  // namespace detail

/// A tensor from a number or nested braces: `tensor<float>({{1, 2}, {3, 4}})`.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto tensor(const std::type_identity_t<detail::Literal<T>>& values,
            const On& device = default_device(), Location caller = Location::current()) {
  return detail::create<T>(values, nullptr, device, caller);
}

/// The same numbers, row-major, in `shape`.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto tensor(const std::type_identity_t<detail::Literal<T>>& values, const Shape& shape,
            const On& device = default_device(), Location caller = Location::current()) {
  return detail::create<T>(values, &shape, device, caller);
}

/// A copy of any range of numbers, or of nested ranges. `T` defaults to the range's own type.
template <class T = void, detail::NumberRange Range, DeviceLike On = detail::DefaultDevice>
auto tensor(Range&& values, const On& device = default_device(),
            Location caller = Location::current()) {
  return detail::create<detail::ElementFor<T, Range>>(values, nullptr, device, caller);
}

/// The same numbers, row-major, in `shape`.
template <class T = void, detail::NumberRange Range, DeviceLike On = detail::DefaultDevice>
auto tensor(Range&& values, const Shape& shape, const On& device = default_device(),
            Location caller = Location::current()) {
  return detail::create<detail::ElementFor<T, Range>>(values, &shape, device, caller);
}

}  // namespace tfe

#pragma once

// Reading a tensor's elements, which may wait, copy from a device, or fail.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/core/view.hpp"
#include "tfe/runtime/operand.hpp"

namespace tfe {

/// A tensor's elements in host memory, row-major. It is a contiguous range that keeps its buffer
/// alive.
template <Element T>
class Values {
 public:
  using value_type = T;  ///< The elements' type.

  /// For tfe's own use. `values` makes one.
  Values(detail::Unchecked /*tag*/, AnyTensor on_host) : tensor_(std::move(on_host)) {}

  /// The first element. They are dense and row-major.
  [[nodiscard]] const T* data() const {
    return tensor_.is_null() ? nullptr : View<const T>(tensor_).data();
  }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const {
    return tensor_.is_null() ? 0 : static_cast<std::size_t>(tensor_.size());
  }
  /// Whether there are none.
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// It is fully known.
  [[nodiscard]] const Shape& shape() const& { return tensor_.shape(); }
  /// A copy, since a reference would outlive a temporary.
  [[nodiscard]] Shape shape() const&& { return tensor_.shape(); }
  /// The same as `data()`.
  [[nodiscard]] const T* begin() const { return data(); }
  /// Past the last element.
  [[nodiscard]] const T* end() const { return data() + size(); }
  /// By row-major position, which is not checked.
  template <std::integral Index>
  const T& operator[](Index index) const {
    return data()[index];
  }

 private:
  AnyTensor tensor_;
};

namespace detail {

/// Attributes a failure to the reader, unless it is the error that poisoned the handle.
[[gnu::noinline]] inline Result<AnyTensor> fetch(const Operand& operand, bool to_host,
                                                 std::string_view reader, Location caller) {
  const AnyTensor tensor = TFE_TRY(tensor_of(operand, reader, caller));
  return attributed_if_unnamed(to_host ? on_host(tensor) : resolve(tensor), reader, caller);
}

template <class X>
Result<AnyTensor> fetch(const X& x, bool to_host, std::string_view reader, Location caller) {
  return fetch(make_operand<ElementOf<X>, DeviceOf<X>>(x, caller), to_host, reader, caller);
}

}  // namespace detail

/// The elements, without a copy if they are in host memory.
template <TensorLike X>
Result<Values<detail::ElementOf<X>>> values(const X& x, Location caller = Location::current()) {
  return Values<detail::ElementOf<X>>(detail::Unchecked{},
                                      TFE_TRY(detail::fetch(x, true, "values", caller)));
}

/// A copy of the elements, row-major.
template <TensorLike X>
Result<std::vector<detail::ElementOf<X>>> to_vector(const X& x,
                                                    Location caller = Location::current()) {
  const auto elements = TFE_TRY(values(x, caller));
  using Vector = std::vector<detail::ElementOf<X>>;
#if defined(__cpp_exceptions)
  try {
    return Vector(elements.begin(), elements.end());
  } catch (const std::bad_alloc&) {
    return detail::attributed<Vector>(
        detail::allocation_failure(dtype_of<detail::ElementOf<X>>, elements.shape()), "to_vector",
        caller);
  }
#else
  return Vector(elements.begin(), elements.end());
#endif
}

/// The only element of a tensor of any rank.
template <TensorLike X>
Result<detail::ElementOf<X>> item(const X& x, Location caller = Location::current()) {
  using T = detail::ElementOf<X>;
  const AnyTensor tensor = TFE_TRY(detail::fetch(x, true, "item", caller));
  if (tensor.size() == 1) return View<const T>(tensor)[0];
  return detail::attributed<T>(
      invalid_argument("the tensor must have exactly one element, got shape {}", tensor.shape()),
      "item", caller);
}

/// The full shape. It waits only if a size depends on data that is still being computed. A size
/// in which the parts of a parallel tensor differ stays unknown.
template <TensorLike X>
Result<Shape> shape(const X& x, Location caller = Location::current()) {
  const auto handle = TFE_TRY(detail::handle_of(x, "shape", caller));
  if (handle.shape().is_known()) return handle.shape();
  const AnyTensor value = TFE_TRY(detail::fetch(handle, false, "shape", caller));
  return detail::attributed(detail::ranked_shape(value), "shape", caller);
}

/// A tensor whose elements start as `x`'s and are then changed by `change(View<T>)`, which returns
/// nothing or a `Status`. It works in place on an rvalue that nobody else holds, and otherwise on a
/// copy, so no other handle ever sees a change. Gradients don't flow through it.
template <TensorLike X, class Change>
Result<detail::HandleOf<X>> edit(X&& x, Change&& change, Location caller = Location::current()) {
  using T = detail::ElementOf<X>;
  detail::Operand operand =
      detail::make_operand<T, detail::DeviceOf<X>>(std::forward<X>(x), caller);
  detail::DeviceState& device =
      *detail::device_state_of(TFE_TRY(detail::tensor_of(operand, "edit", caller)));
  AnyTensor edited;
  if (device.in_host_memory() && operand.may_be_overwritten()) {
    edited = operand.tensor();
    detail::data_of(edited)->identity = 0;
    operand.consume();
  } else {
    const AnyTensor source = TFE_TRY(detail::fetch(operand, true, "edit", caller));
    edited = TFE_TRY(detail::attributed(
        detail::allocate_fresh(source.dtype(), source.shape(), device), "edit", caller));
    std::copy_n(View<const T>(source).data(), source.size(), View<T>(edited).data());
  }
  if constexpr (std::is_void_v<decltype(change(View<T>(edited)))>) {
    change(View<T>(edited));
  } else {
    TFE_TRY(change(View<T>(edited)));
  }
  return detail::assume<T, detail::DeviceOf<X>>(detail::attributed_if_unnamed(
      detail::place_fresh(std::move(edited), device), "edit", caller));
}

}  // namespace tfe

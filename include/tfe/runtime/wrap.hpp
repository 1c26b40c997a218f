#pragma once

// Tensors over the user's own memory.

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "tfe/runtime/create.hpp"

namespace tfe {
namespace detail {

struct NoDeleter {};

/// Calls the user's deleter when the last handle goes.
template <class Pointer, class Deleter>
class Loan final : public Payload {
 public:
  Loan(Pointer data, Deleter deleter) : data_(data), deleter_(std::move(deleter)) {}
  ~Loan() override {
    if constexpr (std::is_invocable_v<Deleter&, Pointer>) {
      deleter_(data_);
    } else {
      deleter_();
    }
  }

 private:
  Pointer data_;
  Deleter deleter_;
};

/// Null without a deleter, which tells executors that the user can't learn when the loan ends.
template <class Pointer, class Deleter>
std::unique_ptr<Payload> make_loan(Pointer data, Deleter deleter) {
  if constexpr (std::is_same_v<Deleter, NoDeleter>) {
    return nullptr;
  } else {
    return std::make_unique<Loan<Pointer, Deleter>>(data, std::move(deleter));
  }
}

/// Keeps a container that was moved in.
template <class Container>
struct Keepsake final : Payload {
  explicit Keepsake(Container&& moved) : container(std::move(moved)) {}
  Container container;
};

/// `available` is the number of elements at `data`, or negative if that is not known.
[[gnu::noinline]] inline Result<AnyTensor> borrow(DType dtype, std::size_t alignment,
                                                  const void* data, std::int64_t available,
                                                  const Shape& shape, std::unique_ptr<Payload> loan,
                                                  DeviceState& device) {
  TFE_TRY(check_requested(shape));
  if (available >= 0) TFE_TRY(check_fills(available, shape));
  if (data == nullptr && shape.num_elements() > 0) {
    return invalid_argument("the data pointer is null, but shape {} has elements", shape);
  }
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
    return copy_elements(dtype, data, shape, nullptr, device);
  }
  return place_fresh(TFE_TRY(make_header(dtype, shape, nullptr, Storage::Lent, std::move(loan),
                                         const_cast<void*>(data))),
                     device);
}

template <class T, class On>
Result<TensorHandle<T, FamilyOf<On>>> wrap_loan(const T* data, std::int64_t available,
                                                const Shape& shape, std::unique_ptr<Payload> loan,
                                                const On& device, Location caller) {
  DeviceState& state = *TFE_TRY(state_of(device));
  return assume<T, FamilyOf<On>>(
      attributed(borrow(dtype_of<T>, alignof(T), data, available, shape, std::move(loan), state),
                 "wrap", caller));
}

}  // namespace detail

/// A tensor over row-major elements at `data`, without a copy. tfe never writes to them. They must
/// stay valid and unchanged until `deleter(data)` or `deleter()` is called, which happens exactly
/// once: on whichever thread drops the last handle, or at once if wrapping fails. Memory that is
/// misaligned for `T` is copied and released at once.
template <class Pointer, class Deleter = detail::NoDeleter, DeviceLike On = detail::DefaultDevice>
  requires std::is_pointer_v<std::remove_cvref_t<Pointer>> && (!DeviceLike<Deleter>)
auto wrap(Pointer&& data, const Shape& shape, Deleter deleter = {},
          const On& device = default_device(), Location caller = Location::current()) {
  return detail::wrap_loan(data, -1, shape, detail::make_loan(data, std::move(deleter)), device,
                           caller);
}

/// The same over a span, an array or another contiguous range, whose size must match.
template <std::ranges::contiguous_range Range, class Deleter = detail::NoDeleter,
          DeviceLike On = detail::DefaultDevice>
  requires std::ranges::borrowed_range<Range> && (!DeviceLike<Deleter>)
auto wrap(Range&& elements, const Shape& shape, Deleter deleter = {},
          const On& device = default_device(), Location caller = Location::current()) {
  auto* data = std::ranges::data(elements);
  return detail::wrap_loan(data, std::ranges::ssize(elements), shape,
                           detail::make_loan(data, std::move(deleter)), device, caller);
}

/// Either of those with no deleter, on a device.
template <class Memory, DeviceLike On>
  requires std::is_pointer_v<std::remove_cvref_t<Memory>> || std::ranges::borrowed_range<Memory>
auto wrap(Memory&& memory, const Shape& shape, const On& device,
          Location caller = Location::current()) {
  return tfe::wrap(std::forward<Memory>(memory), shape, detail::NoDeleter{}, device, caller);
}

/// A tensor that takes over a container, such as `std::move(vector)`, without copying its elements.
template <std::ranges::contiguous_range Container, DeviceLike On = detail::DefaultDevice>
  requires(!std::ranges::borrowed_range<Container>)
auto wrap(Container&& container, const Shape& shape, const On& device = default_device(),
          Location caller = Location::current()) {
  auto kept = std::make_unique<detail::Keepsake<Container>>(std::forward<Container>(container));
  const auto* data = std::ranges::data(kept->container);
  const std::int64_t count = std::ranges::ssize(kept->container);
  return detail::wrap_loan(data, count, shape, std::move(kept), device, caller);
}

}  // namespace tfe

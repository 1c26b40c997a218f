#pragma once

// What ops accept as operands.

#include <concepts>
#include <cstring>
#include <type_traits>
#include <utility>

#include "tfe/core/scalar.hpp"
#include "tfe/runtime/call.hpp"

namespace tfe {
namespace detail {

/// For a type that stands for a tensor: its `value_type` and `device_type`, and `operand`.
template <class X>
struct TensorTraits {};

template <class T, class Device>
struct TensorTraits<TensorHandle<T, Device>> {
  using value_type = T;
  using device_type = Device;
  static Operand operand(const TensorHandle<T, Device>& handle, bool donated, Location /*caller*/) {
    return {handle.erased(), donated};
  }
};

template <class X>
  requires requires { typename TensorTraits<X>::value_type; }
struct TensorTraits<Result<X>> : TensorTraits<X> {
  static Operand operand(const Result<X>& result, bool donated, Location caller) {
    if (!result) [[unlikely]]
      return Operand(result.error());
    return TensorTraits<X>::operand(*result, donated, caller);
  }
};

template <class X>
using ElementOf = typename TensorTraits<std::remove_cvref_t<X>>::value_type;
template <class X>
using DeviceOf = typename TensorTraits<std::remove_cvref_t<X>>::device_type;
template <class X>
using HandleOf = TensorHandle<ElementOf<X>, DeviceOf<X>>;

}  // namespace detail

/// A `TensorHandle` or a `Variable`, or a `Result` of one, whose error an op then passes on.
template <class X>
concept TensorLike = requires { typename detail::ElementOf<X>; };

/// A tensor, or a number that takes the dtype of the tensors beside it.
template <class X>
concept TensorOrScalar = TensorLike<X> || Scalar<X>;

/// A tensor of any integer dtype. An `AnyTensor`'s dtype is checked when the op runs.
template <class X>
concept IndexLike = (TensorLike<X> && detail::is_integer<detail::ElementOf<X>>) ||
                    std::is_same_v<std::remove_cvref_t<X>, AnyTensor>;

namespace detail {

[[gnu::noinline]] inline Operand scalar_operand(DType dtype, const void* value) {
  Result<AnyTensor> scalar = allocate_on_host(dtype, Shape(), nullptr);
  if (scalar) std::memcpy(data_of(*scalar)->data, value, size_of(dtype));
  return Operand(std::move(scalar));
}

/// `x` as an operand that must have elements of type `T` on a `Device`.
template <class T, class Device, class X>
Operand make_operand(X&& x, Location caller) {
  if constexpr (Scalar<X>) {
    if constexpr (is_integer<T> && is_integer<std::remove_cvref_t<X>>) {
      if (!fits_in<T>(x)) {
        return Operand(checked_scalar<T>(x).error().at("scalar operand", caller));
      }
    }
    const T value = convert_scalar<T>(x);
    return scalar_operand(dtype_of<T>, &value);
  } else {
    static_assert(std::is_same_v<ElementOf<X>, T>,
                  "An operand has another dtype than this op needs beside the others: convert it "
                  "with tfe::cast.");
    static_assert(same_family<DeviceOf<X>, Device>,
                  "The operands are on different device types: move one with tfe::copy_to.");
    constexpr bool donated = std::is_same_v<X, std::remove_cvref_t<X>>;
    return TensorTraits<std::remove_cvref_t<X>>::operand(x, donated, caller);
  }
}

/// An operator can't have a defaulted `Location`, so one operand records it as it converts.
template <class T, class Device, bool NumbersOnly>
struct Located {
  template <TensorOrScalar X>
    requires(Scalar<X> || !NumbersOnly)
  Located(X&& x, Location location = Location::current())
      : operand(make_operand<T, Device>(std::forward<X>(x), location)), caller(location) {}

  Operand operand;
  Location caller;
};

inline Result<AnyTensor> tensor_of(const Operand& operand, std::string_view op, Location caller) {
  if (operand.failure()) return Failure(*operand.failure());
  if (operand.tensor().is_null()) return attributed<AnyTensor>(null_handle(), op, caller);
  return operand.tensor();
}

/// The non-null handle that `x` stands for, for functions that look at it before they call ops.
template <TensorLike X>
Result<HandleOf<X>> handle_of(X&& x, std::string_view op, Location caller) {
  Operand operand = make_operand<ElementOf<X>, DeviceOf<X>>(std::forward<X>(x), caller);
  return assume<ElementOf<X>, DeviceOf<X>>(tensor_of(operand, op, caller));
}

/// Something with a resource handle, such as a variable or a queue, or a `Result` of one.
template <class X>
concept HasResource = requires(const X& x) {
  { x.resource() } -> std::same_as<const AnyTensor&>;
} || (is_result<std::remove_cvref_t<X>> && requires(const X& x) {
                        { x->resource() } -> std::same_as<const AnyTensor&>;
                      });

template <HasResource X>
Operand resource_operand(const X& x) {
  if constexpr (is_result<X>) {
    return x ? resource_operand(*x) : Operand(x.error());
  } else {
    return {x.resource(), false};
  }
}

/// A typed tensor, an `AnyTensor`, or a `Result` of either.
template <class X>
concept AnyTensorLike = TensorLike<X> || std::is_same_v<std::remove_cvref_t<X>, AnyTensor> ||
                        std::is_same_v<std::remove_cvref_t<X>, Result<AnyTensor>>;

template <AnyTensorLike X>
Result<AnyTensor> erased_of(const X& x, std::string_view op, Location caller) {
  if constexpr (TensorLike<X>) {
    return tensor_of(make_operand<ElementOf<X>, DeviceOf<X>>(x, caller), op, caller);
  } else {
    return tensor_of(Operand(Result<AnyTensor>(x)), op, caller);
  }
}

/// A tensor's shape with its rank known, waiting for the value if that is the only way to learn it.
inline Result<Shape> ranked_shape(const AnyTensor& tensor) {
  if (tensor.shape().has_rank()) return tensor.shape();
  return TFE_TRY(resolve(tensor)).shape();
}

/// The same with every size known.
inline Result<Shape> full_shape(const AnyTensor& tensor) {
  if (tensor.shape().is_known()) return tensor.shape();
  return TFE_TRY(resolve(tensor)).shape();
}

}  // namespace detail
}  // namespace tfe

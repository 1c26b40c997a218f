#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/core/any_tensor.hpp"

namespace tfe {

/// A family of kernels, named by a tag type with `static constexpr std::string_view name`.
template <class Device>
concept DeviceType = requires {
  { Device::name } -> std::convertible_to<std::string_view>;
};

/// The host processor's kernels.
struct Cpu {
  static constexpr std::string_view name = "CPU";  ///< As in a device's name.
};

/// The kernels of NVIDIA's GPUs, which `tfe/cuda.hpp` supplies.
struct Cuda {
  static constexpr std::string_view name = "GPU";  ///< As in a device's name.
};

/// The family of every device that a plugin adds; see `tfe/plugin.hpp`. Its kernels are found by
/// name when an op runs, so a missing one is `Code::NotFound` and not a compile error.
struct Plugin {
  /// Each plugin's devices have a name of their own.
  static constexpr std::string_view name = "PLUGIN";
};

template <Element T, DeviceType Device = Cpu>
class TensorHandle;

namespace detail {

/// Marks the tensors inside a gradient rule, where a missing kernel is an error value and not a
/// compile error.
template <class Device>
struct InRule {
  static constexpr std::string_view name = Device::name;
};

template <class Device>
struct KernelFamily {
  using type = Device;
};
template <class Device>
struct KernelFamily<InRule<Device>> : KernelFamily<Device> {};

template <class A, class B>
inline constexpr bool same_family =
    std::is_same_v<typename KernelFamily<A>::type, typename KernelFamily<B>::type>;

/// Says that the caller has checked the dtype and device.
struct Unchecked {};

template <class T, class Device, bool NumbersOnly>
struct Located;

/// Unary minus. As a friend of a base it is no template, so its only operand can convert to one
/// that records the caller's line.
template <class T, class Device>
struct Negatable {
  friend Result<TensorHandle<T, Device>> operator-(Located<T, Device, false>&& x) {
    return negate(x);
  }
};

}  // namespace detail

/// An `AnyTensor` whose dtype and kernel family are part of its type. Which device of that family
/// holds it is a run-time value. The members are those of `AnyTensor`.
template <Element T, DeviceType Device>
class TensorHandle : detail::Negatable<T, Device> {
 public:
  using value_type = T;        ///< The elements' type.
  using device_type = Device;  ///< The kernel family.

  TensorHandle() = default;
  /// For tfe's own use. `as` checks the dtype and the device.
  TensorHandle(detail::Unchecked /*tag*/, AnyTensor tensor) noexcept : tensor_(std::move(tensor)) {}

  /// Inside a gradient rule, tensors that the rule makes mix with those that it was given.
  template <DeviceType Other>
    requires(!std::is_same_v<Other, Device> && detail::same_family<Other, Device>)
  TensorHandle(TensorHandle<T, Other> other) noexcept : tensor_(std::move(other).erased()) {}

  /// The same tensor without its static type. `tfe::as` is the way back.
  [[nodiscard]] const AnyTensor& erased() const& { return tensor_; }
  /// The same, which leaves this handle null.
  [[nodiscard]] AnyTensor erased() && { return std::move(tensor_); }
  /// So that it can go wherever an `AnyTensor` can.
  operator const AnyTensor&() const { return tensor_; }

  /// Whether it holds no tensor. Every op refuses such a handle.
  [[nodiscard]] bool is_null() const { return tensor_.is_null(); }
  /// That of `T`.
  [[nodiscard]] static constexpr DType dtype() { return dtype_of<T>; }
  /// As `AnyTensor::shape`: it is partial until a traced or pending size is known.
  [[nodiscard]] const Shape& shape() const& { return tensor_.shape(); }
  /// A copy, since a reference would outlive a temporary.
  [[nodiscard]] Shape shape() const&& { return tensor_.shape(); }
  /// As `AnyTensor::rank`.
  [[nodiscard]] int rank() const { return tensor_.rank(); }
  /// As `AnyTensor::size`.
  [[nodiscard]] std::int64_t size() const { return tensor_.size(); }
  /// As `AnyTensor::dim`.
  [[nodiscard]] Result<std::int64_t> dim(std::int64_t axis,
                                         Location caller = Location::current()) const {
    return tensor_.dim(axis, caller);
  }
  /// As `AnyTensor::device_name`.
  [[nodiscard]] std::string_view device_name() const { return tensor_.device_name(); }

 private:
  AnyTensor tensor_;
};

namespace detail {

template <class T, class Device>
Result<TensorHandle<T, Device>> assume(Result<AnyTensor> tensor) {
  return TensorHandle<T, Device>(Unchecked{}, TFE_TRY(std::move(tensor)));
}

[[gnu::noinline]] inline Status check_type(const AnyTensor& tensor, DType dtype,
                                           std::string_view device_type) {
  if (tensor.is_null()) return null_handle();
  if (tensor.dtype() != dtype) {
    return invalid_argument("expected {} elements, got {}", dtype, tensor.dtype());
  }
  const Anchor* device = data_of(tensor)->device.get();
  if (device != nullptr && device->type() != device_type) {
    return invalid_argument("expected a tensor on a {} device, got one on {}", device_type,
                            device->name());
  }
  return {};
}

}  // namespace detail

/// Gives a tensor its static type back, or fails if its dtype or kernel family is another. It
/// converts nothing; see `cast` and `copy_to` for that.
template <Element T, DeviceType Device = Cpu>
Result<TensorHandle<T, Device>> as(Result<AnyTensor> tensor,
                                   Location caller = Location::current()) {
  if (tensor) {
    TFE_TRY(
        detail::attributed(detail::check_type(*tensor, dtype_of<T>, Device::name), "as", caller));
  }
  return detail::assume<T, Device>(std::move(tensor));
}

}  // namespace tfe

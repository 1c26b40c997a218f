#pragma once

// How a custom device keeps a tensor or a resource: as a header over tensors of other devices.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

#include "tfe/devices/spent_parts.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe::detail {

struct HeldParts final : Payload {
  HeldParts(Tensors&& tensors, SpentParts* bin) : parts(std::move(tensors)), spent(bin) {}
  ~HeldParts() override {
    if (spent != nullptr) spent->take(parts);
  }

  Tensors parts;
  /// Null, or the device's, which the header keeps alive.
  SpentParts* spent;
};

/// The parts of a resolved tensor on a custom device, which is no resource.
inline const Tensors& held_parts(const AnyTensor& tensor) {
  const TensorData& header = *data_of(tensor);
  return static_cast<HeldParts&>(*header.holder().payload).parts;
}

/// Like any tensor in a device's own memory, it is read through the device's `copy_to_host`.
inline Result<AnyTensor> header_over_parts(DType dtype, const Shape& shape, DeviceState& device,
                                           Tensors parts, SpentParts* spent = nullptr) {
  return make_header(dtype, shape, &device, Storage::Allocated,
                     std::make_unique<HeldParts>(std::move(parts), spent));
}

/// A tensor or resource on a custom device. A resource looks like any variable from outside: its
/// value has the dtype and shape last assigned or read, but the parts of that value are the
/// resources that really hold the state.
inline Result<AnyTensor> hold_parts(DType dtype, const Shape& shape, DeviceState& device,
                                    Tensors parts, SpentParts* spent = nullptr) {
  AnyTensor held = TFE_TRY(header_over_parts(dtype, shape, device, std::move(parts), spent));
  if (dtype != DType::Resource) return held;
  auto front = std::make_unique<VariableState>();
  front->value = std::move(held);
  return make_header(dtype, shape, &device, Storage::Resource, std::move(front));
}

/// `CustomDeviceState::execute` has checked that the resource looks like a variable.
inline VariableState& front_state(const AnyTensor& resource) {
  return static_cast<VariableState&>(*data_of(resource)->payload);
}

/// Null until a new variable is first assigned.
inline AnyTensor front_of_resource(const AnyTensor& resource) {
  return front_state(resource).current();
}

/// The parts of a resolved tensor or resource on a custom device.
inline Result<Tensors> parts_behind(const AnyTensor& tensor) {
  if (tensor.dtype() != DType::Resource) return held_parts(tensor);
  const AnyTensor front = front_of_resource(tensor);
  if (front.is_null()) return fail(Code::FailedPrecondition, "the variable was never assigned");
  return held_parts(front);
}

/// Whether `tensor`, or a part of it at any depth, is borrowed.
inline bool has_borrowed_part(const AnyTensor& tensor) {
  if (data_of(tensor)->storage >= Storage::Resource) return false;
  const DeviceState* device = device_state_of(tensor);
  if (device == nullptr || !device->is_custom()) return is_borrowed(tensor);
  const Tensors& parts = held_parts(tensor);
  return std::any_of(parts.begin(), parts.end(), has_borrowed_part);
}

/// Makes a variable on a custom device report the dtype and shape of `value`. A new one gets a
/// variable behind it for each part of `value`, on that part's device.
inline Status describe_variable(const AnyTensor& resource, const AnyTensor& value) {
  VariableState& front = front_state(resource);
  const std::lock_guard lock(front.mutex);
  Tensors variables;
  if (!front.value.is_null()) {
    if (front.value.dtype() == value.dtype() && front.value.shape() == value.shape()) return {};
    variables = held_parts(front.value);
  } else {
    for (const AnyTensor& part : held_parts(value)) {
      variables.push_back(
          TFE_TRY(make_resource_handle(std::make_unique<VariableState>(), device_state_of(part))));
    }
  }
  front.value = TFE_TRY(header_over_parts(value.dtype(), value.shape(), *device_state_of(resource),
                                          std::move(variables)));
  return {};
}

/// The same value under a new header, which tapes tell apart from the old one.
inline Result<AnyTensor> fresh_alias(const AnyTensor& tensor) {
  struct Forwarded final : Deferred {
    explicit Forwarded(AnyTensor source) : target(std::move(source)) {}
    Result<AnyTensor> resolve() override { return target; }
    AnyTensor target;
  };
  if (tensor.dtype() == DType::Resource) return tensor;
  if (data_of(tensor)->storage != Storage::Deferred) {
    return share_buffer(tensor, tensor.shape(), device_state_of(tensor));
  }
  return make_header(tensor.dtype(), tensor.shape(), device_state_of(tensor), Storage::Deferred,
                     std::make_unique<Forwarded>(tensor));
}

/// What two shapes agree on: a size or rank in which they differ is unknown.
inline Shape shape_in_common(Shape a, const Shape& b) {
  if (a.rank() != b.rank()) return Shape::unknown_rank();
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != b[axis]) a[axis] = Shape::unknown;
  }
  return a;
}

}  // namespace tfe::detail

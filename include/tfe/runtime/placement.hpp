#pragma once

// Chooses a call's device, and brings its inputs there.

#include <cstdio>

#include "tfe/runtime/call.hpp"

namespace tfe::detail {

/// The device of an unplaced call whose inputs are all values at hand in its host memory; else
/// null.
inline DeviceState* shared_host_device(const Call& call) {
  if (call.site.device != nullptr || call.inputs.empty()) return nullptr;
  const TensorData* first = data_of(call.input(0));
  if (first == nullptr || first->storage >= Storage::Resource) return nullptr;
  Anchor* home = first->device.get();
  for (const Operand& input : call.inputs.subspan(1)) {
    const TensorData* tensor = data_of(input.tensor());
    if (tensor == nullptr || tensor->storage >= Storage::Resource || tensor->device.get() != home)
      return nullptr;
  }
  auto* device = static_cast<DeviceState*>(home);
  return device != nullptr && device->kind() == DeviceState::Kind::Host ? device : nullptr;
}

/// Whether an op belongs to no kernel family and only hands tensors on, so that its inputs stay on
/// whatever devices they are.
inline bool spans_devices(const OpInfo& op) { return op.device_type.empty(); }

/// A resource's device, else the one asked for, else the first custom device among the inputs',
/// else the first input's that no other outranks. Null if nothing says.
inline DeviceState* choose_device(const Call& call) {
  DeviceState* chosen = call.site.device;
  for (const Operand& input : call.inputs) {
    DeviceState* home = device_state_of(input.tensor());
    if (input.tensor().dtype() == DType::Resource) return home;
    if (call.site.device != nullptr || home == nullptr || home == chosen) continue;
    if (chosen == nullptr ||
        (!chosen->is_custom() && (home->is_custom() || outranks(home, *chosen))))
      chosen = home;
  }
  return chosen;
}

[[gnu::noinline]] inline Status check_family(const Call& call) {
  if (call.site.device->serves(call.op->device_type) || call.op->transfers) return {};
  return invalid_argument("a kernel for {} can't run on {}", call.op->device_type,
                          call.site.device->name());
}

/// A GPU serves both families' descriptions, so a call whose static types name one of the two is
/// checked apart.
[[gnu::noinline]] inline Status check_typed_family(const Call& call, std::string_view family) {
  for (const Operand& input : call.inputs) {
    if (input.tensor().is_null()) return {};
  }
  const DeviceState* device = choose_device(call);
  if (call.op->transfers || (device != nullptr && device->is_gpu()) == (family == Cuda::name)) {
    return {};
  }
  const std::string place = device != nullptr ? device->name() : "the default device";
  return attributed<void>(invalid_argument("a kernel for {} can't run on {}", family, place),
                          call.op->name, call.site.location);
}

/// Gives a scalar operand its home, or checks that a tensor may come to the call's device.
[[gnu::noinline]] inline Status admit_stranger(const Call& call, Operand& input) {
  DeviceState& device = *call.site.device;
  const DeviceState* home = device_state_of(input.tensor());
  if (home == nullptr) {
    input.replace(TFE_TRY(place_fresh(input.tensor(), device)));
    return {};
  }
  if (home->context() != device.context() && !call.op->transfers) {
    return invalid_argument(
        "input {} belongs to another context than the op; bring it over with copy_to",
        &input - call.inputs.data());
  }
  if (!device.is_custom() || spans_devices(*call.op)) return {};
  if (home->is_custom() && !call.op->transfers) {
    return invalid_argument("an op can't use two custom devices, got both {} and {}", device.name(),
                            home->name());
  }
  return device.admit_input(input.tensor());
}

TFE_DETAIL_COLD inline Status check_policy(const Call& call, const AnyTensor& input) {
  const DeviceState& device = *call.site.device;
  const PlacementPolicy policy = thread_policy.value_or(device.context()->options.placement);
  if (policy == PlacementPolicy::Warn) {
    std::fputs(formatted("tfe: {} copies an input from {} to {} ({}:{})\n", call.op->name,
                         input.device_name(), device.name(), call.site.location.file_name(),
                         call.site.location.line())
                   .c_str(),
               stderr);
  } else if (policy == PlacementPolicy::Explicit ||
             (policy == PlacementPolicy::SilentForInt32 && input.dtype() != DType::Int32)) {
    return invalid_argument(
        "the op runs on {} but a {} input is on {}; use copy_to or another placement policy",
        device.name(), input.dtype(), input.device_name());
  }
  return {};
}

/// Copies an input to the call's device, and waits for its value if a kernel is to read it.
[[gnu::noinline]] inline Status make_available(const Call& call, Operand& input) {
  DeviceState& device = *call.site.device;
  if (device_state_of(input.tensor()) != &device && !spans_devices(*call.op)) {
    if (input.tensor().dtype() == DType::Resource) {
      return invalid_argument("its resources are on both {} and {}", device.name(),
                              input.tensor().device_name());
    }
    if (!call.op->transfers) TFE_TRY(check_policy(call, input.tensor()));
    input.replace(TFE_TRY(device.copy_from(input.tensor())));
  }
  if (device.kind() != DeviceState::Kind::TakesCalls) {
    input.replace(TFE_TRY(resolve(input.tensor())));
  }
  return {};
}

}  // namespace tfe::detail

#pragma once

#include <string>
#include <vector>

#include "tfe/ops/rendezvous.hpp"

namespace tfe {
namespace detail {

[[gnu::noinline]] inline Status send_tensor(const KernelContext& context,
                                            const ops::RendezvousKey& key,
                                            const AnyTensor& tensor) {
  Tensors element;
  element.push_back(TFE_TRY(lasting(tensor)));
  const DeviceState& device = *context.site().device;
  const std::string name = key.to_string();
  const EntryCharge charge = TFE_TRY(
      charge_entries(device.context()->entries, 1, BlockingQueue::empty_bytes + name.size()));
  const auto push = [&](BlockingQueue& channel) {
    return channel.push(context, {&element, 1}, charge);
  };
  return StepTable::of(device).with_channel(context.step_id(), name, push);
}

/// `deliver` gets the tensor on the receiver's device, and it stays in the rendezvous if that
/// fails.
template <class Deliver>
Status receive_tensor(const KernelContext& context, const ops::RendezvousKey& key, DType dtype,
                      const Deliver& deliver) {
  DeviceState& device = *context.site().device;
  const auto bring = [&](const std::vector<Tensors>& taken) -> Status {
    const AnyTensor& sent = taken[0][0];
    if (sent.dtype() != dtype) {
      return invalid_argument("\"{}\" was sent as {}, not {}", key.tensor_name, sent.dtype(),
                              dtype);
    }
    if (device_state_of(sent) == &device) return deliver(sent);
    return deliver(TFE_TRY(device.copy_from(sent)));
  };
  const auto pop = [&](BlockingQueue& channel) { return channel.pop(context, 1, false, bring); };
  return StepTable::of(device).with_channel(context.step_id(), key.to_string(), pop);
}

}  // namespace detail

template <class Device, class T>
struct Kernel<ops::Send, Device, T> {
  static Status run(KernelContext& context, const ops::RendezvousKey& key, View<const T> tensor) {
    return detail::send_tensor(context, key, tensor.tensor());
  }
};

template <class Device, class T>
struct Kernel<ops::Recv, Device, T> {
  static Status run(KernelContext& context, const ops::RendezvousKey& key, Output<T> output) {
    return detail::receive_tensor(context, key, dtype_of<T>, [&](const AnyTensor& tensor) {
      return output.share(tensor, tensor.shape());
    });
  }
};

}  // namespace tfe

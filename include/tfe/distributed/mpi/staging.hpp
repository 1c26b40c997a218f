#pragma once

// Brings an op's tensors to the host, where MPI can read them, and its results back. The copies are
// ops too, so tapes, traces and executors see them.

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/distributed/mpi/cluster.hpp"
#include "tfe/distributed/mpi/kernels.hpp"

namespace tfe::detail::mpi {

/// The resource handle through which ops on `device` reach the group.
inline Result<AnyTensor> handle_on(const std::shared_ptr<Group>& group, DeviceState& device) {
  if (!device.in_host_memory() || device.type() != Cpu::name) {
    return fail(
        Code::Unimplemented,
        "a cluster takes tensors from this process's CPUs and GPUs, got one on {}; bring it "
        "over with copy_to",
        device.name());
  }
  const auto held = Library::lock();
  for (const AnyTensor& handle : group->handles) {
    if (device_state_of(handle) == &device) return handle;
  }
  std::erase_if(group->handles, [](const AnyTensor& old) { return data_of(old)->has_one_owner(); });
  auto slot = std::make_unique<ObjectSlot>(resource_kind<Group>);
  slot->fill(group);
  return group->handles.emplace_back(TFE_TRY(make_resource_handle(std::move(slot), &device)));
}

/// Gives `act(group)`. A failure becomes the cluster's, and is `op`'s unless it names another.
template <class Act>
auto on_cluster(const tfe::mpi::Cluster& cluster, std::string_view op, Location caller,
                const Act& act) -> decltype(act(std::shared_ptr<Group>())) {
  const std::shared_ptr<Group> group = TFE_TRY(attributed(group_of(cluster), op, caller));
  return group->noting(attributed_if_unnamed(act(group), op, caller));
}

template <class T, class Device>
Result<TensorHandle<T, Cpu>> to_host(const TensorHandle<T, Device>& tensor, Location caller) {
  if (tensor.is_null()) return null_handle();
  if constexpr (same_family<Device, Cuda>) {
    DeviceState& host = device_state_of(tensor)->host();
    if (host.in_host_memory()) return copy_to(tensor, DeviceRef<Cpu>(host), caller);
  }
  // `handle_on` refuses any that isn't on a CPU.
  return TensorHandle<T, Cpu>(Unchecked{}, tensor.erased());
}

/// `result` on the device of `original`.
template <class T, class Device>
Result<TensorHandle<T, Device>> back_beside(const TensorHandle<T, Device>& original,
                                            TensorHandle<T, Cpu> result, Location caller) {
  if (device_state_of(result) != device_state_of(original)) {
    return copy_to(std::move(result), device_of(original), caller);
  }
  return TensorHandle<T, Device>(Unchecked{}, std::move(result).erased());
}

/// Runs `Def` on a tensor of a CPU or a GPU.
template <class Def, class X>
Result<HandleOf<X>> run_staged(const tfe::mpi::Cluster& cluster, Settings settings, const X& x,
                               Location caller) {
  settings.ranks = cluster.size();
  const auto act = [&](const std::shared_ptr<Group>& group) -> Result<HandleOf<X>> {
    const HandleOf<X> original = TFE_TRY(handle_of(x, Def::name, caller));
    const auto staged = TFE_TRY(to_host(original, caller));
    const AnyTensor handle = TFE_TRY(handle_on(group, *device_state_of(staged)));
    return back_beside(original, TFE_TRY(run<Def>({handle, settings}, staged, caller)), caller);
  };
  return on_cluster(cluster, Def::name, caller, act);
}

template <template <bool> class Def, class X>
Result<HandleOf<X>> reduce_staged(const tfe::mpi::Cluster& cluster, Reduction reduction, const X& x,
                                  Location caller) {
  const Settings settings = {.reduction = reduction};
  if (reduction == Reduction::Min || reduction == Reduction::Max) {
    return run_staged<Def<true>>(cluster, settings, x, caller);
  }
  return run_staged<Def<false>>(cluster, settings, x, caller);
}

}  // namespace tfe::detail::mpi

#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "tfe/cuda/device.hpp"
#include "tfe/cuda/exchange.hpp"
#include "tfe/io/dlpack.hpp"

namespace tfe {
namespace detail::gpu {

template <ManagedDlpack Managed, class X>
Result<Managed*> export_to_stream(const X& x, cuda::Stream consumer, std::string_view function,
                                  Location caller) {
  const AnyTensor tensor = TFE_TRY(erased_of(x, function, caller));
  const AnyTensor lent = TFE_TRY(attributed_if_unnamed(lend(tensor, consumer), function, caller));
  const DLDevice place = {kDLCUDA, device_state_of(lent)->index()};
  return &(new DlpackExport<Managed>(lent, place))->managed;
}

inline Status check_in_gpu_memory(const DLDevice& device) {
  if (dlpack_device_type(device) == kDLCUDA) return {};
  return invalid_argument(
      "the tensor must be in a GPU's memory, got DLPack's device type {}; tfe::from_dlpack takes "
      "host memory",
      dlpack_device_type(device));
}

template <ManagedDlpack Managed>
Result<AnyTensor> import_from_stream(Managed* managed, DType wanted, cuda::Stream producer,
                                     const Result<DeviceRef<Cuda>>& device, Location caller) {
  DeviceState& state = *TFE_TRY(state_of(device));
  const DlpackView view = TFE_TRY(
      attributed(view_of_managed(managed, wanted, &check_in_gpu_memory), "from_dlpack", caller));
  const ForeignArray array = {view.dtype,   view.shape,   view.first,
                              view.strides, view.compact, managed->dl_tensor.device.device_id};
  const auto loan = std::make_shared<DlpackLoan<Managed>>();
  Result<AnyTensor> tensor = receive(state, array, producer, loan, caller);
  if (tensor) loan->managed = managed;
  return attributed(std::move(tensor), "from_dlpack", caller);
}

}  // namespace detail::gpu

namespace cuda {

/// Shares a GPU tensor, or a variable's current value, as `tfe::to_dlpack` does one on the host.
/// Work that is put on `consumer` from now on sees the elements. That stream is one of the tensor's
/// GPU, null for its default one, and must live until the `deleter` is called: tfe reuses the
/// memory only after the work that is on it by then.
///
/// The host waits only if the tensor depends on an op that may yet find bad data, such as an index
/// out of range, whose error is then the result.
template <detail::AnyTensorLike X>
[[nodiscard]] Result<DLManagedTensorVersioned*> to_dlpack(const X& tensor, Stream consumer,
                                                          Location caller = Location::current()) {
  return detail::gpu::export_to_stream<DLManagedTensorVersioned>(tensor, consumer, "to_dlpack",
                                                                 caller);
}

/// The same for a consumer from before DLPack 1.0, which must still not write to the elements.
template <detail::AnyTensorLike X>
[[nodiscard]] Result<DLManagedTensor*> to_dlpack_legacy(const X& tensor, Stream consumer,
                                                        Location caller = Location::current()) {
  return detail::gpu::export_to_stream<DLManagedTensor>(tensor, consumer, "to_dlpack_legacy",
                                                        caller);
}

/// Takes over a `DLManagedTensorVersioned` or a `DLManagedTensor` in the memory of `device`. Ops on
/// it follow the work that is now on `producer`, a stream of that GPU. Aligned row-major elements
/// are shared and never written; any other layout is copied on the GPU. Bools must be 0 or 1.
///
/// The elements must not change until the deleter is called. That is when the last handle goes if
/// the GPU is idle, and otherwise in the first read, import or `synchronize` after the kernels
/// queued by then have ended, on that thread. After a failure the tensor is still the caller's.
template <detail::ManagedDlpack Managed>
Result<AnyTensor> from_dlpack(Managed* managed, Stream producer,
                              const Result<DeviceRef<Cuda>>& device,
                              Location caller = Location::current()) {
  return detail::gpu::import_from_stream(managed, DType::Invalid, producer, device, caller);
}

/// The same for a tensor whose elements must be `T`.
template <Element T, detail::ManagedDlpack Managed>
Result<TensorHandle<T, Cuda>> from_dlpack(Managed* managed, Stream producer,
                                          const Result<DeviceRef<Cuda>>& device,
                                          Location caller = Location::current()) {
  return detail::assume<T, Cuda>(
      detail::gpu::import_from_stream(managed, dtype_of<T>, producer, device, caller));
}

}  // namespace cuda
}  // namespace tfe

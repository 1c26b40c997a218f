#pragma once

// Tensors to and from other libraries, without a copy.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/io/dlpack_abi.hpp"
#include "tfe/io/elements.hpp"

namespace tfe {
namespace detail {

/// An exported tensor, with all that its `DLTensor` points to.
template <ManagedDlpack Managed>
struct DlpackExport {
  DlpackExport(const AnyTensor& value, DLDevice place)
      : tensor(value), sizes(value.shape().sizes()), strides(compact_strides(value.shape())) {
    managed.dl_tensor = {.data = value.size() > 0 ? data_of(value)->data : nullptr,
                         .device = place,
                         .ndim = value.rank(),
                         .dtype = dlpack_type_of(value.dtype()),
                         .shape = sizes.data(),
                         .strides = strides.data(),
                         .byte_offset = 0};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { delete static_cast<DlpackExport*>(self->manager_ctx); };
    if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
      managed.version = dlpack_version;
      managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    }
  }

  AnyTensor tensor;
  Ints sizes;
  Ints strides;
  Managed managed{};
};

inline Status check_exportable(const AnyTensor& tensor) {
  if (!dtypes::all.contains(tensor.dtype())) {
    return invalid_argument("DLPack has no type for a {} handle", tensor.dtype());
  }
  const DeviceState* device = device_state_of(tensor);
  if (device == nullptr || device->in_host_memory()) return {};
  return invalid_argument(
      "{} doesn't keep its tensors in host memory; use copy_to first{}", device->name(),
      device->is_gpu() && !device->is_custom() ? ", or tfe::cuda::to_dlpack" : "");
}

template <ManagedDlpack Managed, class X>
Result<Managed*> export_dlpack(const X& x, std::string_view function, Location caller) {
  const AnyTensor tensor = TFE_TRY(erased_of(x, function, caller));
  TFE_TRY(attributed(check_exportable(tensor), function, caller));
  const AnyTensor value =
      TFE_TRY(fetch(Operand(Result<AnyTensor>(tensor)), true, function, caller));
  return &(new DlpackExport<Managed>(value, {kDLCPU, 0}))->managed;
}

/// What a producer's `DLTensor` describes, once it has been checked.
struct DlpackView {
  DType dtype;
  Shape shape;
  const std::byte* first;
  Ints strides;
  bool compact;
};

/// A newer producer's number may be outside the enum of an older header.
inline std::int32_t dlpack_device_type(const DLDevice& device) {
  std::int32_t type = 0;
  std::memcpy(&type, &device.device_type, sizeof type);
  return type;
}

inline Status check_in_host_memory(const DLDevice& device) {
  const std::int32_t type = dlpack_device_type(device);
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return {};
  return invalid_argument("the tensor must be in host memory, got DLPack's device type {}{}", type,
                          type == kDLCUDA ? "; tfe::cuda::from_dlpack takes a GPU's" : "");
}

/// Takes over the strides that matter, and checks that no offset overflows.
inline Status take_strides(DlpackView& view, const std::int64_t* strides) {
  std::int64_t reach = 0;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] == 1) continue;
    if (strides != nullptr) {
      view.compact &= std::exchange(view.strides[axis], strides[axis]) == strides[axis];
    }
    const std::int64_t stride = view.strides[axis];
    std::int64_t span = 0;
    if (__builtin_mul_overflow(stride, (stride < 0 ? -1 : 1) * (view.shape[axis] - 1), &span) ||
        __builtin_mul_overflow(span, size_of(view.dtype), &span) ||
        __builtin_add_overflow(reach, span, &reach)) {
      return invalid_argument("a stride of {} in shape {} reaches past any memory", stride,
                              view.shape);
    }
  }
  return {};
}

inline Result<DlpackView> view_of_dlpack(const DLTensor& tensor) {
  const DType dtype = TFE_TRY(dtype_of_dlpack(tensor.dtype));
  if (tensor.ndim < 0 || tensor.ndim > Shape::max_rank) {
    return invalid_argument("ndim must be from 0 to {}, got {}", Shape::max_rank, tensor.ndim);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) {
    return invalid_argument("ndim is {}, but the shape pointer is null", tensor.ndim);
  }
  Shape shape;
  while (shape.rank() < tensor.ndim) shape.push_back(tensor.shape[shape.rank()]);
  TFE_TRY(check_requested(shape));
  DlpackView view{dtype, shape, nullptr, compact_strides(shape), true};
  if (shape.num_elements() == 0) return view;
  if (tensor.data == nullptr) {
    return invalid_argument("the data pointer is null, but shape {} has elements", shape);
  }
  if (tensor.byte_offset > PTRDIFF_MAX) {
    return invalid_argument("a byte_offset of {} reaches past any memory", tensor.byte_offset);
  }
  view.first = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  TFE_TRY(take_strides(view, tensor.strides));
  return view;
}

/// Calls the producer's deleter, once the import has succeeded and so set `managed`.
template <ManagedDlpack Managed>
struct DlpackLoan final : Payload {
  ~DlpackLoan() override {
    if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
  }
  Managed* managed = nullptr;
};

/// `wanted` is the dtype that the tensor must have, or `DType::Invalid` for any.
template <ManagedDlpack Managed>
Result<DlpackView> view_of_managed(const Managed* managed, DType wanted,
                                   Status (*check_place)(const DLDevice&)) {
  if (managed == nullptr) return invalid_argument("the DLPack pointer is null");
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    if (managed->version.major != dlpack_version.major) {
      return invalid_argument("tfe reads DLPack {}.x, got version {}.{}", dlpack_version.major,
                              managed->version.major, managed->version.minor);
    }
  }
  TFE_TRY(check_place(managed->dl_tensor.device));
  DlpackView view = TFE_TRY(view_of_dlpack(managed->dl_tensor));
  if (wanted != DType::Invalid && view.dtype != wanted) {
    return invalid_argument("expected {} elements, got {}", wanted, view.dtype);
  }
  return view;
}

template <ManagedDlpack Managed>
Result<AnyTensor> import_dlpack(Managed* managed, DType wanted, DeviceState& device) {
  const DlpackView view = TFE_TRY(view_of_managed(managed, wanted, &check_in_host_memory));
  auto owned_loan = std::make_unique<DlpackLoan<Managed>>();
  DlpackLoan<Managed>& loan = *owned_loan;
  const bool shared = view.first != nullptr && view.compact &&
                      can_share(view.dtype, view.first, view.shape.num_elements());
  // Either `owned_loan` or `on_the_host` keeps the loan until this function returns.
  const AnyTensor on_the_host =
      TFE_TRY(shared ? make_header(view.dtype, view.shape, nullptr, Storage::Lent,
                                   std::move(owned_loan), const_cast<std::byte*>(view.first))
                     : gather_strided(view.dtype, view.shape, view.first, view.strides));
  Result<AnyTensor> placed = place_fresh(on_the_host, device);
  if (placed) loan.managed = managed;
  return placed;
}

}  // namespace detail

/// Shares a host tensor, or a variable's current value, with another library. The consumer must
/// call the result's `deleter` once, on any thread; until then the buffer lives and never changes.
/// It is flagged read-only, and has row-major strides and no offset.
template <detail::AnyTensorLike X>
[[nodiscard]] Result<DLManagedTensorVersioned*> to_dlpack(const X& tensor,
                                                          Location caller = Location::current()) {
  return detail::export_dlpack<DLManagedTensorVersioned>(tensor, "to_dlpack", caller);
}

/// The same for a consumer from before DLPack 1.0. That struct has no flag to say so, but the
/// consumer must still not write to the elements.
template <detail::AnyTensorLike X>
[[nodiscard]] Result<DLManagedTensor*> to_dlpack_legacy(const X& tensor,
                                                        Location caller = Location::current()) {
  return detail::export_dlpack<DLManagedTensor>(tensor, "to_dlpack_legacy", caller);
}

/// Takes over a `DLManagedTensorVersioned` or a `DLManagedTensor` in host memory. Aligned row-major
/// elements are shared: tfe never writes to them, and they must not change until the deleter is
/// called, on whichever thread drops the last handle. Any other layout is copied and released at
/// once. After a failure the tensor is still the caller's.
template <detail::ManagedDlpack Managed, DeviceLike On = detail::DefaultDevice>
Result<AnyTensor> from_dlpack(Managed* managed, const On& device = default_device(),
                              Location caller = Location::current()) {
  detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
  return detail::attributed(detail::import_dlpack(managed, DType::Invalid, state), "from_dlpack",
                            caller);
}

/// The same for a tensor whose elements must be `T`.
template <Element T, detail::ManagedDlpack Managed, DeviceLike On = detail::DefaultDevice>
Result<TensorHandle<T, detail::FamilyOf<On>>> from_dlpack(Managed* managed,
                                                          const On& device = default_device(),
                                                          Location caller = Location::current()) {
  detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
  return detail::assume<T, detail::FamilyOf<On>>(detail::attributed(
      detail::import_dlpack(managed, dtype_of<T>, state), "from_dlpack", caller));
}

}  // namespace tfe

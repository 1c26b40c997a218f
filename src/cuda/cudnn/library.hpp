#pragma once

// cuDNN's handles, errors and tensor descriptors.

#include <cudnn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <type_traits>

#include "calls.hpp"

namespace tfe::detail::gpu {

Status check_cudnn(Launch& launch, cudnnStatus_t status);

/// The right to use a GPU's handle, which one thread has at a time.
struct CudnnSession {
  /// The handle is made on first use and never destroyed.
  static Result<CudnnSession> begin(Launch& launch);

  std::unique_lock<std::mutex> lock;
  cudnnHandle_t handle;
};

template <auto Destroy>
struct DestroyWith {
  void operator()(auto* object) const { Destroy(object); }
};

/// Owns an object of CUDA's or cuDNN's, whose type is the pointer `Handle`.
template <class Handle, auto Destroy>
using OwnedHandle = std::unique_ptr<std::remove_pointer_t<Handle>, DestroyWith<Destroy>>;

template <auto Destroy, class Handle>
Result<OwnedHandle<Handle, Destroy>> create_in_cudnn(Launch& launch,
                                                     cudnnStatus_t (*create)(Handle*)) {
  Handle object = nullptr;
  TFE_TRY(check_cudnn(launch, create(&object)));
  return OwnedHandle<Handle, Destroy>(object);
}

/// An entry for batch, channels, depth, height and width, whatever their order in memory.
using CudnnAxes = std::array<int, 5>;

CudnnAxes packed_strides(const CudnnAxes& sizes, DataFormat format);

/// As cuDNN takes them: the first four, if there is no depth.
inline CudnnAxes listed_axes(const CudnnAxes& axes, bool has_depth) {
  return has_depth ? axes : CudnnAxes{axes[0], axes[1], axes[3], axes[4]};
}

using TensorDescriptor = OwnedHandle<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;

Result<TensorDescriptor> describe_tensor(Launch& launch, DType dtype, const CudnnAxes& sizes,
                                         bool has_depth, DataFormat format);

cudnnDataType_t cudnn_type(DType dtype);

/// One or zero, as the `alpha` or `beta` for tensors of `dtype`.
const void* cudnn_scale(DType dtype, bool is_one);

/// Some of cuDNN's kernels load 16 bytes at a time.
inline bool is_aligned_for_cudnn(const void* data) {
  return reinterpret_cast<std::uintptr_t>(data) % 16 == 0;
}

}  // namespace tfe::detail::gpu

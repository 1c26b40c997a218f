#pragma once

// A GPU as a program sees it, and as the kernel of a custom op does.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tfe/core/allocator.hpp"
#include "tfe/cuda/launch.hpp"
#include "tfe/runtime/context.hpp"

namespace tfe {
namespace detail {
namespace gpu {

Status discover(const std::shared_ptr<ContextState>& context, const AnchorPtr& host,
                std::vector<AnchorPtr>& devices);

}  // namespace gpu

template <>
struct Discovery<Cuda> {
  static constexpr DeviceFamily::Discover discover = &gpu::discover;
};

}  // namespace detail

namespace cuda {

/// What CUDA says of one GPU.
struct Properties {
  /// Such as "NVIDIA H100 80GB HBM3".
  std::string name;
  /// Such as 90, for compute capability 9.0.
  int capability = 0;
  int multiprocessors = 0;       ///< How many it has.
  std::size_t memory_bytes = 0;  ///< In all, whether in use or not.
};

// Each of these takes one GPU, and refuses a custom device that is made of several.

/// Those of the GPU behind `device`.
Result<Properties> properties(const Result<DeviceRef<Cuda>>& device,
                              Location caller = Location::current());

/// Waits for all that was launched on the GPU. It returns, once, the first failure of the context's
/// ops that no read has returned. A stop request ends the wait. An `Executor` is synced apart.
Status synchronize(const Result<DeviceRef<Cuda>>& device, Location caller = Location::current());

/// The stream that every op on this GPU runs on, in all contexts. It is never destroyed.
Result<Stream> stream(const Result<DeviceRef<Cuda>>& device, Location caller = Location::current());

/// The GPU's memory that tensors and running ops hold, in all contexts.
Result<MemoryStats> memory_stats(const Result<DeviceRef<Cuda>>& device,
                                 Location caller = Location::current());

/// Waits for the GPU, and gives the memory that is kept for reuse back to the driver.
Status release_cached_memory(const Result<DeviceRef<Cuda>>& device,
                             Location caller = Location::current());

// These are for the `run` of a `Kernel<Def, Cuda, T>`, whose views point into the GPU's memory.

/// The stream to launch on. Its GPU is the current one.
inline Stream stream(KernelContext& context) { return detail::gpu::Launch::of(context).stream; }

/// A `cudaError_t` as a status.
inline Status check(KernelContext& context, int error) {
  return detail::gpu::Launch::of(context).check(error);
}

/// Uninitialised memory on the GPU, for the launches that this call of `run` makes.
template <class T>
Result<T*> scratch(KernelContext& context, std::int64_t count) {
  T* memory = detail::gpu::Launch::of(context).scratch<T>(count);
  if (memory == nullptr) TFE_TRY(check(context, detail::gpu::out_of_memory));
  return memory;
}

}  // namespace cuda
}  // namespace tfe

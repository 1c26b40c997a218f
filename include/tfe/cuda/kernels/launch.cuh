#pragma once

// Launches without triple chevrons, so that a host compiler can read the same source.

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "tfe/cuda/calls/queue.hpp"

// To unroll a loop that strides over the grid, each thread would first divide in 64 bits.
#if defined(__CUDACC__)
#define TFE_DETAIL_UNROLL _Pragma("unroll")
#define TFE_DETAIL_DONT_UNROLL _Pragma("unroll 1")
#else
#define TFE_DETAIL_UNROLL
#define TFE_DETAIL_DONT_UNROLL
#endif

/// Returns a launch's error from the enclosing function.
#define TFE_DETAIL_LAUNCHED(...)                                        \
  do {                                                                  \
    if (const ::tfe::detail::gpu::ErrorCode tfe_code = (__VA_ARGS__)) { \
      return tfe_code;                                                  \
    }                                                                   \
  } while (false)

namespace tfe {
namespace cuda {

/// This thread's place along x among all of the grid's, in 64 bits.
__device__ inline std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
/// The number of the grid's threads along x.
__device__ inline std::int64_t thread_count() { return std::int64_t{gridDim.x} * blockDim.x; }

/// Queues `kernel(args...)` on `blocks` blocks along x; none is no error. A grid has at most
/// 2^31 - 1 blocks, so a kernel that may be asked for more strides over its grid.
template <class... Params>
cudaError_t launch(void (*kernel)(Params...), std::int64_t blocks, dim3 threads, Stream stream,
                   std::type_identity_t<Params>... args) {
  if (blocks <= 0) return cudaSuccess;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(std::min<std::int64_t>(blocks, INT32_MAX)));
  config.blockDim = threads;
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, args...);
}

}  // namespace cuda

namespace detail::gpu {

using cuda::thread_count;
using cuda::thread_index;

inline constexpr int block_threads = 256;

constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t divisor) {
  return count / divisor + (count % divisor != 0 ? 1 : 0);
}

/// The kernel must stride over its grid, which may have fewer blocks than asked for.
template <class... Params>
ErrorCode launch(Queue& queue, void (*kernel)(Params...), std::int64_t blocks, dim3 threads,
                 std::type_identity_t<Params>... args) {
  return cuda::launch(kernel, std::min(blocks, queue.most_blocks), threads, queue.stream, args...);
}

/// A thread for each of `count` items.
template <class... Params>
ErrorCode launch_each(Queue& queue, void (*kernel)(Params...), std::int64_t count,
                      std::type_identity_t<Params>... args) {
  return launch(queue, kernel, ceil_div(count, block_threads), block_threads, args...);
}

/// Returns `body(std::type_identity<T>{})` for the type of `dtype`, which must be in `Allowed`.
template <DTypeSet Allowed, class Body>
ErrorCode with_dtype(DType dtype, const Body& body) {
  ErrorCode code = cudaErrorNotSupported;
  visit_dtype<Allowed>(dtype, [&](auto type) { code = body(type); });
  return code;
}

}  // namespace detail::gpu
}  // namespace tfe

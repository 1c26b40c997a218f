// The least that an op on a GPU can cost.

#include "bare_launch.hpp"
#include "tfe/cuda/kernels/launch.cuh"

namespace gpu_bench {
namespace {

constexpr int bare_size = 1024;
constexpr int bare_threads = 256;

}  // namespace

// With external linkage, so that no compiler can tell that nothing reads the sums.
__device__ float bare_arrays[3][bare_size];

__global__ void bare_addition(std::int64_t size) {
  const std::int64_t i = tfe::cuda::thread_index();
  if (i < size) bare_arrays[2][i] = bare_arrays[0][i] + bare_arrays[1][i];
}

int launch_bare_additions(tfe::cuda::Stream stream, std::int64_t count) {
  cudaError_t error = cudaSuccess;
  for (std::int64_t i = 0; i < count && error == cudaSuccess; ++i) {
    error =
        tfe::cuda::launch(bare_addition, bare_size / bare_threads, bare_threads, stream, bare_size);
  }
  return error;
}

}  // namespace gpu_bench

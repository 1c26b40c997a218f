// A kernel that stores wherever it is told to, for the tests of faults.

#include "faulty_kernel.hpp"
#include "tfe/cuda/kernels/launch.cuh"

namespace test {
namespace {

__global__ void store_one_kernel(float* place) { *place = 1; }

}  // namespace

int store_one(float* place, unsigned threads, tfe::cuda::Stream stream) {
  return tfe::cuda::launch(store_one_kernel, 1, threads, stream, place);
}

}  // namespace test

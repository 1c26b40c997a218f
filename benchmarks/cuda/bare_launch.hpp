#pragma once

#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace gpu_bench {

/// Queues `count` additions of 1,024 floats with nothing but CUDA's launch: no checks and no
/// allocation. Returns a `cudaError_t`.
int launch_bare_additions(tfe::cuda::Stream stream, std::int64_t count);

}  // namespace gpu_bench

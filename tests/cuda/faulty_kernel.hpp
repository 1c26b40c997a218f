#pragma once

#include <tfe/cuda/calls/queue.hpp>

namespace test {

/// Launches one block, and returns CUDA's verdict on the launch.
int store_one(float* place, unsigned threads, tfe::cuda::Stream stream);

}  // namespace test

#include <tfe/cuda.cuh>

#include "../custom_ops/squash.hpp"

TFE_CUDA_ELEMENTWISE(Squash);

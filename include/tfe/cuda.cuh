#pragma once

// For your own .cu files: `TFE_CUDA_ELEMENTWISE`, and `tfe::cuda::launch` for a kernel that you
// write by hand. They can't include tfe's other umbrella headers, apart from `custom_op.hpp`.

#if defined(__CUDACC__) && !defined(__CUDACC_RELAXED_CONSTEXPR__)
#error "tfe's kernels call constexpr functions: give nvcc --expt-relaxed-constexpr"
#endif

#include "tfe/core/hide_macros.inc"

#include "tfe/cuda/kernels/custom.cuh"
#include "tfe/cuda/kernels/launch.cuh"

#include "tfe/core/restore_macros.inc"

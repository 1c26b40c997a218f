#pragma once

#include <cublas_v2.h>

#include "tfe/core/result.hpp"

namespace tfe::detail::gpu {

/// The functions of cuBLAS that tfe calls.
struct BlasLibrary {
  /// `Unavailable` if the library can't be loaded.
  static const Result<BlasLibrary>& get();

  decltype(&cublasCreate) create = nullptr;
  decltype(&cublasDestroy) destroy = nullptr;
  decltype(&cublasSetStream) set_stream = nullptr;
  decltype(&cublasSetMathMode) set_math_mode = nullptr;
  decltype(&cublasGetStatusName) status_name = nullptr;
  decltype(&cublasGemmEx_64) gemm = nullptr;
  decltype(&cublasGemmStridedBatchedEx_64) batched_gemm = nullptr;
};

}  // namespace tfe::detail::gpu

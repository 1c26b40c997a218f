#include "blas.hpp"

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <mutex>

#include "blas_library.hpp"
#include "gpu.hpp"

namespace tfe::detail::gpu {
namespace {

/// A GPU's handle, which is made on first use and never destroyed.
struct BlasHandle {
  std::mutex mutex;
  cublasHandle_t handle = nullptr;
};

/// `start_blas` has found it.
const BlasLibrary& loaded_blas() { return *BlasLibrary::get(); }

Status check_blas(Launch& launch, cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return {};
  TFE_TRY(Gpu::at(launch.ordinal()).stream.query());
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return launch.check(out_of_memory);
  const bool is_lacking =
      status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
  return fail(is_lacking ? Code::Unimplemented : Code::Internal, "cuBLAS failed on GPU {} with {}",
              launch.ordinal(), loaded_blas().status_name(status));
}

Result<cublasHandle_t> start_blas(Launch& launch) {
  const BlasLibrary blas = TFE_TRY(BlasLibrary::get());
  cublasHandle_t handle = nullptr;
  TFE_TRY(check_blas(launch, blas.create(&handle)));
  cublasStatus_t status = blas.set_stream(handle, launch.stream);
  // Or partial sums of 16-bit floats may be rounded to 16 bits.
  if (status == CUBLAS_STATUS_SUCCESS) {
    status = blas.set_math_mode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  }
  if (status != CUBLAS_STATUS_SUCCESS) blas.destroy(handle);
  TFE_TRY(check_blas(launch, status));
  return handle;
}

cudaDataType blas_type(DType dtype) {
  switch (dtype) {
    case DType::Float16: return CUDA_R_16F;
    case DType::BFloat16: return CUDA_R_16BF;
    case DType::Float32: return CUDA_R_32F;
    case DType::Float64: return CUDA_R_64F;
    case DType::Complex64: return CUDA_C_32F;
    default: return CUDA_C_64F;
  }
}

cublasComputeType_t blas_precision(DType dtype, const CudaOptions& options) {
  if (dtype == DType::Float64 || dtype == DType::Complex128) return CUBLAS_COMPUTE_64F;
  const bool rounds = dtype == DType::Float32 && options.allow_tf32;
  return rounds ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

cublasOperation_t blas_operation(MatrixFlip flip) {
  if (flip == MatrixFlip::None) return CUBLAS_OP_N;
  return flip == MatrixFlip::Transpose ? CUBLAS_OP_T : CUBLAS_OP_C;
}

// To column-major cuBLAS a row-major matrix is its own transpose, so b goes before a.
cublasStatus_t call_gemm(cublasHandle_t handle, const ProductRun& run,
                         cublasComputeType_t precision) {
  // From the start these read as one, and from the middle as zero, whether real or complex.
  alignas(16) static constexpr std::array<float, 4> floats = {1, 0, 0, 0};
  alignas(16) static constexpr std::array<double, 4> doubles = {1, 0, 0, 0};
  const bool is_double = precision == CUBLAS_COMPUTE_64F;
  const void* one = is_double ? static_cast<const void*>(doubles.data()) : floats.data();
  const void* zero = is_double ? static_cast<const void*>(&doubles[2]) : &floats[2];
  const auto& [dtype, count, m, n, k, a, b, c, c_step] = run;
  const cudaDataType type = blas_type(dtype);
  const std::int64_t a_row = a.flip == MatrixFlip::None ? k : m;
  const std::int64_t b_row = b.flip == MatrixFlip::None ? n : k;
  if (count == 1) {
    return loaded_blas().gemm(handle, blas_operation(b.flip), blas_operation(a.flip), n, m, k, one,
                              b.data, type, b_row, a.data, type, a_row, zero, c, type, n, precision,
                              CUBLAS_GEMM_DEFAULT);
  }
  return loaded_blas().batched_gemm(handle, blas_operation(b.flip), blas_operation(a.flip), n, m, k,
                                    one, b.data, type, b_row, b.step, a.data, type, a_row, a.step,
                                    zero, c, type, n, c_step, count, precision,
                                    CUBLAS_GEMM_DEFAULT);
}

}  // namespace

Status run_products(Launch& launch, const ProductRun& products) {
  if (products.k == 0) {
    const auto elements = static_cast<std::size_t>(products.count * products.m * products.n);
    return launch.check(
        cudaMemsetAsync(products.c, 0, elements * size_of(products.dtype), launch.stream));
  }
  auto& blas = state_of_gpu<BlasHandle>(launch.ordinal());
  const std::lock_guard lock(blas.mutex);
  if (blas.handle == nullptr) blas.handle = TFE_TRY(start_blas(launch));
  const cublasComputeType_t precision = blas_precision(products.dtype, launch.options());
  return check_blas(launch, call_gemm(blas.handle, products, precision));
}

}  // namespace tfe::detail::gpu

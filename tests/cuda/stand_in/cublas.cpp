// Column-major products as plain loops.

#include <algorithm>
#include <bit>
#include <complex>
#include <cstddef>
#include <tfe/core/element.hpp>
#include <vector>

#include "cublas_v2.h"
#include "stand_in.hpp"

struct cublasContext {
  int device = 0;
  cudaStream_t stream = nullptr;
};

namespace stand_in {
namespace {

/// Each is [rows, columns] after its operation.
struct Matrices {
  const void* data;
  cublasOperation_t operation;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t lead;
  std::int64_t step;

  [[nodiscard]] std::int64_t stored_rows() const {
    return operation == CUBLAS_OP_N ? rows : columns;
  }

  [[nodiscard]] bool is_valid() const {
    return rows > 0 && columns > 0 && lead >= stored_rows() && step >= 0;
  }

  template <class T>
  [[nodiscard]] Range range(std::int64_t count) const {
    const std::int64_t stored_columns = rows + columns - stored_rows();
    const std::int64_t extent = (count - 1) * step + (stored_columns - 1) * lead + stored_rows();
    return {data, static_cast<std::size_t>(extent) * sizeof(T)};
  }

  /// One of them, dense and in the type that it is multiplied in.
  template <class T>
  [[nodiscard]] auto unpack(std::int64_t index, bool to_tf32) const {
    std::vector<tfe::detail::Computed<T>> dense;
    const T* matrix = static_cast<const T*>(data) + index * step;
    for (std::int64_t column = 0; column < columns; ++column) {
      for (std::int64_t row = 0; row < rows; ++row) {
        tfe::detail::Computed<T> element =
            matrix[operation == CUBLAS_OP_N ? column * lead + row : row * lead + column];
        if constexpr (tfe::detail::is_complex<T>) {
          if (operation == CUBLAS_OP_C) element = std::conj(element);
        } else if constexpr (std::is_same_v<T, float>) {
          if (to_tf32) element = std::bit_cast<float>(std::bit_cast<unsigned>(element) & ~0x1FFFU);
        }
        dense.push_back(element);
      }
    }
    return dense;
  }
};

struct Gemm {
  Matrices a;
  Matrices b;
  Matrices c;
  void* results;
  std::int64_t count;
  cublasComputeType_t precision;

  template <class T>
  void multiply(std::int64_t index) const {
    const bool to_tf32 = precision == CUBLAS_COMPUTE_32F_FAST_TF32;
    const auto left = a.unpack<T>(index, to_tf32);
    const auto right = b.unpack<T>(index, to_tf32);
    const auto rows = static_cast<std::size_t>(c.rows);
    const auto depth = static_cast<std::size_t>(a.columns);
    std::vector<tfe::detail::Computed<T>> sums;
    auto factor = right.begin();
    for (std::int64_t column = 0; column < c.columns; ++column) {
      sums.assign(rows, 0);
      for (std::size_t inner = 0; inner < depth; ++inner) {
        const auto weight = *factor++;
        for (std::size_t row = 0; row < rows; ++row) sums[row] += left[inner * rows + row] * weight;
      }
      std::ranges::transform(sums, static_cast<T*>(results) + index * c.step + column * c.lead,
                             [](auto sum) { return static_cast<T>(sum); });
    }
  }

  template <class T>
  cublasStatus_t queue(cudaStream_t stream, const void* alpha, const void* beta) const {
    using Wide = tfe::detail::Computed<T>;
    if (std::is_same_v<tfe::detail::RealOf<T>, double> != (precision == CUBLAS_COMPUTE_64F) ||
        *static_cast<const Wide*>(alpha) != Wide(1) || *static_cast<const Wide*>(beta) != Wide(0)) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const cudaError_t error =
        submit(stream, {a.range<T>(count), b.range<T>(count), c.range<T>(count)}, [gemm = *this] {
          for (std::int64_t index = 0; index < gemm.count; ++index) gemm.multiply<T>(index);
        });
    return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
  }
};

}  // namespace
}  // namespace stand_in

const char* cublasGetStatusName(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_INVALID_VALUE: return "CUBLAS_STATUS_INVALID_VALUE";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "CUBLAS_STATUS_EXECUTION_FAILED";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "CUBLAS_STATUS_NOT_SUPPORTED";
    default: return "a status that the stand-in never returns";
  }
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  cudaGetDevice(&(*handle)->device);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

// These loops never round a partial sum.
cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation,
    std::int64_t m, std::int64_t n, std::int64_t k, const void* alpha, const void* a,
    cudaDataType a_type, std::int64_t a_lead, long long a_step, const void* b, cudaDataType b_type,
    std::int64_t b_lead, long long b_step, const void* beta, void* c, cudaDataType c_type,
    std::int64_t c_lead, long long c_step, std::int64_t count, cublasComputeType_t precision,
    cublasGemmAlgo_t /*algorithm*/) {
  const stand_in::Gemm gemm = {{a, a_operation, m, k, a_lead, a_step},
                               {b, b_operation, k, n, b_lead, b_step},
                               {c, CUBLAS_OP_N, m, n, c_lead, c_step},
                               c,
                               count,
                               precision};
  int device = 0;
  cudaGetDevice(&device);
  if (device != handle->device || !gemm.a.is_valid() || !gemm.b.is_valid() || !gemm.c.is_valid() ||
      count < 1 || (count > 1 && c_step < n * c_lead)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (a_type != c_type || b_type != c_type) return CUBLAS_STATUS_NOT_SUPPORTED;
  switch (c_type) {
    case CUDA_R_16F: return gemm.queue<tfe::float16>(handle->stream, alpha, beta);
    case CUDA_R_16BF: return gemm.queue<tfe::bfloat16>(handle->stream, alpha, beta);
    case CUDA_R_32F: return gemm.queue<float>(handle->stream, alpha, beta);
    case CUDA_R_64F: return gemm.queue<double>(handle->stream, alpha, beta);
    case CUDA_C_32F: return gemm.queue<tfe::complex64>(handle->stream, alpha, beta);
    case CUDA_C_64F: return gemm.queue<tfe::complex128>(handle->stream, alpha, beta);
  }
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

// Merely linking cuBLAS costs a program a quarter of a second and 200 MB at its start, GPU or not.
// With TFE_LOAD_CUBLAS, it is loaded for the first product instead.

#include "blas_library.hpp"

#include <string>

#include "tfe/core/system/shared_library.hpp"

namespace tfe::detail::gpu {
namespace {

#if defined(TFE_LOAD_CUBLAS)

template <class Function>
Status find_blas_function(const SharedLibrary& library, const char* name, Function*& function) {
  function = library.find<Function>(name);
  if (function != nullptr) return {};
  return fail(Code::Unavailable, "cuBLAS has no function {}", name);
}

Result<BlasLibrary> open_blas() {
  const std::string file = fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR);
  const Result<SharedLibrary> found = SharedLibrary::search(file);
  if (!found) return fail(Code::Unavailable, "cuBLAS is needed, and {}", found.error().message());
  const SharedLibrary& library = *found;
  BlasLibrary blas;
  TFE_TRY(find_blas_function(library, "cublasCreate_v2", blas.create));
  TFE_TRY(find_blas_function(library, "cublasDestroy_v2", blas.destroy));
  TFE_TRY(find_blas_function(library, "cublasSetStream_v2", blas.set_stream));
  TFE_TRY(find_blas_function(library, "cublasSetMathMode", blas.set_math_mode));
  TFE_TRY(find_blas_function(library, "cublasGetStatusName", blas.status_name));
  TFE_TRY(find_blas_function(library, "cublasGemmEx_64", blas.gemm));
  TFE_TRY(find_blas_function(library, "cublasGemmStridedBatchedEx_64", blas.batched_gemm));
  return blas;
}

#else

Result<BlasLibrary> open_blas() {
  return BlasLibrary{cublasCreate,
                     cublasDestroy,
                     cublasSetStream,
                     cublasSetMathMode,
                     cublasGetStatusName,
                     cublasGemmEx_64,
                     cublasGemmStridedBatchedEx_64};
}

#endif

}  // namespace

const Result<BlasLibrary>& BlasLibrary::get() {
  static const auto* const library = new Result<BlasLibrary>(open_blas());
  return *library;
}

}  // namespace tfe::detail::gpu

// Loading cuBLAS needs no GPU, so this runs wherever the toolkit is.

#include <string_view>

#include "../../src/cuda/blas_library.hpp"

int main() {
  const auto blas = tfe::unwrap(tfe::detail::gpu::BlasLibrary::get());
  const std::string_view name = blas.status_name(CUBLAS_STATUS_NOT_SUPPORTED);
  return name == "CUBLAS_STATUS_NOT_SUPPORTED" ? 0 : 1;
}

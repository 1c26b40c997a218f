#pragma once

#include <cstdint>

#include "tfe/cuda/products.hpp"

namespace tfe::detail::gpu {

/// Row-major matrices, `step` elements apart; zero shares one among all products.
struct MatrixRun {
  const void* data;
  MatrixFlip flip;
  std::int64_t step;
};

/// `count` products of [m, k] by [k, n]. Only `k` may be zero, and then the results are adjacent.
struct ProductRun {
  DType dtype;
  std::int64_t count;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  MatrixRun a;
  MatrixRun b;
  void* c;
  std::int64_t c_step;
};

/// One call of cuBLAS. 16-bit floats are summed in float.
Status run_products(Launch& launch, const ProductRun& products);

}  // namespace tfe::detail::gpu

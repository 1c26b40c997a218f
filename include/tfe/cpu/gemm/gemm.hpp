#pragma once

#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/cpu/gemm/instruction_set.hpp"
#include "tfe/cpu/gemm/multiply.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// A matrix in memory. One of the strides is 1.
template <class T>
struct MatrixRef {
  const T* data;
  std::int64_t row_stride, column_stride;
};

/// An m×k matrix times a k×n one.
struct GemmSize {
  std::int64_t m, n, k;
};

template <class T>
MatrixProduct<T> describe_product(GemmSize size, MatrixRef<T> a, MatrixRef<T> b, T* c) {
  return {.a = a.data,
          .b = b.data,
          .c = c,
          .rows = {.inner = {size.m, {a.row_stride, size.n}}},
          .depth = {.inner = {size.k, {a.column_stride, b.row_stride}}},
          .columns = size.n,
          .b_column_stride = size.n == 1 ? 1 : b.column_stride};
}

/// Whether setting up a tile would take longer than plain loops do.
constexpr bool is_tiny(GemmSize size) {
  return size.m <= 8 && size.n <= 8 && size.k <= 8 && size.m * size.n * size.k <= 128;
}

template <class T>
void multiply_tiny(GemmSize size, MatrixRef<T> a, MatrixRef<T> b, T* c) {
  for (std::int64_t i = 0; i < size.m; ++i) {
    for (std::int64_t j = 0; j < size.n; ++j) {
      T sum{};
      for (std::int64_t p = 0; p < size.k; ++p) {
        sum += a.data[i * a.row_stride + p * a.column_stride] *
               b.data[p * b.row_stride + j * b.column_stride];
      }
      *c++ = sum;
    }
  }
}

/// Overwrites the dense row-major `c` with `a` times `b`, or with zeros if `k` is 0. `T` is float,
/// double, a complex number, or an unsigned integer of 32 or 64 bits. The result is the same on any
/// number of threads. It fails only if it is cancelled or out of memory.
template <class T>
Status gemm(const Workers& workers, GemmSize size, MatrixRef<T> a, MatrixRef<T> b, T* c,
            InstructionSet set = best_instruction_set()) {
  if (is_tiny(size)) {
    multiply_tiny(size, a, b, c);
    return {};
  }
  return Multiplier<T>(workers, set).run(describe_product(size, a, b, c));
}

/// `batch` products as in `gemm`, stored one after another. The operands of product `i` start
/// `a_offsets[i]` and `b_offsets[i]` elements into `a` and `b`.
template <class T>
Status batched_gemm(const Workers& workers, GemmSize size, MatrixRef<T> a, MatrixRef<T> b, T* c,
                    std::int64_t batch, const std::int64_t* a_offsets,
                    const std::int64_t* b_offsets, InstructionSet set = best_instruction_set()) {
  if (batch == 0 || size.m == 0 || size.n == 0) return {};
  if (is_tiny(size)) {
    return workers.parallel_for(batch, 256, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        multiply_tiny<T>(size, {a.data + a_offsets[i], a.row_stride, a.column_stride},
                         {b.data + b_offsets[i], b.row_stride, b.column_stride},
                         c + i * size.m * size.n);
      }
    });
  }
  const auto place = [&](std::int64_t index, MatrixProduct<T>& product) {
    product.a += a_offsets[index];
    product.b += b_offsets[index];
    product.c += index * size.m * size.n;
  };
  return Multiplier<T>(workers, set).run_each(describe_product(size, a, b, c), batch, place);
}

}  // namespace tfe::detail

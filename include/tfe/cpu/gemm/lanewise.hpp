#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/cpu/gemm/micro_kernels.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/stacks.hpp"
#include "tfe/cpu/gemm/tile.hpp"
#include "tfe/cpu/gemm/vector.hpp"
#include "tfe/runtime/workers.hpp"

// Products that would leave most lanes of the broadcasting tile idle. They load vectors of A too.

namespace tfe::detail {

/// Calls `visit(stack)` for each strip of `rows` and block of `depth`, at the first column.
template <class T, class Visit>
Status for_each_stack(const Workers& workers, const MatrixProduct<T>& product, IndexRange rows,
                      IndexRange depth, std::int64_t block_depth, const Visit& visit) {
  std::array<OffsetPair, deepest_block> depth_table;
  std::array<OffsetPair, strip_rows> row_table;
  for (std::int64_t p = depth.begin; p < depth.end; p += block_depth) {
    const std::int64_t depth_count = std::min(block_depth, depth.end - p);
    product.depth.tabulate(p, depth_count, depth_table.data());
    for (std::int64_t i = rows.begin; i < rows.end; i += strip_rows) {
      if (workers.stop_requested()) return cancelled();
      const std::int64_t row_count = std::min(strip_rows, rows.end - i);
      product.rows.tabulate(i, row_count, row_table.data());
      visit(TileStack<T>{product.a, product.b, product.c, row_table.data(), depth_table.data(),
                         row_count, depth_count, product.accumulate || p != depth.begin});
    }
  }
  return {};
}

/// Computes part of a product that has `a_per_column` set.
template <class T>
Status multiply_per_column(const Workers& workers, const MicroKernels<T>& kernels,
                           const MatrixProduct<T>& product, const ProductPart& part) {
  const auto multiply = [&](const TileStack<T>& first) {
    std::int64_t j = part.columns.begin;
    for (const LanewiseKernel<T>& kernel : kernels.lanewise) {
      for (; j + kernel.lanes <= part.columns.end; j += kernel.lanes) {
        kernel.multiply({first.a + j, first.b + j, first.c + j, first.rows, first.depth,
                         first.row_count, first.depth_count, first.accumulate});
      }
    }
  };
  // Shallow blocks keep the other columns of each depth step in cache until their turn.
  return for_each_stack(workers, product, part.rows, part.depth, 64, multiply);
}

/// Whether both operands run along the depth for at least a vector.
template <class T>
bool has_adjacent_depth(const MatrixProduct<T>& product, std::int64_t lanes) {
  const StridedLoop& steps = product.depth.inner;
  return steps.step.a == 1 && steps.step.other == 1 && steps.count >= lanes && lanes > 1;
}

/// The sum of one vector, stored as `lanes` elements.
template <class T>
T sum_of(const T* values, std::int64_t lanes) {
  if constexpr (constexpr std::int64_t piece = vector_lanes<T, 16>; piece > 1) {
    if (lanes >= piece) {
      NativeVector<T, 16> sums{};
      for (NativeVector<T, 16> next; lanes > 0; lanes -= piece, values += piece) {
        load_vector(next, values);
        sums += next;
      }
      T sum = sums[0] + sums[1];
      if constexpr (piece == 4) sum += sums[2] + sums[3];
      return sum;
    }
  }
  return *values;
}

/// Computes part of a product as dot products, where each depth step is one vector of `kernel`.
template <class T>
Status add_up_lanes(const Workers& workers, const LanewiseKernel<T>& kernel,
                    const MatrixProduct<T>& product, const ProductPart& part) {
  const auto multiply = [&](const TileStack<T>& stack) {
    BufferedStack<T> buffered(stack, kernel.lanes);
    for (std::int64_t j = part.columns.begin; j < part.columns.end; ++j) {
      const T* sums = buffered.multiply(kernel.multiply, stack.b + j * product.b_column_stride);
      for (std::int64_t r = 0; r < stack.row_count; ++r) {
        const T sum = sum_of(sums + r * kernel.lanes, kernel.lanes);
        T& out = stack.c[stack.rows[r].other + j];
        out = stack.accumulate ? out + sum : sum;
      }
    }
  };
  return for_each_stack(workers, product, part.rows, part.depth, 256, multiply);
}

/// Computes part of a product that `has_adjacent_depth`. The widest kernel takes the whole vectors
/// of each run of depth, and the narrower ones what is left. The slices share out each kernel's
/// steps, so they add up to the whole product although none sums exactly its own range.
template <class T>
Status multiply_as_dots(const Workers& workers, const MicroKernels<T>& kernels,
                        const MatrixProduct<T>& product, const ProductPart& part) {
  MatrixProduct<T> vectors = product;
  std::int64_t left = product.depth.inner.count;
  for (const LanewiseKernel<T>& kernel : kernels.lanewise) {
    const std::int64_t count = left / kernel.lanes;
    if (count == 0) continue;
    vectors.depth.inner = {count, {kernel.lanes, kernel.lanes}};
    const auto steps_before = [&, run = product.depth.inner.count](std::int64_t p) {
      return p / run * count + std::min(p % run / kernel.lanes, count);
    };
    const IndexRange steps{steps_before(part.depth.begin), steps_before(part.depth.end)};
    TFE_TRY(add_up_lanes(workers, kernel, vectors, {part.rows, part.columns, steps}));
    vectors.a += count * kernel.lanes;
    vectors.b += count * kernel.lanes;
    vectors.accumulate = vectors.accumulate || steps.size() != 0;
    left -= count * kernel.lanes;
  }
  return {};
}

}  // namespace tfe::detail

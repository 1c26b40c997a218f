#pragma once

// Drives the kernel of few_rows.hpp.

#include <algorithm>
#include <array>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/cpu/gemm/blocks.hpp"
#include "tfe/cpu/gemm/few_rows.hpp"
#include "tfe/cpu/gemm/stacks.hpp"

namespace tfe::detail {

template <class T>
bool suits_sweeps(const MicroKernels<T>& kernels, const MatrixProduct<T>& product) {
  return product.rows.size() <= most_few_rows && product.b_column_stride == 1 &&
         product.columns >= 16 * kernels.lanes && product.depth.size() >= 4 * sweep_depth;
}

/// Computes part of a product that `suits_sweeps`.
template <class T>
class SweptProduct {
 public:
  SweptProduct(const MicroKernels<T>& kernels, const MatrixProduct<T>& product)
      : kernels_(kernels), product_(product), pair_(2 * kernels.lanes) {}

  Status run(const Workers& workers, const ProductPart& part) {
    row_count_ = part.rows.size();
    product_.rows.tabulate(part.rows.begin, row_count_, rows_);
    const std::int64_t block_columns =
        even_block(part.columns.size(), most_sums / row_count_ / pair_ * pair_, pair_);
    for (std::int64_t j = part.columns.begin; j < part.columns.end; j += block_columns) {
      const IndexRange columns = {j, std::min(j + block_columns, part.columns.end)};
      for (std::int64_t p = part.depth.begin; p < part.depth.end; p += block_depth) {
        if (workers.stop_requested()) return cancelled();
        add_up(columns, {p, std::min(p + block_depth, part.depth.end)});
        deposit_sums(columns, product_.accumulate || p != part.depth.begin);
      }
    }
    return {};
  }

 private:
  static constexpr std::int64_t most_sums = (16 << 10) / sizeof(T);
  static constexpr std::int64_t block_depth = deepest_block / sweep_depth * sweep_depth;

  void add_up(IndexRange columns, IndexRange depth) {
    OffsetPair depth_table[block_depth];
    T factors[most_few_rows * sweep_depth];
    product_.depth.tabulate(depth.begin, depth.size(), depth_table);
    std::fill_n(sums_.data(), round_up_to(columns.size(), pair_) * row_count_, T{});
    RowSweep<T> sweep = {factors, {}, sums_.data(), row_count_, columns.size(), 0};
    for (std::int64_t first = 0; first < depth.size(); first += sweep.steps) {
      sweep.steps = depth.size() - first >= sweep_depth ? sweep_depth : 1;
      for (std::int64_t p = 0; p < sweep.steps; ++p) {
        const OffsetPair step = depth_table[first + p];
        sweep.b[p] = product_.b + step.other + columns.begin;
        for (std::int64_t r = 0; r < row_count_; ++r) {
          factors[r * sweep.steps + p] = product_.a[rows_[r].a + step.a];
        }
      }
      kernels_.sweep(sweep);
    }
  }

  void deposit_sums(IndexRange columns, bool accumulate) const {
    const T* sums = sums_.data();
    for (std::int64_t j = columns.begin; j < columns.end; j += pair_) {
      const std::int64_t count = std::min(pair_, columns.end - j);
      for (std::int64_t r = 0; r < row_count_; ++r, sums += pair_) {
        deposit(sums + pair_ - count, product_.c + rows_[r].other + j, count, accumulate);
      }
    }
  }

  alignas(64) std::array<T, most_sums> sums_;
  OffsetPair rows_[most_few_rows];
  const MicroKernels<T>& kernels_;
  const MatrixProduct<T>& product_;
  std::int64_t pair_;
  std::int64_t row_count_ = 0;
};

}  // namespace tfe::detail

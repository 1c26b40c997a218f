#pragma once

// Products with so few rows that B is used too little to repay a copy. Several of its rows stream
// by side by side and in order, while the sums wait in the first-level cache.

#include <cstddef>
#include <cstdint>

#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/vector.hpp"

namespace tfe::detail {

inline constexpr std::int64_t most_few_rows = 12;
/// The depth steps of a whole sweep.
inline constexpr std::int64_t sweep_depth = 6;

/// Adds `sweep_depth` steps, or else one, to the sums of pairs of vectors of columns.
template <class T>
struct RowSweep {
  /// For each row, its factor in each step.
  const T* factors;
  /// For each step, its row of B from the first column.
  const T* b[sweep_depth];
  /// For each pair, each row's sums.
  T* sums;
  /// The last pair ends with the last column, and so may start before the first.
  std::int64_t rows, columns, steps;
};

template <class V>
struct SweepRows {
  template <class T>
  [[gnu::always_inline]] static void run(const RowSweep<T>& sweep) {
    sweep.steps == sweep_depth ? add<sweep_depth>(sweep) : add<1>(sweep);
  }

 private:
  template <std::size_t Steps, class T>
  [[gnu::always_inline]] static void add(const RowSweep<T> sweep) {
    constexpr std::int64_t lanes = lanes_of<V, T>;
    T* sums = sweep.sums;
    for (std::int64_t next = 0; next < sweep.columns; next += 2 * lanes) {
      const std::int64_t column =
          next + 2 * lanes <= sweep.columns ? next : sweep.columns - 2 * lanes;
      V b[Steps][2];
#pragma GCC unroll 8
      for (std::size_t p = 0; p < Steps; ++p) {
        load_vector(b[p][0], sweep.b[p] + column);
        load_vector(b[p][1], sweep.b[p] + column + lanes);
      }
      const T* factors = sweep.factors;
      for (std::int64_t r = 0; r < sweep.rows; ++r, sums += 2 * lanes, factors += Steps) {
        V low;
        V high;
        load_vector(low, sums);
        load_vector(high, sums + lanes);
#pragma GCC unroll 8
        for (std::size_t p = 0; p < Steps; ++p) {
          low += factors[p] * b[p][0];
          high += factors[p] * b[p][1];
        }
        store_vector(sums, low);
        store_vector(sums + lanes, high);
      }
    }
  }
};

}  // namespace tfe::detail

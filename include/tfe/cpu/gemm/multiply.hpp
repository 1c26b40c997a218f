#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/gemm/blocks.hpp"
#include "tfe/cpu/gemm/lanewise.hpp"
#include "tfe/cpu/gemm/micro_kernels.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/sweeps.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// The vector multiply-adds that repay handing work to another thread: a few microseconds' worth.
inline constexpr std::int64_t work_per_thread = 1 << 14;

/// The most elements of intermediate results that one product keeps.
inline constexpr std::int64_t most_partial_sums = 1 << 20;

/// Roughly the vector multiply-adds that a product is worth, loads and stores included.
constexpr std::int64_t product_work(std::int64_t rows, std::int64_t column_vectors,
                                    std::int64_t depth) {
  std::int64_t work = 0;
  const bool huge = __builtin_mul_overflow((rows + 4) * column_vectors, depth + 8, &work);
  return huge ? INT64_MAX : work;
}

/// One task a thread repeats the least packing; long work takes more, to even out the threads.
constexpr std::int64_t tasks_for_work(std::int64_t threads, std::int64_t work) {
  if (threads == 1) return 1;
  const std::int64_t shares = work / work_per_thread;
  if (shares <= threads) return std::max<std::int64_t>(shares, 1);
  return threads * std::clamp<std::int64_t>(shares / threads / 32, 1, 4);
}

/// The depth that is summed on its own before such slices are added in order. Slices keep long
/// sums accurate, and give threads something to share where C is small. The shape alone decides.
constexpr std::int64_t slice_depth(std::int64_t outputs, std::int64_t depth) {
  constexpr std::int64_t shortest = 2048;
  constexpr std::int64_t most_slices = 128;
  if (depth < 2 * shortest) return depth;
  const std::int64_t slices =
      std::min({depth / shortest, most_slices, most_partial_sums / outputs});
  return slices < 2 ? depth : round_up_to(divide_up(depth, slices), 16);
}

/// The rows and columns of C that one task computes. They don't affect any element's value.
struct TaskSize {
  std::int64_t rows, columns;
};

/// Cuts C into about `tasks` pieces, near to square since each reads its own rows and columns.
inline TaskSize task_size(TaskSize whole, std::int64_t panel_width, std::int64_t tasks) {
  constexpr std::int64_t row_unit = 24;  // A multiple of every tile's height, and of `packed_rows`.
  TaskSize size = whole;
  for (std::int64_t row_parts = 1, column_parts = 1; row_parts * column_parts < tasks;) {
    if (size.columns > panel_width && (2 * size.columns >= size.rows || size.rows <= row_unit)) {
      column_parts *= 2;
      size.columns = round_up_to(divide_up(whole.columns, column_parts), panel_width);
    } else {
      row_parts *= 2;
      size.rows = round_up_to(divide_up(whole.rows, row_parts), row_unit);
    }
  }
  return size;
}

/// Runs products on up to `threads` threads, with the same result for any number of them.
template <class T>
class Multiplier {
 public:
  Multiplier(const Workers& workers, InstructionSet set)
      : workers_(workers), kernels_(micro_kernels<T>(set)), threads_(workers.threads()) {}

  [[gnu::noinline]] Status run(const MatrixProduct<T>& product) const {
    if (product.rows.size() == 0 || product.columns == 0) return {};
    if (product.depth.size() == 0) return add_slices(product, nullptr, 0);
    return is_better_transposed(product) ? run_transposed(product) : run_upright(product);
  }

  /// For a caller that shares the work out itself.
  [[nodiscard]] Multiplier alone() const {
    Multiplier copy = *this;
    copy.threads_ = 1;
    return copy;
  }

  /// Runs `count` products of one shape with separate outputs. `place(index, product)` moves a
  /// copy of `first` to the operands of each.
  template <class Place>
  Status run_each(const MatrixProduct<T>& first, std::int64_t count, const Place& place) const {
    const std::int64_t work = work_of(first);
    const bool shares_batch = count >= 4 * threads_ || work < 2 * work_per_thread;
    const Multiplier each = shares_batch ? alone() : *this;
    const std::int64_t grain = shares_batch ? 1 + work_per_thread / (work + 256) : count;
    return workers_.parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) -> Status {
      for (std::int64_t index = begin; index < end; ++index) {
        MatrixProduct<T> product = first;
        place(index, product);
        TFE_TRY(each.run(product));
      }
      return {};
    });
  }

 private:
  [[nodiscard]] std::int64_t work_of(const MatrixProduct<T>& product) const {
    return product_work(product.rows.size(), divide_up(product.columns, kernels_.lanes),
                        product.depth.size());
  }

  [[nodiscard]] bool uses_dots(const MatrixProduct<T>& product) const {
    return 4 * product.columns <= kernels_.lanes + 3 && !product.a_per_column &&
           has_adjacent_depth(product, kernels_.lanes);
  }

  // Whether a plain product has too few columns to fill a vector, or rows few enough for dots.
  [[nodiscard]] bool is_better_transposed(const MatrixProduct<T>& product) const {
    const std::int64_t rows = product.rows.inner.count;
    const std::int64_t lanes = kernels_.lanes;
    if (rows != product.rows.size() || rows * product.columns > most_partial_sums ||
        product.a_per_column || product.depth.size() < lanes) {
      return false;
    }
    if (has_adjacent_depth(product, lanes) && 4 * rows <= lanes + 3) return rows < product.columns;
    const bool packs_quickly = product.rows.inner.step.a == 1 || product.depth.inner.step.a == 1;
    return product.columns < lanes && rows >= 2 * lanes && packs_quickly && !uses_dots(product);
  }

  // Computes the transpose of C as that of B times that of A.
  Status run_transposed(const MatrixProduct<T>& product) const {
    const std::int64_t rows = product.rows.inner.count;
    const OffsetPair row_step = product.rows.inner.step;
    const auto transpose = TFE_TRY(Scratch<T>::allocate(rows * product.columns));
    const auto swapped = [](StridedLoop loop) {
      return StridedLoop{loop.count, {loop.step.other, loop.step.a}};
    };
    const auto& [outer, middle, inner] = product.depth;
    TFE_TRY(run_upright({.a = product.b,
                         .b = product.a,
                         .c = transpose.data(),
                         .rows = {.inner = {product.columns, {product.b_column_stride, rows}}},
                         .depth = {swapped(outer), swapped(middle), swapped(inner)},
                         .columns = rows,
                         .b_column_stride = row_step.a}));
    for (std::int64_t i = 0; i < rows; ++i) {
      T* const out = product.c + i * row_step.other;
      for (std::int64_t j = 0; j < product.columns; ++j) {
        out[j] = product.accumulate ? out[j] + transpose[j * rows + i] : transpose[j * rows + i];
      }
    }
    return {};
  }

  Status run_upright(const MatrixProduct<T>& product) const {
    const std::int64_t outputs = product.rows.size() * product.columns;
    const std::int64_t depth = product.depth.size();
    const std::int64_t slice = slice_depth(outputs, depth);
    if (slice == depth) return run_slices(product, depth, 1);

    const std::int64_t slices = divide_up(depth, slice);
    const auto partial_sums = TFE_TRY(Scratch<T>::allocate(slices * outputs));
    MatrixProduct<T> sliced = product;
    sliced.c = partial_sums.data();
    sliced.accumulate = false;
    sliced.rows.inner.step.other = product.columns;
    sliced.rows.middle.step.other = product.columns * product.rows.inner.count;
    sliced.rows.outer.step.other = sliced.rows.middle.step.other * product.rows.middle.count;
    TFE_TRY(run_slices(sliced, slice, slices));
    return add_slices(product, partial_sums.data(), slices);
  }

  Status run_part(const MatrixProduct<T>& product, const ProductPart& part) const {
    if (product.a_per_column) return multiply_per_column(workers_, kernels_, product, part);
    if (uses_dots(product)) return multiply_as_dots(workers_, kernels_, product, part);
    if (suits_sweeps(kernels_, product))
      return SweptProduct<T>(kernels_, product).run(workers_, part);
    return BlockedProduct<T>(kernels_, product).run(workers_, part);
  }

  // Slice `s` goes to the `s`th dense matrix from `product.c`.
  Status run_slices(const MatrixProduct<T>& product, std::int64_t slice,
                    std::int64_t slices) const {
    const TaskSize whole{product.rows.size(), product.columns};
    const std::int64_t wanted = tasks_for_work(threads_, work_of(product));
    const TaskSize size = task_size(whole, kernels_.panel_width, divide_up(wanted, slices));
    const std::int64_t down = divide_up(whole.rows, size.rows);
    const std::int64_t across = divide_up(whole.columns, size.columns);
    const std::int64_t tasks = slices * down * across;
    const auto part = [](std::int64_t index, std::int64_t length, std::int64_t total) {
      return IndexRange{index * length, std::min((index + 1) * length, total)};
    };
    const auto run_tasks = [&](std::int64_t begin, std::int64_t end) -> Status {
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t s = task / down / across;
        MatrixProduct<T> own = product;
        own.c += s * whole.rows * whole.columns;
        TFE_TRY(run_part(own, {.rows = part(task % down, size.rows, whole.rows),
                               .columns = part(task / down % across, size.columns, whole.columns),
                               .depth = part(s, slice, product.depth.size())}));
      }
      return {};
    };
    return workers_.parallel_for(tasks, wanted == 1 ? tasks : 1, run_tasks);
  }

  // Puts the sum of `slices` dense matrices, which is zero if there are none, into C.
  Status add_slices(const MatrixProduct<T>& product, const T* partial_sums,
                    std::int64_t slices) const {
    const std::int64_t rows = product.rows.size();
    const std::int64_t columns = product.columns;
    const std::int64_t grain = 1 + 4 * work_per_thread / (columns * (slices + 1));
    return workers_.parallel_for(rows, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        OffsetPair row{};
        product.rows.tabulate(i, 1, &row);
        if (!product.accumulate) std::fill_n(product.c + row.other, columns, T{});
        for (std::int64_t s = 0; s < slices; ++s) {
          deposit(partial_sums + (s * rows + i) * columns, product.c + row.other, columns, true);
        }
      }
    });
  }

  Workers workers_;
  const MicroKernels<T>& kernels_;
  std::int64_t threads_;
};

}  // namespace tfe::detail

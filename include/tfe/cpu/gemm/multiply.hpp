#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/gemm/blocks.hpp"
#include "tfe/cpu/gemm/micro_kernels.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// The vector multiply-adds that repay handing work to another thread: a few microseconds' worth.
inline constexpr std::int64_t work_per_thread = 1 << 14;

/// Roughly the vector multiply-adds that a product is worth, loads and stores included.
constexpr std::int64_t product_work(std::int64_t rows, std::int64_t column_vectors,
                                    std::int64_t depth) {
  std::int64_t work = 0;
  const bool huge = __builtin_mul_overflow((rows + 4) * column_vectors, depth + 8, &work);
  return huge ? INT64_MAX : work;
}

/// The depth that is summed on its own before such slices are added in order. Slices keep long
/// sums accurate, and give threads something to share where C is small. The shape alone decides.
constexpr std::int64_t slice_depth(std::int64_t outputs, std::int64_t depth) {
  constexpr std::int64_t shortest = 2048;
  constexpr std::int64_t most_slices = 128;
  constexpr std::int64_t most_partial_sums = 1 << 20;
  if (depth < 2 * shortest) return depth;
  const std::int64_t slices =
      std::min(depth / shortest, std::min(most_slices, most_partial_sums / outputs));
  return slices < 2 ? depth : round_up_to(divide_up(depth, slices), 16);
}

/// The rows and columns of C that one task computes. They don't affect any element's value.
struct TaskSize {
  std::int64_t rows, columns;
};

/// Cuts C into about `tasks` pieces, near to square since each reads its own rows and columns.
inline TaskSize task_size(TaskSize whole, std::int64_t panel_width, std::int64_t tasks) {
  constexpr std::int64_t row_unit = 24;  // A multiple of every tile's height.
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
    const std::int64_t outputs = product.rows.size() * product.columns;
    const std::int64_t depth = product.depth.size();
    if (outputs == 0) return {};
    if (depth == 0) return add_slices(product, nullptr, 0);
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

  /// Runs `count` products of one shape with separate outputs. `place(index, product)` moves a
  /// copy of `first` to the operands of each.
  template <class Place>
  Status run_each(const MatrixProduct<T>& first, std::int64_t count, const Place& place) const {
    const std::int64_t work = work_of(first);
    const bool shares_batch = count >= 4 * threads_ || work < 2 * work_per_thread;
    Multiplier each = *this;
    if (shares_batch) each.threads_ = 1;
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

  // One task a thread repeats the least packing; long work takes more, to even out the threads.
  [[nodiscard]] std::int64_t tasks_for(const MatrixProduct<T>& product) const {
    if (threads_ == 1) return 1;
    const std::int64_t shares = work_of(product) / work_per_thread;
    if (shares <= threads_) return std::max<std::int64_t>(shares, 1);
    return threads_ * std::clamp<std::int64_t>(shares / threads_ / 32, 1, 4);
  }

  // Slice `s` goes to the `s`th dense matrix from `product.c`.
  Status run_slices(const MatrixProduct<T>& product, std::int64_t slice,
                    std::int64_t slices) const {
    const TaskSize whole{product.rows.size(), product.columns};
    const std::int64_t wanted = tasks_for(product);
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
        BlockedProduct<T> blocks(kernels_, own, part(task % down, size.rows, whole.rows));
        TFE_TRY(blocks.run(workers_, part(task / down % across, size.columns, whole.columns),
                           part(s, slice, product.depth.size())));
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

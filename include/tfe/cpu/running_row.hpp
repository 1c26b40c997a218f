#pragma once

// Totals that take in one row at a time, for loops whose order leaves no room to add in blocks.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/reduce_loop.hpp"

namespace tfe::detail {

/// The most columns that one task keeps totals for.
inline constexpr std::int64_t running_width = 256;

/// How many rows a task takes in between looks at the stop token.
inline constexpr std::int64_t rows_between_polls = 4096;

/// The type of a running total of `T`, in which a long chain of floats stays accurate.
template <class T>
using RunningTotal =
    std::conditional_t<is_integer<T>, T, std::conditional_t<is_complex<T>, complex128, double>>;

template <class Combine, class T>
class RunningRow {
 public:
  using Total = RunningTotal<T>;
  static constexpr Total identity = identity_for<Combine, Total>();

  static Total combine(Total total, T element) {
    return static_cast<Total>(Combine::apply(total, static_cast<Total>(element)));
  }

  /// Starts again with `width` columns, at most `running_width`.
  void reset(std::int64_t width) {
    width_ = width;
    std::fill_n(totals_.data(), width, identity);
  }

  void absorb(const T* row) {
    Total* const totals = totals_.data();
    std::int64_t column = 0;
    // At -O2 GCC vectorises only loops of a fixed length over memory that can't overlap.
    if constexpr (std::is_floating_point_v<T>) {
      for (std::array<T, 8> block; column + 8 <= width_; column += 8) {
        for (std::size_t lane = 0; lane < 8; ++lane) block[lane] = (row + column)[lane];
        Total* const part = totals + column;
        for (std::size_t lane = 0; lane < 8; ++lane) part[lane] = combine(part[lane], block[lane]);
      }
    }
    for (; column < width_; ++column) totals[column] = combine(totals[column], row[column]);
  }

  /// Integers round towards zero.
  void divide(std::int64_t count) {
    const auto divisor = static_cast<RealOf<Total>>(count);
    std::for_each_n(totals_.data(), width_, [=](Total& total) { total /= divisor; });
  }

  void store(T* row) const { convert_run<Total, T>(totals_.data(), row, width_); }

 private:
  std::array<Total, running_width> totals_;
  std::int64_t width_ = 0;
};

/// A task's share of a stack of rows: `width` columns from `column` on, in the rows of `group`.
struct ColumnStrip {
  std::int64_t group, column, width;
};

/// Cuts groups of rows into tasks.
class ColumnStrips {
 public:
  explicit ColumnStrips(std::int64_t columns)
      : columns_(columns), per_group_(divide_up(columns, running_width)) {}

  /// Calls `body(begin, end)` on the tasks of `groups` groups with about `rows` rows each.
  template <class Body>
  Status run(const Workers& workers, std::int64_t groups, std::int64_t rows,
             const Body& body) const {
    return workers.parallel_for(groups * per_group_,
                                items_per_chunk(rows * std::min(columns_, running_width)), body);
  }

  ColumnStrip operator[](std::int64_t task) const {
    if (per_group_ == 1) return {task, 0, columns_};
    const std::int64_t column = task % per_group_ * running_width;
    return {task / per_group_, column, std::min(running_width, columns_ - column)};
  }

 private:
  std::int64_t columns_;
  std::int64_t per_group_;
};

/// Calls `step` with each number in [begin, end) in turn, unless a stop is requested.
template <class Step>
Status for_each_row(const KernelContext& context, std::int64_t begin, std::int64_t end, Step step) {
  while (begin < end) {
    const std::int64_t pause = std::min(begin + rows_between_polls, end);
    for (; begin < pause; ++begin) step(begin);
    if (begin < end) TFE_TRY(context.check_stop());
  }
  return {};
}

}  // namespace tfe::detail

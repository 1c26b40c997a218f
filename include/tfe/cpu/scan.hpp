#pragma once

// Threads own whole lines along the axis, so each total has one order.

#include <array>
#include <cstdint>

#include "tfe/cpu/running_row.hpp"
#include "tfe/ops/scan.hpp"

namespace tfe {
namespace detail {

/// A tensor as [outer, length, inner], whose middle axis is walked.
struct ScannedAxis : ReducedAxis {
  ScannedAxis(const Shape& shape, int axis, bool reverses)
      : ReducedAxis{shape.num_elements(0, axis), shape[axis],
                    shape.num_elements(axis + 1, shape.rank())},
        step(reverses ? -inner : inner) {}

  /// Where a strip's walk starts, in a tensor with `rows` entries along the axis.
  [[nodiscard]] std::int64_t start(ColumnStrip strip, std::int64_t rows) const {
    return (strip.group * rows + (step < 0 ? rows - 1 : 0)) * inner + strip.column;
  }

  std::int64_t step;
};

template <class Combine, class T>
Status scan_lines(const KernelContext& context, const ScannedAxis& axis, bool exclusive, const T* x,
                  T* y) {
  using Row = RunningRow<Combine, T>;
  const std::int64_t step = axis.step;
  const auto scan_column = [&](const T* from, T* to) {
    typename Row::Total total = Row::identity;
    return for_each_row(context, 0, axis.length, [&](std::int64_t i) {
      const typename Row::Total before = total;
      total = Row::combine(total, from[i * step]);
      to[i * step] = static_cast<T>(exclusive ? before : total);
    });
  };
  const auto scan_rows = [&](Row& row, const T* from, T* to) {
    return for_each_row(context, 0, axis.length, [&](std::int64_t i) {
      if (exclusive) row.store(to + i * step);
      row.absorb(from + i * step);
      if (!exclusive) row.store(to + i * step);
    });
  };
  const ColumnStrips strips(axis.inner);
  const auto scan_strips = [&](std::int64_t begin, std::int64_t end) -> Status {
    Row row;
    for (std::int64_t task = begin; task < end; ++task) {
      const ColumnStrip strip = strips[task];
      const std::int64_t start = axis.start(strip, axis.length);
      row.reset(strip.width);
      TFE_TRY(strip.width == 1 ? scan_column(x + start, y + start)
                               : scan_rows(row, x + start, y + start));
    }
    return {};
  };
  return strips.run(context, axis.outer, axis.length, scan_strips);
}

template <class T>
Status solve_recurrence(const KernelContext& context, const ScannedAxis& axis, const T* links,
                        const T* terms, T* y) {
  using Total = RunningTotal<T>;
  const ColumnStrips strips(axis.inner);
  const auto solve_strips = [&](std::int64_t begin, std::int64_t end) -> Status {
    std::array<Total, running_width> totals;
    for (std::int64_t task = begin; task < end; ++task) {
      const ColumnStrip strip = strips[task];
      const std::int64_t first_term = axis.start(strip, axis.length);
      const std::int64_t link_shift = axis.start(strip, axis.length - 1) - axis.step - first_term;
      const auto advance = [&](std::int64_t i) {
        Total* total = totals.data();
        const std::int64_t row = first_term + i * axis.step;
        for (std::int64_t at = row; at < row + strip.width; ++at, ++total) {
          const bool carries = i > 0 && *total != Total(0) && links[at + link_shift] != T(0);
          *total = Total(terms[at]) + (carries ? Total(links[at + link_shift]) * *total : Total(0));
          y[at] = static_cast<T>(*total);
        }
      };
      TFE_TRY(for_each_row(context, 0, axis.length, advance));
    }
    return {};
  };
  return strips.run(context, axis.outer, axis.length, solve_strips);
}

template <class Combine, class T>
struct ScanKernel {
  static Status run(KernelContext& context, const Scan::Attrs& attrs, View<const T> x, View<T> y) {
    using Wide = Arithmetic<T>;
    if (y.size() == 0) return {};
    const ScannedAxis axis(x.shape(), from_front(attrs.axis, x.rank()), attrs.reverse);
    const auto compute = [&](const Wide* from, Wide* to) {
      return scan_lines<Combine>(context, axis, attrs.exclusive, from, to);
    };
    return compute_in<Wide>(context, compute, x, y);
  }
};

}  // namespace detail

template <class T>
struct Kernel<ops::Cumsum, Cpu, T> : detail::ScanKernel<detail::fn::Add, T> {};
template <class T>
struct Kernel<ops::Cumprod, Cpu, T> : detail::ScanKernel<detail::fn::Multiply, T> {};

template <class T>
struct Kernel<detail::Recurrence, Cpu, T> {
  static Status run(KernelContext& context, const detail::Recurrence::Attrs& attrs,
                    View<const T> links, View<const T> terms, View<T> y) {
    using Wide = detail::Computed<T>;
    if (y.size() == 0) return {};
    const detail::ScannedAxis axis(y.shape(), attrs.axis, attrs.reverse);
    const auto compute = [&](const Wide* factors, const Wide* from, Wide* to) {
      return detail::solve_recurrence(context, axis, factors, from, to);
    };
    return detail::compute_in<Wide>(context, compute, links, terms, y);
  }
};

}  // namespace tfe

#pragma once

// Threads own whole segments, so each total has one order.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "tfe/cpu/running_row.hpp"
#include "tfe/cpu/segment_rows.hpp"
#include "tfe/ops/segment.hpp"

namespace tfe {
namespace detail {

/// Sums single elements where they lie: grouping them first would cost more than the additions.
template <class T>
Status sum_scattered(const KernelContext& context, const SegmentIds& segments, const T* x, T* y) {
  using Row = RunningRow<fn::Add, T>;
  const auto totals = TFE_TRY(Scratch<typename Row::Total>::allocate(segments.count));
  TFE_TRY(fill_elements(context, totals.data(), segments.count, Row::identity));
  TFE_TRY(for_each_row(context, 0, segments.ids.size(), [&](std::int64_t row) {
    const std::int64_t id = segments.ids[row];
    if (id >= 0) totals[id] = Row::combine(totals[id], x[row]);
  }));
  return convert_elements(context, totals.data(), y, segments.count);
}

template <class T>
struct SegmentReduction {
  SegmentIds segments;
  std::int64_t width;
  /// The value of a segment without rows.
  T empty;
  bool averages;
};

template <class Combine, class T>
[[gnu::noinline]] Status reduce_segments(const KernelContext& context,
                                         const SegmentReduction<T>& job, const T* x, T* y) {
  if constexpr (std::is_same_v<Combine, fn::Add>) {
    if (job.width == 1 && !job.segments.sorted) return sum_scattered(context, job.segments, x, y);
  }
  const SegmentRows rows = TFE_TRY(SegmentRows::find(context, job.segments));
  const ColumnStrips strips(job.width);
  const auto reduce_strips = [&](std::int64_t begin, std::int64_t end) -> Status {
    RunningRow<Combine, T> totals;
    for (std::int64_t task = begin; task < end; ++task) {
      const ColumnStrip strip = strips[task];
      const std::int64_t first = rows.start(strip.group);
      const std::int64_t last = rows.start(strip.group + 1);
      T* const to = y + strip.group * job.width + strip.column;
      if (first == last) {
        std::fill_n(to, strip.width, job.empty);
        continue;
      }
      totals.reset(strip.width);
      TFE_TRY(for_each_row(context, first, last, [&](std::int64_t place) {
        totals.absorb(x + rows.row_at(place) * job.width + strip.column);
      }));
      if (job.averages) totals.divide(last - first);
      totals.store(to);
    }
    return {};
  };
  const std::int64_t count = job.segments.count;
  return strips.run(context, count, job.segments.ids.size() / count + 1, reduce_strips);
}

/// The type in which segments of `T` are reduced: int64 for every integer that it can hold.
template <class T>
using SegmentElement = std::conditional_t<is_integer<T> && !std::is_same_v<T, std::uint64_t>,
                                          std::int64_t, Computed<T>>;

template <class Combine, class T>
Status reduce_segment_views(const KernelContext& context, const SegmentIds& segments,
                            SegmentElement<T> empty, bool averages, View<const T> x, View<T> y) {
  using Wide = SegmentElement<T>;
  if (y.size() == 0) return {};
  const SegmentReduction<Wide> job = {segments, y.size() / segments.count, empty, averages};
  const auto compute = [&](const Wide* from, Wide* to) {
    return reduce_segments<Combine>(context, job, from, to);
  };
  return compute_in<Wide>(context, compute, x, y);
}

/// `identity_for`, but finite as a `T`.
template <class Combine, class T>
SegmentElement<T> finite_identity() {
  constexpr bool lowest = std::is_same_v<Combine, fn::Maximum>;
  if constexpr (!lowest && !std::is_same_v<Combine, fn::Minimum>) {
    return identity_for<Combine, SegmentElement<T>>();
  } else if constexpr (is_short_float<T>) {
    constexpr float highest = std::is_same_v<T, float16> ? 0x1.ffcp15F : 0x1.fep127F;
    return lowest ? -highest : highest;
  } else {
    return lowest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
  }
}

[[gnu::noinline]] inline Status spread_rows(const Workers& workers, IndexView ids,
                                            std::int64_t width, std::int64_t element_size,
                                            const void* segments, void* rows) {
  const std::int64_t bytes = width * element_size;
  const auto spread = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::byte* const to = static_cast<std::byte*>(rows) + row * bytes;
      if (ids[row] < 0) {
        std::memset(to, 0, static_cast<std::size_t>(bytes));
      } else {
        std::memcpy(to, static_cast<const std::byte*>(segments) + ids[row] * bytes,
                    static_cast<std::size_t>(bytes));
      }
    }
  };
  return workers.parallel_for(ids.size(), items_per_chunk(width), spread);
}

}  // namespace detail

template <std::derived_from<detail::SortedSegments> Def, class T>
struct Kernel<Def, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> x,
                    IndexView ids, Output<T> output) {
    using Combine = typename Def::Combine;
    const detail::SegmentElement<T> empty(std::is_same_v<Combine, detail::fn::Multiply> ? 1 : 0);
    Shape shape = x.shape();
    shape[0] = TFE_TRY(detail::count_sorted_segments(context, ids));
    const View<T> y = TFE_TRY(output.allocate(shape));
    return detail::reduce_segment_views<Combine>(context, {ids, shape[0], true}, empty,
                                                 std::derived_from<Def, detail::AveragesSegments>,
                                                 x, y);
  }
};

template <std::derived_from<detail::UnsortedSegments> Def, class T>
struct Kernel<Def, Cpu, T> {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<const T> x,
                    IndexView ids, View<T> y) {
    using Combine = typename Def::Combine;
    TFE_TRY(detail::check_unsorted_ids(context, ids, attrs.num_segments));
    return detail::reduce_segment_views<Combine>(context, {ids, attrs.num_segments, false},
                                                 detail::finite_identity<Combine, T>(), false, x,
                                                 y);
  }
};

template <class T>
struct Kernel<detail::SpreadSegments, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> segments,
                    IndexView ids, View<T> rows) {
    // Lent ids may have changed since the forward pass checked them.
    TFE_TRY(detail::check_unsorted_ids(context, ids, segments.shape()[0]));
    if (rows.size() == 0) return {};
    return detail::spread_rows(context, ids, rows.size() / ids.size(), sizeof(T), segments.data(),
                               rows.data());
  }
};

}  // namespace tfe

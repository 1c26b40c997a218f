// Segments are totalled by atomics, in double or int64 as on the CPU, and rounded at the end.

#include "tfe/cuda/calls/segments.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "picks.cuh"
#include "tfe/math/functors.hpp"

namespace tfe::detail::gpu {
namespace {

using SegmentKind = SegmentRule::Kind;
/// The bits of a total, as the atomics take them.
using TotalBits = unsigned long long;

template <class T>
using SegmentTotal = std::conditional_t<is_integer<T>, std::int64_t, double>;

template <class T>
T highest_finite() {
  if constexpr (is_short_float<T>) {
    const auto infinity = std::bit_cast<std::uint16_t>(T(std::numeric_limits<float>::infinity()));
    return std::bit_cast<T>(static_cast<std::uint16_t>(infinity - 1));
  } else {
    return std::numeric_limits<T>::max();
  }
}

/// What a segment without rows holds.
template <class T>
T empty_segment(SegmentRule rule) {
  if (rule.kind == SegmentKind::Product) return T(1);
  if (rule.is_sorted || rule.kind == SegmentKind::Sum) return T(0);
  if (rule.kind == SegmentKind::Minimum) return highest_finite<T>();
  return T(-highest_finite<T>() - (is_integer<T> ? 1 : 0));
}

template <class Total>
Total first_total(SegmentKind kind) {
  using Limits = std::numeric_limits<Total>;
  if (kind == SegmentKind::Maximum) return is_integer<Total> ? Limits::min() : -Limits::infinity();
  if (kind == SegmentKind::Minimum) return is_integer<Total> ? Limits::max() : Limits::infinity();
  return kind == SegmentKind::Product ? 1 : 0;
}

template <class Total>
__device__ Total combined_totals(SegmentKind kind, Total a, Total b) {
  switch (kind) {
    case SegmentKind::Product: return static_cast<Total>(fn::Multiply::apply(a, b));
    case SegmentKind::Maximum: return fn::Maximum::apply(a, b);
    case SegmentKind::Minimum: return fn::Minimum::apply(a, b);
    default: return static_cast<Total>(fn::Add::apply(a, b));
  }
}

template <class Total>
__device__ void join_total(SegmentKind kind, TotalBits* total, Total part) {
  if (kind == SegmentKind::Sum || kind == SegmentKind::Mean) {
    using Added = std::conditional_t<is_integer<Total>, TotalBits, double>;
    atomicAdd(reinterpret_cast<Added*>(total), static_cast<Added>(part));
    return;
  }
  for (TotalBits seen = *static_cast<volatile TotalBits*>(total);;) {
    const auto wanted =
        std::bit_cast<TotalBits>(combined_totals(kind, std::bit_cast<Total>(seen), part));
    if (wanted == seen) return;
    const TotalBits found = atomicCAS(total, seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}

struct SegmentWork {
  Picks picks;
  CountDivisor by_width;
  SegmentKind kind;
  /// How many rows of a column one thread takes. It joins those of one segment before any atomic.
  int run;
  std::int64_t tasks;
  TotalBits* totals;
  /// The rows in each segment; null if the result doesn't depend on them.
  unsigned long long* counts;
};

/// The counts, which start at zero, follow the totals.
__global__ void start_segments_kernel(TotalBits* totals, std::int64_t count, TotalBits first,
                                      std::int64_t with_counts) {
  for (std::int64_t i = thread_index(); i < with_counts; i += thread_count()) {
    totals[i] = i < count ? first : 0;
  }
}

template <class T>
__global__ void total_segments_kernel(SegmentWork work, const T* rows) {
  using Total = SegmentTotal<T>;
  const Picks& picks = work.picks;
  for (std::int64_t task = thread_index(); task < work.tasks; task += thread_count()) {
    const std::int64_t group = work.by_width.quotient(task);
    const std::int64_t column = task - group * picks.width;
    const std::int64_t first = group * work.run;
    const std::int64_t end = first + work.run < picks.count ? first + work.run : picks.count;
    std::int64_t open = -1;
    Total part = 0;
    unsigned long long members = 0;
    // The turn past the end closes the last part.
    TFE_DETAIL_KEEP_LOOP
    for (std::int64_t row = first; row <= end; ++row) {
      const Total value = row < end ? Total{widen(rows[row * picks.width + column])} : 0;
      const std::int64_t segment = row < end ? picked_entry(picks, row, column == 0) : -1;
      if (segment == open) {
        part = combined_totals(work.kind, part, value);
        ++members;
        continue;
      }
      if (open >= 0) {
        join_total(work.kind, work.totals + open * picks.width + column, part);
        if (column == 0 && work.counts != nullptr) atomicAdd(work.counts + open, members);
      }
      open = segment;
      part = value;
      members = 1;
    }
  }
}

template <class T>
__global__ void round_segments_kernel(SegmentWork work, T empty, T* segments) {
  using Total = SegmentTotal<T>;
  const std::int64_t count = work.picks.entries * work.picks.width;
  for (std::int64_t i = thread_index(); i < count; i += thread_count()) {
    auto total = std::bit_cast<Total>(work.totals[i]);
    const unsigned long long members =
        work.counts == nullptr ? 1 : work.counts[work.by_width.quotient(i)];
    if (work.kind == SegmentKind::Mean && members > 0) total /= static_cast<Total>(members);
    segments[i] = members == 0 ? empty : narrow<T>(static_cast<Computed<T>>(total));
  }
}

__global__ void survey_ids_kernel(Indices ids, std::int64_t count, IdSurvey* survey) {
  for (std::int64_t i = thread_index(); i < count; i += thread_count()) {
    const std::int64_t id = index_at(ids, i);
    if (i == 0) survey->first = id;
    if (i == count - 1) {
      survey->last = id;
    } else if (id > index_at(ids, i + 1)) {
      atomicMin(&survey->descent, static_cast<unsigned long long>(i));
    }
  }
}

}  // namespace

ErrorCode combine_segments(Queue& queue, const Picks& picks, SegmentRule rule, DType dtype,
                           const void* rows, void* segments) {
  const std::int64_t count = picks.entries * picks.width;
  if (count == 0) return check_picks(queue, picks);
  const bool is_counted = rule.kind != SegmentKind::Sum && rule.kind != SegmentKind::Product;
  const std::int64_t with_counts = count + (is_counted ? picks.entries : 0);
  auto* totals = queue.scratch<TotalBits>(with_counts);
  if (totals == nullptr) return out_of_memory;
  const bool multiplies = rule.kind == SegmentKind::Product;
  const int run = rule.is_sorted || multiplies ? 8 : 1;
  const SegmentWork work = {picks,
                            CountDivisor(picks.width),
                            rule.kind,
                            run,
                            ceil_div(picks.count, run) * picks.width,
                            totals,
                            is_counted ? totals + count : nullptr};
  // Of the threads that multiply one total at once, all but one must try again, so more threads
  // than totals would only slow each other.
  const std::int64_t threads = multiplies ? std::min(work.tasks, count) : work.tasks;
  return with_dtype<numbers>(dtype, [&]<class T>(std::type_identity<T>) {
    const auto first = std::bit_cast<TotalBits>(first_total<SegmentTotal<T>>(rule.kind));
    TFE_DETAIL_LAUNCHED(
        launch_each(queue, start_segments_kernel, with_counts, totals, count, first, with_counts));
    TFE_DETAIL_LAUNCHED(
        launch_each(queue, total_segments_kernel<T>, threads, work, static_cast<const T*>(rows)));
    return launch_each(queue, round_segments_kernel<T>, count, work, empty_segment<T>(rule),
                       static_cast<T*>(segments));
  });
}

ErrorCode survey_ids(Queue& queue, Indices ids, std::int64_t count, IdSurvey* survey) {
  TFE_DETAIL_LAUNCHED(cudaMemsetAsync(survey, 0xFF, sizeof(IdSurvey), queue.stream));
  return launch_each(queue, survey_ids_kernel, count, ids, count, survey);
}

}  // namespace tfe::detail::gpu

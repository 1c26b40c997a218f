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

/// How totals of one kind are held and combined. A maximum or minimum is held as a rank, of which
/// the higher wins, so that it takes one atomic however many threads compete.
template <class Total>
struct SegmentTotals {
  static constexpr TotalBits sign = TotalBits{1} << 63;

  __device__ bool is_ranked() const {
    return kind == SegmentKind::Maximum || kind == SegmentKind::Minimum;
  }

  TotalBits first() const {
    return std::bit_cast<TotalBits>(static_cast<Total>(kind == SegmentKind::Product ? 1 : 0));
  }

  __device__ TotalBits bits_of(Total value) const {
    const auto bits = std::bit_cast<TotalBits>(value);
    if (!is_ranked()) return bits;
    if constexpr (!is_integer<Total>) {
      if (math::is_nan(value)) return ~TotalBits{0};
    }
    const TotalBits rank = is_integer<Total> || bits < sign ? bits ^ sign : ~bits;
    return kind == SegmentKind::Maximum ? rank : ~rank;
  }

  __device__ Total value_of(TotalBits bits) const {
    if (!is_ranked()) return std::bit_cast<Total>(bits);
    const TotalBits rank = kind == SegmentKind::Maximum ? bits : ~bits;
    return std::bit_cast<Total>(is_integer<Total> || rank >= sign ? rank ^ sign : ~rank);
  }

  __device__ TotalBits combined(TotalBits a, TotalBits b) const {
    if (is_ranked()) return a < b ? b : a;
    const auto x = std::bit_cast<Total>(a);
    const auto y = std::bit_cast<Total>(b);
    return std::bit_cast<TotalBits>(static_cast<Total>(
        kind == SegmentKind::Product ? fn::Multiply::apply(x, y) : fn::Add::apply(x, y)));
  }

  __device__ void join(TotalBits* total, TotalBits part) const {
    if (is_ranked()) {
      atomicMax(total, part);
    } else if (kind != SegmentKind::Product) {
      using Added = std::conditional_t<is_integer<Total>, TotalBits, double>;
      atomicAdd(reinterpret_cast<Added*>(total), std::bit_cast<Added>(part));
    } else {
      for (TotalBits seen = *static_cast<volatile TotalBits*>(total);;) {
        const TotalBits wanted = combined(seen, part);
        const TotalBits found = wanted == seen ? seen : atomicCAS(total, seen, wanted);
        if (found == seen) return;
        seen = found;
      }
    }
  }

  SegmentKind kind;
};

/// For a multiprocessor: a few times what it holds at once.
constexpr std::int64_t segment_threads_each = 8192;

struct SegmentWork {
  Picks picks;
  CountDivisor by_width;
  SegmentKind kind;
  /// How many neighbouring rows of a column make a task.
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

/// What a thread has combined since it last met another segment or column.
struct SegmentPart {
  std::int64_t segment = -1;
  std::int64_t column = 0;
  TotalBits total = 0;
  unsigned long long members = 0;
};

template <class T>
__global__ void total_segments_kernel(SegmentWork work, const T* rows) {
  const SegmentTotals<SegmentTotal<T>> totals = {work.kind};
  const Picks& picks = work.picks;
  const auto hand_in = [&](const SegmentPart& part) {
    if (part.segment < 0) return;
    totals.join(work.totals + part.segment * picks.width + part.column, part.total);
    if (part.column == 0 && work.counts != nullptr) {
      atomicAdd(work.counts + part.segment, part.members);
    }
  };
  // A thread that stays in its column needs one atomic for all its tasks in a long segment.
  const std::int64_t in_whole_rows = work.by_width.quotient(thread_count()) * picks.width;
  const std::int64_t stride = in_whole_rows > 0 ? in_whole_rows : thread_count();
  if (thread_index() >= stride) return;
  SegmentPart part;
  for (std::int64_t task = thread_index(); task < work.tasks; task += stride) {
    const std::int64_t group = work.by_width.quotient(task);
    const std::int64_t column = task - group * picks.width;
    const std::int64_t first = group * work.run;
    const std::int64_t end = first + work.run < picks.count ? first + work.run : picks.count;
    TFE_DETAIL_DONT_UNROLL
    for (std::int64_t row = first; row < end; ++row) {
      const T element = rows[row * picks.width + column];
      const std::int64_t segment = picked_entry(picks, row, column == 0);
      const TotalBits value = totals.bits_of(widen(element));
      if (segment == part.segment && column == part.column) {
        part.total = totals.combined(part.total, value);
        ++part.members;
      } else {
        hand_in(part);
        part = {segment, column, value, 1};
      }
    }
  }
  hand_in(part);
}

template <class T>
__global__ void round_segments_kernel(SegmentWork work, T empty, T* segments) {
  using Total = SegmentTotal<T>;
  const std::int64_t count = work.picks.entries * work.picks.width;
  for (std::int64_t i = thread_index(); i < count; i += thread_count()) {
    Total total = SegmentTotals<Total>{work.kind}.value_of(work.totals[i]);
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
  const std::int64_t threads =
      std::min(work.tasks, multiplies ? count : queue.multiprocessors * segment_threads_each);
  return with_dtype<numbers>(dtype, [&]<class T>(std::type_identity<T>) {
    const TotalBits first = SegmentTotals<SegmentTotal<T>>{rule.kind}.first();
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

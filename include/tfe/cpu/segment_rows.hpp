#pragma once

// Checks segment ids, and finds each segment's rows.

#include <cstdint>
#include <utility>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/running_row.hpp"
#include "tfe/ops/segment_rules.hpp"

namespace tfe::detail {

/// How many segments sorted ids make.
[[gnu::noinline]] inline Result<std::int64_t> count_sorted_segments(const Workers& workers,
                                                                    IndexView ids) {
  if (ids.size() == 0) return 0;
  const std::int64_t last = ids[ids.size() - 1];
  TFE_TRY(check_segment_ends(ids[0], last));
  const auto check_order = [&](std::int64_t begin, std::int64_t end) -> Status {
    for (std::int64_t i = begin; i < end; ++i) {
      if (ids[i] > ids[i + 1]) return segment_id_out_of_order(ids[i + 1], i + 1, ids[i]);
    }
    return {};
  };
  TFE_TRY(workers.parallel_for(ids.size() - 1, light_grain, check_order));
  return last + 1;
}

[[gnu::noinline]] inline Status check_unsorted_ids(const Workers& workers, IndexView ids,
                                                   std::int64_t count) {
  const auto check = [&](std::int64_t begin, std::int64_t end) -> Status {
    for (std::int64_t i = begin; i < end; ++i) {
      if (ids[i] >= count) return segment_id_too_high(ids[i], i, count);
    }
    return {};
  };
  return workers.parallel_for(ids.size(), light_grain, check);
}

/// Ids that have been checked.
struct SegmentIds {
  IndexView ids;
  std::int64_t count;
  bool sorted;
};

/// The rows in order of segment, and within each in their own order.
class SegmentRows {
 public:
  [[gnu::noinline]] static Result<SegmentRows> find(const KernelContext& context,
                                                    const SegmentIds& segments) {
    const IndexView ids = segments.ids;
    SegmentRows found;
    found.starts_ = TFE_TRY(Scratch<std::int64_t>::allocate(segments.count + 1));
    std::int64_t* const starts = found.starts_.data();
    TFE_TRY(fill_elements(context, starts, segments.count + 1, std::int64_t{0}));
    TFE_TRY(for_each_row(context, 0, ids.size(), [&](std::int64_t row) {
      if (ids[row] >= 0) ++starts[ids[row] + 1];
    }));
    if (segments.sorted) {
      for (std::int64_t id = 0; id < segments.count; ++id) starts[id + 1] += starts[id];
      return found;
    }
    // Each segment's end begins as its start, and moves on as its rows are dealt.
    std::int64_t* const ends = starts + 1;
    for (std::int64_t id = 0, dealt = 0; id < segments.count; ++id) {
      dealt += std::exchange(ends[id], dealt);
    }
    found.rows_ = TFE_TRY(Scratch<std::int64_t>::allocate(ids.size()));
    TFE_TRY(for_each_row(context, 0, ids.size(), [&](std::int64_t row) {
      if (ids[row] >= 0) found.rows_[ends[ids[row]]++] = row;
    }));
    return found;
  }

  /// The place of a segment's first row, which is also the end of the segment before.
  [[nodiscard]] std::int64_t start(std::int64_t segment) const { return starts_[segment]; }

  [[nodiscard]] std::int64_t row_at(std::int64_t place) const {
    return rows_.data() != nullptr ? rows_[place] : place;
  }

 private:
  Scratch<std::int64_t> starts_;
  /// Null if the rows are in order already.
  Scratch<std::int64_t> rows_;
};

}  // namespace tfe::detail

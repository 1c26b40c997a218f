#pragma once

// Reducing the rows that share an id.

#include <cstdint>

#include "tfe/cuda/calls/picks.hpp"

namespace tfe::detail::gpu {

struct SegmentRule {
  enum class Kind : std::uint8_t { Sum, Mean, Product, Maximum, Minimum };
  Kind kind;
  /// If so, the maximum or minimum of no rows is zero, and not the end of the dtype's finite range.
  bool is_sorted;
};

/// For `numbers`. Each row goes into the segment that it picks from one table, in no fixed order.
ErrorCode combine_segments(Queue& queue, const Picks& picks, SegmentRule rule, DType dtype,
                           const void* rows, void* segments);

/// What the host must know of ids that should be sorted.
struct IdSurvey {
  static constexpr unsigned long long in_order = ~0ULL;
  std::int64_t first, last;
  /// The first position whose id is greater than the next.
  unsigned long long descent;
};

/// There is at least one id.
ErrorCode survey_ids(Queue& queue, Indices ids, std::int64_t count, IdSurvey* survey);

}  // namespace tfe::detail::gpu

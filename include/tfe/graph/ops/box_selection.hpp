#pragma once

// Greedy non-maximum suppression, hard or soft.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "tfe/graph/ops/node_arrays.hpp"

namespace tfe::detail::media {

/// A box from two opposite corners, in either order.
struct Box {
  explicit Box(const float* corners)
      : low{std::min(corners[0], corners[2]), std::min(corners[1], corners[3])},
        high{std::max(corners[0], corners[2]), std::max(corners[1], corners[3])},
        area((high[0] - low[0]) * (high[1] - low[1])) {}

  /// Intersection over union; 0 if either has no area.
  [[nodiscard]] float overlap(const Box& other) const {
    const float height = std::min(high[0], other.high[0]) - std::max(low[0], other.low[0]);
    const float width = std::min(high[1], other.high[1]) - std::max(low[1], other.low[1]);
    if (std::min(height, width) <= 0) return 0;
    const float common = height * width;
    return area > 0 && other.area > 0 ? common / (area + other.area - common) : 0;
  }

  std::array<float, 2> low;
  std::array<float, 2> high;
  float area;
};

struct Suppression {
  std::int64_t most = 0;
  float overlap_threshold = 0;
  float score_threshold = -std::numeric_limits<float>::infinity();
  /// If positive, an overlap lowers a score by a Gaussian, and the overlap threshold is unused.
  float sigma = 0;
};

struct Candidate {
  std::int64_t index;
  float score;
  /// How many of the chosen its score has been lowered by already.
  std::size_t compared = 0;
};

/// Chooses among `count` candidates, best first, and the earlier of equals. `describe(index)` gives
/// something with an `overlap` member. A heap spares sorting those that are never reached.
template <class Score, class Describe>
Result<std::vector<Candidate>> choose_candidates(Pace& pace, const Suppression& rule,
                                                 std::int64_t count, const Score& score,
                                                 const Describe& describe) {
  const auto worse = [](const Candidate& a, const Candidate& b) {
    return a.score < b.score || (a.score == b.score && a.index > b.index);
  };
  std::vector<Candidate> waiting;
  for (std::int64_t i = 0; i < count; ++i) {
    if (score(i) > rule.score_threshold) waiting.push_back({i, score(i)});
  }
  std::ranges::make_heap(waiting, worse);
  TFE_TRY(pace.after(count));
  const bool soft = rule.sigma > 0;
  const float decay = soft ? -0.5F / rule.sigma : 0;
  std::vector<Candidate> chosen;
  std::vector<decltype(describe(0))> regions;
  while (!waiting.empty() && std::ssize(chosen) < rule.most) {
    std::ranges::pop_heap(waiting, worse);
    Candidate next = waiting.back();
    waiting.pop_back();
    TFE_TRY(pace.after(static_cast<std::int64_t>(chosen.size() - next.compared)));
    const float before = next.score;
    const auto region = describe(next.index);
    bool alive = true;
    // Boxes that overlap tend to score alike, so the latest come first.
    for (std::size_t i = chosen.size(); alive && i-- > next.compared;) {
      const float overlap = region.overlap(regions[i]);
      if (soft && overlap != 0) next.score *= std::exp(decay * overlap * overlap);
      alive = soft ? next.score > rule.score_threshold : !(overlap > rule.overlap_threshold);
    }
    if (!alive) continue;
    next.compared = chosen.size();
    if (next.score == before) {
      chosen.push_back(next);
      regions.push_back(region);
    } else {
      waiting.push_back(next);
      std::ranges::push_heap(waiting, worse);
    }
  }
  return chosen;
}

}  // namespace tfe::detail::media

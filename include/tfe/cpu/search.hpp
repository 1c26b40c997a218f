#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/ordering.hpp"
#include "tfe/cpu/positions.hpp"
#include "tfe/ops/search.hpp"

namespace tfe {
namespace detail {

/// Counts each chunk's true elements first, so that chunks can then write side by side.
[[gnu::noinline]] inline Status list_true(const Workers& workers, const bool* mask,
                                          const Shape& shape, Output<std::int64_t> output) {
  const std::int64_t size = shape.num_elements();
  const std::int64_t chunks = divide_up(size, light_grain);
  const auto first_rows = TFE_TRY(Scratch<std::int64_t>::allocate(chunks + 1));
  TFE_TRY(workers.parallel_for(size, light_grain, [&](std::int64_t begin, std::int64_t end) {
    first_rows[begin / light_grain + 1] = std::count(mask + begin, mask + end, true);
  }));
  first_rows[0] = 0;
  for (std::int64_t chunk = 0; chunk < chunks; ++chunk) first_rows[chunk + 1] += first_rows[chunk];
  const int rank = shape.rank();
  const View<std::int64_t> rows = TFE_TRY(output.allocate({first_rows[chunks], rank}));
  return workers.parallel_for(size, light_grain, [&](std::int64_t begin, std::int64_t end) {
    std::int64_t* row = rows.data() + first_rows[begin / light_grain] * rank;
    for (std::int64_t i = begin; i < end; ++i) {
      if (!mask[i]) continue;
      std::int64_t rest = i;
      for (int axis = rank; axis-- > 0; rest /= shape[axis]) row[axis] = rest % shape[axis];
      row += rank;
    }
  });
}

/// Numbers the distinct values in order of appearance, fills `numbers` for each element and
/// `firsts` with where each value first appears, and returns how many there are.
[[gnu::noinline]] inline Result<std::int64_t> number_distinct(const KernelContext& context,
                                                              OrderKeys keys, AnyView numbers,
                                                              std::int64_t* firsts) {
  const std::int64_t size = numbers.size();
  const auto ranked = TFE_TRY(Scratch<Ranked>::allocate(size));
  keys.pick({0, 0, size}, ranked.data());
  TFE_TRY(sort_ranked(context, ranked.data(), size));
  // For each element, where its value first appears, and later that value's number.
  const auto leads = TFE_TRY(Scratch<std::int64_t>::allocate(size));
  for (std::int64_t i = 0, run = 0; i < size; ++i) {
    if (ranked[i].key != ranked[run].key || keys.is_nan(ranked[i].key)) run = i;
    leads[ranked[i].position] = ranked[run].position;
  }
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    if (leads[i] == i) {
      firsts[count] = i;
      leads[i] = count++;
    } else {
      leads[i] = leads[leads[i]];
    }
    store_position(numbers, i, leads[i]);
  }
  return count;
}

[[gnu::noinline]] inline Status find_bounds(const Workers& workers, OrderKeys sorted,
                                            std::int64_t length, OrderKeys values,
                                            bool passes_equals, AnyView bounds) {
  const std::int64_t per_row = bounds.shape()[1];
  const auto find = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::uint64_t sought = values[i];
      const std::int64_t row = i / per_row * length;
      std::int64_t low = 0;
      for (std::int64_t high = length; low < high;) {
        const std::int64_t middle = low + (high - low) / 2;
        const std::uint64_t key = sorted[row + middle];
        if (key < sought || (passes_equals && key == sought)) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      store_position(bounds, i, low);
    }
  };
  return workers.parallel_for(bounds.size(), search_grain, find);
}

/// The share of two boxes' union that they have in common; 0 if either has no area.
inline float intersection_over_union(const float* a, const float* b) {
  float area_a = 1;
  float area_b = 1;
  float common = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low_a, high_a] = std::minmax(a[axis], a[axis + 2]);
    const auto [low_b, high_b] = std::minmax(b[axis], b[axis + 2]);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
    common *= std::max(std::min(high_a, high_b) - std::max(low_a, low_b), 0.0F);
  }
  return area_a > 0 && area_b > 0 ? common / (area_a + area_b - common) : 0;
}

/// `candidates` are keyed best first. The chosen ones are gathered at their front.
[[gnu::noinline]] inline Status choose_boxes(const KernelContext& context,
                                             const NonMaxSuppressionOptions& options,
                                             const float* boxes, Ranked* candidates,
                                             std::int64_t count, Output<std::int32_t> output) {
  TFE_TRY(sort_ranked(context, candidates, count));
  std::int64_t chosen = 0;
  for (std::int64_t next = 0; next < count && chosen < options.max_output_size; ++next) {
    TFE_TRY(context.check_stop());
    const auto overlaps = [&](const Ranked& better) {
      return intersection_over_union(boxes + 4 * better.position,
                                     boxes + 4 * candidates[next].position) > options.iou_threshold;
    };
    if (std::none_of(candidates, candidates + chosen, overlaps))
      candidates[chosen++] = candidates[next];
  }
  const View<std::int32_t> positions = TFE_TRY(output.allocate({chosen}));
  for (std::int64_t i = 0; i < chosen; ++i)
    positions[i] = static_cast<std::int32_t>(candidates[i].position);
  return {};
}

}  // namespace detail

template <class T>
struct Kernel<ops::Where, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> x,
                    Output<std::int64_t> rows) {
    const auto mask = TFE_TRY(detail::Staged<bool, const T>::open(context, x));
    return detail::list_true(context, mask.data(), x.shape(), rows);
  }
};

template <class T>
struct Kernel<ops::Unique, Cpu, T> {
  static Status run(KernelContext& context, const ops::Unique::Attrs& /*attrs*/, View<const T> x,
                    Output<T> distinct, Output<void> numbers) {
    const auto firsts = TFE_TRY(detail::Scratch<std::int64_t>::allocate(x.size()));
    const AnyView each = TFE_TRY(numbers.allocate(x.shape()));
    const std::int64_t count =
        TFE_TRY(detail::number_distinct(context, detail::OrderKeys(x), each, firsts.data()));
    const View<T> values = TFE_TRY(distinct.allocate({count}));
    for (std::int64_t i = 0; i < count; ++i) values[i] = x[firsts[i]];
    return {};
  }
};

template <std::derived_from<detail::FindsBound> Def, class T>
struct Kernel<Def, Cpu, T> {
  static Status run(KernelContext& context, const typename Def::Attrs& /*attrs*/,
                    View<const T> sorted, View<const T> values, AnyView bounds) {
    return detail::find_bounds(context, detail::OrderKeys(sorted), sorted.shape()[1],
                               detail::OrderKeys(values), Def::passes_equals, bounds);
  }
};

template <class T>
struct Kernel<ops::NonMaxSuppressionV3, Cpu, T> {
  static Status run(KernelContext& context, const NonMaxSuppressionOptions& attrs,
                    View<const T> boxes, View<const T> scores, Output<std::int32_t> chosen) {
    const auto corners = TFE_TRY(detail::Staged<float, const T>::open(context, boxes));
    const auto candidates = TFE_TRY(detail::Scratch<detail::Ranked>::allocate(scores.size()));
    const detail::OrderKeys keys(scores);
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < scores.size(); ++i) {
      if (static_cast<float>(scores[i]) > attrs.score_threshold)
        candidates[count++] = {~keys[i], i};
    }
    return detail::choose_boxes(context, attrs, corners.data(), candidates.data(), count, chosen);
  }
};

}  // namespace tfe

#pragma once

// A ragged tensor is flat values and, for each ragged axis, where each of its rows starts.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tfe/graph/ops/node_arrays.hpp"

namespace tfe::detail::media {

inline Status check_splits(const Indices& splits, std::int64_t items) {
  if (splits.size == 0) return invalid_argument("row splits must not be empty");
  if (splits[0] != 0 || splits[splits.size - 1] != items) {
    return invalid_argument("row splits must run from 0 to {}, got {} to {}", items, splits[0],
                            splits[splits.size - 1]);
  }
  return check_sorted(splits, "row splits");
}

inline Status give_splits(NodeCall& call, const Indices& splits, DType dtype) {
  if (dtype == DType::Int64) return give(call, splits.tensor);
  if (dtype != DType::Int32 || splits[splits.size - 1] > largest_int32) {
    return invalid_argument("row splits of {} can't count {} values", dtype,
                            splits[splits.size - 1]);
  }
  const Array<std::int32_t> narrow = TFE_TRY(filled<std::int32_t>(call, splits.shape()));
  for (std::int64_t i = 0; i < splits.size; ++i) narrow[i] = static_cast<std::int32_t>(splits[i]);
  return give(call, narrow.tensor);
}

struct Ragged {
  /// `parts` are at least `least` vectors of splits, and then the values.
  static Result<Ragged> read(const NodeCall& call, std::span<const AnyTensor> parts,
                             std::size_t least) {
    if (parts.empty()) return invalid_argument("a ragged tensor's values are missing");
    Ragged ragged{{}, parts.back()};
    for (const AnyTensor& part : parts.first(parts.size() - 1)) {
      ragged.splits.push_back(TFE_TRY(integers(call, part, 1, "row splits")));
    }
    TFE_TRY(ragged.check(least));
    return ragged;
  }

  [[nodiscard]] Status check(std::size_t least) const {
    if (splits.size() < least || splits.size() >= Shape::max_rank) {
      return invalid_argument("it takes {} to {} ragged axes, got {}", least, Shape::max_rank - 1,
                              splits.size());
    }
    if (splits.empty()) return {};
    TFE_TRY(check_values());
    for (std::size_t level = 0; level < splits.size(); ++level) {
      TFE_TRY(check_splits(splits[level], rows(level + 1)));
    }
    return {};
  }

  /// That the values have rows. A resource's handle has no rank at all.
  [[nodiscard]] Status check_values() const {
    if (values.rank() >= 1) return {};
    return invalid_argument("a ragged tensor's values need an axis, got {} {}", values.dtype(),
                            values.shape());
  }

  /// Level 0 is the outermost, and the last is that of the values.
  [[nodiscard]] std::int64_t rows(std::size_t level) const {
    return level < splits.size() ? splits[level].size - 1 : values.shape()[0];
  }

  [[nodiscard]] Shape bounding_shape() const {
    Shape shape = {rows(0)};
    for (const Indices& level : splits) {
      std::int64_t longest = 0;
      for (std::int64_t i = 1; i < level.size; ++i)
        longest = std::max(longest, level[i] - level[i - 1]);
      shape.push_back(longest);
    }
    return joined(shape, axes_of(values.shape(), 1, values.rank()));
  }

  std::vector<Indices> splits;
  AnyTensor values;
};

}  // namespace tfe::detail::media

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tfe/graph/text/elements.hpp"

namespace tfe::detail::text {

/// Rows of any lengths, which become the parts of a sparse or a ragged output.
class Rows {
 public:
  Rows(const NodeCall& call, DType dtype) : call_(&call), values_(call, dtype) {}

  /// What is added to it joins the current row.
  Output& values() { return values_; }

  Status end_row() {
    if (splits_.size() >= Limits::bytes / sizeof splits_[0]) return too_large("the rows");
    longest_ = std::max(longest_, values_.size() - splits_.back());
    splits_.push_back(values_.size());
    return splits_.size() % 4096 == 0 ? call_->check_stop() : Status();
  }

  // Each of these gives the call its next output.

  Status finish_splits(DType dtype) const {
    TFE_TRY(check_dtype("the row splits", dtype, index_dtypes));
    Output output(*call_, dtype);
    for (const std::int64_t split : splits_) TFE_TRY(output.push_integer(split));
    return output.finish();
  }

  /// Unless it is `batched`, there is one row, and no axis for it.
  Status finish_indices(bool batched = true) const {
    Output output(*call_, DType::Int64);
    for (std::size_t row = 0; row + 1 < splits_.size(); ++row) {
      for (std::int64_t column = 0; column < splits_[row + 1] - splits_[row]; ++column) {
        if (batched) TFE_TRY(output.push_integer(static_cast<std::int64_t>(row)));
        TFE_TRY(output.push_integer(column));
      }
    }
    return output.finish({splits_.back(), batched ? 2 : 1});
  }

  Status finish_shape(bool batched = true) const {
    if (batched) return output_integers(*call_, {std::ssize(splits_) - 1, longest_});
    return output_integers(*call_, {longest_});
  }

  /// The indices, the values and the shape.
  Status finish_sparse() {
    TFE_TRY(finish_indices());
    TFE_TRY(values_.finish());
    return finish_shape();
  }

 private:
  const NodeCall* call_;
  Output values_;
  std::vector<std::int64_t> splits_ = {0};
  std::int64_t longest_ = 0;
};

}  // namespace tfe::detail::text

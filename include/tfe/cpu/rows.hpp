#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/cpu/strided.hpp"
#include "tfe/runtime/kernel.hpp"

namespace tfe::detail {

/// The rows along a tensor's last axis. A long row goes in blocks, which keeps its sums accurate
/// and lets a stop request cut it short.
class BlockedRows {
 public:
  BlockedRows(const KernelContext& context, const Shape& shape)
      : context_(&context),
        rows_(shape.num_elements(0, shape.rank() - 1)),
        length_(shape[shape.rank() - 1]) {}

  /// Calls `visit(begin, end)` for runs of rows that cover them all.
  template <class Visit>
  Status in_runs(const Visit& visit) const {
    TFE_TRY(context_->parallel_for(rows_, items_per_chunk(length_ + 16, light_grain / 2), visit));
    return length_ > block ? context_->check_stop() : Status();
  }

  /// Calls `visit(row, offset of the row)` for each row.
  template <class Visit>
  Status each(const Visit& visit) const {
    return in_runs([&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) visit(row, row * length_);
    });
  }

  /// Calls `step(begin, end)` for each block of one row.
  template <class Step>
  [[gnu::always_inline]] void in_blocks(Step step) const {
    for (std::int64_t begin = 0; begin < length_; begin += block) {
      if (begin > 0 && context_->stop_requested()) return;
      step(begin, std::min(begin + block, length_));
    }
  }

  /// How many elements ahead a pass over a row should prefetch.
  [[nodiscard]] std::int64_t lookahead() const { return std::max<std::int64_t>(length_, 512); }

  [[nodiscard]] std::int64_t length() const { return length_; }

 private:
  static constexpr std::int64_t block = 4096;

  const KernelContext* context_;
  std::int64_t rows_;
  std::int64_t length_;
};

}  // namespace tfe::detail

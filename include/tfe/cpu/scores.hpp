#pragma once

#include <cmath>
#include <cstdint>

#include "tfe/cpu/rows.hpp"
#include "tfe/ops/scores.hpp"

namespace tfe {

template <class T>
struct Kernel<ops::InTopKV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::InTopKV2::Attrs& attrs,
                    View<const T> predictions, IndexView targets, View<bool> y) {
    using Real = detail::Computed<T>;
    const detail::BlockedRows rows(context, predictions.shape());
    return rows.each([&](std::int64_t row, std::int64_t at) {
      const std::int64_t target = targets[row];
      y[row] = false;
      if (target < 0 || target >= rows.length()) return;
      const Real own = predictions[at + target];
      std::int64_t better = 0;
      bool finite = true;
      rows.in_blocks([&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = at + begin; i < at + end; ++i) {
          const Real other = predictions[i];
          better += other > own ? 1 : 0;
          finite &= std::isfinite(other);
        }
      });
      y[row] = finite && better < attrs.k;
    });
  }
};

}  // namespace tfe

#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/bincount.hpp"

namespace tfe {

template <class T>
struct Kernel<detail::FindBins, Cpu, T> {
  static Status run(KernelContext& context, const detail::FindBins::Attrs& attrs, IndexView values,
                    View<T> places) {
    const std::int64_t length = places.rank() == 2 ? places.shape()[1] : places.size();
    const auto find = [&](std::int64_t i, std::int64_t end) -> Status {
      for (std::int64_t row = i / length; i < end; ++row) {
        for (; i < std::min(end, (row + 1) * length); ++i) {
          const std::int64_t value = values[i];
          if (value < 0) {
            return invalid_argument("values must not be negative, got {} at position {}", value, i);
          }
          places[i] = value < attrs.size ? row * attrs.size + value : -1;
        }
      }
      return {};
    };
    return context.parallel_for(places.size(), detail::light_grain, find);
  }
};

}  // namespace tfe

#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/local_response.hpp"

namespace tfe {

template <class T>
struct Kernel<detail::SumNearbyChannels, Cpu, T> {
  static Status run(KernelContext& context, const detail::SumNearbyChannels::Attrs& attrs,
                    View<const T> x, View<T> y) {
    if (y.size() == 0) return {};
    const std::int64_t channels = y.shape()[3];
    const std::int64_t radius = std::min(attrs.radius, channels);
    // Each window is summed afresh: a running sum would keep the error of a large term that left.
    const auto add_up = [&](std::int64_t begin, std::int64_t end) {
      std::int64_t channel = begin % channels;
      for (std::int64_t i = begin; i < end; ++i) {
        const std::int64_t last = i + std::min(radius, channels - 1 - channel);
        T total = 0;
        for (std::int64_t at = i - std::min(radius, channel); at <= last; ++at) total += x[at];
        y[i] = total;
        if (++channel == channels) channel = 0;
      }
    };
    return context.parallel_for(y.size(), detail::items_per_chunk(2 * radius + 1), add_up);
  }
};

}  // namespace tfe

#pragma once

#include <cstdint>

#include "tfe/cpu/strided.hpp"
#include "tfe/math/progression.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/range_length.hpp"

namespace tfe {

template <class T>
struct Kernel<ops::Fill, Cpu, T> {
  static Status run(KernelContext& context, const ops::Fill::Attrs& /*attrs*/, View<const T> value,
                    View<T> y) {
    return detail::fill_elements(context, y.data(), y.size(), value[0]);
  }
};

template <class T>
struct Kernel<ops::Range, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> start,
                    View<const T> limit, View<const T> step, Output<T> y) {
    using Number = detail::Computed<T>;
    const std::int64_t length = TFE_TRY(detail::range_length<Number>(start[0], limit[0], step[0]));
    const View<T> out = TFE_TRY(y.allocate({length}));
    const auto values = detail::progression(start[0], step[0]);
    return context.parallel_for(length, detail::light_grain,
                                [&](std::int64_t begin, std::int64_t end) {
                                  for (std::int64_t i = begin; i < end; ++i)
                                    out[i] = static_cast<T>(values[i]);
                                });
  }
};

}  // namespace tfe

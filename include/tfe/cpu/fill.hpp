#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/fill.hpp"

namespace tfe {
namespace detail {

template <class T>
Result<std::int64_t> range_length(T start, T limit, T step) {
  const bool rises = step > 0;
  if (step == 0 || !(rises ? start <= limit : start >= limit)) {
    return invalid_argument("a step of {} doesn't lead from {} to {}", +step, +start, +limit);
  }
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  if constexpr (std::is_integral_v<T>) {
    // Unsigned, since the distance can exceed the signed range.
    const auto bits = [](T value) { return static_cast<std::uint64_t>(value); };
    const std::uint64_t distance = rises ? bits(limit) - bits(start) : bits(start) - bits(limit);
    const std::uint64_t stride = rises ? bits(step) : 0 - bits(step);
    const std::uint64_t length = distance / stride + (distance % stride != 0 ? 1 : 0);
    if (length <= most) return static_cast<std::int64_t>(length);
  } else {
    const T length = std::ceil(std::abs((limit - start) / step));
    if (length < static_cast<T>(most)) return static_cast<std::int64_t>(length);
  }
  return invalid_argument("the range from {} to {} by {} has too many elements", +start, +limit,
                          +step);
}

}  // namespace detail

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
    // Each element comes from its index, so no error builds up.
    using Exact = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
    const auto first = static_cast<Exact>(start[0]);
    const auto stride = static_cast<Exact>(step[0]);
    return context.parallel_for(
        length, detail::light_grain, [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t i = begin; i < end; ++i) {
            out[i] = static_cast<T>(i == 0 ? first : first + static_cast<Exact>(i) * stride);
          }
        });
  }
};

}  // namespace tfe

#pragma once

#include <cstdint>
#include <type_traits>

#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/reduce_loop.hpp"
#include "tfe/ops/reduce.hpp"

namespace tfe {
namespace detail {

template <class Combine, class T, class Wide>
struct ReduceKernel {
  static Status run(KernelContext& context, const ReduceOptions& attrs, View<const T> x,
                    View<T> y) {
    const auto compute = [&](const Wide* from, Wide* to) {
      return Reducer<Combine, Wide>::reduce(context, x.shape(), attrs.axes, from, to, y.size());
    };
    return compute_in<Wide>(context, compute, x, y);
  }
};

/// Sums and products of small integers wrap alike in any width, so they need no widening.
template <class T>
using Wrapped = typename std::conditional_t<is_integer<T>, std::make_unsigned<T>,
                                            std::type_identity<Computed<T>>>::type;

}  // namespace detail

template <class T>
struct Kernel<ops::Sum, Cpu, T> : detail::ReduceKernel<detail::fn::Add, T, detail::Wrapped<T>> {};
template <class T>
struct Kernel<ops::Prod, Cpu, T>
    : detail::ReduceKernel<detail::fn::Multiply, T, detail::Wrapped<T>> {};
template <class T>
struct Kernel<ops::Max, Cpu, T>
    : detail::ReduceKernel<detail::fn::Maximum, T, detail::Computed<T>> {};
template <class T>
struct Kernel<ops::Min, Cpu, T>
    : detail::ReduceKernel<detail::fn::Minimum, T, detail::Computed<T>> {};
template <class T>
struct Kernel<ops::All, Cpu, T> : detail::ReduceKernel<detail::fn::Minimum, T, T> {};
template <class T>
struct Kernel<ops::Any, Cpu, T> : detail::ReduceKernel<detail::fn::Maximum, T, T> {};

template <class T>
struct Kernel<ops::Mean, Cpu, T> {
  using Wide = std::conditional_t<detail::is_integer<T>, std::uint64_t, detail::Computed<T>>;

  static Status run(KernelContext& context, const ReduceOptions& attrs, View<const T> x,
                    View<T> y) {
    if (y.size() == 0) return {};
    const auto compute = [&](const Wide* from, Wide* to) -> Status {
      TFE_TRY(detail::Reducer<detail::fn::Add, Wide>::reduce(context, x.shape(), attrs.axes, from,
                                                             to, y.size()));
      const std::int64_t count = x.size() / y.size();
      return context.parallel_for(y.size(), detail::light_grain,
                                  [&](std::int64_t begin, std::int64_t end) {
                                    for (std::int64_t i = begin; i < end; ++i)
                                      to[i] = share(to[i], count);
                                  });
    };
    return detail::compute_in<Wide>(context, compute, x, y);
  }

 private:
  static Wide share(Wide total, std::int64_t count) {
    if constexpr (detail::is_integer<T>) {
      using Signed = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
      return count == 0
                 ? 0
                 : static_cast<Wide>(static_cast<Signed>(total) / static_cast<Signed>(count));
    } else {
      return total / static_cast<decltype(std::abs(total))>(count);
    }
  }
};

}  // namespace tfe

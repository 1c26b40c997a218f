#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/math/distributions.hpp"
#include "tfe/ops/dropout.hpp"

namespace tfe {
namespace detail {

/// `value` or zero, without the branch that a random choice would keep mispredicting.
template <class Real>
Real kept_if(bool keeps, Real value) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<Real>(std::bit_cast<Bits>(value) & (Bits{0} - Bits{keeps}));
}

}  // namespace detail

template <class T>
struct Kernel<ops::Dropout, Cpu, T> {
  static Status run(KernelContext& context, const ops::Dropout::Attrs& attrs, View<const T> x,
                    View<const std::int64_t> key, View<T> y) {
    using Real = detail::Computed<T>;
    constexpr auto per_block = static_cast<std::int64_t>(detail::RandomBlock{}.size());
    const detail::Philox generator(static_cast<std::uint64_t>(key[0]));
    const detail::DropoutRule<Real> rule(attrs.rate);
    const auto drop = [=, size = y.size()](std::int64_t begin, std::int64_t end) {
      for (std::int64_t block = begin; block < end; ++block) {
        const detail::RandomBlock bits = generator.block(static_cast<std::uint64_t>(block));
        const std::int64_t first = block * per_block;
        for (std::int64_t i = first; i < std::min(first + per_block, size); ++i) {
          const bool keeps = bits[static_cast<std::size_t>(i - first)] >= rule.threshold;
          y[i] = T(detail::kept_if(keeps, static_cast<Real>(x[i]) * rule.scale));
        }
      }
    };
    return context.parallel_for(detail::divide_up(y.size(), per_block), 1 << 11, drop);
  }
};

}  // namespace tfe

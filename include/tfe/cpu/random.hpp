#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tfe/ops/random_plan.hpp"

namespace tfe {
namespace detail {

/// Fills its output with the values that a distribution makes of successive random blocks.
template <class Def, class T>
struct RandomKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<T> y) {
    const auto distribution = TFE_TRY(distribution_for<T>(attrs.options));
    const Philox generator = generator_for(attrs.options);
    constexpr auto per_block = static_cast<std::int64_t>(Draws<T>{}.size());
    const auto fill = [=, size = y.size()](std::int64_t begin, std::int64_t end) {
      for (std::int64_t block = begin; block < end; ++block) {
        const auto draws = distribution(generator.block(static_cast<std::uint64_t>(block)));
        Draws<T> values;
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(draws[i]);
        std::copy_n(values.begin(), std::min(per_block, size - block * per_block),
                    &y[block * per_block]);
      }
    };
    return context.parallel_for(divide_up(y.size(), per_block), 1 << 10, fill);
  }
};

}  // namespace detail

template <class T>
struct Kernel<ops::StatelessRandomNormal, Cpu, T>
    : detail::RandomKernel<ops::StatelessRandomNormal, T> {};
template <class T>
struct Kernel<ops::StatelessRandomUniform, Cpu, T>
    : detail::RandomKernel<ops::StatelessRandomUniform, T> {};
template <class T>
struct Kernel<ops::StatelessRandomUniformInt, Cpu, T>
    : detail::RandomKernel<ops::StatelessRandomUniformInt, T> {};

}  // namespace tfe

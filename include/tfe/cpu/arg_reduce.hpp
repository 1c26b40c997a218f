#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cpu/positions.hpp"
#include "tfe/cpu/reduce_loop.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/math/functors.hpp"
#include "tfe/ops/arg_reduce.hpp"

namespace tfe {
namespace detail {

template <class Beats, class T>
struct ArgReduceKernel {
  static Status run(KernelContext& context, const ArgReduction::Attrs& attrs, View<const T> x,
                    AnyView y) {
    if (y.size() == 0) return {};
    const int axis = from_front(attrs.dimension, x.rank());
    const std::int64_t length = x.shape()[axis];
    const std::int64_t inner = x.shape().num_elements(axis + 1, x.rank());
    const std::int64_t strips = divide_up(inner, strip);
    const auto search = [&](std::int64_t begin, std::int64_t end) -> Status {
      std::array<std::int64_t, strip> positions;
      for (std::int64_t task = begin; task < end; ++task) {
        const std::int64_t slab = task / strips;
        const std::int64_t column = task % strips * strip;
        const std::int64_t width = std::min(strip, inner - column);
        const T* columns = x.data() + slab * length * inner + column;
        TFE_TRY(inner == 1 ? find<true>(context, columns, length, 1, 1, positions.data())
                           : find<false>(context, columns, length, inner, width, positions.data()));
        for (std::int64_t i = 0; i < width; ++i) {
          store_position(y, slab * inner + column + i, positions[static_cast<std::size_t>(i)]);
        }
      }
      return {};
    };
    return context.parallel_for(y.size() / inner * strips,
                                items_per_chunk(length * std::min(strip, inner)), search);
  }

 private:
  static constexpr std::int64_t strip = 64;

  template <bool OneColumn>
  static Status find(const KernelContext& context, const T* x, std::int64_t length,
                     std::int64_t stride, std::int64_t width, std::int64_t* positions) {
    if constexpr (OneColumn && std::is_floating_point_v<T>) {
      if (length >= 2 * Simd<T>::lanes) return find_in_blocks(context, x, length, *positions);
    }
    std::array<Computed<T>, OneColumn ? 1 : strip> best;
    const std::size_t columns = OneColumn ? 1 : static_cast<std::size_t>(width);
    std::copy_n(x, columns, best.begin());
    std::fill_n(positions, columns, 0);
    for (std::int64_t row = 1; row < length; ++row) {
      if (row % 16384 == 0) TFE_TRY(context.check_stop());
      for (std::size_t column = 0; column < columns; ++column) {
        const Computed<T> value = (x + row * stride)[column];
        if (Beats::apply(value, best[column]) ||
            (math::is_nan(value) && !math::is_nan(best[column]))) {
          best[column] = value;
          positions[column] = row;
        }
      }
    }
    return {};
  }

  /// Finds the block with the best value first, and then that value within the block.
  static Status find_in_blocks(const KernelContext& context, const T* x, std::int64_t length,
                               std::int64_t& position) {
    using S = Simd<T>;
    constexpr std::int64_t block = 256;
    T best = x[0];
    position = 0;
    for (std::int64_t begin = 0; begin < length && !math::is_nan(best); begin += block) {
      if (begin % light_grain == light_grain - block) TFE_TRY(context.check_stop());
      const T value =
          extreme<std::is_same_v<Beats, fn::Greater>>(x + begin, std::min(block, length - begin));
      if (Beats::apply(value, best) || math::is_nan(value)) {
        best = value;
        position = begin;
      }
    }
    const auto is_best = [best](auto value) {
      return value == decltype(value)(best) || math::is_nan(value);
    };
    while (position + S::lanes <= length && xsimd::none(is_best(S::load(x + position)))) {
      position += S::lanes;
    }
    while (position + 1 < length && !is_best(x[position])) ++position;
    return {};
  }
};

}  // namespace detail

template <class T>
struct Kernel<ops::ArgMax, Cpu, T> : detail::ArgReduceKernel<detail::fn::Greater, T> {};
template <class T>
struct Kernel<ops::ArgMin, Cpu, T> : detail::ArgReduceKernel<detail::fn::Less, T> {};

}  // namespace tfe

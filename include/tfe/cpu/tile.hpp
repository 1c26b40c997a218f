#pragma once

#include <cstdint>

#include "tfe/cpu/slice.hpp"
#include "tfe/ops/tile.hpp"

namespace tfe {

template <class T>
struct Kernel<ops::Tile, Cpu, T> {
  static Status run(KernelContext& context, const ops::Tile::Attrs& attrs, View<const T> x,
                    Output<T> y) {
    return detail::read_walk(context, detail::tiled_walk(x.shape(), attrs.multiples), 0, x, y);
  }
};

template <class T>
struct Kernel<ops::ReverseV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::ReverseV2::Attrs& attrs, View<const T> x,
                    Output<T> y) {
    std::int64_t offset = 0;
    const detail::Walk walk = detail::reversed_walk(x.shape(), attrs.axes, offset);
    return detail::read_walk(context, walk, offset, x, y);
  }
};

}  // namespace tfe

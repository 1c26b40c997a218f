#pragma once

#include <cstdint>

#include "tfe/cpu/slice.hpp"
#include "tfe/ops/tile.hpp"

namespace tfe {
namespace detail {

inline Walk tiled_walk(const Shape& x, const Ints& multiples) {
  Walk walk;
  // The multiples of an empty tensor may be too large to multiply.
  if (x.num_elements() == 0 || Shape(multiples).num_elements() == 0) return walk;
  for (int axis = 0; axis < x.rank(); ++axis) {
    walk.nest(multiples[axis], 0);
    walk.nest(x[axis], x.num_elements(axis + 1, x.rank()));
  }
  return walk;
}

/// Visits `x` backwards along `axes`, and adds to `offset` where that starts.
inline Walk reversed_walk(const Shape& x, const Ints& axes, std::int64_t& offset) {
  Walk walk;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t stride = x.num_elements(axis + 1, x.rank());
    bool reversed = false;
    for (const std::int64_t named : axes) reversed |= from_front(named, x.rank()) == axis;
    walk.nest(x[axis], reversed ? -stride : stride);
    if (reversed) offset += (x[axis] - 1) * stride;
  }
  return walk;
}

}  // namespace detail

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

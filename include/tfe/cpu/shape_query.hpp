#pragma once

#include <cstdint>

#include "tfe/cpu/positions.hpp"
#include "tfe/ops/shape_query.hpp"

namespace tfe {

template <class T>
struct Kernel<ops::ShapeOf, Cpu, T> {
  static Status run(KernelContext& /*context*/, const ops::ShapeOf::Attrs& /*attrs*/,
                    View<const T> x, AnyView sizes) {
    for (int axis = 0; axis < x.rank(); ++axis)
      detail::store_position(sizes, axis, x.shape()[axis]);
    return {};
  }
};

template <class T>
struct Kernel<ops::Size, Cpu, T> {
  static Status run(KernelContext& /*context*/, const ops::Size::Attrs& /*attrs*/, View<const T> x,
                    AnyView count) {
    detail::store_position(count, 0, x.size());
    return {};
  }
};

template <class T>
struct Kernel<ops::Rank, Cpu, T> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, View<const T> x,
                    View<std::int32_t> rank) {
    rank[0] = x.rank();
    return {};
  }
};

}  // namespace tfe

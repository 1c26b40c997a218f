#pragma once

#include <cstdint>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/slice.hpp"
#include "tfe/ops/strided_slice.hpp"

namespace tfe {
namespace detail {

/// The elements of an array that a strided slice selects.
struct SlicePath {
  /// The shape rule must have passed.
  [[gnu::noinline]] SlicePath(const StridedSliceAttrs& attrs, const Shape& whole) {
    SliceRegion region;
    shape = *region.select(attrs, whole);
    if (shape.num_elements() == 0) return;
    offset = corner_offset(whole, region.starts, 1);
    for (int axis = 0; axis < whole.rank(); ++axis) {
      walk.nest(region.counts[axis],
                region.steps[axis] * whole.num_elements(axis + 1, whole.rank()));
    }
  }

  /// Writes a dense array of `shape` over them.
  template <class T>
  Status write(const Workers& workers, const T* from, T* whole) const {
    return scatter_walk<sizeof(T)>(workers, walk, shape.num_elements(), from, whole + offset);
  }

  Shape shape;
  Walk walk;
  std::int64_t offset = 0;
};

}  // namespace detail

template <class T>
struct Kernel<ops::StridedSlice, Cpu, T> {
  static Status run(KernelContext& context, const ops::StridedSlice::Attrs& attrs, View<const T> x,
                    Output<T> y) {
    const detail::SlicePath path(attrs, x.shape());
    return detail::read_walk(context, path.walk, path.offset, x, y);
  }
};

template <class T>
struct Kernel<ops::StridedSliceGrad, Cpu, T> {
  static Status run(KernelContext& context, const ops::StridedSliceGrad::Attrs& attrs,
                    View<const T> dy, View<T> dx) {
    TFE_TRY(detail::fill_elements(context, dx.data(), dx.size(), T(0)));
    return detail::SlicePath(attrs.slice, dx.shape()).write(context, dy.data(), dx.data());
  }
};

template <class T>
struct Kernel<ops::TensorStridedSliceUpdate, Cpu, T> {
  static Status run(KernelContext& context, const ops::TensorStridedSliceUpdate::Attrs& attrs,
                    View<const T> x, View<const T> value, View<T> y) {
    TFE_TRY(detail::copy_dense<sizeof(T)>(context, x.size(), x.data(), y.data()));
    const detail::SlicePath path(attrs, x.shape());
    const std::int64_t count = path.shape.num_elements();
    if (count == 0 || count == value.size()) return path.write(context, value.data(), y.data());
    const auto repeated = TFE_TRY(detail::Scratch<T>::allocate(count));
    TFE_TRY(detail::gather_walk<sizeof(T)>(context,
                                           detail::broadcast_walk(value.shape(), path.shape), count,
                                           value.data(), repeated.data()));
    return path.write<T>(context, repeated.data(), y.data());
  }
};

}  // namespace tfe

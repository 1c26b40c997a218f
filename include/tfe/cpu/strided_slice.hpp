#pragma once

#include <cstdint>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/slice.hpp"
#include "tfe/ops/strided_slice.hpp"

namespace tfe {
namespace detail {

/// Writes a dense array of the path's shape over the elements that it selects.
template <class T>
Status write_path(const Workers& workers, const SlicePath& path, const T* from, T* whole) {
  return scatter_walk<sizeof(T)>(workers, path.walk, path.shape.num_elements(), from,
                                 whole + path.offset);
}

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
    return detail::write_path(context, detail::SlicePath(attrs.slice, dx.shape()), dy.data(),
                              dx.data());
  }
};

template <class T>
struct Kernel<ops::TensorStridedSliceUpdate, Cpu, T> {
  static Status run(KernelContext& context, const ops::TensorStridedSliceUpdate::Attrs& attrs,
                    View<const T> x, View<const T> value, View<T> y) {
    TFE_TRY(detail::copy_dense<sizeof(T)>(context, x.size(), x.data(), y.data()));
    const detail::SlicePath path(attrs, x.shape());
    const std::int64_t count = path.shape.num_elements();
    if (count == 0 || count == value.size()) {
      return detail::write_path(context, path, value.data(), y.data());
    }
    const auto repeated = TFE_TRY(detail::Scratch<T>::allocate(count));
    TFE_TRY(detail::gather_walk<sizeof(T)>(context,
                                           detail::broadcast_walk(value.shape(), path.shape), count,
                                           value.data(), repeated.data()));
    return detail::write_path<T>(context, path, repeated.data(), y.data());
  }
};

}  // namespace tfe

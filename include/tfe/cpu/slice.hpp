#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/slice.hpp"

namespace tfe {
namespace detail {

/// The flat position of the corner whose coordinates are every `step`th entry of `corner`.
inline std::int64_t corner_offset(const Shape& shape, const Ints& corner, int step) {
  std::int64_t offset = 0;
  for (int axis = 0; axis < shape.rank(); ++axis)
    offset = offset * shape[axis] + corner[axis * step];
  return offset;
}

}  // namespace detail

template <class T>
struct Kernel<ops::Slice, Cpu, T> {
  static Status run(KernelContext& context, const ops::Slice::Attrs& attrs, View<const T> x,
                    Output<T> y) {
    if (y.shape().num_elements() == 0) return y.share(x.tensor(), y.shape());
    const detail::Walk walk = detail::box_walk(y.shape(), x.shape());
    const std::int64_t offset = detail::corner_offset(x.shape(), attrs.begin, 1);
    if (walk.is_dense()) return y.share(x.tensor(), y.shape(), offset);
    const View<T> out = TFE_TRY(y.allocate(y.shape()));
    return detail::gather_walk<sizeof(T)>(context, walk, out.size(), x.data() + offset, out.data());
  }
};

template <class T>
struct Kernel<ops::Pad, Cpu, T> {
  static Status run(KernelContext& context, const ops::Pad::Attrs& attrs, View<const T> x,
                    View<T> y) {
    TFE_TRY(detail::fill_elements(context, y.data(), y.size(), T(0)));
    if (x.size() == 0) return {};
    return detail::scatter_walk<sizeof(T)>(
        context, detail::box_walk(x.shape(), y.shape()), x.size(), x.data(),
        y.data() + detail::corner_offset(y.shape(), attrs.paddings, 2));
  }
};

template <class T>
struct Kernel<ops::ConcatV2, Cpu, T> {
  static Status run(KernelContext& context, const ConcatOptions& attrs,
                    std::span<const View<const T>> parts, View<T> y) {
    const int axis = detail::from_front(attrs.axis, y.rank());
    std::int64_t offset = 0;
    for (const View<const T>& part : parts) {
      if (part.size() == 0) continue;
      TFE_TRY(context.check_stop());
      TFE_TRY(detail::scatter_walk<sizeof(T)>(context, detail::box_walk(part.shape(), y.shape()),
                                              part.size(), part.data(), y.data() + offset));
      offset += part.shape().num_elements(axis, y.rank());
    }
    return {};
  }
};

}  // namespace tfe

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/slice.hpp"

namespace tfe {
namespace detail {

/// Makes `y` the elements along a walk over `x` from `offset`, in `x`'s buffer if they are
/// adjacent.
template <class T>
Status read_walk(const Workers& workers, const Walk& walk, std::int64_t offset, View<const T> x,
                 Output<T> y) {
  if (y.shape().num_elements() == 0) return y.share(x.tensor(), y.shape());
  if (walk.is_dense()) return y.share(x.tensor(), y.shape(), offset);
  const View<T> out = TFE_TRY(y.allocate(y.shape()));
  return gather_walk<sizeof(T)>(workers, walk, out.size(), x.data() + offset, out.data());
}

template <class T>
Status pad_with(const Workers& workers, const Ints& paddings, View<const T> x, T value, View<T> y) {
  TFE_TRY(fill_elements(workers, y.data(), y.size(), value));
  if (x.size() == 0) return {};
  return scatter_walk<sizeof(T)>(workers, box_walk(x.shape(), y.shape()), x.size(), x.data(),
                                 y.data() + corner_offset(y.shape(), paddings, 2));
}

template <class T>
Status join_along(const KernelContext& context, std::int64_t axis,
                  std::span<const View<const T>> parts, View<T> y) {
  ColumnBands bands(y.shape(), axis);
  for (const View<const T>& part : parts) {
    TFE_TRY(context.check_stop());
    T* const to = y.data() + bands.offset();
    TFE_TRY(
        scatter_walk<sizeof(T)>(context, bands.take(part.size()), part.size(), part.data(), to));
  }
  return {};
}

}  // namespace detail

template <class T>
struct Kernel<ops::Slice, Cpu, T> {
  static Status run(KernelContext& context, const ops::Slice::Attrs& attrs, View<const T> x,
                    Output<T> y) {
    if (y.shape().num_elements() == 0) return y.share(x.tensor(), y.shape());
    return detail::read_walk(context, detail::box_walk(y.shape(), x.shape()),
                             detail::corner_offset(x.shape(), attrs.begin, 1), x, y);
  }
};

template <class T>
struct Kernel<ops::Pad, Cpu, T> {
  static Status run(KernelContext& context, const ops::Pad::Attrs& attrs, View<const T> x,
                    View<T> y) {
    return detail::pad_with(context, attrs.paddings, x, T(0), y);
  }
};

template <class T>
struct Kernel<ops::ConcatV2, Cpu, T> {
  static Status run(KernelContext& context, const ConcatOptions& attrs,
                    std::span<const View<const T>> parts, View<T> y) {
    return detail::join_along(context, attrs.axis, parts, y);
  }
};

}  // namespace tfe

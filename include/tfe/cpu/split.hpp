#pragma once

#include <concepts>
#include <cstdint>
#include <span>

#include "tfe/cpu/slice.hpp"
#include "tfe/ops/split.hpp"

namespace tfe {
namespace detail {

template <class T>
Status cut_into(const KernelContext& context, std::int64_t axis, View<const T> x,
                std::span<const Output<T>> parts) {
  ColumnBands bands(x.shape(), axis);
  for (const Output<T>& part : parts) {
    TFE_TRY(context.check_stop());
    const std::int64_t offset = bands.offset();
    TFE_TRY(read_walk(context, bands.take(part.shape().num_elements()), offset, x, part));
  }
  return {};
}

}  // namespace detail

template <std::derived_from<detail::Cuts> Def, class T>
struct Kernel<Def, Cpu, T> {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<const T> x,
                    std::span<const Output<T>> parts) {
    return detail::cut_into(context, attrs.axis, x, parts);
  }
};

template <class T>
struct Kernel<ops::Pack, Cpu, T> {
  static Status run(KernelContext& context, const StackOptions& attrs,
                    std::span<const View<const T>> parts, View<T> y) {
    return detail::join_along(context, attrs.axis, parts, y);
  }
};

}  // namespace tfe

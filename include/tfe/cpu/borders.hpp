#pragma once

#include "tfe/cpu/slice.hpp"
#include "tfe/ops/borders.hpp"

namespace tfe {

template <class T>
struct Kernel<ops::PadV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::PadV2::Attrs& attrs, View<const T> x,
                    View<const T> value, View<T> y) {
    return detail::pad_with(context, attrs.paddings, x, value[0], y);
  }
};

}  // namespace tfe

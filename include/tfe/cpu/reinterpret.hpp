#pragma once

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/reinterpret.hpp"

namespace tfe {

// It copies, since the input need not be aligned for a wider type.
template <class T>
struct Kernel<detail::CopyBits, Cpu, T> {
  static Status run(KernelContext& context, const detail::CopyBits::Attrs& attrs, View<const T> x,
                    AnyView y) {
    if (attrs.from != dtype_of<T>) {
      return invalid_argument("the input must be {}, got {}", attrs.from, dtype_of<T>);
    }
    return detail::copy_dense<sizeof(T)>(context, x.size(), x.data(),
                                         detail::data_of(y.tensor())->data);
  }
};

}  // namespace tfe

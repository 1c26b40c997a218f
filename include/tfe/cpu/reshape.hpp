#pragma once

#include "tfe/cpu/strided.hpp"
#include "tfe/cpu/transpose_loop.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {

template <class T>
struct Kernel<ops::Transpose, Cpu, T> {
  static Status run(KernelContext& context, const ops::Transpose::Attrs& attrs, View<const T> x,
                    Output<T> y) {
    const detail::Walk walk = detail::permuted_walk(x.shape(), attrs.perm);
    if (walk.is_dense()) return y.share(x.tensor(), y.shape());
    return detail::transpose_elements<sizeof(T)>(context, walk, x.size(), x.data(),
                                                 TFE_TRY(y.allocate(y.shape())).data());
  }
};

template <class T>
struct Kernel<ops::BroadcastTo, Cpu, T> {
  static Status run(KernelContext& context, const ops::BroadcastTo::Attrs& /*attrs*/,
                    View<const T> x, Output<T> y) {
    if (x.size() == y.shape().num_elements()) return y.share(x.tensor(), y.shape());
    const View<T> out = TFE_TRY(y.allocate(y.shape()));
    return detail::gather_walk<sizeof(T)>(context, detail::broadcast_walk(x.shape(), out.shape()),
                                          out.size(), x.data(), out.data());
  }
};

}  // namespace tfe

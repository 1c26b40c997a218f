#pragma once

#include "tfe/cpu/channels_last.hpp"
#include "tfe/cpu/conv/pool.hpp"
#include "tfe/ops/pool.hpp"

namespace tfe {
namespace detail {

/// Runs `loop(workers, geometry, data...)` for a pool over images of shape `input`.
template <class T, class Loop, class... Views>
Status run_pool(const Workers& workers, const Pooling::Attrs& attrs, const Shape& input, Loop loop,
                View<Views>... views) {
  const WindowGeometry geometry = TFE_TRY(Pooling::geometry(attrs, input));
  return compute_channels_last<Computed<T>>(
      workers, [&](auto... data) { return loop(workers, geometry, data...); },
      Images<Views>{views, attrs.data_format}...);
}

}  // namespace detail

template <class T>
struct Kernel<ops::MaxPool, Cpu, T> {
  static Status run(KernelContext& context, const ops::MaxPool::Attrs& attrs, View<const T> x,
                    View<T> y) {
    return detail::run_pool<T>(context, attrs, x.shape(), &detail::max_pool<detail::Computed<T>>, x,
                               y);
  }
};

template <class T>
struct Kernel<ops::MaxPoolGrad, Cpu, T> {
  static Status run(KernelContext& context, const ops::MaxPool::Attrs& attrs, View<const T> x,
                    View<const T> /*y*/, View<const T> dy, View<T> dx) {
    return detail::run_pool<T>(context, attrs, x.shape(),
                               &detail::max_pool_backprop<detail::Computed<T>>, x, dy, dx);
  }
};

template <class T>
struct Kernel<ops::MaxPoolGradGrad, Cpu, T> {
  static Status run(KernelContext& context, const ops::MaxPool::Attrs& attrs, View<const T> x,
                    View<const T> /*y*/, View<const T> ddx, View<T> ddy) {
    return detail::run_pool<T>(context, attrs, x.shape(),
                               &detail::max_pool_backprop_backprop<detail::Computed<T>>, x, ddx,
                               ddy);
  }
};

template <class T>
struct Kernel<ops::AvgPool, Cpu, T> {
  static Status run(KernelContext& context, const ops::AvgPool::Attrs& attrs, View<const T> x,
                    View<T> y) {
    return detail::run_pool<T>(context, attrs, x.shape(), &detail::avg_pool<detail::Computed<T>>, x,
                               y);
  }
};

template <class T>
struct Kernel<ops::AvgPoolGrad, Cpu, T> {
  static Status run(KernelContext& context, const ops::AvgPoolGrad::Attrs& attrs, View<const T> dy,
                    View<T> dx) {
    return detail::run_pool<T>(context, attrs.pool, dx.shape(),
                               &detail::avg_pool_backprop<detail::Computed<T>>, dy, dx);
  }
};

}  // namespace tfe

#pragma once

// Convolutions and pools on a GPU.

#include <atomic>
#include <cstdint>

#include "tfe/cuda/launch.hpp"
#include "tfe/ops/conv.hpp"
#include "tfe/ops/conv3d.hpp"
#include "tfe/ops/pool.hpp"

namespace tfe {
namespace detail::gpu {

/// The most elements of a tensor in one call of cuDNN. Tests lower it to see batches split.
TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<std::int64_t> cudnn_element_limit = INT32_MAX;

/// Which of a convolution's three tensors is computed from the other two.
enum class ConvResult : std::uint8_t { Output, Input, Filter };

/// A gradient stands in the place of the tensor that it is for.
Status run_convolution(KernelContext& context, ConvResult result, const ops::Conv2D::Attrs& attrs,
                       const AnyTensor& x, const AnyTensor& filter, const AnyTensor& y);
Status run_convolution(KernelContext& context, ConvResult result, const ops::Conv3D::Attrs& attrs,
                       const AnyTensor& x, const AnyTensor& filter, const AnyTensor& y);

Status run_max_pool(KernelContext& context, const Pooling::Attrs& attrs, const AnyTensor& x,
                    const AnyTensor& y);
Status run_max_pool_grad(KernelContext& context, const Pooling::Attrs& attrs, const AnyTensor& x,
                         const AnyTensor& dy, const AnyTensor& dx);
Status run_max_pool_grad_grad(KernelContext& context, const Pooling::Attrs& attrs,
                              const AnyTensor& x, const AnyTensor& ddx, const AnyTensor& ddy);
Status run_avg_pool(KernelContext& context, const Pooling::Attrs& attrs, const AnyTensor& x,
                    const AnyTensor& y);
Status run_avg_pool_grad(KernelContext& context, const Pooling::Attrs& attrs, const AnyTensor& dy,
                         const AnyTensor& dx);

template <class Def, class T>
struct ConvForwardKernel : BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<const T> x,
                    View<const T> filter, View<T> y) {
    return run_convolution(context, ConvResult::Output, attrs, x.tensor(), filter.tensor(),
                           y.tensor());
  }
};

template <class Def, class T>
struct ConvInputKernel : BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<const T> filter,
                    View<const T> dy, View<T> dx) {
    return run_convolution(context, ConvResult::Input, attrs.conv, dx.tensor(), filter.tensor(),
                           dy.tensor());
  }
};

template <class Def, class T>
struct ConvFilterKernel : BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<const T> x,
                    View<const T> dy, View<T> d_filter) {
    return run_convolution(context, ConvResult::Filter, attrs.conv, x.tensor(), d_filter.tensor(),
                           dy.tensor());
  }
};

}  // namespace detail::gpu

template <detail::gpu::Floating T>
struct Kernel<ops::Conv2D, Cuda, T> : detail::gpu::ConvForwardKernel<ops::Conv2D, T> {};
template <detail::gpu::Floating T>
struct Kernel<ops::Conv2DBackpropInput, Cuda, T>
    : detail::gpu::ConvInputKernel<ops::Conv2DBackpropInput, T> {};
template <detail::gpu::Floating T>
struct Kernel<ops::Conv2DBackpropFilter, Cuda, T>
    : detail::gpu::ConvFilterKernel<ops::Conv2DBackpropFilter, T> {};
template <detail::gpu::Floating T>
struct Kernel<ops::Conv3D, Cuda, T> : detail::gpu::ConvForwardKernel<ops::Conv3D, T> {};
template <detail::gpu::Floating T>
struct Kernel<ops::Conv3DBackpropInputV2, Cuda, T>
    : detail::gpu::ConvInputKernel<ops::Conv3DBackpropInputV2, T> {};
template <detail::gpu::Floating T>
struct Kernel<ops::Conv3DBackpropFilterV2, Cuda, T>
    : detail::gpu::ConvFilterKernel<ops::Conv3DBackpropFilterV2, T> {};

template <detail::gpu::Number T>
struct Kernel<ops::MaxPool, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::MaxPool::Attrs& attrs, View<const T> x,
                    View<T> y) {
    return detail::gpu::run_max_pool(context, attrs, x.tensor(), y.tensor());
  }
};

template <detail::gpu::Number T>
struct Kernel<ops::MaxPoolGrad, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::MaxPool::Attrs& attrs, View<const T> x,
                    View<const T> /*y*/, View<const T> dy, View<T> dx) {
    return detail::gpu::run_max_pool_grad(context, attrs, x.tensor(), dy.tensor(), dx.tensor());
  }
};

template <detail::gpu::Number T>
struct Kernel<ops::MaxPoolGradGrad, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::MaxPool::Attrs& attrs, View<const T> x,
                    View<const T> /*y*/, View<const T> ddx, View<T> ddy) {
    return detail::gpu::run_max_pool_grad_grad(context, attrs, x.tensor(), ddx.tensor(),
                                               ddy.tensor());
  }
};

template <detail::gpu::Floating T>
struct Kernel<ops::AvgPool, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::AvgPool::Attrs& attrs, View<const T> x,
                    View<T> y) {
    return detail::gpu::run_avg_pool(context, attrs, x.tensor(), y.tensor());
  }
};

template <detail::gpu::Floating T>
struct Kernel<ops::AvgPoolGrad, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::AvgPoolGrad::Attrs& attrs, View<const T> dy,
                    View<T> dx) {
    return detail::gpu::run_avg_pool_grad(context, attrs.pool, dy.tensor(), dx.tensor());
  }
};

}  // namespace tfe

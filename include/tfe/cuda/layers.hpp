#pragma once

// Softmax and its losses, layer normalisation and `in_top_k` on a GPU.

#include <cstdint>

#include "tfe/cuda/launch.hpp"
#include "tfe/ops/layer_norm.hpp"
#include "tfe/ops/scores.hpp"
#include "tfe/ops/softmax.hpp"

namespace tfe {
namespace detail::gpu {

Status run_softmax(Launch& launch, bool takes_log, const AnyTensor& logits, const AnyTensor& y);
Status run_sparse_cross_entropy(Launch& launch, const AnyTensor& logits, IndexView labels,
                                const AnyTensor& loss, const AnyTensor& backprop);
Status run_cross_entropy(Launch& launch, const AnyTensor& logits, const AnyTensor& labels,
                         const AnyTensor& loss, const AnyTensor& backprop);
Status run_layer_norm(Launch& launch, double epsilon, const AnyTensor& x, const AnyTensor& gain,
                      const AnyTensor& bias, const AnyTensor& y);
Status run_layer_norm_gradient(Launch& launch, double epsilon, const AnyTensor& dy,
                               const AnyTensor& x, const AnyTensor& dx);
Status run_in_top_k(Launch& launch, std::int64_t k, const AnyTensor& predictions, IndexView targets,
                    View<bool> y);

template <bool TakesLog, class T>
struct SoftmaxAdapter : BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> logits,
                    View<T> y) {
    return run_softmax(Launch::of(context), TakesLog, logits.tensor(), y.tensor());
  }
};

}  // namespace detail::gpu

template <detail::gpu::Floating T>
struct Kernel<ops::Softmax, Cuda, T> : detail::gpu::SoftmaxAdapter<false, T> {};
template <detail::gpu::Floating T>
struct Kernel<ops::LogSoftmax, Cuda, T> : detail::gpu::SoftmaxAdapter<true, T> {};

template <detail::gpu::Floating T>
struct Kernel<ops::SparseSoftmaxCrossEntropyWithLogits, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> logits,
                    IndexView labels, View<T> loss, View<T> backprop) {
    return detail::gpu::run_sparse_cross_entropy(detail::gpu::Launch::of(context), logits.tensor(),
                                                 labels, loss.tensor(), backprop.tensor());
  }
};

template <detail::gpu::Floating T>
struct Kernel<ops::SoftmaxCrossEntropyWithLogits, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> logits,
                    View<const T> labels, View<T> loss, View<T> backprop) {
    return detail::gpu::run_cross_entropy(detail::gpu::Launch::of(context), logits.tensor(),
                                          labels.tensor(), loss.tensor(), backprop.tensor());
  }
};

template <detail::gpu::Floating T>
struct Kernel<ops::LayerNorm, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const LayerNormOptions& attrs, View<const T> x,
                    View<const T> gain, View<const T> bias, View<T> y) {
    return detail::gpu::run_layer_norm(detail::gpu::Launch::of(context), attrs.epsilon, x.tensor(),
                                       gain.tensor(), bias.tensor(), y.tensor());
  }
};

template <detail::gpu::Floating T>
struct Kernel<detail::LayerNormGrad, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const LayerNormOptions& attrs, View<const T> dy,
                    View<const T> x, View<T> dx) {
    return detail::gpu::run_layer_norm_gradient(detail::gpu::Launch::of(context), attrs.epsilon,
                                                dy.tensor(), x.tensor(), dx.tensor());
  }
};

template <detail::gpu::Floating T>
struct Kernel<ops::InTopKV2, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::InTopKV2::Attrs& attrs,
                    View<const T> predictions, IndexView targets, View<bool> y) {
    return detail::gpu::run_in_top_k(detail::gpu::Launch::of(context), attrs.k,
                                     predictions.tensor(), targets, y);
  }
};

}  // namespace tfe

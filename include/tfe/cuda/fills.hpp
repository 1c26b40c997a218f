#pragma once

// The CUDA kernels of the ops that make elements or convert them.

#include <cstdint>

#include "tfe/cuda/launch.hpp"
#include "tfe/cuda/shapes.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/dropout.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/random.hpp"

namespace tfe {
namespace detail::gpu {

Result<AnyTensor> run_fill(KernelContext& context, const Shape& shape, const AnyTensor& value);
Result<AnyTensor> run_range(KernelContext& context, const AnyTensor& start, const AnyTensor& limit,
                            const AnyTensor& step);
Status run_cast(KernelContext& context, bool truncate, const AnyTensor& x, const AnyTensor& y);
Status run_random(KernelContext& context, const RandomNormalOptions& options, const AnyTensor& y);
Status run_random(KernelContext& context, const RandomUniformOptions& options, const AnyTensor& y);
Status run_random(KernelContext& context, const RandomIntegerOptions& options, const AnyTensor& y);
Status run_dropout(KernelContext& context, double rate, const AnyTensor& x, const std::int64_t* key,
                   const AnyTensor& y);

template <class Def, class T>
struct RandomKernel : BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<T> y) {
    return run_random(context, attrs.options, y.tensor());
  }
};

}  // namespace detail::gpu

template <class T>
struct Kernel<ops::Fill, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::Fill::Attrs& attrs, View<const T> value,
                    Output<T> y) {
    return y.share(TFE_TRY(detail::gpu::run_fill(context, attrs.dims, value.tensor())), attrs.dims);
  }
};

template <class T>
struct Kernel<ops::Range, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> start,
                    View<const T> limit, View<const T> step, Output<T> y) {
    const AnyTensor values =
        TFE_TRY(detail::gpu::run_range(context, start.tensor(), limit.tensor(), step.tensor()));
    return y.share(values, values.shape());
  }
};

template <class T>
struct Kernel<ops::Cast, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::Cast::Attrs& attrs, View<const T> x,
                    AnyView y) {
    return detail::gpu::run_cast(context, attrs.truncate, x.tensor(), y.tensor());
  }
};

template <class T>
struct Kernel<ops::StatelessRandomNormal, Cuda, T>
    : detail::gpu::RandomKernel<ops::StatelessRandomNormal, T> {};
template <class T>
struct Kernel<ops::StatelessRandomUniform, Cuda, T>
    : detail::gpu::RandomKernel<ops::StatelessRandomUniform, T> {};
template <class T>
struct Kernel<ops::StatelessRandomUniformInt, Cuda, T>
    : detail::gpu::RandomKernel<ops::StatelessRandomUniformInt, T> {};

template <class T>
struct Kernel<ops::Dropout, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::Dropout::Attrs& attrs, View<const T> x,
                    View<const std::int64_t> key, View<T> y) {
    return detail::gpu::run_dropout(context, attrs.rate, x.tensor(), key.data(), y.tensor());
  }
};

}  // namespace tfe

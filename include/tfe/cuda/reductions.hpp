#pragma once

// Reductions, the positions of extremes, and running totals on a GPU.

#include <cstdint>

#include "tfe/cuda/calls/reduce.hpp"
#include "tfe/cuda/launch.hpp"
#include "tfe/ops/arg_reduce.hpp"
#include "tfe/ops/reduce.hpp"
#include "tfe/ops/scan.hpp"

namespace tfe {
namespace detail::gpu {

Status run_reduction(Launch& launch, ReduceKind how, bool averages, const Axes& axes,
                     const AnyTensor& x, const AnyTensor& y);
Status run_arg_reduction(Launch& launch, ReduceKind how, std::int64_t axis, const AnyTensor& x,
                         const AnyTensor& y);
/// Only a recurrence has `links`.
Status run_scan(Launch& launch, ScanKind how, const Scan::Attrs& attrs, const void* links,
                const AnyTensor& x, const AnyTensor& y);

template <ReduceKind How, class T, bool Averages = false>
struct ReductionAdapter : BuiltinKernel {
  static Status run(KernelContext& context, const ReduceOptions& attrs, View<const T> x,
                    View<T> y) {
    return run_reduction(Launch::of(context), How, Averages, attrs.axes, x.tensor(), y.tensor());
  }
};

template <ReduceKind How, class T>
struct ArgReductionAdapter : BuiltinKernel {
  static Status run(KernelContext& context, const ArgReduction::Attrs& attrs, View<const T> x,
                    AnyView y) {
    return run_arg_reduction(Launch::of(context), How, attrs.dimension, x.tensor(), y.tensor());
  }
};

template <ScanKind How, class T>
struct ScanAdapter : BuiltinKernel {
  static Status run(KernelContext& context, const Scan::Attrs& attrs, View<const T> x, View<T> y) {
    return run_scan(Launch::of(context), How, attrs, nullptr, x.tensor(), y.tensor());
  }
};

}  // namespace detail::gpu

template <detail::gpu::Number T>
struct Kernel<ops::Sum, Cuda, T> : detail::gpu::ReductionAdapter<detail::gpu::ReduceKind::Sum, T> {
};
template <detail::gpu::Number T>
struct Kernel<ops::Mean, Cuda, T>
    : detail::gpu::ReductionAdapter<detail::gpu::ReduceKind::Sum, T, true> {};
template <detail::gpu::Number T>
struct Kernel<ops::Prod, Cuda, T>
    : detail::gpu::ReductionAdapter<detail::gpu::ReduceKind::Prod, T> {};
template <detail::gpu::Number T>
struct Kernel<ops::Max, Cuda, T> : detail::gpu::ReductionAdapter<detail::gpu::ReduceKind::Max, T> {
};
template <detail::gpu::Number T>
struct Kernel<ops::Min, Cuda, T> : detail::gpu::ReductionAdapter<detail::gpu::ReduceKind::Min, T> {
};
template <>
struct Kernel<ops::All, Cuda, bool>
    : detail::gpu::ReductionAdapter<detail::gpu::ReduceKind::Min, bool> {};
template <>
struct Kernel<ops::Any, Cuda, bool>
    : detail::gpu::ReductionAdapter<detail::gpu::ReduceKind::Max, bool> {};

template <detail::gpu::NumberOrBool T>
struct Kernel<ops::ArgMax, Cuda, T>
    : detail::gpu::ArgReductionAdapter<detail::gpu::ReduceKind::ArgMax, T> {};
template <detail::gpu::NumberOrBool T>
struct Kernel<ops::ArgMin, Cuda, T>
    : detail::gpu::ArgReductionAdapter<detail::gpu::ReduceKind::ArgMin, T> {};

template <detail::gpu::Number T>
struct Kernel<ops::Cumsum, Cuda, T> : detail::gpu::ScanAdapter<detail::gpu::ScanKind::Sum, T> {};
template <detail::gpu::Number T>
struct Kernel<ops::Cumprod, Cuda, T> : detail::gpu::ScanAdapter<detail::gpu::ScanKind::Prod, T> {};

template <detail::gpu::Floating T>
struct Kernel<detail::Recurrence, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const detail::Recurrence::Attrs& attrs,
                    View<const T> links, View<const T> terms, View<T> y) {
    return detail::gpu::run_scan(
        detail::gpu::Launch::of(context), detail::gpu::ScanKind::Recurrence,
        {attrs.axis, false, attrs.reverse}, links.data(), terms.tensor(), y.tensor());
  }
};

}  // namespace tfe

#pragma once

// The ops that are driven by indices, and those that produce them.

#include <concepts>
#include <cstdint>

#include "tfe/cuda/calls/segments.hpp"
#include "tfe/cuda/launch.hpp"
#include "tfe/ops/gather.hpp"
#include "tfe/ops/named_variable.hpp"
#include "tfe/ops/scatter.hpp"
#include "tfe/ops/search.hpp"
#include "tfe/ops/segment.hpp"
#include "tfe/ops/sort.hpp"

namespace tfe {
namespace detail::gpu {

enum class Scattering : std::uint8_t { Overwrites, Adds, Subtracts };

Status run_gather(KernelContext& context, const GatherOptions& options, const AnyTensor& x,
                  IndexView indices, const AnyTensor& y);
Status run_gather_grad(KernelContext& context, const GatherOptions& options, const AnyTensor& dy,
                       IndexView indices, const AnyTensor& dx);
Status run_one_hot(KernelContext& context, std::int64_t axis, IndexView indices,
                   const AnyTensor& on, const AnyTensor& off, const AnyTensor& y);
Status run_gather_nd(KernelContext& context, const AnyTensor& x, IndexView indices,
                     const AnyTensor& y);
/// `y` starts as the elements at `start`, or as zeros if that is null.
Status run_scatter_nd(KernelContext& context, Scattering how, const void* start, IndexView indices,
                      const AnyTensor& updates, const AnyTensor& y);
Status run_variable_scatter(KernelContext& context, Scattering how, const AnyTensor& resource,
                            IndexView indices, const AnyTensor& updates);
/// The first size of `y` is the number of segments.
Status run_segments(KernelContext& context, SegmentRule rule, const AnyTensor& x, IndexView ids,
                    const AnyTensor& y);
Status run_spread_segments(KernelContext& context, const AnyTensor& segments, IndexView ids,
                           const AnyTensor& rows);
/// The shape of the segments that sorted ids make of `x`. It waits for the GPU.
Result<Shape> sorted_segments_shape(KernelContext& context, const Shape& x, IndexView ids);
/// It waits for the GPU.
Status run_where(KernelContext& context, const AnyTensor& x, Output<std::int64_t> output);
Status run_sort(KernelContext& context, bool descending, const AnyTensor& x,
                const AnyTensor& values, const AnyTensor& positions);

template <class Def>
constexpr SegmentRule segment_rule_of() {
  using Kind = SegmentRule::Kind;
  Kind kind = Kind::Sum;
  if (std::derived_from<Def, AveragesSegments>) kind = Kind::Mean;
  if (std::derived_from<Def, MultipliesSegments>) kind = Kind::Product;
  if (std::derived_from<Def, PicksFromSegments<fn::Maximum>>) kind = Kind::Maximum;
  if (std::derived_from<Def, PicksFromSegments<fn::Minimum>>) kind = Kind::Minimum;
  return {kind, std::derived_from<Def, SortedSegments>};
}

template <Scattering How, class T>
struct TensorScatterKernel : BuiltinKernel {
  static Status run(KernelContext& context, const BadIndicesPolicy& /*attrs*/, View<const T> x,
                    IndexView indices, View<const T> updates, View<T> y) {
    return run_scatter_nd(context, How, x.data(), indices, updates.tensor(), y.tensor());
  }
};

template <Scattering How, class T>
struct ResourceScatterKernel : BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, const AnyTensor& resource,
                    IndexView indices, View<const T> updates) {
    return run_variable_scatter(context, How, resource, indices, updates.tensor());
  }
};

}  // namespace detail::gpu

template <class T>
struct Kernel<ops::GatherV2, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const GatherOptions& attrs, View<const T> x,
                    IndexView indices, View<T> y) {
    return detail::gpu::run_gather(context, attrs, x.tensor(), indices, y.tensor());
  }
};

template <detail::gpu::Floating T>
struct Kernel<detail::GatherGrad, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const detail::GatherGrad::Attrs& attrs,
                    View<const T> dy, IndexView indices, View<T> dx) {
    return detail::gpu::run_gather_grad(context, attrs.gather, dy.tensor(), indices, dx.tensor());
  }
};

template <class T>
struct Kernel<ops::OneHot, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::OneHot::Attrs& attrs, IndexView indices,
                    View<const T> on, View<const T> off, View<T> y) {
    return detail::gpu::run_one_hot(context, attrs.axis, indices, on.tensor(), off.tensor(),
                                    y.tensor());
  }
};

template <class T>
struct Kernel<ops::GatherNd, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::GatherNd::Attrs& /*attrs*/, View<const T> x,
                    IndexView indices, View<T> y) {
    return detail::gpu::run_gather_nd(context, x.tensor(), indices, y.tensor());
  }
};

template <detail::gpu::NumberOrBool T>
struct Kernel<ops::ScatterNd, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::ScatterNd::Attrs& /*attrs*/,
                    IndexView indices, View<const T> updates, View<T> y) {
    return detail::gpu::run_scatter_nd(context, detail::gpu::Scattering::Adds, nullptr, indices,
                                       updates.tensor(), y.tensor());
  }
};

template <detail::gpu::NumberOrBool T>
struct Kernel<ops::TensorScatterAdd, Cuda, T>
    : detail::gpu::TensorScatterKernel<detail::gpu::Scattering::Adds, T> {};
template <class T>
struct Kernel<ops::TensorScatterUpdate, Cuda, T>
    : detail::gpu::TensorScatterKernel<detail::gpu::Scattering::Overwrites, T> {};

template <detail::gpu::Number T>
struct Kernel<ops::ResourceScatterAdd, Cuda, T>
    : detail::gpu::ResourceScatterKernel<detail::gpu::Scattering::Adds, T> {};
template <detail::gpu::Number T>
struct Kernel<ops::ResourceScatterSub, Cuda, T>
    : detail::gpu::ResourceScatterKernel<detail::gpu::Scattering::Subtracts, T> {};
template <class T>
struct Kernel<ops::ResourceScatterUpdate, Cuda, T>
    : detail::gpu::ResourceScatterKernel<detail::gpu::Scattering::Overwrites, T> {};

template <std::derived_from<detail::UnsortedSegments> Def, detail::gpu::Number T>
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& /*attrs*/, View<const T> x,
                    IndexView ids, View<T> y) {
    return detail::gpu::run_segments(context, detail::gpu::segment_rule_of<Def>(), x.tensor(), ids,
                                     y.tensor());
  }
};

template <std::derived_from<detail::SortedSegments> Def, detail::gpu::Number T>
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> x,
                    IndexView ids, Output<T> output) {
    const Shape shape = TFE_TRY(detail::gpu::sorted_segments_shape(context, x.shape(), ids));
    const View<T> y = TFE_TRY(output.allocate(shape));
    return detail::gpu::run_segments(context, detail::gpu::segment_rule_of<Def>(), x.tensor(), ids,
                                     y.tensor());
  }
};

template <class T>
struct Kernel<detail::SpreadSegments, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> segments,
                    IndexView ids, View<T> rows) {
    return detail::gpu::run_spread_segments(context, segments.tensor(), ids, rows.tensor());
  }
};

template <class T>
struct Kernel<ops::Where, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> x,
                    Output<std::int64_t> rows) {
    return detail::gpu::run_where(context, x.tensor(), rows);
  }
};

template <class T>
struct Kernel<detail::Sort, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const detail::Sort::Attrs& attrs, View<const T> x,
                    View<T> values, View<std::int64_t> positions) {
    return detail::gpu::run_sort(context, attrs.descending, x.tensor(), values.tensor(),
                                 positions.tensor());
  }
};

template <class T>
struct Kernel<ops::TopKV2, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::TopKV2::Attrs& /*attrs*/, View<const T> x,
                    View<T> values, AnyView positions) {
    return detail::gpu::run_sort(context, true, x.tensor(), values.tensor(), positions.tensor());
  }
};

}  // namespace tfe

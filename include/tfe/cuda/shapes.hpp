#pragma once

// The CUDA kernels of the ops that report shapes or compute with them.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tfe/cuda/launch.hpp"
#include "tfe/ops/held_shapes.hpp"
#include "tfe/ops/shape_arithmetic.hpp"
#include "tfe/ops/shape_query.hpp"

namespace tfe {
namespace detail::gpu {

/// A vector on the op's GPU of integers that the host knows, as int32 or int64.
Result<AnyTensor> known_integers(KernelContext& context, DType dtype, const Ints& values);

template <class T>
Status give_vector(KernelContext& context, DType dtype, const Ints& values, Output<T> output) {
  return output.share(TFE_TRY(known_integers(context, dtype, values)), {values.size()});
}

template <class T>
Status give_scalar(KernelContext& context, DType dtype, std::int64_t value, Output<T> output) {
  return output.share(TFE_TRY(known_integers(context, dtype, {value})), Shape());
}

/// The shape in a vector of int32 or int64. It waits for the GPU.
Result<Shape> read_held_shape(KernelContext& context, const AnyTensor& held);

Status run_invert_permutation(KernelContext& context, const AnyTensor& x, const AnyTensor& y);

}  // namespace detail::gpu

template <class T>
struct Kernel<ops::ShapeOf, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::ShapeOf::Attrs& attrs, View<const T> x,
                    Output<void> sizes) {
    return detail::gpu::give_vector(context, attrs.out_type, x.shape().sizes(), sizes);
  }
};

template <class T>
struct Kernel<ops::Size, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::Size::Attrs& attrs, View<const T> x,
                    Output<void> count) {
    return detail::gpu::give_scalar(context, attrs.out_type, x.size(), count);
  }
};

template <class T>
struct Kernel<ops::Rank, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> x,
                    Output<std::int32_t> rank) {
    return detail::gpu::give_scalar(context, DType::Int32, x.rank(), rank);
  }
};

template <class T>
struct Kernel<ops::BroadcastArgs, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> s0,
                    View<const T> s1, Output<T> both) {
    const Shape first = TFE_TRY(detail::gpu::read_held_shape(context, s0.tensor()));
    const Shape second = TFE_TRY(detail::gpu::read_held_shape(context, s1.tensor()));
    const Shape shape = TFE_TRY(detail::broadcast_shapes(first, second));
    return detail::gpu::give_vector(context, dtype_of<T>, shape.sizes(), both);
  }
};

template <class T>
struct Kernel<ops::BroadcastGradientArgs, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> s0,
                    View<const T> s1, Output<T> r0, Output<T> r1) {
    const Shape first = TFE_TRY(detail::gpu::read_held_shape(context, s0.tensor()));
    const Shape second = TFE_TRY(detail::gpu::read_held_shape(context, s1.tensor()));
    const auto axes = TFE_TRY(detail::broadcast_axes(first, second));
    TFE_TRY(detail::gpu::give_vector(context, dtype_of<T>, axes[0], r0));
    return detail::gpu::give_vector(context, dtype_of<T>, axes[1], r1);
  }
};

template <class T>
struct Kernel<ops::ConcatOffset, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::ConcatOffset::Attrs& attrs,
                    std::span<const View<const T>> held, std::span<const Output<T>> offsets) {
    std::vector<Shape> shapes;
    shapes.reserve(held.size());
    for (const View<const T>& sizes : held) {
      shapes.push_back(TFE_TRY(detail::gpu::read_held_shape(context, sizes.tensor())));
    }
    const std::vector<Ints> corners = TFE_TRY(detail::concat_corners(shapes, attrs.axis));
    for (std::size_t part = 0; part < corners.size(); ++part) {
      TFE_TRY(detail::gpu::give_vector(context, dtype_of<T>, corners[part], offsets[part]));
    }
    return {};
  }
};

template <class T>
struct Kernel<ops::InvertPermutation, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> x, View<T> y) {
    return detail::gpu::run_invert_permutation(context, x.tensor(), y.tensor());
  }
};

}  // namespace tfe

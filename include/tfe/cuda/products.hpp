#pragma once

#include <cstdint>

#include "tfe/cuda/launch.hpp"
#include "tfe/ops/matmul.hpp"

namespace tfe {
namespace detail::gpu {

template <class T>
concept BlasElement = dtypes::inexact.contains(dtype_of<T>);

/// What is done to a factor's matrices before they are multiplied.
enum class MatrixFlip : std::uint8_t { None, Transpose, Adjoint };

/// `c = a b` over the last two axes, with the leading ones broadcast.
Status multiply_matrices(Launch& launch, const AnyTensor& a, MatrixFlip flip_a, const AnyTensor& b,
                         MatrixFlip flip_b, const AnyTensor& c);

}  // namespace detail::gpu

template <detail::gpu::BlasElement T>
struct Kernel<ops::MatMul, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const MatMulOptions& attrs, View<const T> a,
                    View<const T> b, View<T> c) {
    using detail::gpu::MatrixFlip;
    return multiply_matrices(
        detail::gpu::Launch::of(context), a.tensor(),
        attrs.transpose_a ? MatrixFlip::Transpose : MatrixFlip::None, b.tensor(),
        attrs.transpose_b ? MatrixFlip::Transpose : MatrixFlip::None, c.tensor());
  }
};

template <detail::gpu::BlasElement T>
struct Kernel<ops::BatchMatMulV2, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::BatchMatMulV2::Attrs& attrs, View<const T> x,
                    View<const T> y, View<T> z) {
    using detail::gpu::MatrixFlip;
    constexpr MatrixFlip adjoint =
        detail::is_complex<T> ? MatrixFlip::Adjoint : MatrixFlip::Transpose;
    return multiply_matrices(detail::gpu::Launch::of(context), x.tensor(),
                             attrs.adj_x ? adjoint : MatrixFlip::None, y.tensor(),
                             attrs.adj_y ? adjoint : MatrixFlip::None, z.tensor());
  }
};

}  // namespace tfe

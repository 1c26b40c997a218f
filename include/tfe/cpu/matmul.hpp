#pragma once

#include <complex>
#include <cstdint>

#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/gemm/gemm.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/ops/matmul.hpp"

namespace tfe {
namespace detail {

/// An operand of a product over the last two axes.
template <class T>
struct Factor {
  const T* data;
  const Shape& shape;
  bool flipped;

  [[nodiscard]] std::int64_t stored_rows() const { return shape[shape.rank() - 2]; }
  [[nodiscard]] std::int64_t stored_columns() const { return shape[shape.rank() - 1]; }
  [[nodiscard]] Shape batch() const { return axes_of(shape, 0, shape.rank() - 2); }
  [[nodiscard]] bool is_single() const { return shape.num_elements(0, shape.rank() - 2) == 1; }
  [[nodiscard]] MatrixRef<T> matrix() const {
    return {data, flipped ? 1 : stored_columns(), flipped ? stored_columns() : 1};
  }

  /// Where each product of `batch_shape` finds this operand.
  [[nodiscard]] Result<Scratch<std::int64_t>> offsets(const Shape& batch_shape) const {
    const Walk walk = broadcast_walk(batch(), batch_shape);
    const std::int64_t count = batch_shape.num_elements();
    auto result = TFE_TRY(Scratch<std::int64_t>::allocate(count));
    for (std::int64_t i = 0; i < count; ++i) {
      result[i] = walk.offset_of(i) * stored_rows() * stored_columns();
    }
    return result;
  }
};

template <class T>
Status multiply_factors(const Workers& workers, const Factor<T>& a, const Factor<T>& b,
                        const Shape& shape, T* c) {
  if (shape.num_elements() == 0) return {};
  const int batch_axes = shape.rank() - 2;
  const std::int64_t batch = shape.num_elements(0, batch_axes);
  const GemmSize size = {shape[batch_axes], shape[batch_axes + 1],
                         a.flipped ? a.stored_rows() : a.stored_columns()};
  if (batch == 1 || (b.is_single() && !a.flipped)) {
    // A batch against one matrix is a single tall product.
    return gemm(workers, {batch * size.m, size.n, size.k}, a.matrix(), b.matrix(), c);
  }
  const Shape batch_shape = axes_of(shape, 0, batch_axes);
  const auto a_offsets = TFE_TRY(a.offsets(batch_shape));
  const auto b_offsets = TFE_TRY(b.offsets(batch_shape));
  return batched_gemm(workers, size, a.matrix(), b.matrix(), c, batch, a_offsets.data(),
                      b_offsets.data());
}

template <class T>
Status multiply_views(const Workers& workers, View<const T> a, bool flip_a, View<const T> b,
                      bool flip_b, View<T> c) {
  using Wide = Arithmetic<T>;
  const auto compute = [&](const Wide* left, const Wide* right, Wide* product) {
    return multiply_factors<Wide>(workers, {left, a.shape(), flip_a}, {right, b.shape(), flip_b},
                                  c.shape(), product);
  };
  return compute_in<Wide>(workers, compute, a, b, c);
}

template <class T>
Result<AnyTensor> conjugated_if(const Workers& workers, bool wanted, View<const T> x) {
  if (!wanted) return x.tensor();
  AnyTensor copy = TFE_TRY(allocate_on_host(dtype_of<T>, x.shape(), nullptr));
  const View<T> y(copy);
  TFE_TRY(workers.parallel_for(x.size(), light_grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) y[i] = std::conj(x[i]);
  }));
  return copy;
}

}  // namespace detail

template <class T>
struct Kernel<ops::MatMul, Cpu, T> {
  static Status run(KernelContext& context, const MatMulOptions& attrs, View<const T> a,
                    View<const T> b, View<T> c) {
    return detail::multiply_views(context, a, attrs.transpose_a, b, attrs.transpose_b, c);
  }
};

template <class T>
struct Kernel<ops::BatchMatMulV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::BatchMatMulV2::Attrs& attrs, View<const T> x,
                    View<const T> y, View<T> z) {
    if constexpr (detail::is_complex<T>) {
      const AnyTensor left = TFE_TRY(detail::conjugated_if(context, attrs.adj_x, x));
      const AnyTensor right = TFE_TRY(detail::conjugated_if(context, attrs.adj_y, y));
      return detail::multiply_views(context, View<const T>(left), attrs.adj_x, View<const T>(right),
                                    attrs.adj_y, z);
    } else {
      return detail::multiply_views(context, x, attrs.adj_x, y, attrs.adj_y, z);
    }
  }
};

}  // namespace tfe

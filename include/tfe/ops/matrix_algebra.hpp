#pragma once

// The steps in which the gradient rules of linear algebra are written. Most are kept out of line,
// since a rule has dozens and is compiled for every dtype. In comments, X^H is the adjoint of X.

#include "tfe/ops/adjoint.hpp"
#include "tfe/ops/band_part.hpp"
#include "tfe/ops/diagonals.hpp"
#include "tfe/ops/matmul.hpp"
#include "tfe/ops/operators.hpp"
#include "tfe/ops/squeeze.hpp"

namespace tfe::detail::linalg {

/// What holds the eigenvalues or singular values of an `X`.
template <class X>
using RealHandleOf = TensorHandle<RealOf<ElementOf<X>>, DeviceOf<X>>;

/// A B
template <class Tensor>
[[gnu::noinline]] Result<Tensor> times(const Result<Tensor>& a, const Result<Tensor>& b) {
  return detail::invoke<ops::BatchMatMulV2>({}, {}, a, b);
}

/// A^H B
template <class Tensor>
[[gnu::noinline]] Result<Tensor> adjoint_times(const Result<Tensor>& a, const Result<Tensor>& b) {
  return detail::invoke<ops::BatchMatMulV2>({.adj_x = true}, {}, a, b);
}

/// A B^H
template <class Tensor>
[[gnu::noinline]] Result<Tensor> times_adjoint(const Result<Tensor>& a, const Result<Tensor>& b) {
  return detail::invoke<ops::BatchMatMulV2>({.adj_y = true}, {}, a, b);
}

template <class Tensor>
[[gnu::noinline]] Result<Tensor> plus(const Result<Tensor>& a, const Result<Tensor>& b) {
  return tfe::add(a, b);
}

template <class Tensor>
[[gnu::noinline]] Result<Tensor> minus(const Result<Tensor>& a, const Result<Tensor>& b) {
  return tfe::subtract(a, b);
}

template <class Tensor>
[[gnu::noinline]] Result<Tensor> half(const Result<Tensor>& x) {
  return tfe::multiply(x, 0.5F);
}

/// (X + X^H) / 2
template <class Tensor>
[[gnu::noinline]] Result<Tensor> hermitian_part(const Result<Tensor>& x) {
  return half(plus(x, tfe::adjoint(x)));
}

/// (X - X^H) / 2
template <class Tensor>
[[gnu::noinline]] Result<Tensor> skew_part(const Result<Tensor>& x) {
  return half(minus(x, tfe::adjoint(x)));
}

/// The real part, in the dtype of `x`.
template <class Tensor>
[[gnu::noinline]] Result<Tensor> real_part(const Result<Tensor>& x) {
  if constexpr (is_complex<typename Tensor::value_type>) {
    return half(plus(x, tfe::conj(x)));
  } else {
    return x;
  }
}

/// i times the imaginary part.
template <class Tensor>
Result<Tensor> imaginary_part(const Result<Tensor>& x) {
  return minus(x, real_part(x));
}

template <class Tensor>
[[gnu::noinline]] Result<Tensor> triangle_of(const Result<Tensor>& x, bool lower) {
  return tfe::band_part(x, lower ? -1 : 0, lower ? 0 : -1);
}

/// One triangle, in which each entry off the diagonal counts for its mirror image too.
template <class Tensor>
[[gnu::noinline]] Result<Tensor> folded(const Result<Tensor>& x, bool lower) {
  const Result<Tensor> kept = triangle_of(x, lower);
  return minus(plus(kept, kept), tfe::band_part(x, 0, 0));
}

/// The Hermitian matrix that has one triangle of `x`, with the real part of its diagonal.
template <class Tensor>
Result<Tensor> mirrored(const Result<Tensor>& x, bool lower) {
  return hermitian_part(folded(x, lower));
}

/// Vectors as matrices of one row, which broadcast a value to each column.
template <class Tensor>
[[gnu::noinline]] Result<Tensor> as_row(const Result<Tensor>& x) {
  return tfe::expand_dims(x, -2);
}

template <class Tensor>
[[gnu::noinline]] Result<Tensor> as_column(const Result<Tensor>& x) {
  return tfe::expand_dims(x, -1);
}

}  // namespace tfe::detail::linalg

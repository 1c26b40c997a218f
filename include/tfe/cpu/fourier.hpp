#pragma once

// Every inverse transform is a forward one between conjugates.

#include <complex>
#include <cstdint>

#include "tfe/cpu/fft/complex_rows.hpp"
#include "tfe/cpu/fft/real_rows.hpp"
#include "tfe/ops/fourier.hpp"

namespace tfe {
namespace detail {

/// Transforms `data`, which is not empty, in place along the axes in [first, last).
template <class Real>
Status transform_along(const Workers& workers, std::complex<Real>* data, const Shape& shape,
                       int first, int last) {
  const RowTransform<Real> transform(workers);
  for (int axis = first; axis < last; ++axis) {
    const std::int64_t outer = shape.num_elements(0, axis);
    const std::int64_t inner = shape.num_elements(axis + 1, shape.rank());
    const RowBatch rows = {outer * inner, shape[axis]};
    if (inner == 1 || rows.length == 1) {
      TFE_TRY(transform(data, rows));
      continue;
    }
    const auto turned = TFE_TRY(Scratch<std::complex<Real>>::allocate(rows.size()));
    TFE_TRY(transpose_stack(workers, {outer, rows.length, inner}, data, turned.data()));
    TFE_TRY(transform(turned.data(), rows));
    TFE_TRY(transpose_stack(workers, {outer, inner, rows.length}, turned.data(), data));
  }
  return {};
}

template <class Real>
Status conjugate_and_divide(const Workers& workers, const std::complex<Real>* from,
                            std::complex<Real>* to, std::int64_t count, Real divisor) {
  return tabulate_rows(workers, to, {1, count}, [=](std::int64_t /*row*/, std::int64_t i) {
    return std::conj(from[i]) / divisor;
  });
}

template <class Real>
Status transform_complex(const Workers& workers, Fourier kind, int axes,
                         View<const std::complex<Real>> x, View<std::complex<Real>> y) {
  const int first = y.rank() - axes;
  if (kind == Fourier::Forward) {
    TFE_TRY(copy_dense<2 * sizeof(Real)>(workers, y.size(), x.data(), y.data()));
    return transform_along(workers, y.data(), y.shape(), first, y.rank());
  }
  TFE_TRY(conjugate_and_divide(workers, x.data(), y.data(), y.size(), Real(1)));
  TFE_TRY(transform_along(workers, y.data(), y.shape(), first, y.rank()));
  const auto points = static_cast<Real>(y.shape().num_elements(first, y.rank()));
  return conjugate_and_divide(workers, y.data(), y.data(), y.size(), points);
}

/// A dense copy of the box of `sizes` at the start of `x`.
template <class T>
Result<Scratch<T>> copy_corner(const Workers& workers, View<const T> x, const Shape& sizes) {
  auto corner = TFE_TRY(Scratch<T>::allocate(sizes.num_elements()));
  TFE_TRY(gather_walk<sizeof(T)>(workers, box_walk(sizes, x.shape()), sizes.num_elements(),
                                 x.data(), corner.data()));
  return corner;
}

template <class Real>
Status transform_real(const Workers& workers, const Ints& lengths, View<const Real> x,
                      View<std::complex<Real>> y) {
  const Shape signal = with_last_sizes(x.shape(), lengths);
  Scratch<Real> corner;
  if (signal != x.shape()) corner = TFE_TRY(copy_corner(workers, x, signal));
  const int last = y.rank() - 1;
  TFE_TRY(transform_real_rows(workers, signal == x.shape() ? x.data() : corner.data(),
                              {signal.num_elements(0, last), lengths.back()}, y.data()));
  return transform_along(workers, y.data(), y.shape(), y.rank() - static_cast<int>(lengths.size()),
                         last);
}

template <class Real>
Status transform_real(const Workers& workers, const Ints& lengths, View<const std::complex<Real>> x,
                      View<Real> y) {
  const Shape spectrum = with_last_sizes(x.shape(), half_spectrum(lengths));
  const auto work = TFE_TRY(copy_corner(workers, x, spectrum));
  TFE_TRY(
      conjugate_and_divide(workers, work.data(), work.data(), spectrum.num_elements(), Real(1)));
  const int last = y.rank() - 1;
  TFE_TRY(transform_along(workers, work.data(), spectrum,
                          y.rank() - static_cast<int>(lengths.size()), last));
  return restore_real_rows(workers, work.data(), static_cast<Real>(Shape(lengths).num_elements()),
                           {spectrum.num_elements(0, last), lengths.back()}, y.data());
}

}  // namespace detail

template <detail::MemberOf<detail::FourierOps> Def, class T>
struct Kernel<Def, Cpu, T> {
  template <class Out>
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> x,
                    View<Out> y) {
    if (y.size() == 0) return {};
    return detail::transform_complex(context, Def::kind, Def::axes, x, y);
  }

  template <class Out>
  static Status run(KernelContext& context, const detail::RealTransformAttrs<Def::kind>& attrs,
                    View<const T> x, View<Out> y) {
    if (attrs.output.value_or(dtype_of<Out>) != dtype_of<Out>) {
      return invalid_argument("a {} input gives {}, but {} was asked for", dtype_of<T>,
                              dtype_of<Out>, *attrs.output);
    }
    if (x.size() == 0 || y.size() == 0) {
      return detail::fill_elements(context, y.data(), y.size(), Out(0));
    }
    return detail::transform_real(context, attrs.fft_length, x, y);
  }
};

}  // namespace tfe

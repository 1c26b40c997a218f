#pragma once

// Between real rows and their half spectra. A row of even length is transformed as half as many
// complex numbers, whose parts are its even and odd entries.

#include <complex>
#include <cstdint>

#include "tfe/cpu/fft/complex_rows.hpp"
#include "tfe/ops/fourier.hpp"

namespace tfe::detail {

/// Twice bin k of a row's spectrum, from bins k and -k of its packed form's and the kth root. The
/// same sum leads back, between conjugates.
template <class Real>
std::complex<Real> untangle(std::complex<Real> bin, std::complex<Real> mirror,
                            std::complex<Real> root) {
  const std::complex<Real> odd = plain_product(bin - std::conj(mirror), root);
  return bin + std::conj(mirror) + std::complex<Real>(odd.imag(), -odd.real());
}

/// Writes the half spectrum of each of `rows`, which are not empty.
template <class Real>
Status transform_real_rows(const Workers& workers, const Real* x, RowBatch rows,
                           std::complex<Real>* spectra) {
  using Complex = std::complex<Real>;
  const std::int64_t n = rows.length;
  const bool packs = n % 2 == 0;
  const RowBatch packed = {rows.count, packs ? n / 2 : n};
  const auto work = TFE_TRY(Scratch<Complex>::allocate(packed.size()));
  TFE_TRY(tabulate_rows(workers, work.data(), packed, [&](std::int64_t row, std::int64_t j) {
    const Real* from = x + row * n;
    return packs ? Complex(from[2 * j], from[2 * j + 1]) : Complex(from[j]);
  }));
  TFE_TRY(RowTransform<Real>(workers)(work.data(), packed));
  const UnitRoots roots(n);
  const auto bin = [&](std::int64_t row, std::int64_t k) {
    const Complex* z = work.data() + row * packed.length;
    if (!packs) return k == 0 ? Complex(z[0].real()) : z[k];
    if (k == 0) return Complex(z[0].real() + z[0].imag());
    if (k == packed.length) return Complex(z[0].real() - z[0].imag());
    return untangle(z[k], z[packed.length - k], roots.at<Real>(k)) * Real(0.5);
  };
  return tabulate_rows(workers, spectra, {rows.count, real_bins(n)}, bin);
}

/// Writes `rows`, which are not empty, from the conjugates of their half spectra. The sums are
/// divided by `points`.
template <class Real>
Status restore_real_rows(const Workers& workers, const std::complex<Real>* conjugates, Real points,
                         RowBatch rows, Real* x) {
  using Complex = std::complex<Real>;
  const std::int64_t n = rows.length;
  const bool packs = n % 2 == 0;
  const RowBatch packed = {rows.count, packs ? n / 2 : n};
  const auto work = TFE_TRY(Scratch<Complex>::allocate(packed.size()));
  const UnitRoots roots(n);
  TFE_TRY(tabulate_rows(workers, work.data(), packed, [&](std::int64_t row, std::int64_t k) {
    const Complex* y = conjugates + row * real_bins(n);
    const Real first = y[0].real();
    if (k == 0 && packs) return Complex(first + y[n / 2].real(), y[n / 2].real() - first);
    if (k == 0) return Complex(first);
    if (packs) return untangle(y[k], y[n / 2 - k], roots.at<Real>(k));
    return 2 * k < n ? y[k] : std::conj(y[n - k]);
  }));
  TFE_TRY(RowTransform<Real>(workers)(work.data(), packed));
  return tabulate_rows(workers, x, rows, [&](std::int64_t row, std::int64_t j) {
    const Complex z = work[row * packed.length + (packs ? j / 2 : j)];
    return (packs && j % 2 == 1 ? -z.imag() : z.real()) / points;
  });
}

}  // namespace tfe::detail

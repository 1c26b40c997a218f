#pragma once

#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <vector>

namespace tfe::detail {

/// A product without `std::complex`'s slow recovery of infinities.
template <class Real>
std::complex<Real> plain_product(std::complex<Real> a, std::complex<Real> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// exp(-2 pi i k / n) for k from 0 to n. Each is the product of entries of two tables of about
/// sqrt(n) doubles, so that few sines are taken and no error builds up along k.
class UnitRoots {
 public:
  explicit UnitRoots(std::int64_t n)
      : low_bits_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n)) / 2)) {
    const auto root = [n](std::int64_t k) {
      const std::int64_t nearest = 2 * k > n ? k - n : k;
      const double turns = static_cast<double>(nearest) / static_cast<double>(n);
      return std::polar(1.0, -2 * std::numbers::pi * turns);
    };
    const std::int64_t step = std::int64_t{1} << low_bits_;
    for (std::int64_t k = 0; k < step; ++k) low_.push_back(root(k));
    for (std::int64_t k = 0; k <= n; k += step) high_.push_back(root(k));
  }

  template <class Real>
  [[nodiscard]] std::complex<Real> at(std::int64_t k) const {
    const auto bits = static_cast<std::size_t>(k);
    return std::complex<Real>(
        plain_product(high_[bits >> low_bits_], low_[bits & (low_.size() - 1)]));
  }

 private:
  int low_bits_;
  std::vector<std::complex<double>> low_, high_;
};

}  // namespace tfe::detail

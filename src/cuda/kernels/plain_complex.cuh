#pragma once

// A complex number for kernels. nvcc accepts the arithmetic of `std::complex` in device code, and
// then leaves it out.

#include <cmath>
#include <complex>
#include <concepts>

#include "tfe/math/functions.hpp"

namespace tfe::detail {
namespace gpu {

template <class Real>
class PlainComplex {
 public:
  PlainComplex() = default;
  constexpr PlainComplex(Real real, Real imaginary) : real_(real), imaginary_(imaginary) {}

  [[nodiscard]] constexpr Real real() const { return real_; }
  [[nodiscard]] constexpr Real imag() const { return imaginary_; }

  friend constexpr bool operator==(PlainComplex a, PlainComplex b) {
    return a.real_ == b.real_ && a.imaginary_ == b.imaginary_;
  }
  friend constexpr PlainComplex operator-(PlainComplex z) { return {-z.real_, -z.imaginary_}; }
  friend constexpr PlainComplex operator+(PlainComplex a, PlainComplex b) {
    return {a.real_ + b.real_, a.imaginary_ + b.imaginary_};
  }
  friend constexpr PlainComplex operator-(PlainComplex a, PlainComplex b) {
    return {a.real_ - b.real_, a.imaginary_ - b.imaginary_};
  }
  friend constexpr PlainComplex operator*(PlainComplex a, PlainComplex b) {
    return {a.real_ * b.real_ - a.imaginary_ * b.imaginary_,
            a.real_ * b.imaginary_ + a.imaginary_ * b.real_};
  }
  friend constexpr PlainComplex operator/(PlainComplex z, Real divisor) {
    return {z.real_ / divisor, z.imaginary_ / divisor};
  }

  /// Smith's method, which squares no part and so doesn't overflow early.
  friend constexpr PlainComplex operator/(PlainComplex a, PlainComplex b) {
    if (b.imaginary_ == 0) return a / b.real_;
    if (std::abs(b.real_) < std::abs(b.imaginary_)) {
      a = {a.imaginary_, -a.real_};
      b = {b.imaginary_, -b.real_};
    }
    // Parts of one size have a ratio even if they are infinite.
    const Real ratio = std::abs(b.imaginary_) == std::abs(b.real_)
                           ? Real(b.imaginary_ == b.real_ ? 1 : -1)
                           : b.imaginary_ / b.real_;
    return a * PlainComplex(1, -ratio) / (b.real_ + b.imaginary_ * ratio);
  }

 private:
  Real real_;
  Real imaginary_;
};

}  // namespace gpu

template <class Real>
struct Carrier<gpu::PlainComplex<Real>> {
  using Complex = gpu::PlainComplex<Real>;
  static constexpr int level = 1;

  static constexpr Complex promote(std::complex<Real> z) { return {z.real(), z.imag()}; }
  static constexpr Complex promote(double constant) { return {static_cast<Real>(constant), 0}; }

  template <std::same_as<fn::Abs> Function>
  static constexpr Real apply(Complex z) {
    return std::hypot(z.real(), z.imag());
  }

  static constexpr Complex select(bool condition, Complex if_true, Complex if_false) {
    return condition ? if_true : if_false;
  }
};

}  // namespace tfe::detail

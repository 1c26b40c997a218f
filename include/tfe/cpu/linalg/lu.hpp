#pragma once

// Inverses, square systems and determinants, by LU with row pivoting.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>

#include "tfe/cpu/eigen_core.hpp"
#include "tfe/cpu/linalg/batch.hpp"
#include "tfe/ops/determinant.hpp"

// After eigen_core.hpp, which must be the one to include Eigen's core.
#include <Eigen/LU>

namespace tfe {
namespace detail::linalg {

template <class Wide>
[[gnu::noinline]] Eigen::PartialPivLU<Dense<Wide>> factor_lu(const Dense<Wide>& a) {
  return Eigen::PartialPivLU<Dense<Wide>>(a);
}

/// Solves for `b`, or for the identity if that is null.
template <class Wide>
Status solve_each(const KernelContext& context, const InputMatrices<Wide>& a, bool adjoint,
                  const InputMatrices<Wide>* b, const OutputMatrices<Wide>& x) {
  if (x.empty()) return {};
  return for_each_matrix(context, a.batch, a.rows, a.rows, [&](std::int64_t index) -> Status {
    const auto lu = factor_lu(a.load(index, adjoint));
    for (std::int64_t i = 0; i < a.rows; ++i) {
      if (std::abs(lu.matrixLU()(i, i)) > 0) continue;
      return invalid_argument(
          "matrix {} of shape {} is not invertible: it is singular or holds NaN", index, a.whole());
    }
    const Dense<Wide> sides = b != nullptr ? b->load(index) : identity_matrix<Wide>(a.rows, a.rows);
    x.store(index, lu.solve(sides));
    return {};
  });
}

/// A product as `fraction` times two to the `exponent`, so that no part of it overflows.
template <class Wide>
struct ScaledProduct {
  Wide fraction = 1;
  std::int64_t exponent = 0;

  void multiply(Wide factor) {
    fraction *= normalized(factor);
    fraction = normalized(fraction);
  }

  [[nodiscard]] Wide value() const {
    constexpr std::int64_t beyond_range = 1 << 12;
    return shifted(fraction, static_cast<int>(std::clamp(exponent, -beyond_range, beyond_range)));
  }

  [[nodiscard]] double log_modulus() const {
    return std::log(std::abs(fraction)) + static_cast<double>(exponent) * std::numbers::ln2;
  }

  [[nodiscard]] Wide sign() const {
    const double modulus = std::abs(fraction);
    if (modulus == 0) return 0;
    if (!is_complex<Wide> && std::isinf(modulus)) return std::copysign(1.0, std::real(fraction));
    return fraction / modulus;
  }

 private:
  static Wide shifted(Wide x, int places) {
    if constexpr (is_complex<Wide>) {
      return {std::ldexp(x.real(), places), std::ldexp(x.imag(), places)};
    } else {
      return std::ldexp(x, places);
    }
  }

  /// `x` near 1, with its scale moved to `exponent`.
  Wide normalized(Wide x) {
    const double size = std::max(std::abs(std::real(x)), std::abs(std::imag(x)));
    if (size == 0 || !std::isfinite(size)) return x;
    const int places = std::ilogb(size);
    exponent += places;
    return shifted(x, -places);
  }
};

/// Stores each determinant in `values` or, if `logarithms` isn't null, just its sign.
template <class Wide>
Status determine_each(const KernelContext& context, const InputMatrices<Wide>& a,
                      const OutputMatrices<Wide>& values, const OutputMatrices<Wide>* logarithms) {
  return for_each_matrix(context, a.batch, a.rows, a.rows, [&](std::int64_t index) {
    ScaledProduct<Wide> product;
    if (a.rows > 0) {
      const auto lu = factor_lu(a.load(index));
      product.fraction = static_cast<double>(lu.permutationP().determinant());
      for (std::int64_t i = 0; i < a.rows; ++i) product.multiply(lu.matrixLU()(i, i));
    }
    values.store_number(index, logarithms != nullptr ? product.sign() : product.value());
    if (logarithms != nullptr) logarithms->store_number(index, product.log_modulus());
    return Status();
  });
}

}  // namespace detail::linalg

template <class T>
struct Kernel<ops::MatrixInverse, Cpu, T> {
  static Status run(KernelContext& context, const SolveOptions& attrs, View<const T> a, View<T> x) {
    using namespace detail::linalg;
    return solve_each<Widest<T>>(context, a, attrs.adjoint, nullptr, x);
  }
};

template <class T>
struct Kernel<ops::MatrixSolve, Cpu, T> {
  static Status run(KernelContext& context, const SolveOptions& attrs, View<const T> a,
                    View<const T> b, View<T> x) {
    using namespace detail::linalg;
    const InputMatrices<Widest<T>> sides = b;
    return solve_each<Widest<T>>(context, a, attrs.adjoint, &sides, x);
  }
};

template <class T>
struct Kernel<ops::MatrixDeterminant, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> a, View<T> y) {
    using namespace detail::linalg;
    return determine_each<Widest<T>>(context, a, y, nullptr);
  }
};

template <class T>
struct Kernel<ops::LogMatrixDeterminant, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> a,
                    View<T> signs, View<T> log_moduli) {
    using namespace detail::linalg;
    const OutputMatrices<Widest<T>> logarithms = log_moduli;
    return determine_each<Widest<T>>(context, a, signs, &logarithms);
  }
};

}  // namespace tfe

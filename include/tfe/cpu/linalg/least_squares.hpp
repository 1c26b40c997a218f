#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "tfe/cpu/linalg/svd.hpp"
#include "tfe/cpu/linalg/triangular.hpp"
#include "tfe/ops/least_squares.hpp"

namespace tfe {
namespace detail::linalg {

/// The one form of product, since Eigen compiles each form anew.
template <class Wide>
[[gnu::noinline]] Dense<Wide> product_of(const Dense<Wide>& a, const Dense<Wide>& b) {
  Dense<Wide> product(a.rows(), b.cols());
  product.noalias() = a * b;
  return product;
}

/// Through the smaller of A^H A and A A^H.
template <class Wide>
Result<Dense<Wide>> fit_by_normal_equations(const Dense<Wide>& a, Dense<Wide> b,
                                            double regularizer) {
  const bool is_wide = a.rows() < a.cols();
  const Dense<Wide> a_adjoint = adjoint_of(a);
  Dense<Wide> gram = is_wide ? product_of(a, a_adjoint) : product_of(a_adjoint, a);
  for (std::int64_t i = 0; i < gram.rows(); ++i) gram(i, i) += regularizer;
  if (!cholesky_in_place(gram)) {
    return invalid_argument(
        "a {} by {} matrix is rank deficient or ill-conditioned: turn fast off, or raise "
        "l2_regularizer",
        a.rows(), a.cols());
  }
  if (!is_wide) b = product_of(a_adjoint, b);
  substitute_in_place(gram, true, b);
  substitute_in_place(adjoint_of(gram), false, b);
  if (is_wide) b = product_of(a_adjoint, b);
  return b;
}

/// Through the pseudo-inverse, without the singular values that rounding alone could have made:
/// that of the entries, to `precision`, or that of the decomposition.
template <class Wide>
Result<Dense<Wide>> fit_by_singular_values(const KernelContext& context, Dense<Wide> a,
                                           const Dense<Wide>& b, double precision) {
  if (!all_finite(a)) {
    return invalid_argument("a {} by {} matrix holds NaN or infinity", a.rows(), a.cols());
  }
  const double noise = std::max(
      precision * static_cast<double>(std::min(a.rows(), a.cols())),
      std::numeric_limits<double>::epsilon() * static_cast<double>(std::max(a.rows(), a.cols())));
  const SingularFactors<Wide> factors = TFE_TRY(factor_singular(context, {}, std::move(a)));
  Dense<Wide> coordinates = product_of(adjoint_of(factors.u), b);
  for (std::int64_t j = 0; j < coordinates.cols(); ++j) {
    for (std::int64_t i = 0; i < coordinates.rows(); ++i) {
      const double value = factors.values[i];
      coordinates(i, j) = value > noise * factors.values[0] ? coordinates(i, j) / value : Wide(0);
    }
  }
  return product_of(factors.v, coordinates);
}

template <class Wide>
Status fit_each(const KernelContext& context, const ops::MatrixSolveLs::Attrs& attrs,
                double precision, const InputMatrices<Wide>& a, const InputMatrices<Wide>& b,
                const OutputMatrices<Wide>& x) {
  return for_each_matrix(context, a.batch, a.rows, a.columns, [&](std::int64_t index) -> Status {
    x.store(
        index,
        TFE_TRY(attrs.fast
                    ? fit_by_normal_equations(a.load(index), b.load(index), attrs.l2_regularizer)
                    : fit_by_singular_values(context, a.load(index), b.load(index), precision)));
    return {};
  });
}

}  // namespace detail::linalg

template <class T>
struct Kernel<ops::MatrixSolveLs, Cpu, T> {
  static Status run(KernelContext& context, const ops::MatrixSolveLs::Attrs& attrs, View<const T> a,
                    View<const T> b, View<T> x) {
    using namespace detail::linalg;
    if (a.size() == 0 || x.size() == 0)
      return detail::fill_elements(context, x.data(), x.size(), T(0));
    constexpr double precision =
        std::numeric_limits<detail::RealOf<detail::Computed<T>>>::epsilon();
    return fit_each<Widest<T>>(context, attrs, precision, a, b, x);
  }
};

}  // namespace tfe

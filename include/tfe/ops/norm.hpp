#pragma once

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/compare.hpp"
#include "tfe/ops/complex.hpp"
#include "tfe/ops/exponential.hpp"
#include "tfe/ops/reduce.hpp"

namespace tfe {
namespace detail {

/// The real sum of squared magnitudes.
template <class Tensor>
auto sum_of_squares(Result<Tensor> x, const ReduceOptions& options) {
  if constexpr (is_complex<typename Tensor::value_type>) {
    return tfe::sum(tfe::add(tfe::square(tfe::real(x)), tfe::square(tfe::imag(x))), options);
  } else {
    return tfe::sum(tfe::square(std::move(x)), options);
  }
}

/// A square root whose gradient at zero is zero.
template <class Tensor>
Result<Tensor> root_of_squares(const Result<Tensor>& squares) {
  return tfe::where(tfe::equal(squares, 0), 0, tfe::sqrt(squares));
}

}  // namespace detail

namespace ops {

/// Integers are measured in double and rounded down.
struct EuclideanNorm {
  static constexpr std::string_view name = "EuclideanNorm";
  static constexpr std::string_view arguments = "input:T reduction_indices:Tidx";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr bool composite = true;
  using Attrs = ReduceOptions;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    using T = typename Tensor::value_type;
    using Wide = std::conditional_t<detail::is_integer<T>, double, detail::Computed<T>>;
    return tfe::cast<T>(detail::root_of_squares(detail::sum_of_squares(tfe::cast<Wide>(x), attrs)));
  }
};

}  // namespace ops

namespace detail {
struct NormOps : TypeList<ops::EuclideanNorm> {
  static PrecompiledTable precompiled();
};
template <MemberOf<NormOps> Def>
struct OpFamily<Def> : std::type_identity<NormOps> {};
}  // namespace detail

/// The Euclidean norm, by default of everything; real for complex tensors too. It is infinite if
/// the sum of squares overflows. Its gradient at a zero vector is zero, where that of
/// `sqrt(sum(square(x)))` is NaN.
template <TensorLike X>
auto norm(X&& x, const ReduceOptions& options = {}, Location caller = Location::current()) {
  static_assert(dtypes::inexact.contains(dtype_of<detail::ElementOf<X>>),
                "norm takes floating-point or complex tensors: convert with tfe::cast.");
  return tfe::real(detail::invoke<ops::EuclideanNorm>(options, {caller}, std::forward<X>(x)),
                   caller);
}

}  // namespace tfe

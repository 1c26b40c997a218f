#pragma once

#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/compare.hpp"
#include "tfe/ops/exponential.hpp"
#include "tfe/ops/reduce.hpp"

namespace tfe {

/// The Euclidean norm of real floats, by default of everything. Its gradient at a zero vector is
/// zero, where that of `sqrt(sum(square(x)))` is NaN.
template <TensorLike X>
Result<detail::HandleOf<X>> norm(X&& x, const ReduceOptions& options = {},
                                 Location caller = Location::current()) {
  using T = detail::ElementOf<X>;
  static_assert(dtypes::floating.contains(dtype_of<T>), "norm takes real floating-point tensors.");
  const auto squares =
      tfe::sum(tfe::square(tfe::cast<detail::Computed<T>>(std::forward<X>(x), caller), caller),
               options, caller);
  return tfe::cast<T>(
      tfe::where(tfe::equal(squares, 0, caller), 0, tfe::sqrt(squares, caller), caller), caller);
}

}  // namespace tfe

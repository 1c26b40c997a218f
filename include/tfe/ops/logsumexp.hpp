#pragma once

#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/compare.hpp"
#include "tfe/ops/exponential.hpp"
#include "tfe/ops/reduce.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {

/// log(sum(exp(x))) without overflow, by default of everything.
template <TensorLike X>
Result<detail::HandleOf<X>> logsumexp(X&& x, const ReduceOptions& options = {},
                                      Location caller = Location::current()) {
  using T = detail::ElementOf<X>;
  const auto tensor = tfe::cast<detail::Computed<T>>(
      detail::handle_of(std::forward<X>(x), "logsumexp", caller), caller);
  const auto largest = tfe::max(tfe::stop_gradient(tensor, caller), {options.axes, true}, caller);
  const auto shift = tfe::where(tfe::is_finite(largest, caller), largest, 0, caller);
  auto terms = tfe::exp(tfe::subtract(tensor, shift, caller), caller);
  auto total = tfe::log(tfe::sum(std::move(terms), options, caller), caller);
  // Summing over axes of size 1 drops them, as the options ask.
  return tfe::cast<T>(tfe::add(std::move(total), tfe::sum(shift, options, caller), caller), caller);
}

}  // namespace tfe

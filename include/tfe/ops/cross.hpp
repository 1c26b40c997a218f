#pragma once

#include <string_view>
#include <utility>

#include "tfe/ops/borders.hpp"
#include "tfe/ops/operators.hpp"

namespace tfe {
namespace ops {

struct Cross {
  static constexpr std::string_view name = "Cross";
  static constexpr std::string_view arguments = "a:T b:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr bool composite = true;
  using Inputs = Args<arg::Same, arg::Same>;
  using Outputs = Args<arg::Same>;
  using Attrs = NoAttrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& a, const Tensor& b) {
    TFE_TRY(check_vectors(a.shape(), b.shape()));
    return next(TFE_TRY(a * next(b) - b * next(a)));
  }

 private:
  static Status check_vectors(const Shape& a, const Shape& b) {
    const bool holds_vectors =
        !a.has_rank() || (a.rank() > 0 && detail::may_equal(a[a.rank() - 1], 3));
    if (holds_vectors && detail::may_equal(a, b)) return {};
    return invalid_argument("both operands need one shape that ends in 3, got {} and {}", a, b);
  }

  /// Each coordinate replaced by the one after it.
  template <class Tensor>
  [[gnu::noinline]] static Result<Tensor> next(const Tensor& x) {
    return tfe::roll(x, {-1}, {-1});
  }
};

}  // namespace ops

namespace detail {
struct CrossOps : TypeList<ops::Cross> {
  static PrecompiledTable precompiled();
};
template <MemberOf<CrossOps> Def>
struct OpFamily<Def> : std::type_identity<CrossOps> {};
}  // namespace detail

/// The cross products of real vectors along the last axis, which has size 3. The shapes must be
/// equal.
template <TensorLike A, TensorLike B>
auto cross(A&& a, B&& b, Location caller = Location::current()) {
  return detail::invoke<ops::Cross>({}, {caller}, std::forward<A>(a), std::forward<B>(b));
}

}  // namespace tfe

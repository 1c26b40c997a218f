#pragma once

// Rounding to whole numbers, which has no gradient, and the limits of a range.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/functors.hpp"
#include "tfe/ops/complex.hpp"
#include "tfe/ops/elementwise_bases.hpp"

namespace tfe {
namespace ops {

struct Floor : detail::Unary<detail::fn::Floor> {
  static constexpr std::string_view name = "Floor";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr bool differentiable = false;
};

struct Ceil : detail::Unary<detail::fn::Ceil> {
  static constexpr std::string_view name = "Ceil";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr bool differentiable = false;
};

struct Rint : detail::Unary<detail::fn::Rint> {
  static constexpr std::string_view name = "Rint";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static constexpr bool differentiable = false;
};

struct Round : detail::ComposedElementwise<1> {
  static constexpr std::string_view name = "Round";
  static constexpr std::string_view arguments = "x:T";
  static constexpr bool differentiable = false;
  static constexpr DTypeSet dtypes = dtypes::signed_integer | dtypes::floating;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& x) {
    if constexpr (detail::is_integer<typename Tensor::value_type>) {
      return x;
    } else {
      return rint(x);
    }
  }
};

struct TruncateDiv : detail::Binary<detail::fn::TruncateDivide> {
  static constexpr std::string_view name = "TruncateDiv";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr bool differentiable = false;
};

struct ClipByValue : detail::ComposedElementwise<3> {
  static constexpr std::string_view name = "ClipByValue";
  static constexpr std::string_view arguments = "t:T clip_value_min:T clip_value_max:T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& x, const Tensor& low,
                                const Tensor& high) {
    if constexpr (detail::is_complex<typename Tensor::value_type>) {
      return tfe::make_complex(clip(tfe::real(x), tfe::real(low), tfe::real(high)),
                               clip(tfe::imag(x), tfe::imag(low), tfe::imag(high)));
    } else {
      return maximum(minimum(x, high), low);
    }
  }
};

struct IsInf : detail::Unary<detail::fn::IsInf, bool> {
  static constexpr std::string_view name = "IsInf";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::floating;
};

}  // namespace ops

namespace detail {
struct RoundingOps : TypeList<ops::Floor, ops::Ceil, ops::Rint, ops::Round, ops::TruncateDiv,
                              ops::ClipByValue, ops::IsInf> {
  static PrecompiledTable precompiled();
};
template <MemberOf<RoundingOps> Def>
struct OpFamily<Def> : std::type_identity<RoundingOps> {};
}  // namespace detail

/// The largest whole number that is not above x.
template <TensorLike X>
auto floor(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Floor>({}, {caller}, std::forward<X>(x));
}

/// The smallest whole number that is not below x.
template <TensorLike X>
auto ceil(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Ceil>({}, {caller}, std::forward<X>(x));
}

/// The nearest whole number, and the even one at a tie.
template <TensorLike X>
auto rint(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Rint>({}, {caller}, std::forward<X>(x));
}

/// `rint`, which also takes signed integers. Ties go to even as in NumPy, unlike `std::round`.
template <TensorLike X>
auto round(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Round>({}, {caller}, std::forward<X>(x));
}

/// x / y rounded towards zero, with broadcasting. An integer divisor of zero is an error.
template <TensorOrScalar X, TensorOrScalar Y>
auto truncate_divide(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::TruncateDiv>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x limited to [low, high], with all three broadcast; NaN if any is. Where low is above high, the
/// result is low. At a limit the gradient goes to x. A complex number's parts are limited apart.
template <TensorOrScalar X, TensorOrScalar Low, TensorOrScalar High>
auto clip(X&& x, Low&& low, High&& high, Location caller = Location::current()) {
  return detail::invoke<ops::ClipByValue>({}, {caller}, std::forward<X>(x), std::forward<Low>(low),
                                          std::forward<High>(high));
}

/// Whether each element is infinite, with either sign.
template <TensorLike X>
auto is_inf(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::IsInf>({}, {caller}, std::forward<X>(x));
}

}  // namespace tfe

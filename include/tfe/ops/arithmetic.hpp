#pragma once

// Arithmetic with NumPy's broadcasting. Integers wrap on overflow.

#include <array>
#include <string_view>
#include <utility>

#include "tfe/math/functors.hpp"
#include "tfe/ops/compare.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace ops {

struct AddV2 : detail::Binary<detail::fn::Add> {
  static constexpr std::string_view name = "AddV2";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr std::array aliases = {"Add"};
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return op.unbroadcast(op.take_dy());
  }
};

struct Sub : detail::Binary<detail::fn::Subtract> {
  static constexpr std::string_view name = "Sub";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    Result<Tensor> gradient = op.unbroadcast(op.take_dy());
    if (op.wrt() == 0) return gradient;
    return negative(std::move(gradient));
  }
};

struct Mul : detail::Binary<detail::fn::Multiply> {
  static constexpr std::string_view name = "Mul";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return op.unbroadcast(multiply_no_nan(conj(op.input(1 - op.wrt())), op.take_dy()));
  }
};

struct MulNoNan : detail::Binary<detail::fn::MultiplyNoNan> {
  static constexpr std::string_view name = "MulNoNan";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    if (op.wrt() == 0) return op.unbroadcast(multiply_no_nan(op.take_dy(), conj(op.input(1))));
    return op.unbroadcast(multiply_no_nan(conj(op.input(0)), op.take_dy()));
  }
};

struct Neg : detail::Unary<detail::fn::Negate> {
  static constexpr std::string_view name = "Neg";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::signed_integer | dtypes::inexact;
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return negative(op.take_dy());
  }
};

struct Square : detail::Unary<detail::fn::Square> {
  static constexpr std::string_view name = "Square";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return multiply_no_nan(conj(op.input(0)), multiply(op.take_dy(), 2));
  }
};

struct Abs : detail::Unary<detail::fn::Abs> {
  static constexpr std::string_view name = "Abs";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::signed_integer | dtypes::floating;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return multiply(op.take_dy(), sign(op.input(0)));
  }
};

struct Sign : detail::Unary<detail::fn::Sign> {
  static constexpr std::string_view name = "Sign";
  static constexpr std::string_view arguments = "x:T";
  static constexpr DTypeSet dtypes = dtypes::signed_integer | dtypes::inexact;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    if constexpr (detail::is_complex<typename Tensor::value_type>) {
      // The part of dy that is along the unit circle, over |z|.
      const Result<Tensor> unit = sign(op.input(0));
      const Result<Tensor> twice = subtract(op.dy(), multiply(square(unit), conj(op.dy())));
      return xdivy(multiply(multiply(twice, 0.5), unit), op.input(0));
    } else {
      return zeros_like(op.dy());
    }
  }
};

struct Conj : detail::Unary<detail::fn::Conjugate> {
  static constexpr std::string_view name = "Conj";
  static constexpr std::string_view arguments = "input:T";
  static constexpr DTypeSet dtypes = dtypes::complex;
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return conj(op.take_dy());
  }
};

struct Maximum : detail::Binary<detail::fn::Maximum> {
  static constexpr std::string_view name = "Maximum";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::gradient_of_choice(op, greater_equal(op.input(0), op.input(1)), 0);
  }
};

struct Minimum : detail::Binary<detail::fn::Minimum> {
  static constexpr std::string_view name = "Minimum";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::real;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::gradient_of_choice(op, less_equal(op.input(0), op.input(1)), 0);
  }
};

}  // namespace ops

namespace detail {
struct ArithmeticOps
    : TypeList<ops::AddV2, ops::Sub, ops::Mul, ops::MulNoNan, ops::Neg, ops::Square, ops::Abs,
               ops::Sign, ops::Conj, ops::Maximum, ops::Minimum> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ArithmeticOps> Def>
struct OpFamily<Def> : std::type_identity<ArithmeticOps> {};
}  // namespace detail

/// x + y.
template <TensorOrScalar X, TensorOrScalar Y>
auto add(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::AddV2>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x - y.
template <TensorOrScalar X, TensorOrScalar Y>
auto subtract(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Sub>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x * y.
template <TensorOrScalar X, TensorOrScalar Y>
auto multiply(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Mul>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// x * y, but 0 wherever y is 0, even if x is infinite or NaN.
template <TensorOrScalar X, TensorOrScalar Y>
auto multiply_no_nan(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::MulNoNan>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// -x.
template <TensorLike X>
auto negative(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Neg>({}, {caller}, std::forward<X>(x));
}

/// x * x.
template <TensorLike X>
auto square(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Square>({}, {caller}, std::forward<X>(x));
}

/// |x|. Its gradient at 0 is 0.
template <TensorLike X>
auto abs(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Abs>({}, {caller}, std::forward<X>(x));
}

/// -1, 0 or 1; NaN for NaN. For a complex number other than 0, x / |x|.
template <TensorLike X>
auto sign(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Sign>({}, {caller}, std::forward<X>(x));
}

/// The complex conjugate. A real tensor comes back as it is.
template <TensorLike X>
Result<detail::HandleOf<X>> conj(X&& x, Location caller = Location::current()) {
  if constexpr (detail::is_complex<detail::ElementOf<X>>) {
    return detail::invoke<ops::Conj>({}, {caller}, std::forward<X>(x));
  } else {
    return detail::handle_of(std::forward<X>(x), "Conj", caller);
  }
}

/// The larger of x and y; NaN if either is. At a tie the gradient goes to x.
template <TensorOrScalar X, TensorOrScalar Y>
auto maximum(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Maximum>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

/// The smaller of x and y; NaN if either is. At a tie the gradient goes to x.
template <TensorOrScalar X, TensorOrScalar Y>
auto minimum(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Minimum>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

}  // namespace tfe

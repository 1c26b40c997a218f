#pragma once

// Between complex numbers and their real parts, of the same precision.

#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/math/functors.hpp"
#include "tfe/ops/elementwise_bases.hpp"
#include "tfe/ops/powers.hpp"

namespace tfe {
namespace detail {

/// Base of the ops whose output dtype follows from the input's. A call by name may state it too.
template <class Functor, class Out>
struct ChangesDomain : Elementwise {
  using Formula = Functor;
  using Outputs = Args<Out>;
  struct Attrs {
    std::optional<DType> output;
    void describe(auto& fields) { fields.attribute("Tout", output); }
  };

  static constexpr auto apply(const Attrs& /*attrs*/, auto... x) { return Functor::apply(x...); }

  static Status check_output(const Attrs& attrs, DType actual) {
    if (attrs.output.value_or(actual) == actual) return {};
    return invalid_argument("Tout must be {} for this input, got {}", actual, *attrs.output);
  }
};

template <class Functor>
struct PartOfComplex : ChangesDomain<Functor, arg::RealPart> {
  static constexpr DTypeSet dtypes = dtypes::complex;
  using Inputs = SameArgs<1>;
};

template <class Tensor>
auto real_dy(const Backward<Tensor>& op) {
  return op.template dy<RealOf<typename Tensor::value_type>>();
}

}  // namespace detail

namespace ops {

struct Real : detail::PartOfComplex<detail::fn::RealPart> {
  static constexpr std::string_view name = "Real";
  static constexpr std::string_view arguments = "input:T";
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return make_complex(detail::real_dy(op), 0);
  }
};

struct Imag : detail::PartOfComplex<detail::fn::ImaginaryPart> {
  static constexpr std::string_view name = "Imag";
  static constexpr std::string_view arguments = "input:T";
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return make_complex(0, detail::real_dy(op));
  }
};

struct ComplexAbs : detail::PartOfComplex<detail::fn::Abs> {
  static constexpr std::string_view name = "ComplexAbs";
  static constexpr std::string_view arguments = "x:T";
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return make_complex(detail::real_dy(op), 0) * sign(op.input(0));
  }
};

struct Angle : detail::PartOfComplex<detail::fn::Angle> {
  static constexpr std::string_view name = "Angle";
  static constexpr std::string_view arguments = "input:T";
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return divide_no_nan(make_complex(0, detail::real_dy(op)), conj(op.input(0)));
  }
};

struct Complex : detail::ChangesDomain<detail::fn::MakeComplex, arg::ComplexPair> {
  static constexpr std::string_view name = "Complex";
  static constexpr std::string_view arguments = "real:T imag:T";
  static constexpr DTypeSet dtypes = {DType::Float32, DType::Float64};
  static constexpr Saves saves = Saves::Shapes;
  using Inputs = detail::SameArgs<2>;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const auto dy = op.template dy<detail::ComplexOf<typename Tensor::value_type>>();
    return op.unbroadcast(op.wrt() == 0 ? real(dy) : imag(dy));
  }
};

}  // namespace ops

namespace detail {
struct ComplexOps : TypeList<ops::Real, ops::Imag, ops::ComplexAbs, ops::Angle, ops::Complex> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ComplexOps> Def>
struct OpFamily<Def> : std::type_identity<ComplexOps> {};
}  // namespace detail

/// The real part. A real tensor comes back as it is.
template <TensorLike X>
auto real(X&& x, Location caller = Location::current()) {
  if constexpr (detail::is_complex<detail::ElementOf<X>>) {
    return detail::invoke<ops::Real>({}, {caller}, std::forward<X>(x));
  } else {
    return detail::handle_of(std::forward<X>(x), ops::Real::name, caller);
  }
}

/// The imaginary part; zeros for a real tensor.
template <TensorLike X>
auto imag(X&& x, Location caller = Location::current()) {
  if constexpr (detail::is_complex<detail::ElementOf<X>>) {
    return detail::invoke<ops::Imag>({}, {caller}, std::forward<X>(x));
  } else {
    return tfe::zeros_like(x, caller);
  }
}

/// The modulus of a complex tensor, as a real one. Its gradient at 0 is 0.
template <TensorLike X>
  requires detail::is_complex<detail::ElementOf<X>>
auto abs(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::ComplexAbs>({}, {caller}, std::forward<X>(x));
}

/// The argument of a complex tensor, from -pi to pi. Its gradient at 0 is 0.
template <TensorLike X>
auto angle(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Angle>({}, {caller}, std::forward<X>(x));
}

/// x + iy, from float or double parts, with broadcasting.
template <TensorOrScalar X, TensorOrScalar Y>
auto make_complex(X&& x, Y&& y, Location caller = Location::current()) {
  return detail::invoke<ops::Complex>({}, {caller}, std::forward<X>(x), std::forward<Y>(y));
}

}  // namespace tfe

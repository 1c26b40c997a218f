#pragma once

// The formulas of the built-in elementwise ops, in the groups that are compiled together. A CUDA
// source file can't read the ops themselves, so src/cuda/ops/elementwise.cpp checks that this
// covers them all.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cuda/calls/elementwise.hpp"
#include "tfe/math/activations.hpp"
#include "tfe/math/bits.hpp"
#include "tfe/math/special.hpp"
#include "tfe/math/trigonometric.hpp"

namespace tfe::detail::gpu {

// The set is a reference, since nvcc can't hand a computed one on to the host compiler.
template <const DTypeSet& Dtypes, class In, class Out, class... Members>
struct FormulaGroup {
  static constexpr DTypeSet dtypes = Dtypes;
  using Inputs = In;
  using Outputs = Args<Out>;
  using Formulas = TypeList<Members...>;
};

template <const DTypeSet& Dtypes, class... Members>
using UnaryGroup = FormulaGroup<Dtypes, SameArgs<1>, arg::Same, Members...>;
template <const DTypeSet& Dtypes, class... Members>
using BinaryGroup = FormulaGroup<Dtypes, SameArgs<2>, arg::Same, Members...>;
template <const DTypeSet& Dtypes, class... Members>
using ComparisonGroup = FormulaGroup<Dtypes, SameArgs<2>, bool, Members...>;

namespace group {

using fn::Gelu, fn::GeluGrad, fn::NormalGate, fn::TanhGate, fn::TimesLogarithm;

inline constexpr DTypeSet complex_parts = {DType::Float32, DType::Float64};

struct Signs : UnaryGroup<numbers, fn::Negate, fn::Square, fn::Abs, fn::Sign> {};
struct Arithmetic : BinaryGroup<numbers, fn::Add, fn::Subtract, fn::Multiply, fn::Maximum,
                                fn::Minimum, fn::SquaredDifference> {};
struct Quotients : BinaryGroup<numbers, fn::Divide, fn::FloorDivide, fn::TruncateDivide,
                               fn::FlooredRemainder, fn::TruncatedRemainder, fn::Power> {};
struct NanFree : BinaryGroup<dtypes::floating, fn::MultiplyNoNan, fn::DivideUnlessZero,
                             fn::DivideNoNan, TimesLogarithm<fn::Log>, TimesLogarithm<fn::Log1p>> {
};
struct Roundings : UnaryGroup<dtypes::floating, fn::Floor, fn::Ceil, fn::Rint> {};

struct Equalities : ComparisonGroup<numbers_and_bool, fn::Equal, fn::NotEqual> {};
struct Orders : ComparisonGroup<numbers, fn::Less, fn::LessEqual, fn::Greater, fn::GreaterEqual> {};
struct Classes
    : FormulaGroup<dtypes::floating, SameArgs<1>, bool, fn::IsNan, fn::IsFinite, fn::IsInf> {};
struct Connectives : BinaryGroup<dtypes::boolean, fn::And, fn::Or> {};
struct Negation : UnaryGroup<dtypes::boolean, fn::Not> {};
struct Choice : FormulaGroup<dtypes::all, Args<bool, arg::Same, arg::Same>, arg::Same, fn::Select> {
  /// Dtypes of one size share a kernel.
  static constexpr bool only_moves = true;
};
struct Bits : BinaryGroup<integers, fn::BitwiseAnd, fn::BitwiseOr, fn::BitwiseXor, fn::LeftShift,
                          fn::RightShift> {};
struct Inversion : UnaryGroup<integers, fn::Invert> {};

struct Rectifiers : UnaryGroup<numbers, fn::Relu, fn::Relu6> {};
struct RectifierSlopes : BinaryGroup<numbers, fn::ReluGrad, fn::Relu6Grad> {};
struct Activations
    : UnaryGroup<dtypes::floating, fn::Tanh, fn::Sigmoid, fn::LeakyRelu, fn::Elu, fn::Selu,
                 fn::Softplus, fn::Softsign, Gelu<NormalGate>, Gelu<TanhGate>> {};
struct ActivationSlopes
    : BinaryGroup<dtypes::floating, fn::TanhGrad, fn::SigmoidGrad, fn::LeakyReluGrad, fn::EluGrad,
                  fn::SeluGrad, fn::SoftplusGrad, fn::SoftsignGrad, GeluGrad<NormalGate>,
                  GeluGrad<TanhGate>> {};

struct Exponentials
    : UnaryGroup<dtypes::floating, fn::Exp, fn::Expm1, fn::Log, fn::Log1p, fn::Sqrt, fn::Rsqrt> {};
struct Trigonometry : UnaryGroup<dtypes::floating, fn::Sin, fn::Cos, fn::Tan, fn::Asin, fn::Acos,
                                 fn::Atan, fn::Sinh, fn::Cosh, fn::Asinh, fn::Acosh, fn::Atanh> {};
struct Bearing : BinaryGroup<dtypes::floating, fn::Atan2> {};
struct Special : UnaryGroup<dtypes::floating, fn::Erf, fn::Erfc, fn::Erfinv, fn::Lgamma,
                            fn::Digamma, fn::PolygammaOfOrder> {};

struct ComplexSigns : UnaryGroup<dtypes::complex, fn::Negate, fn::Square, fn::Sign, fn::Conjugate> {
};
struct ComplexArithmetic
    : BinaryGroup<dtypes::complex, fn::Add, fn::Subtract, fn::Multiply, fn::SquaredDifference,
                  fn::Divide, fn::MultiplyNoNan, fn::DivideUnlessZero, fn::DivideNoNan> {};
struct ComplexEqualities : ComparisonGroup<dtypes::complex, fn::Equal, fn::NotEqual> {};
struct ComplexParts : FormulaGroup<dtypes::complex, SameArgs<1>, arg::RealPart, fn::RealPart,
                                   fn::ImaginaryPart, fn::Abs, fn::Angle> {};
struct ComplexPairs : FormulaGroup<complex_parts, SameArgs<2>, arg::ComplexPair, fn::MakeComplex> {
};

using All =
    TypeList<Signs, Arithmetic, Quotients, NanFree, Roundings, Equalities, Orders, Classes,
             Connectives, Negation, Choice, Bits, Inversion, Rectifiers, RectifierSlopes,
             Activations, ActivationSlopes, Exponentials, Trigonometry, Bearing, Special,
             ComplexSigns, ComplexArithmetic, ComplexEqualities, ComplexParts, ComplexPairs>;

}  // namespace group

template <class Group, class Formula>
inline constexpr std::size_t place_in = Group::Formulas::template index_of<Formula>();

template <class Formula, class T, class... Groups>
auto find_group(TypeList<Groups...> /*groups*/)
    -> FirstOf<std::conditional_t<place_in<Groups, Formula> != Groups::Formulas::size &&
                                      Groups::dtypes.contains(dtype_of<T>),
                                  Groups, void>...>;

/// The group that has `Formula` for `T`, or void.
template <class Formula, class T>
using GroupOf = typename decltype(find_group<Formula, T>(group::All{}))::type;

template <class Formula>
auto options_of() {
  if constexpr (requires { typename Formula::Options; }) {
    return typename Formula::Options{};
  } else {
    return Elementwise::Attrs{};
  }
}

/// The attributes that a formula takes.
template <class Formula>
using OptionsOf = decltype(options_of<Formula>());

/// Each is instantiated in one of src/cuda/kernels/elementwise_*.cu.
template <class Group>
struct GroupKernels {
  /// For a position in `Group::Formulas`, and one of `Group::dtypes`.
  static const MapKernel& at(std::size_t formula, DType dtype);
};

}  // namespace tfe::detail::gpu

#pragma once

// The parts of an op's definition that need no tensors. CUDA source files read this.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tfe/core/config.hpp"
#include "tfe/core/element.hpp"

namespace tfe {

/// The kinds of an op's inputs and outputs. An `Element` type is a kind too: a tensor of just that
/// dtype, whatever the op's own is.
namespace arg {
/// A tensor of the op's dtype.
struct Same {};
/// Any number of tensors of the op's dtype, as the only input or the only output.
struct List {};
/// An input of any integer dtype.
struct Index {};
/// An output whose dtype the definition's `output_dtype(attrs)` gives.
struct Chosen {};
/// An output of the real type of the op's dtype: float for complex64.
struct RealPart {};
/// An output of the complex type of the op's dtype: complex64 for float.
struct ComplexPair {};
/// Any number of tensors of any dtypes, as the last input or the only output. The definition's
/// `output_dtype(attrs, index)` gives those of a kernel's outputs.
struct AnyList {};
/// The handle of a resource. As an input, it reaches the kernel as an `R&` or, if `R` is void, as
/// the handle itself. Its shape has unknown rank.
template <class R = void>
struct Resource {
  using type = R;  ///< The resource's class.
};
}  // namespace arg

/// Lists kinds, as in `using Inputs = tfe::Args<tfe::arg::Same, tfe::arg::Index>;`.
template <class... Kinds>
using Args = detail::TypeList<Kinds...>;

/// The attributes of an op that has none.
struct NoAttrs {};

/// The values that a tape keeps for an op's gradient rule. It always keeps shapes, and inputs that
/// have no gradient, such as indices and masks.
enum class Saves : std::uint8_t { Shapes, Inputs, Outputs, InputsAndOutputs };

namespace detail {

/// The kind of an input that is a variable's resource handle.
using ResourceArg = arg::Resource<>;

template <class Kind>
inline constexpr bool is_resource_kind = false;
template <class R>
inline constexpr bool is_resource_kind<arg::Resource<R>> = true;

/// The element type of a tensor of this kind; void if it is chosen at run time.
template <class Kind, class T>
using ElementOfKind = std::conditional_t<
    std::is_same_v<Kind, arg::Chosen> || is_resource_kind<Kind>, void,
    typename FirstOf<std::conditional_t<Element<Kind>, Kind, void>,
                     std::conditional_t<std::is_same_v<Kind, arg::RealPart>, RealOf<T>, void>,
                     std::conditional_t<std::is_same_v<Kind, arg::ComplexPair>, ComplexOf<T>, void>,
                     T>::type>;

// Through a class, since nvcc loses a pack that an alias doesn't use.
template <std::size_t, class Kind>
struct RepeatedKind : std::type_identity<Kind> {};
template <std::size_t Position, class Kind>
using Repeated = typename RepeatedKind<Position, Kind>::type;

template <std::size_t... I>
Args<Repeated<I, arg::Same>...> same_args(std::index_sequence<I...>);

template <std::size_t Count>
using SameArgs = decltype(same_args(std::make_index_sequence<Count>{}));

template <class Def>
concept Typeless = requires { requires Def::typeless; };

template <class Def>
concept StatesInputs = requires { typename Def::Inputs; };
template <class Def>
concept StatesOutputs = requires { typename Def::Outputs; };

template <class Def>
constexpr DTypeSet dtypes_of() {
  if constexpr (Typeless<Def>) {
    return dtypes::boolean;
  } else if constexpr (requires { Def::dtypes; }) {
    return Def::dtypes;
  } else {
    return dtypes::all;
  }
}

template <class Def>
constexpr bool is_differentiable() {
  return !requires { requires !Def::differentiable; };
}

struct RuleNames {
  int gradient;
  int derivative;
};

/// A name is ambiguous here just when `Def` has such a member, even a template that nothing
/// matches.
template <class Def>
struct BesideRuleNames : Def, RuleNames {};

template <class Def>
concept NamesGradient = !requires { &BesideRuleNames<Def>::gradient; };
template <class Def>
concept NamesDerivative = !requires { &BesideRuleNames<Def>::derivative; };

/// Only its address matters. It is no constant, so that no linker merges two.
template <class Def>
TFE_DETAIL_PROCESS_WIDE inline constinit char definition_mark = 0;

}  // namespace detail
}  // namespace tfe

#pragma once

// What an op's definition may say about itself.

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "tfe/core/tensor_handle.hpp"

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
  using type = R;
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

/// An op is a struct, not final, with:
/// - `name`, and an `Attrs` struct;
/// - `shape(attrs, input shapes...)`, which validates and returns a `Result` of a `Shape`, or of a
///   `std::array` or `std::vector` of them. Shapes may be partial, both ways.
///
/// It may add:
/// - `dtypes`, a `DTypeSet` of those that it allows (default: all);
/// - `typeless = true`, if no tensor has a dtype of the op's own; its kernel's `T` is then bool;
/// - `Inputs` and `Outputs`, as `Args` (default: `arg::Same` for each shape);
/// - `gradient(attrs, dy..., inputs...)`, which returns one gradient per `arg::Same` input, or
///   `gradient(attrs, Backward<Tensor>&)`, which is asked for just those that are needed;
/// - `saves` (default: `Saves::Inputs`);
/// - `differentiable = false`, to be left off tapes;
/// - `in_place = true`, if its kernel may be given one buffer as an input and the first output.
///
/// An op with `composite = true`, `Inputs` and `Outputs` has `compose<Tensor>(attrs, inputs...)`,
/// written in other ops, in place of a shape rule, kernel and gradient.
///
/// For calls by name, `arguments` lists the inputs as "name:type name:length*type", where a type is
/// a dtype or the attribute that holds one. `Attrs::describe(fields)` names each member:
/// `fields.attribute(name, member)`, `required(name, member)`, `choice(name, enum, {labels})`, or
/// `host_input(name, member)` for an input that is read into it; `ignored(name)` accepts an
/// attribute that has no effect. Where no input has the op's dtype, the attribute that
/// `dtype_attribute` names (default: "dtype") gives it. An op with several outputs lists them in
/// `results`, in the form of `arguments`, since the functions in a model refer to them by name.
template <class Def>
concept OpDefinition = requires {
  { Def::name } -> std::convertible_to<std::string_view>;
  typename Def::Attrs;
};

namespace detail {

/// The kind of an input that is a variable's resource handle.
using ResourceArg = arg::Resource<>;

template <class Kind>
inline constexpr bool is_resource_kind = false;
template <class R>
inline constexpr bool is_resource_kind<arg::Resource<R>> = true;

/// A kind that a kernel receives as the resource itself.
template <class Kind>
concept ObjectKind = is_resource_kind<Kind> && !std::is_same_v<Kind, ResourceArg>;

template <class Def>
concept Typeless = requires { requires Def::typeless; };

template <class ShapeArg>
using InputKind =
    std::conditional_t<std::is_same_v<std::remove_cvref_t<ShapeArg>, Shape>, arg::Same, arg::List>;

template <class Returned, class Attrs, class... Shapes>
Args<InputKind<Shapes>...> inputs_of_rule(Returned (*)(Attrs, Shapes...));

template <class Returned, class... Params>
Returned returned_by(Returned (*)(Params...));

template <std::size_t, class Kind>
using Repeated = Kind;

template <std::size_t... I>
Args<Repeated<I, arg::Same>...> same_args(std::index_sequence<I...>);

template <std::size_t Count>
using SameArgs = decltype(same_args(std::make_index_sequence<Count>{}));

Args<arg::Same> outputs_of_rule(const Result<Shape>&);
Args<arg::List> outputs_of_rule(const Result<std::vector<Shape>>&);
template <class Several>
SameArgs<std::tuple_size<Several>::value> outputs_of_rule(const Result<Several>&);

template <class Def>
concept StatesInputs = requires { typename Def::Inputs; };
template <class Def>
concept StatesOutputs = requires { typename Def::Outputs; };

template <class Def>
constexpr bool check_shape_rule() {
  constexpr bool readable = requires {
    inputs_of_rule(&Def::shape);
    outputs_of_rule(returned_by(&Def::shape));
    requires is_result<decltype(returned_by(&Def::shape))>;
  };
  static_assert(readable,
                "An op needs one shape rule, `static tfe::Result<tfe::Shape> shape(const Attrs&, "
                "const tfe::Shape&...)`, which is no template.");
  return readable;
}

template <class Def>
auto deduce_inputs() {
  if constexpr (StatesInputs<Def>) {
    return typename Def::Inputs{};
  } else if constexpr (check_shape_rule<Def>()) {
    return decltype(inputs_of_rule(&Def::shape)){};
  }
}

template <class Def>
auto deduce_outputs() {
  if constexpr (StatesOutputs<Def>) {
    return typename Def::Outputs{};
  } else if constexpr (check_shape_rule<Def>()) {
    return decltype(outputs_of_rule(returned_by(&Def::shape))){};
  }
}

/// A definition with its defaults filled in, for data of type `T`. `ShapeRule` holds `shape`, and
/// `Rule` holds `gradient`.
template <class Def, class T>
struct OpTraits {
  using Inputs = decltype(deduce_inputs<Def>());
  using Outputs = decltype(deduce_outputs<Def>());
  using ShapeRule = Def;
  using Rule = Def;
};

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

/// Names the list of built-in ops, compiled together, that `Def` belongs to.
template <class Def>
struct OpFamily {};

template <class Def, class Family>
concept MemberOf = (Family::template index_of<Def>() < Family::size);

}  // namespace detail
}  // namespace tfe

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

#include "tfe/core/signature.hpp"
#include "tfe/core/tensor_handle.hpp"

namespace tfe {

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

/// A kind that a kernel receives as the resource itself.
template <class Kind>
concept ObjectKind = is_resource_kind<Kind> && !std::is_same_v<Kind, ResourceArg>;

template <class ShapeArg>
using InputKind =
    std::conditional_t<std::is_same_v<std::remove_cvref_t<ShapeArg>, Shape>, arg::Same, arg::List>;

template <class Returned, class Attrs, class... Shapes>
Args<InputKind<Shapes>...> inputs_of_rule(Returned (*)(Attrs, Shapes...));

template <class Returned, class... Params>
Returned returned_by(Returned (*)(Params...));

Args<arg::Same> outputs_of_rule(const Result<Shape>&);
Args<arg::List> outputs_of_rule(const Result<std::vector<Shape>>&);
template <class Several>
SameArgs<std::tuple_size<Several>::value> outputs_of_rule(const Result<Several>&);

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

/// Names the list of built-in ops, compiled together, that `Def` belongs to.
template <class Def>
struct OpFamily {};

template <class Def, class Family>
concept MemberOf = (Family::template index_of<Def>() < Family::size);

}  // namespace detail
}  // namespace tfe

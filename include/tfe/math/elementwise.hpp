#pragma once

namespace tfe {

/// Base of an op that is a `name` and a `static auto apply(auto... x)`. It gets broadcasting, SIMD,
/// threads, cancellation and gradients.
///
/// `apply` is called with scalars, SIMD batches and dual numbers, so it uses `tfe::math` functions,
/// and `math::select` in place of `?:`. One that takes only scalars runs as a scalar loop and has
/// no gradient. Its result has the op's dtype, unless it is bool. 16-bit floats arrive as float.
///
/// Dual numbers give the first two derivatives. An op may state `derivative(x...)`, which returns a
/// tuple for several inputs and adds one order, or a full `gradient` rule. If it declares its own
/// `Attrs`, they are the first argument of `apply` and `derivative`.
struct Elementwise {
  struct Attrs {};
  /// The result may take the buffer of an operand that nobody else holds.
  static constexpr bool in_place = true;
};

namespace detail {

// Through `Op`, an `apply` that isn't static fails softly under Clang too, and gets our message.
template <class Def, class Attrs = typename Def::Attrs>
struct Evaluator {
  template <class... X, class Op = Def>
  static constexpr auto run(const Attrs& attrs, X... x) -> decltype(Op::apply(attrs, x...)) {
    return Op::apply(attrs, x...);
  }
};

template <class Def>
struct Evaluator<Def, Elementwise::Attrs> {
  template <class... X, class Op = Def>
  static constexpr auto run(const Elementwise::Attrs& /*attrs*/, X... x)
      -> decltype(Op::apply(x...)) {
    return Op::apply(x...);
  }
};

/// `Def::apply`, with the attributes first if it declares any.
template <class Def, class... X>
constexpr auto evaluate(const typename Def::Attrs& attrs, X... x)
    -> decltype(Evaluator<Def>::run(attrs, x...)) {
  return Evaluator<Def>::run(attrs, x...);
}

template <class Def, class... X>
concept AppliesTo =
    requires(const typename Def::Attrs& attrs, X... x) { detail::evaluate<Def>(attrs, x...); };

}  // namespace detail
}  // namespace tfe

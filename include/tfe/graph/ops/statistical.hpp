#pragma once

// The functions behind probability distributions. No gradient flows through them.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tfe/graph/ops/composer.hpp"
#include "tfe/graph/ops/special_functions.hpp"
#include "tfe/graph/text/elements.hpp"
#include "tfe/math/special.hpp"

namespace tfe {
namespace detail::specials {

using Arguments = std::array<double, 3>;

/// Applies `function` to up to three inputs, which broadcast together.
inline Status apply_to_each(NodeCall& call, double (*function)(const Arguments&)) {
  const DType dtype = call.inputs[0].dtype();
  Shape shape;
  for (const AnyTensor& input : call.inputs) {
    if (input.dtype() != dtype || !dtypes::floating.contains(dtype)) {
      return invalid_argument("it takes one floating-point dtype, got {}", input.dtype());
    }
    shape = TFE_TRY(broadcast_shapes(shape, input.shape()));
  }
  const AnyTensor y = TFE_TRY(call.allocate(dtype, shape));
  for (std::int64_t i = 0; i < y.size(); ++i) {
    TFE_TRY(call.check_stop());
    Arguments arguments{};
    for (std::size_t k = 0; k < call.inputs.size(); ++k) {
      const AnyTensor& input = call.inputs[k];
      arguments[k] = composed::real_at(input, text::broadcast_source(i, shape, input.shape()));
    }
    composed::set_number(y, i, function(arguments));
  }
  return composed::give(call, y);
}

/// Base of an op that has `static double apply(const Arguments&)`.
template <class Def>
struct Function : GraphOpBase {
  using Arguments = specials::Arguments;
  static Status run(NodeCall& call) { return apply_to_each(call, &Def::apply); }
};

}  // namespace detail::specials

namespace ops {

struct Igamma : detail::specials::Function<Igamma> {
  static constexpr std::string_view name = "Igamma";
  static constexpr std::string_view arguments = "a:T x:T";
  static constexpr std::string_view results = "z:T";
  static double apply(const Arguments& v) {
    return v[1] == 0 ? 0 : detail::specials::incomplete_gamma(v[0], v[1], false);
  }
};

struct Igammac : detail::specials::Function<Igammac> {
  static constexpr std::string_view name = "Igammac";
  static constexpr std::string_view arguments = "a:T x:T";
  static constexpr std::string_view results = "z:T";
  static double apply(const Arguments& v) {
    return detail::specials::incomplete_gamma(v[0], v[1], true);
  }
};

struct Betainc : detail::specials::Function<Betainc> {
  static constexpr std::string_view name = "Betainc";
  static constexpr std::string_view arguments = "a:T b:T x:T";
  static constexpr std::string_view results = "z:T";
  static double apply(const Arguments& v) {
    return detail::specials::incomplete_beta(v[0], v[1], v[2]);
  }
};

struct Ndtri : detail::specials::Function<Ndtri> {
  static constexpr std::string_view name = "Ndtri";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static double apply(const Arguments& v) { return detail::specials::normal_quantile(v[0]); }
};

struct Polygamma : detail::specials::Function<Polygamma> {
  static constexpr std::string_view name = "Polygamma";
  static constexpr std::string_view arguments = "a:T x:T";
  static constexpr std::string_view results = "z:T";
  static double apply(const Arguments& v) { return detail::fn::polygamma_of(v[0], v[1]); }
};

struct BesselI0 : detail::specials::Function<BesselI0> {
  static constexpr std::string_view name = "BesselI0";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static double apply(const Arguments& v) { return detail::specials::bessel(0, v[0]); }
};

struct BesselI1 : detail::specials::Function<BesselI1> {
  static constexpr std::string_view name = "BesselI1";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static double apply(const Arguments& v) { return detail::specials::bessel(1, v[0]); }
};

struct BesselI0e : detail::specials::Function<BesselI0e> {
  static constexpr std::string_view name = "BesselI0e";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static double apply(const Arguments& v) { return detail::specials::scaled_bessel(0, v[0]); }
};

struct BesselI1e : detail::specials::Function<BesselI1e> {
  static constexpr std::string_view name = "BesselI1e";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static double apply(const Arguments& v) { return detail::specials::scaled_bessel(1, v[0]); }
};

}  // namespace ops

namespace detail {
using StatisticalOps = TypeList<ops::Igamma, ops::Igammac, ops::Betainc, ops::Ndtri, ops::Polygamma,
                                ops::BesselI0, ops::BesselI1, ops::BesselI0e, ops::BesselI1e>;
}  // namespace detail
}  // namespace tfe

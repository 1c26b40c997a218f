#pragma once

// Draws from the gamma distribution, by Marsaglia and Tsang's method.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "tfe/graph/ops/random_stream.hpp"

namespace tfe::detail::randoms {

/// Hands out a block's two values last first, as TensorFlow does here.
struct PairOfDraws {
  double next(Stream& stream) {
    if (left == 0) {
      values = convert(stream.block(0));
      stream = stream.after(1);
      left = values.size();
    }
    return values[--left];
  }

  Draws<double> (*convert)(const RandomBlock&);
  Draws<double> values{};
  std::size_t left = 0;
};

inline double draw_gamma(double alpha, Stream stream) {
  if (!(alpha >= 0)) return std::numeric_limits<double>::quiet_NaN();
  PairOfDraws normals = {&normal_draws<double>};
  PairOfDraws uniforms = {&uniform_draws<double>};
  if (alpha == 1) return -std::log1p(-uniforms.next(stream));
  const double d = alpha + (alpha < 1 ? 2.0 : -1.0) / 3;
  const double c = 1.0 / 3 / std::sqrt(d);
  while (true) {
    const double x = normals.next(stream);
    const double v = std::pow(1 + c * x, 3);
    if (v <= 0) continue;
    const double u = uniforms.next(stream);
    if (u < 1 - 0.0331 * std::pow(x, 4) || std::log(u) < x * x / 2 + d * (1 - v + std::log(v))) {
      return alpha < 1 ? d * v * std::pow(uniforms.next(stream), 1 / alpha) : d * v;
    }
  }
}

/// The last input is alpha. The output's shape ends with alpha's, which a stateless op spells out.
inline Status give_gamma(Composer& c, const Source& source) {
  const AnyTensor alpha =
      TFE_TRY(composed::host_input(c.call.inputs.back(), dtypes::floating, "alpha"));
  Shape shape(TFE_TRY(composed::integers_of(c[0], "shape")));
  if (source.progress != nullptr) shape = joined(shape, alpha.shape());
  TFE_TRY(check_requested(shape));
  const int extra = shape.rank() - alpha.rank();
  if (extra < 0 || axes_of(shape, extra, shape.rank()) != alpha.shape()) {
    return invalid_argument("shape {} must end with alpha's, {}", shape, alpha.shape());
  }
  const AnyTensor y = TFE_TRY(c.call.allocate(alpha.dtype(), shape));
  const Stream stream = source.reserve(static_cast<std::uint64_t>(y.size()) * blocks_per_value);
  const std::int64_t samples = shape.num_elements(0, extra);
  for (std::int64_t i = 0; i < y.size(); ++i) {
    if (i % 4096 == 0) TFE_TRY(c.call.check_stop());
    const Stream own = stream.after(static_cast<std::uint64_t>(i) * blocks_per_value);
    composed::set_number(y, i % samples * alpha.size() + i / samples,
                         draw_gamma(composed::real_at(alpha, i / samples), own));
  }
  return c.give(y);
}

}  // namespace tfe::detail::randoms

#pragma once

// tfe's own activations, normalisations and random ops, written in TensorFlow's.

#include <algorithm>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <type_traits>

#include "tfe/graph/export/spelled_call.hpp"

namespace tfe::detail::exporting {

/// Arithmetic in the dtype that tfe's kernels use, which for 16-bit floats is float32.
class WideMath {
 public:
  WideMath(Builder& builder, DType dtype)
      : b_(&builder), wide_(dtype == DType::Float64 ? dtype : DType::Float32) {}

  [[nodiscard]] Value of(const Value& x) const { return b_->cast(x, wide_); }
  [[nodiscard]] Value of(double x) const { return b_->number(x, wide_); }

  [[nodiscard]] Value apply(std::string_view op, const auto&... operands) const {
    return b_->op(op, {of(operands)...});
  }
  [[nodiscard]] Value plus(const auto& x, const auto& y) const { return apply("AddV2", x, y); }
  [[nodiscard]] Value minus(const auto& x, const auto& y) const { return apply("Sub", x, y); }
  [[nodiscard]] Value times(const auto& x, const auto& y) const { return apply("Mul", x, y); }

  [[nodiscard]] Value row_mean(const Value& x) const {
    return b_->op("Mean", {of(x), b_->list({-1})}, {{"keep_dims", true}});
  }

 private:
  Builder* b_;
  DType wide_;
};

/// Rows with a mean of 0 and a variance of 1, and the factor that scaled each.
struct NormalRows {
  NormalRows(const WideMath& m, const Value& x, double epsilon) {
    // Centring again removes the rounding error of a large mean.
    const Value near_zero = m.minus(x, m.row_mean(x));
    const Value centered = m.minus(near_zero, m.row_mean(near_zero));
    factor = m.apply("Rsqrt", m.plus(m.row_mean(m.apply("Square", centered)), epsilon));
    rows = m.times(centered, factor);
  }

  Value factor;
  Value rows;
};

inline Values layer_norm(Builder& b, const LayerNormOptions& attrs, const Values& in, DType dtype) {
  const WideMath m(b, dtype);
  return {m.plus(m.times(NormalRows(m, m.of(in[0]), attrs.epsilon).rows, in[1]), in[2])};
}

inline Values layer_norm_gradient(Builder& b, const LayerNormOptions& attrs, const Values& in,
                                  DType dtype) {
  const WideMath m(b, dtype);
  const Value dy = m.of(in[0]);
  const NormalRows normal(m, m.of(in[1]), attrs.epsilon);
  const Value along_rows = m.times(normal.rows, m.row_mean(m.times(dy, normal.rows)));
  return {m.times(m.minus(m.minus(dy, m.row_mean(dy)), along_rows), normal.factor)};
}

/// `Gate` is `fn::NormalGate` or `fn::TanhGate`. With two inputs, (dy, x), it is the gradient.
template <class Gate>
Values gelu(Builder& b, const Elementwise::Attrs& /*attrs*/, const Values& in, DType dtype) {
  constexpr bool exact = std::is_same_v<Gate, fn::NormalGate>;
  const WideMath m(b, dtype);
  const Value x = m.of(in.back());
  const auto quadratic = [&](double factor) {
    return m.plus(m.times(m.apply("Square", x), factor * fn::TanhGate::cubic),
                  fn::TanhGate::linear);
  };
  const Value gate =
      exact ? m.times(m.plus(m.apply("Erf", m.times(x, std::numbers::sqrt2 / 2)), 1.0), 0.5)
            : m.apply("Sigmoid", m.times(x, quadratic(1)));
  if (in.size() == 1) return {m.apply("MulNoNan", x, gate)};
  const Value slope =
      exact ? m.times(m.apply("Exp", m.times(m.apply("Square", x), -0.5)), fn::NormalGate::peak)
            : m.apply("MulNoNan", quadratic(3), m.times(gate, m.minus(1.0, gate)));
  return {m.times(in[0], m.plus(gate, m.apply("MulNoNan", x, slope)))};
}

inline Values polygamma(Builder& b, const Polygamma::Attrs& attrs, const Values& in, DType dtype) {
  return {WideMath(b, dtype).apply("Polygamma", static_cast<double>(attrs.order), in[0])};
}

/// TensorFlow's stateless generator gives tfe's bits for the seed (key, 0), so a mask is the same.
inline Values dropout(Builder& b, const ops::Dropout::Attrs& attrs, const Values& in, DType dtype) {
  const WideMath m(b, dtype);
  const Value seed = b.op("Pack", {in[1], b.integer(0, DType::Int64)});
  const Value sizes = b.op("Shape", {in[0]}, {{"out_type", DType::Int64}}, DType::Int64);
  const Value bits = b.op("StatelessRandomUniformFullInt", {sizes, seed}, {}, DType::UInt32);
  const Value threshold = b.integer(static_cast<std::int64_t>(attrs.rate * 0x1p32), DType::UInt32);
  const Value keeps = b.op("GreaterEqual", {bits, threshold}, {}, DType::Bool);
  const Value scaled = m.times(in[0], 1 / (1 - attrs.rate));
  return {b.op("SelectV2", {keeps, scaled, m.of(0.0)}, {}, scaled.dtype)};
}

inline Values random_normal(Builder& b, const ops::StatelessRandomNormal::Attrs& attrs,
                            const Values& /*in*/, DType dtype) {
  const WideMath m(b, dtype);
  const Value stddev = m.of(attrs.options.stddev);
  const Value unit = b.op("RandomStandardNormal", {b.list(attrs.shape.sizes())}, {}, stddev.dtype);
  return {m.plus(m.times(unit, stddev), attrs.options.mean)};
}

inline Values random_uniform(Builder& b, const ops::StatelessRandomUniform::Attrs& attrs,
                             const Values& /*in*/, DType dtype) {
  const WideMath m(b, dtype);
  const RandomUniformOptions& range = attrs.options;
  const Value width = m.of(range.high - range.low);
  const Value unit = b.op("RandomUniform", {b.list(attrs.shape.sizes())}, {}, width.dtype);
  const Value drawn = b.cast(m.plus(m.times(unit, width), range.low), dtype);
  // Rounding could reach `high`.
  const Value inside = b.op("Less", {drawn, b.number(range.high, dtype)}, {}, DType::Bool);
  return {b.op("SelectV2", {inside, drawn, b.number(range.low, dtype)}, {}, dtype)};
}

inline Values random_integers(Builder& b, const ops::StatelessRandomUniformInt::Attrs& attrs,
                              const Values& /*in*/, DType /*dtype*/) {
  const Values inputs = {b.list(attrs.shape.sizes()), b.integer(attrs.options.low, DType::Int64),
                         b.integer(attrs.options.high, DType::Int64)};
  return {b.op("RandomUniformInt", inputs, {}, DType::Int64)};
}

inline Values sum_nearby_channels(Builder& b, const SumNearbyChannels::Attrs& attrs,
                                  const Values& in, DType /*dtype*/) {
  const std::int64_t channels = in[0].shape.has_rank() ? in[0].shape[3] : Shape::unknown;
  if (channels < 0) b.refuse("local_response_norm of an unknown number of channels");
  const std::int64_t radius = std::min(attrs.radius, std::max<std::int64_t>(channels, 0));
  const Value padded = b.op("Pad", {in[0], b.pairs({0, 0, 0, 0, 0, 0, radius, radius})});
  Values shifted;
  for (std::int64_t start = 0; start <= 2 * radius; ++start) {
    shifted.push_back(
        b.op("Slice", {padded, b.list({0, 0, 0, start}), b.list({-1, -1, -1, channels})}));
  }
  return {b.op("AddN", shifted)};
}

}  // namespace tfe::detail::exporting

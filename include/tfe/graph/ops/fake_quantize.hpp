#pragma once

// Rounding floats to the values that quantised ones could have. Gradients pass straight through.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "tfe/graph/ops/composer.hpp"

namespace tfe {
namespace detail::composed {

/// `value`, with the gradient of `carrier`.
inline Value with_gradient_of(const Composer& c, const Value& value, const Value& carrier) {
  if (innermost_interceptor == nullptr) return value;
  return c("AddV2", {value, c("Sub", {carrier, c("StopGradient", {carrier})})});
}

/// `low` and `high` are scalars, or vectors for the last axis.
inline Status fake_quantize(Composer& c, const AnyTensor& low, const AnyTensor& high, int rank) {
  const int bits = TFE_TRY(c.attr("num_bits", 8));
  if (bits < 2 || bits > 16) return invalid_argument("num_bits must be from 2 to 16, got {}", bits);
  const AnyTensor x = TFE_TRY(host_input(c[0], {DType::Float32}, "inputs"));
  const AnyTensor lows = TFE_TRY(host_input(low, {DType::Float32}, "min"));
  const AnyTensor highs = TFE_TRY(host_input(high, {DType::Float32}, "max"));
  const Shape channels = axes_of(x.shape(), std::max(x.rank() - rank, 0), x.rank());
  if (channels.rank() != rank || lows.shape() != channels || highs.shape() != channels) {
    return invalid_argument("min {} and max {} don't suit inputs {}", lows.shape(), highs.shape(),
                            x.shape());
  }
  const float least = TFE_TRY(c.attr("narrow_range", false)) ? 1 : 0;
  const auto most = static_cast<float>((1 << bits) - 1);
  const AnyTensor y = TFE_TRY(c.call.allocate(DType::Float32, x.shape()));
  const AnyTensor floors = TFE_TRY(c.call.allocate(DType::Float32, channels));
  const AnyTensor ceilings = TFE_TRY(c.call.allocate(DType::Float32, channels));
  for (std::int64_t channel = 0; channel < lows.size(); ++channel) {
    const float from = View<const float>(lows)[channel];
    const float width = View<const float>(highs)[channel] - from;
    const float step = width / (most - least);
    const float scale = width == 0 ? 0 : (most - least) / width;
    // The range moves so that zero is one of its values.
    const float zero =
        width == 0 ? least : std::round(std::clamp(least - from / step, least, most));
    const float bottom = View<float>{floors}[channel] = (least - zero) * step;
    const float top = View<float>{ceilings}[channel] = (most - zero) * step;
    for (std::int64_t i = channel; i < x.size(); i += lows.size()) {
      const float within = std::max(std::min(View<const float>(x)[i], top), bottom);
      View<float>{y}[i] = std::floor((within - bottom) * scale - (zero - least) + 0.5F) * step;
    }
  }
  if (innermost_interceptor == nullptr) return c.give(y);
  const Value clipped = c(
      "ClipByValue", {c[0], with_gradient_of(c, floors, low), with_gradient_of(c, ceilings, high)});
  return c.give(with_gradient_of(c, y, clipped));
}

/// The levels that QuantizeAndDequantize spreads evenly about zero.
struct Levels {
  double least = 0;
  double most = 0;
  bool half_up = false;

  /// Rounds the elements of `y` at `first + i * stride + j`, where j is below `run`.
  template <class Real>
  void round(View<Real> y, std::int64_t first, std::int64_t run, std::int64_t stride,
             std::optional<std::array<double, 2>> given) const {
    const auto each = [&](const auto& visit) {
      for (std::int64_t start = first; start < y.size(); start += stride) {
        std::for_each(&y[start], &y[start] + run, visit);
      }
    };
    Real low = given ? static_cast<Real>((*given)[0]) : y[first];
    Real high = given ? static_cast<Real>((*given)[1]) : y[first];
    if (!given)
      each([&](Real x) {
        low = std::min(low, x);
        high = std::max(high, x);
      });
    const auto bottom = static_cast<Real>(least);
    const auto top = static_cast<Real>(most);
    const Real from_low = bottom * low > 0 ? bottom / low : std::numeric_limits<Real>::max();
    const Real from_high = top * high > 0 ? top / high : std::numeric_limits<Real>::max();
    const Real scale = std::min(from_low, from_high);
    const Real step = from_low < from_high ? low / bottom : high / top;
    if (from_low < from_high) {
      high = top * step;
    } else {
      low = bottom * step;
    }
    each([&](Real& x) {
      const Real scaled = (given ? std::max(std::min(x, high), low) : x) * scale;
      x = (half_up ? std::floor(scaled + Real{0.5}) : std::nearbyint(scaled)) * step;
    });
  }
};

inline Status quantize_and_dequantize(Composer& c, std::int64_t bits, bool range_given) {
  const bool is_signed = TFE_TRY(c.attr("signed_input", true));
  if (bits < 1 || bits > 61) return invalid_argument("num_bits must be from 1 to 61, got {}", bits);
  Levels levels;
  levels.most = std::ldexp(1, static_cast<int>(is_signed ? bits - 1 : bits)) - 1;
  if (is_signed) levels.least = -levels.most - (TFE_TRY(c.attr("narrow_range", false)) ? 0 : 1);
  levels.half_up = TFE_TRY(c.attr("round_mode", std::string())) == "HALF_UP";
  const AnyTensor x = TFE_TRY(host_input(c[0], {DType::Float32, DType::Float64}, "input"));
  const AnyTensor low = TFE_TRY(host_input(c[1], dtypes::floating, "input_min"));
  const AnyTensor high = TFE_TRY(host_input(c[2], dtypes::floating, "input_max"));
  const int axis = TFE_TRY(c.attr("axis", -1));
  if (axis < -1 || axis >= x.rank()) {
    return invalid_argument("axis {} is out of range for shape {}", axis, x.shape());
  }
  const std::int64_t channels = axis < 0 ? 1 : x.shape()[axis];
  const std::int64_t run = x.shape().num_elements(axis + 1, x.rank());
  if (range_given && (low.size() != channels || high.size() != channels)) {
    return invalid_argument("it needs {} ranges, got {} and {}", channels, low.shape(),
                            high.shape());
  }
  const AnyTensor y = TFE_TRY(c.call.allocate(x.dtype(), x.shape()));
  if (x.size() == 0) return c.give(y);
  std::memcpy(data_of(y)->data, data_of(x)->data, data_of(x)->bytes());
  for (std::int64_t i = 0; i < channels; ++i) {
    std::optional<std::array<double, 2>> given;
    if (range_given) given = {real_at(low, i), real_at(high, i)};
    if (given && (*given)[0] > (*given)[1]) {
      return invalid_argument("input_min {} is above input_max {}", (*given)[0], (*given)[1]);
    }
    if (x.dtype() == DType::Float32) {
      levels.round(View<float>(y), i * run, run, channels * run, given);
    } else {
      levels.round(View<double>(y), i * run, run, channels * run, given);
    }
  }
  if (innermost_interceptor == nullptr) return c.give(y);
  // An infinite carrier would turn the clipped value into NaN.
  const double most = x.dtype() == DType::Float32 ? double{std::numeric_limits<float>::max()}
                                                  : std::numeric_limits<double>::max();
  const Value finite = c("ClipByValue", {c[0], make_number(c.call, -most, x.dtype()),
                                         make_number(c.call, most, x.dtype())});
  return c.give(with_gradient_of(c, y, finite));
}

}  // namespace detail::composed

namespace ops {

struct FakeQuantWithMinMaxArgs : detail::composed::Op<FakeQuantWithMinMaxArgs> {
  static constexpr std::string_view name = "FakeQuantWithMinMaxArgs";
  static constexpr std::string_view arguments = "inputs:float32";
  static constexpr std::string_view results = "outputs:float32";
  static constexpr std::string_view uses = "AddV2 ClipByValue StopGradient Sub";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const double low = TFE_TRY(c.attr("min", -6.0));
    const double high = TFE_TRY(c.attr("max", 6.0));
    if (!(low < high)) return invalid_argument("min must be below max, got {} and {}", low, high);
    const AnyTensor from = TFE_TRY(make_number(c.call, low, DType::Float32));
    return fake_quantize(c, from, TFE_TRY(make_number(c.call, high, DType::Float32)), 0);
  }
};

struct FakeQuantWithMinMaxVars : detail::composed::Op<FakeQuantWithMinMaxVars> {
  static constexpr std::string_view name = "FakeQuantWithMinMaxVars";
  static constexpr std::string_view arguments = "inputs:float32 min:float32 max:float32";
  static constexpr std::string_view results = "outputs:float32";
  static constexpr std::string_view uses = "AddV2 ClipByValue StopGradient Sub";
  static Status compose(Composer& c) { return detail::composed::fake_quantize(c, c[1], c[2], 0); }
};

struct FakeQuantWithMinMaxVarsPerChannel : detail::composed::Op<FakeQuantWithMinMaxVarsPerChannel> {
  static constexpr std::string_view name = "FakeQuantWithMinMaxVarsPerChannel";
  static constexpr std::string_view arguments = "inputs:float32 min:float32 max:float32";
  static constexpr std::string_view results = "outputs:float32";
  static constexpr std::string_view uses = "AddV2 ClipByValue StopGradient Sub";
  static Status compose(Composer& c) { return detail::composed::fake_quantize(c, c[1], c[2], 1); }
};

struct QuantizeAndDequantizeV2 : detail::composed::Op<QuantizeAndDequantizeV2> {
  static constexpr std::string_view name = "QuantizeAndDequantizeV2";
  static constexpr std::array aliases = {"QuantizeAndDequantizeV4"};
  static constexpr std::string_view arguments = "input:T input_min:T input_max:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "AddV2 ClipByValue StopGradient Sub";
  static Status compose(Composer& c) {
    const bool range_given = TFE_TRY(c.attr("range_given", false));
    return detail::composed::quantize_and_dequantize(c, TFE_TRY(c.attr("num_bits", 8)),
                                                     range_given);
  }
};

struct QuantizeAndDequantizeV3 : detail::composed::Op<QuantizeAndDequantizeV3> {
  static constexpr std::string_view name = "QuantizeAndDequantizeV3";
  static constexpr std::string_view arguments = "input:T input_min:T input_max:T num_bits:int32";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "AddV2 ClipByValue StopGradient Sub";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const std::int64_t bits = TFE_TRY(integer_of(c[3], "num_bits"));
    return quantize_and_dequantize(c, bits, TFE_TRY(c.attr("range_given", true)));
  }
};

}  // namespace ops

namespace detail {
using FakeQuantizeOps = TypeList<ops::FakeQuantWithMinMaxArgs, ops::FakeQuantWithMinMaxVars,
                                 ops::FakeQuantWithMinMaxVarsPerChannel,
                                 ops::QuantizeAndDequantizeV2, ops::QuantizeAndDequantizeV3>;
}  // namespace detail
}  // namespace tfe

#pragma once

// Floats to and from 8-bit codes. The readers give qint8 as int8, and quint8 as uint8.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "tfe/graph/ops/composer.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe {
namespace detail::quantized {

enum class Mode : std::uint8_t { MinCombined, MinFirst, Scaled };

struct Interval {
  float low = 0;
  float high = 0;
};

/// How a node's codes stand for floats, and which of its ranges each element has.
struct Coding {
  static Result<Coding> of(const composed::Composer& c, DType dtype) {
    if (dtype != DType::Int8 && dtype != DType::UInt8) {
      return invalid_argument("codes must have 8 bits, got {}", dtype);
    }
    Coding coding;
    const std::string mode = TFE_TRY(c.attr("mode", std::string("MIN_COMBINED")));
    if (mode == "MIN_FIRST") {
      coding.mode = Mode::MinFirst;
    } else if (mode == "SCALED") {
      coding.mode = Mode::Scaled;
    } else if (mode != "MIN_COMBINED") {
      return invalid_argument("mode must be MIN_COMBINED, MIN_FIRST or SCALED, got {}",
                              in_quotes(mode));
    }
    coding.codes = dtype == DType::Int8 ? Interval{-128, 127} : Interval{0, 255};
    coding.is_narrow = TFE_TRY(c.attr("narrow_range", false));
    const Shape& shape = c[0].shape();
    const int axis = TFE_TRY(c.attr("axis", -1));
    if (axis < -1 || axis >= shape.rank()) {
      return invalid_argument("axis must be -1 or an axis of shape {}, got {}", shape, axis);
    }
    if (axis >= 0) {
      coding.ranges = shape[axis];
      coding.run = shape.num_elements(axis + 1, shape.rank());
    }
    if (c[1].size() == coding.ranges && c[2].size() == coding.ranges) return coding;
    return invalid_argument("min_range and max_range must each have {} values, got {} and {}",
                            coding.ranges, c[1].shape(), c[2].shape());
  }

  [[nodiscard]] std::int64_t range_of(std::int64_t element) const { return element / run % ranges; }
  [[nodiscard]] float steps() const { return codes.high - codes.low; }
  [[nodiscard]] float lowest_scaled() const { return codes.low + (is_narrow ? 1.0F : 0.0F); }

  [[nodiscard]] float decode(float code, Interval range) const {
    if (mode == Mode::Scaled) {
      const float step = range.high / codes.high;
      return code * (codes.low == 0 ? step : std::max(step, range.low / lowest_scaled()));
    }
    const float step = (range.high - range.low) / steps();
    const bool keeps_zero_exact = mode == Mode::MinFirst && step != 0;
    const float first = keeps_zero_exact ? std::round(range.low / step) * step : range.low;
    return first + (code - codes.low) * step;
  }

  /// Codes per unit in mode SCALED.
  [[nodiscard]] float scale_for(Interval range) const {
    const auto allowed = [](float code, float value) {
      return code * value > 0 ? code / value : std::numeric_limits<float>::max();
    };
    return std::min(allowed(lowest_scaled(), range.low), allowed(codes.high, range.high));
  }

  /// Not yet held to `codes`.
  [[nodiscard]] float encode(float x, Interval range, bool ties_to_even) const {
    if (mode == Mode::Scaled) {
      const float code = std::fmax(x * scale_for(range), lowest_scaled());
      return ties_to_even ? std::nearbyint(code) : std::round(code);
    }
    const auto scale = static_cast<float>(static_cast<double>(steps()) /
                                          static_cast<double>(range.high - range.low));
    if (mode == Mode::MinCombined) return std::round((x - range.low) * scale + codes.low);
    return std::round(x * scale) - std::round(range.low * scale) + codes.low;
  }

  Mode mode = Mode::MinCombined;
  Interval codes;
  bool is_narrow = false;
  std::int64_t ranges = 1;
  /// How many elements in a row share a range.
  std::int64_t run = 1;
};

inline Interval range_at(const AnyTensor& lows, const AnyTensor& highs, std::int64_t index) {
  return {View<const float>(lows)[index], View<const float>(highs)[index]};
}

/// The range with zero in it, and at least `least_share` of its larger end, or of 1, wide.
inline Interval widened(Interval range, float least_share) {
  const float width = std::max({1.0F, std::abs(range.low), std::abs(range.high)}) * least_share;
  const float low = std::min(range.low, 0.0F);
  return {low, std::max({0.0F, range.high, low + width})};
}

}  // namespace detail::quantized

namespace ops {

struct Dequantize : detail::composed::Op<Dequantize> {
  static constexpr std::string_view name = "Dequantize";
  static constexpr std::string_view arguments = "input:T min_range:float32 max_range:float32";
  static constexpr std::string_view results = "output:dtype";
  static constexpr bool passes_tensors_on = false;
  static Status compose(Composer& c) {
    using namespace detail::quantized;
    const Coding coding = TFE_TRY(Coding::of(c, c[0].dtype()));
    const DType dtype = TFE_TRY(c.attr("dtype", DType::Float32));
    if (!dtypes::floating.contains(dtype))
      return invalid_argument("it gives floats, not {}", dtype);
    const AnyTensor values = TFE_TRY(c.call.allocate(dtype, c[0].shape()));
    for (std::int64_t i = 0; i < values.size(); ++i) {
      const auto code = static_cast<float>(detail::composed::real_at(c[0], i));
      const float value = coding.decode(code, range_at(c[1], c[2], coding.range_of(i)));
      detail::composed::set_number(values, i, static_cast<double>(value));
    }
    return c.give(values);
  }
};

struct QuantizeV2 : detail::composed::Op<QuantizeV2> {
  static constexpr std::string_view name = "QuantizeV2";
  static constexpr std::string_view arguments = "input:float32 min_range:float32 max_range:float32";
  static constexpr std::string_view results = "output:T output_min:float32 output_max:float32";
  static constexpr bool passes_tensors_on = false;
  static Status compose(Composer& c) {
    using namespace detail::quantized;
    const DType dtype = TFE_TRY(c.attr<DType>("T"));
    const Coding coding = TFE_TRY(Coding::of(c, dtype));
    const auto least_share = static_cast<float>(TFE_TRY(c.attr("ensure_minimum_range", 0.01)));
    const bool ties_to_even = TFE_TRY(c.attr("round_mode", std::string())) == "HALF_TO_EVEN";
    const Shape each = TFE_TRY(c.attr("axis", -1)) < 0 ? Shape{} : Shape{coding.ranges};
    const AnyTensor lows = TFE_TRY(c.call.allocate(DType::Float32, each));
    const AnyTensor highs = TFE_TRY(c.call.allocate(DType::Float32, each));
    for (std::int64_t i = 0; i < coding.ranges; ++i) {
      Interval range = range_at(c[1], c[2], i);
      if (range.high < range.low) {
        return invalid_argument("max_range {} is below min_range {}", range.high, range.low);
      }
      range = widened(range, least_share);
      if (coding.mode == Mode::Scaled) {
        const float scale = coding.scale_for(range);
        range = {coding.lowest_scaled() / scale, coding.codes.high / scale};
      }
      View<float>{lows}[i] = range.low;
      View<float>{highs}[i] = range.high;
    }
    const AnyTensor codes = TFE_TRY(c.call.allocate(dtype, c[0].shape()));
    for (std::int64_t i = 0; i < codes.size(); ++i) {
      const Interval range = widened(range_at(c[1], c[2], coding.range_of(i)), least_share);
      const float code = coding.encode(View<const float>(c[0])[i], range, ties_to_even);
      const float held = std::fmin(std::fmax(code, coding.codes.low), coding.codes.high);
      detail::composed::set_number(codes, i, static_cast<double>(held));
    }
    for (const AnyTensor& output : {codes, lows, highs}) TFE_TRY(c.give(output));
    return {};
  }
};

}  // namespace ops

namespace detail {
using QuantizeOps = TypeList<ops::Dequantize, ops::QuantizeV2>;
}  // namespace detail
}  // namespace tfe

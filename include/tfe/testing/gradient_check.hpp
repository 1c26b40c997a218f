#pragma once

// Compares one order of a function's derivatives with central differences.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/testing/compare.hpp"
#include "tfe/testing/derivatives.hpp"
#include "tfe/testing/generate.hpp"

namespace tfe {
namespace testing {

/// The options of `check_gradients`.
struct GradientCheckOptions {
  /// The highest order to check, 1 or 2.
  int order = 2;
  /// Whether to check forward mode as well as reverse.
  bool forward = true;
  /// A derivative may be off by atol + rtol * |derivative|, and by the differences' own error. The
  /// defaults are 1e-6 and 1e-8 in double, and 1e-2 and 1e-4 once any tensor is float.
  std::optional<double> rtol{};
  std::optional<double> atol{};  ///< The absolute part of that.
  /// Reverse mode is checked at up to this many elements of each input, spread over all of it.
  /// Forward mode moves every element at once.
  int samples = 64;
  std::uint64_t seed = 1;  ///< For the directions and the weights that it draws.
};

}  // namespace testing

namespace detail::kit {

class GradientCheck {
 public:
  /// `function` returns only inexact tensors. `names` has one entry per input and then per output.
  GradientCheck(PointFunction function, Point inputs, std::vector<std::string> names,
                const testing::GradientCheckOptions& options)
      : function_(std::move(function)),
        inputs_(std::move(inputs)),
        names_(std::move(names)),
        options_(options),
        random_(options.seed) {}

  /// Returns the cotangents that it used.
  Result<Point> run() {
    outputs_ = TFE_TRY(function_(inputs_));
    TFE_TRY(settle_precision());
    Point cotangents;
    for (const GradientTarget& output : outputs_) {
      const Parts weights = factors(TFE_TRY(parts_of({&output, 1})).size());
      cotangents.push_back(TFE_TRY(tensor_like(output, weights)));
    }
    weights_ = TFE_TRY(parts_of(cotangents));

    const Point gradients = TFE_TRY(pull_back(function_, inputs_, cotangents));
    auto gradient = gradients.begin();
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      if (!is_inexact(inputs_[input])) continue;
      const Parts start = TFE_TRY(parts_of({&inputs_[input], 1}));
      TFE_TRY(check_reverse(input, start, TFE_TRY(parts_of({&*gradient++, 1}))));
      if (options_.forward && !start.empty()) TFE_TRY(check_forward(input, start));
    }
    return cotangents;
  }

 private:
  Status settle_precision() {
    for (const Point* tensors : {&inputs_, &outputs_}) {
      for (const GradientTarget& each : *tensors) {
        if (!is_inexact(each)) continue;
        epsilon_ = std::max(epsilon_, precision_of(each.tensor.dtype()).epsilon);
        if (size_of(each.tensor.dtype()) > 2) continue;
        return invalid_argument("{} is too coarse for finite differences; check in float or double",
                                each.tensor.dtype());
      }
    }
    const bool in_float = epsilon_ > precision_of(DType::Float64).epsilon;
    rtol_ = options_.rtol.value_or(in_float ? 1e-2 : 1e-6);
    atol_ = options_.atol.value_or(in_float ? 1e-4 : 1e-8);
    return {};
  }

  /// Unequal numbers of either sign and far from zero, so that a misrouted derivative shows.
  Parts factors(std::size_t count) {
    Parts drawn(count);
    for (double& factor : drawn) {
      const Draws<double> fractions = fractions_at(random_, draws_++);
      factor = std::copysign(std::floor(32 + 64 * fractions[0]) / 64, fractions[1] - 0.5);
    }
    return drawn;
  }

  /// A power of two near the size of `value`, and at least 1.
  static double scale_of(double value) {
    return std::isfinite(value) && std::abs(value) > 1 ? std::ldexp(1.0, std::ilogb(value)) : 1;
  }

  Differences differences_along(std::size_t input, const Parts& start, Parts direction) const {
    double origin = 0;
    for (std::size_t i = 0; i < start.size(); ++i) {
      if (direction[i] != 0 && std::isfinite(start[i])) {
        origin = std::max(origin, std::abs(start[i] / direction[i]));
      }
    }
    const auto shifted = [this, input, &start, direction = std::move(direction)](double shift) {
      Parts moved = start;
      for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += shift * direction[i];
      return values_with(input, moved);
    };
    return {shifted, epsilon_, origin};
  }

  /// Where a step leaves the function's domain or changes a shape, its values are NaN.
  Result<Parts> values_with(std::size_t input, const Parts& parts) const {
    Point point = inputs_;
    point[input] = TFE_TRY(tensor_like(inputs_[input], parts));
    const Result<Point> outputs = function_(point);
    if (!outputs && outputs.error().code() != Code::InvalidArgument)
      return Failure(outputs.error());
    Parts values = outputs ? TFE_TRY(parts_of(*outputs)) : Parts();
    if (values.size() != weights_.size()) values.assign(weights_.size(), std::nan(""));
    return values;
  }

  /// `derivative` times `scale` should be the slope of the weighted values. `typical` is the size
  /// of the derivatives beside it.
  Status judge(double derivative, double scale, double typical, Differences& differences,
               std::size_t first, std::span<const double> weights) const {
    const auto allowed = [&](Slope slope) { return atol_ * scale + rtol_ * std::abs(slope.value); };
    const auto agrees = [&](Slope slope) {
      return std::isfinite(slope.value) &&
             std::abs(derivative * scale - slope.value) <= allowed(slope) + 2 * slope.doubt;
    };
    if (agrees(TFE_TRY(differences.usual(first, weights)))) return {};
    const std::vector<Slope> slopes = TFE_TRY(differences.all(first, weights));
    if (slopes.empty()) {
      return check_failed("it is {}, but the function isn't finite around this point", derivative);
    }
    // Near a kink, large steps agree with each other on one slope, and small ones on another.
    const auto confirms = [&](Slope slope) {
      return 2 * slope.doubt <= allowed(slope) && agrees(slope);
    };
    if (std::ranges::any_of(slopes, confirms)) return {};
    const Slope slope = surest(slopes);
    if (!agrees(slope)) {
      return check_failed(
          "it came out as {:.8g},\nbut finite differences give {:.8g} (to within {:.2g})",
          derivative, slope.value / scale, slope.doubt / scale);
    }
    if (slope.doubt / scale <= 0.1 * typical + 10 * atol_) return {};
    return check_failed(
        "it is {:.8g}, and finite differences can't confirm that ({:.8g} to within {:.2g}); use "
        "double, smaller inputs, or a point away from kinks",
        derivative, slope.value / scale, slope.doubt / scale);
  }

  static double largest_of(const Parts& parts) {
    double largest = 0;
    for (const double part : parts) largest = std::max(largest, std::abs(part));
    return largest;
  }

  Status check_reverse(std::size_t input, const Parts& start, const Parts& gradient) {
    const std::size_t count = start.size();
    const std::size_t samples = std::min(count, static_cast<std::size_t>(options_.samples));
    const double typical = largest_of(gradient);
    for (std::size_t sample = 0; sample < samples; ++sample) {
      // One from each stretch, so that no stride of the input is passed over; and the very last.
      const std::size_t first = sample * count / samples;
      const std::size_t end = (sample + 1) * count / samples;
      const auto length = static_cast<double>(end - first);
      const auto offset = static_cast<std::size_t>(length * fractions_at(random_, draws_++)[0]);
      const std::size_t part = sample + 1 == samples ? count - 1 : first + offset;

      Parts direction(count);
      const double scale = direction[part] = scale_of(start[part]);
      Differences differences = differences_along(input, start, std::move(direction));
      if (const Status status = judge(gradient[part], scale, typical, differences, 0, weights_);
          !status) {
        return explained(status,
                         fmt::format("the gradient of {}, where that input is {:.8g}",
                                     place(input, inputs_[input].tensor, part), start[part]),
                         ":\n");
      }
    }
    return {};
  }

  Status check_forward(std::size_t input, const Parts& start) {
    Parts direction = factors(start.size());
    for (std::size_t i = 0; i < start.size(); ++i) direction[i] *= scale_of(start[i]);
    const Point tangents = TFE_TRY(push_tangent(
        function_, inputs_, input, TFE_TRY(tensor_like(inputs_[input], direction)).tensor));
    Differences differences = differences_along(input, start, std::move(direction));
    std::size_t next = 0;
    for (std::size_t output = 0; output < tangents.size(); ++output) {
      const Parts tangent = TFE_TRY(parts_of({&tangents[output], 1}));
      const double typical = largest_of(tangent);
      for (std::size_t part = 0; part < tangent.size(); ++part) {
        const double one = 1;
        if (const Status status = judge(tangent[part], 1, typical, differences, next++, {&one, 1});
            !status) {
          return explained(
              status, fmt::format("the tangent of {} along {}",
                                  place(inputs_.size() + output, tangents[output].tensor, part),
                                  names_[input]));
        }
      }
    }
    return {};
  }

  [[nodiscard]] std::string place(std::size_t name, const AnyTensor& tensor,
                                  std::size_t part) const {
    const std::size_t width = parts_per_element(tensor);
    const Shape shape = full_shape(tensor).value_or(Shape());
    const char* which = part % 2 == 0 ? " (real part)" : " (imaginary part)";
    return fmt::format("{} at {}{}", names_[name],
                       index_text(static_cast<std::int64_t>(part / width), shape),
                       width == 1 ? "" : which);
  }

  PointFunction function_;
  Point inputs_;
  std::vector<std::string> names_;
  testing::GradientCheckOptions options_;
  Philox random_;
  std::int64_t draws_ = 0;
  Point outputs_;
  /// The cotangents' parts.
  Parts weights_;
  double epsilon_ = 0;
  double rtol_ = 0;
  double atol_ = 0;
};

}  // namespace detail::kit
}  // namespace tfe

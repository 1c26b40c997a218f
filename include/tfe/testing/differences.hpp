#pragma once

// Central differences that choose their own step, and know how far they can be trusted.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tfe/core/result.hpp"

namespace tfe::detail::kit {

/// Real numbers; a complex one takes two.
using Parts = std::vector<double>;

struct Slope {
  double value;
  /// A bound on its error.
  double doubt;
};

/// The slope that is surest in proportion to its size or, if all may as well be zero, the one least
/// in doubt. There must be one.
inline Slope surest(const std::vector<Slope>& slopes) {
  const Slope relative = std::ranges::max(slopes, {}, [](Slope slope) {
    return std::abs(slope.value) / (slope.doubt + std::numeric_limits<double>::min());
  });
  if (std::abs(relative.value) > 10 * relative.doubt) return relative;
  return std::ranges::min(slopes, {}, &Slope::doubt);
}

/// The slopes of a function of one number at zero, taken with ever smaller steps. A large step
/// suffers from curvature and kinks and a small one from rounding, so no one step suits every
/// function, least of all in float.
class Differences {
 public:
  using Function = std::function<Result<Parts>(double shift)>;

  /// `epsilon` is the relative rounding of the function's values and of the numbers that it shifts.
  /// Those are at most `origin` in size, measured in shifts.
  Differences(Function function, double epsilon, double origin)
      : function_(std::move(function)), epsilon_(epsilon), origin_(origin) {}

  /// The slope of the sum of the values from `first` on, times `weights`, at the usual step.
  Result<Slope> usual(std::size_t first, std::span<const double> weights) {
    return Slope{TFE_TRY(at(usual_level, first, weights)).slope, 0};
  }

  /// The same at every step that gives a finite result, with its doubt.
  Result<std::vector<Slope>> all(std::size_t first, std::span<const double> weights) {
    std::vector<Slope> slopes;
    Quotient larger = TFE_TRY(at(0, first, weights));
    for (std::size_t level = 1; level < levels; ++level) {
      const Quotient smaller = TFE_TRY(at(level, first, weights));
      const double rounding =
          epsilon_ * (smaller.moved + origin_ * std::abs(smaller.slope)) / step(level);
      const double doubt = std::abs(larger.slope - smaller.slope) + rounding;
      if (std::isfinite(doubt)) slopes.push_back({smaller.slope, doubt});
      larger = smaller;
    }
    return slopes;
  }

 private:
  static constexpr std::size_t levels = 10;
  static constexpr std::size_t usual_level = 3;

  struct Quotient {
    double slope;
    /// The size of the terms that changed, whose roundings add in quadrature.
    double moved;
  };

  /// Powers of two, which most inputs can be shifted by exactly.
  [[nodiscard]] double step(std::size_t level) const {
    const int below_usual = static_cast<int>(level) - static_cast<int>(usual_level);
    return std::ldexp(1.0, std::ilogb(epsilon_) / 3 - 1 - 2 * below_usual);
  }

  Result<Quotient> at(std::size_t level, std::size_t first, std::span<const double> weights) {
    if (!sides_[level]) {
      Parts above = TFE_TRY(function_(step(level)));
      Parts below = TFE_TRY(function_(-step(level)));
      sides_[level].emplace(std::move(above), std::move(below));
    }
    const auto& [above, below] = *sides_[level];
    const auto& [far_above, far_below] = *sides_[sides_[0] ? 0 : level];
    double change = 0;
    double moved = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const double high = above[first + i];
      const double low = below[first + i];
      // A value that only a large step changes has still been rounded.
      if (high == low && (!std::isfinite(high) || far_above[first + i] == far_below[first + i])) {
        continue;
      }
      change += weights[i] * (high - low);
      moved = std::hypot(moved, weights[i] * high);
    }
    return Quotient{change / (2 * step(level)), moved};
  }

  Function function_;
  double epsilon_;
  double origin_;
  std::array<std::optional<std::pair<Parts, Parts>>, levels> sides_;
};

}  // namespace tfe::detail::kit

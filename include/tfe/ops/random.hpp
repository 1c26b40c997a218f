#pragma once

// Random fills. A seed fixes the values, whatever the thread count; without one, every call draws
// new ones.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "tfe/ops/fill.hpp"

namespace tfe {

/// The options of `random_normal`.
struct RandomNormalOptions {
  double mean = 0;                      ///< Of the distribution.
  double stddev = 1;                    ///< Of the distribution.
  std::optional<std::uint64_t> seed{};  ///< Without one, each call draws anew.
};

/// The options of `random_uniform`.
struct RandomUniformOptions {
  double low = 0;  ///< The least that can be drawn.
  /// Never drawn.
  double high = 1;
  std::optional<std::uint64_t> seed{};  ///< Without one, each call draws anew.
};

/// The options of `random_integers`.
struct RandomIntegerOptions {
  std::int64_t low = 0;  ///< The least that can be drawn.
  /// Never drawn.
  std::int64_t high = 2;
  std::optional<std::uint64_t> seed{};  ///< Without one, each call draws anew.
};

namespace detail {

template <class Options>
struct RandomFill {
  struct Attrs {
    Shape shape{};
    Options options{};
    void describe_own(auto& fields) {
      fields.attribute("shape", shape);
      if constexpr (std::is_same_v<Options, RandomNormalOptions>) {
        fields.attribute("mean", options.mean);
        fields.attribute("stddev", options.stddev);
      } else {
        fields.attribute("low", options.low);
        fields.attribute("high", options.high);
      }
      fields.attribute("seed", options.seed);
    }
  };
};

}  // namespace detail

namespace ops {

struct StatelessRandomNormal : detail::RandomFill<RandomNormalOptions> {
  static constexpr std::string_view name = "StatelessRandomNormal";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static Result<Shape> shape(const Attrs& attrs) {
    const RandomNormalOptions& options = attrs.options;
    if (!std::isfinite(options.mean) || !std::isfinite(options.stddev) || options.stddev < 0) {
      return invalid_argument(
          "mean and stddev must be finite, and stddev not negative, got {} and {}", options.mean,
          options.stddev);
    }
    TFE_TRY(detail::check_requested(attrs.shape));
    return attrs.shape;
  }
};

struct StatelessRandomUniform : detail::RandomFill<RandomUniformOptions> {
  static constexpr std::string_view name = "StatelessRandomUniform";
  static constexpr DTypeSet dtypes = dtypes::floating;
  static Result<Shape> shape(const Attrs& attrs) {
    const RandomUniformOptions& options = attrs.options;
    if (!std::isfinite(options.high - options.low) || options.low >= options.high) {
      return invalid_argument("low and high must be finite, with low below high, got {} and {}",
                              options.low, options.high);
    }
    TFE_TRY(detail::check_requested(attrs.shape));
    return attrs.shape;
  }
};

struct StatelessRandomUniformInt : detail::RandomFill<RandomIntegerOptions> {
  static constexpr std::string_view name = "StatelessRandomUniformInt";
  static constexpr DTypeSet dtypes = dtypes::integer;
  static Result<Shape> shape(const Attrs& attrs) {
    if (attrs.options.low >= attrs.options.high) {
      return invalid_argument("low must be below high, got {} and {}", attrs.options.low,
                              attrs.options.high);
    }
    TFE_TRY(detail::check_requested(attrs.shape));
    return attrs.shape;
  }
};

}  // namespace ops

namespace detail {
struct RandomOps : TypeList<ops::StatelessRandomNormal, ops::StatelessRandomUniform,
                            ops::StatelessRandomUniformInt> {
  static PrecompiledTable precompiled();
};
template <MemberOf<RandomOps> Def>
struct OpFamily<Def> : std::type_identity<RandomOps> {};
}  // namespace detail

/// Normally distributed values.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto random_normal(const Shape& shape, const RandomNormalOptions& options = {},
                   const On& device = default_device(), Location caller = Location::current()) {
  return detail::invoke_on<ops::StatelessRandomNormal, T>(device, {shape, options}, caller);
}

/// Floating-point values spread evenly over [low, high).
template <Element T, DeviceLike On = detail::DefaultDevice>
auto random_uniform(const Shape& shape, const RandomUniformOptions& options = {},
                    const On& device = default_device(), Location caller = Location::current()) {
  return detail::invoke_on<ops::StatelessRandomUniform, T>(device, {shape, options}, caller);
}

/// Integers spread evenly over [low, high), which must fit in `T`.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto random_integers(const Shape& shape, const RandomIntegerOptions& options,
                     const On& device = default_device(), Location caller = Location::current()) {
  return detail::invoke_on<ops::StatelessRandomUniformInt, T>(device, {shape, options}, caller);
}

}  // namespace tfe

#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "tfe/ops/division.hpp"
#include "tfe/ops/norm.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {

/// The options of `variance` and `stddev`.
struct VarianceOptions {
  Axes axes = Axes::all();  ///< Those to reduce.
  /// Keeps the reduced axes, with size 1.
  detail::Flag keep_dims = false;
  /// The squared deviations are divided by their count less this: 1 gives the sample variance.
  double correction = 0;
};

namespace detail {

struct Dispersion {
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr bool composite = true;
  using Attrs = VarianceOptions;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::RealPart>;

  template <class Tensor>
  using Measure = TensorHandle<RealOf<typename Tensor::value_type>, typename Tensor::device_type>;

  /// The variance, in float if `x` has 16 bits.
  template <class Tensor>
  static auto wide_variance(const Attrs& attrs, const Tensor& x, double divisor) {
    const auto wide = tfe::cast<Computed<typename Tensor::value_type>>(x);
    const ReduceOptions kept = {attrs.axes, true};
    // The second mean takes out the first one's rounding error, which may exceed the spread.
    auto shifted = tfe::subtract(wide, tfe::mean(tfe::stop_gradient(wide), kept));
    const auto residue = tfe::mean(shifted, kept);
    return tfe::divide(
        sum_of_squares(tfe::subtract(std::move(shifted), residue), {attrs.axes, attrs.keep_dims}),
        divisor);
  }

  static Result<double> degrees_of_freedom(const Attrs& attrs, const AnyTensor& x) {
    const Shape shape = TFE_TRY(full_shape(x));
    double count = 1;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (attrs.axes.contains(axis, shape.rank())) count *= static_cast<double>(shape[axis]);
    }
    return std::max(count - attrs.correction, 0.0);
  }
};

struct Variance : Dispersion {
  static constexpr std::string_view name = "Variance";
  template <class Tensor>
  static Result<Measure<Tensor>> compose(const Attrs& attrs, const Tensor& x) {
    return tfe::cast<ElementOf<Measure<Tensor>>>(
        wide_variance(attrs, x, TFE_TRY(degrees_of_freedom(attrs, x))));
  }
};

struct StandardDeviation : Dispersion {
  static constexpr std::string_view name = "StandardDeviation";
  template <class Tensor>
  static Result<Measure<Tensor>> compose(const Attrs& attrs, const Tensor& x) {
    return tfe::cast<ElementOf<Measure<Tensor>>>(
        root_of_squares(wide_variance(attrs, x, TFE_TRY(degrees_of_freedom(attrs, x)))));
  }
};

struct VarianceOps : TypeList<Variance, StandardDeviation> {
  static PrecompiledTable precompiled();
};
template <MemberOf<VarianceOps> Def>
struct OpFamily<Def> : std::type_identity<VarianceOps> {};

}  // namespace detail

/// The mean squared deviation from the mean, by default of everything; real for complex tensors
/// too. It stays accurate when the mean dwarfs the spread. Where the correction leaves nothing to
/// divide by, it is NaN or infinite, as in NumPy.
template <TensorLike X>
auto variance(X&& x, const VarianceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<detail::Variance>(options, {caller}, std::forward<X>(x));
}

/// The square root of `variance`. Its gradient is zero where all the elements are equal.
template <TensorLike X>
auto stddev(X&& x, const VarianceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<detail::StandardDeviation>(options, {caller}, std::forward<X>(x));
}

}  // namespace tfe

#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/autodiff/groups.hpp"
#include "tfe/runtime/op.hpp"
#include "tfe/testing/gradient_check.hpp"

namespace tfe {
namespace detail::kit {

inline Status check_options(const testing::GradientCheckOptions& options) {
  if (options.order != 1 && options.order != 2) {
    return invalid_argument("order must be 1 or 2, got {}", options.order);
  }
  if (options.samples < 1) {
    return invalid_argument("samples must be at least 1, got {}", options.samples);
  }
  TFE_TRY(Closeness::of({options.rtol, options.atol}, DType::Float64));
  return {};
}

/// Names the inexact tensors of `point` by their positions in it.
inline void name_inexact(std::vector<std::string>& names, std::string_view what,
                         const Point& point) {
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (is_inexact(point[i])) names.push_back(fmt::format("{} {}", what, i));
  }
}

/// The second order is the first order of the backward pass, as a function of the inputs and of the
/// cotangents too.
inline Status check_orders(const PointFunction& whole, Point inputs,
                           const testing::GradientCheckOptions& options) {
  TFE_TRY(check_options(options));
  const InterceptorsFrom unobserved(nullptr);
  std::vector<std::string> input_names;
  for (GradientTarget& input : inputs) {
    input_names.push_back(fmt::format("input {}", input_names.size()));
    // Copies, since one tensor may be passed twice, or be captured as well.
    if (is_inexact(input)) input = TFE_TRY(tensor_like(input, TFE_TRY(parts_of({&input, 1}))));
  }
  const Point outputs = TFE_TRY(whole(inputs));
  if (std::ranges::none_of(inputs, is_inexact) || std::ranges::none_of(outputs, is_inexact)) {
    return invalid_argument("the function needs a floating-point or complex input and output");
  }
  const PointFunction function = [&](const Point& point) {
    Result<Point> values = whole(point);
    if (values) std::erase_if(*values, [](const GradientTarget& x) { return !is_inexact(x); });
    return values;
  };
  std::vector<std::string> names = input_names;
  name_inexact(names, "output", outputs);
  const Point cotangents = TFE_TRY(GradientCheck(function, inputs, names, options).run());
  if (options.order == 1) return {};

  const std::size_t count = inputs.size();
  const PointFunction backward = [&](const Point& point) {
    const std::span all(point);
    return pull_back(function, {all.begin(), all.first(count).end()}, all.subspan(count));
  };
  names = input_names;
  name_inexact(names, "the cotangent of output", outputs);
  name_inexact(names, "the gradient of input", inputs);
  inputs.insert(inputs.end(), cotangents.begin(), cotangents.end());
  const Result<Point> second = GradientCheck(backward, inputs, names, options).run();
  return explained(second ? Status() : Failure(second.error()), "at second order");
}

template <class Group>
Result<Point> erased_point(const Group& group, Location caller) {
  Point point;
  TFE_TRY(visit_group(group, [&]<class X>(const X& x) -> Status {
    AnyTensor tensor = TFE_TRY(erased_of(x, "check_gradients", caller));
    point.push_back({std::move(tensor), &accumulate_seed<X>});
    return {};
  }));
  return point;
}

template <class X>
auto unless_absent(const X& x) {
  if constexpr (std::is_same_v<X, Absent>) {
    return std::tuple();
  } else {
    static_assert(!Scalar<X>, "check_gradients takes tensors; let the callable capture a number.");
    return std::tie(x);
  }
}

template <class Function, class... X>
Status check_callable(const testing::GradientCheckOptions& options, const Function& function,
                      Location caller, const X&... x) {
  const auto arguments = std::tuple_cat(unless_absent(x)...);
  const PointFunction erased = [&](const Point& point) {
    std::vector<AnyTensor> tensors;
    tensors.reserve(point.size());
    for (const GradientTarget& each : point) tensors.push_back(each.tensor);
    const auto handles = grouped_like(arguments, std::move(tensors));
    return erased_point(std::apply(function, handles), caller);
  };
  return verdict(check_orders(erased, TFE_TRY(erased_point(arguments, caller)), options),
                 "check_gradients", caller);
}

}  // namespace detail::kit

namespace testing {

/// Compares the first and second derivatives of `function` at up to eight tensors, or ranges of
/// them, with finite differences, in reverse and forward mode. `function` takes a handle or vector
/// for each, and returns a tensor, a tuple or range of them, or a `Result` of those. Integer and
/// bool tensors are passed through. The point must not lie on a kink. The first derivative that is
/// wrong fails the check, with its input and index.
template <class Function, TFE_DETAIL_OPERAND_TYPES>
  requires(!std::is_same_v<Function, GradientCheckOptions>)
[[nodiscard]] Status check_gradients(const Function& function, TFE_DETAIL_OPERANDS) {
  return detail::kit::check_callable({}, function, caller, a, b, c, d, e, f, g, h);
}

/// The same with options: `check_gradients({.order = 1}, function, x)`.
template <class Function, TFE_DETAIL_OPERAND_TYPES>
[[nodiscard]] Status check_gradients(const GradientCheckOptions& options, const Function& function,
                                     TFE_DETAIL_OPERANDS) {
  return detail::kit::check_callable(options, function, caller, a, b, c, d, e, f, g, h);
}

}  // namespace testing
}  // namespace tfe

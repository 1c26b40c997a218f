#pragma once

// Gradients of callables that return one number.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/autodiff/backward_pass.hpp"
#include "tfe/autodiff/groups.hpp"

namespace tfe {

/// What the function from `value_and_grad` gives.
template <class Value, class Gradient>
struct ValueAndGradient {
  Value value;        ///< The function's own result.
  Gradient gradient;  ///< Grouped as the arguments are.
};

namespace detail {

/// Starts to record what depends on `point`, whose tensors become the request's sources.
template <class Handles>
GradientRequest watch_point(Recorder& recorder, const Handles& point) {
  GradientRequest request{{}, {}, {}, Unconnected::Zero};
  static_cast<void>(for_each_tensor(point, [&](const AnyTensor& source) {
    recorder.watch(request.sources.emplace_back(source));
    return Status();
  }));
  return request;
}

template <class Function, class Point, class... Rest>
auto evaluate_with_gradient(const Function& function, Location caller, const Point& point,
                            const Rest&... rest) {
  constexpr std::string_view name = "grad";
  using Handles = HandlesOf<Point>;
  using Returned = std::invoke_result_t<const Function&, const Handles&, const Rest&...>;
  static_assert(TensorLike<Returned>, "grad needs a callable that returns one tensor.");
  static_assert(is_inexact_tensor<Returned>,
                "grad needs a callable whose result is floating-point or complex.");
  using Both = ValueAndGradient<HandleOf<Returned>, Handles>;
  return [&]() -> Result<Both> {
    const Handles x = TFE_TRY(point_of(point, name, caller));
    // Unlike a tape, this doesn't record how an enclosing accumulator computes its tangents.
    Recorder recorder(false);
    GradientRequest request = watch_point(recorder, x);
    const auto y = TFE_TRY(handle_of(function(x, rest...), name, caller));
    if (const Shape shape = TFE_TRY(full_shape(y)); shape.num_elements() != 1) {
      return attributed<Both>(
          invalid_argument(
              "the result must have one element, got shape {}; sum it, or use jacobian", shape),
          name, caller);
    }
    request.targets.push_back({y, &accumulate_seed<Returned>});
    TFE_TRY(attributed(settle_seeds(request), name, caller));
    Recording recording = recorder.finish();
    Handles gradient = grouped_like(x, TFE_TRY(run_backward(recording, true, request)));
    return Both{y, std::move(gradient)};
  }();
}

}  // namespace detail

/// Turns `function(x, rest...)`, whose result has one element, into a callable with the same
/// arguments that returns a `Result` of that `value` and its `gradient` with respect to `x`.
///
/// `x` is a tensor or variable, or a range or tuple of them. `function` receives it as handles, in
/// vectors and tuples, and the gradient has that form too. It is zero for what goes unused.
template <class Function>
auto value_and_grad(Function function, Location caller = Location::current()) {
  return [function = std::move(function), caller](const detail::GroupOrResult auto& x,
                                                  const auto&... rest) {
    return detail::evaluate_with_gradient(function, caller, x, rest...);
  };
}

/// `value_and_grad` without the value. It nests: `grad(grad(f))` is the second derivative.
template <class Function>
// NOLINTNEXTLINE(performance-unnecessary-value-param): the check misses the move into the capture.
auto grad(Function function, Location caller = Location::current()) {
  return [function = std::move(function), caller]<detail::GroupOrResult Point>(
             const Point& x, const auto&... rest) -> Result<detail::HandlesOf<Point>> {
    return TFE_TRY(detail::evaluate_with_gradient(function, caller, x, rest...)).gradient;
  };
}

}  // namespace tfe

#pragma once

// Products of a callable's derivatives with vectors. The callable takes one argument and has one
// result, each a tensor or a range or tuple of them, which it receives as `grad`'s does.

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/autodiff/forward_accumulator.hpp"
#include "tfe/autodiff/grad.hpp"

namespace tfe {
namespace detail {

inline constexpr std::string_view vjp_op = "vjp";

/// A finished recording of a callable, with its argument as the sources and its result as targets.
struct RecordedFunction {
  Recording recording;
  GradientRequest request;

  Result<std::vector<AnyTensor>> pull_back(std::vector<AnyTensor> cotangents, Location caller) {
    GradientRequest seeded = request;
    seeded.seeds = std::move(cotangents);
    if (seeded.seeds.empty() && !seeded.targets.empty()) {
      return attributed<std::vector<AnyTensor>>(
          invalid_argument("there must be one seed per target, got none"), vjp_op, caller);
    }
    TFE_TRY(attributed(settle_seeds(seeded), vjp_op, caller));
    return run_backward(recording, false, seeded);
  }
};

}  // namespace detail

/// Maps a gradient for a callable's result to one for its argument, any number of times. It keeps
/// what the backward pass needs, which copies share; use them on one thread at a time.
template <class Point>
class Pullback {
 public:
  /// For tfe's own use; `vjp` makes these.
  Pullback(Point point, std::shared_ptr<detail::RecordedFunction> recorded)
      : point_(std::move(point)), recorded_(std::move(recorded)) {}
  // No moves, so that there is no empty state.
  Pullback(const Pullback&) = default;
  Pullback& operator=(const Pullback&) = default;
  ~Pullback() = default;

  /// `cotangents` has one tensor for each of the result's, of its dtype and shape.
  template <detail::GroupOrResult Cotangents>
  Result<Point> operator()(const Cotangents& cotangents,
                           Location caller = Location::current()) const {
    std::vector<AnyTensor> seeds =
        TFE_TRY(detail::flatten_group(cotangents, detail::vjp_op, caller));
    return detail::grouped_like(point_, TFE_TRY(recorded_->pull_back(std::move(seeds), caller)));
  }

 private:
  Point point_;
  std::shared_ptr<detail::RecordedFunction> recorded_;
};

/// What `vjp` gives.
template <class Value, class Point>
struct ValueAndPullback {
  Value value;               ///< The function's result at the point.
  Pullback<Point> pullback;  ///< Takes cotangents of the value to the point's.
};

/// What `jvp` gives.
template <class Value>
struct ValueAndTangent {
  Value value;    ///< The function's result at the point.
  Value tangent;  ///< Its derivative in the given direction.
};

/// `function(x)` and its derivative along `direction`, which has one tensor for each of `x`'s, of
/// its dtype and shape. It takes one forward pass.
template <class Function, detail::GroupOrResult Point, detail::GroupOrResult Direction>
Result<ValueAndTangent<detail::ImageOf<Function, Point>>> jvp(
    const Function& function, const Point& x, const Direction& direction,
    Location caller = Location::current()) {
  using Image = detail::ImageOf<Function, Point>;
  const auto point = TFE_TRY(detail::point_of(x, "jvp", caller));
  ForwardAccumulator accumulator;
  TFE_TRY(accumulator.watch(point, direction, caller));
  Image value = TFE_TRY(detail::handles_of(function(point), "jvp", caller));
  Image tangent = TFE_TRY(accumulator.jvp(value, {.unconnected = Unconnected::Zero}, caller));
  return ValueAndTangent<Image>{std::move(value), std::move(tangent)};
}

/// `function(x)`, and a `Pullback` that multiplies vectors by its Jacobian from the left.
template <class Function, detail::GroupOrResult Point>
Result<ValueAndPullback<detail::ImageOf<Function, Point>, detail::HandlesOf<Point>>> vjp(
    const Function& function, const Point& x, Location caller = Location::current()) {
  using Image = detail::ImageOf<Function, Point>;
  using Handles = detail::HandlesOf<Point>;
  const Handles point = TFE_TRY(detail::point_of(x, detail::vjp_op, caller));
  detail::Recorder recorder(false);
  detail::GradientRequest request = detail::watch_point(recorder, point);
  Image value = TFE_TRY(detail::handles_of(function(point), detail::vjp_op, caller));
  TFE_TRY(detail::visit_group(value, [&]<class Y>(const Y& target) {
    request.targets.push_back({target, &detail::accumulate_seed<Y>});
    return Status();
  }));
  auto recorded = std::make_shared<detail::RecordedFunction>(
      detail::RecordedFunction{recorder.finish(), std::move(request)});
  return ValueAndPullback<Image, Handles>{std::move(value), {point, std::move(recorded)}};
}

/// The Hessian of `function` at `x` times `direction`, in the form of `x`, without forming the
/// Hessian. The result of `function` has one element.
template <class Function, detail::GroupOrResult Point, detail::GroupOrResult Direction>
Result<detail::HandlesOf<Point>> hvp(const Function& function, const Point& x,
                                     const Direction& direction,
                                     Location caller = Location::current()) {
  const auto by_reference = [&](const auto& point) { return function(point); };
  return TFE_TRY(tfe::jvp(tfe::grad(by_reference, caller), x, direction, caller)).tangent;
}

}  // namespace tfe

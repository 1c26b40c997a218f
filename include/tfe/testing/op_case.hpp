#pragma once

// What `check_op` checks on one set of inputs, for an op whose types are erased.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "tfe/testing/check_gradients.hpp"
#include "tfe/testing/guarded_device.hpp"

namespace tfe::detail::kit {

using AnyTensors = std::vector<AnyTensor>;

/// Large inputs repeat after this many elements, a prime, since drawing them would be the slow
/// part.
inline constexpr std::int64_t period = 1021;

struct SweptInput {
  DType dtype;
  bool is_index;
  decltype(GradientTarget::accumulate) accumulate;
};

/// One op for one dtype and kernel family, and a device of that family.
struct Placement {
  const OpInfo* op;
  DeviceState* device;
};

struct SweptOp {
  const void* attrs;
  std::vector<SweptInput> inputs;
  /// On one thread, which the other runs are compared with.
  Placement alone;
  Placement threaded;
  std::vector<Placement> other_families;
  /// An elementwise op's `apply`, called with scalars on inputs that broadcast to `shape`.
  Result<AnyTensor> (*with_scalars)(const void* attrs, const AnyTensors& inputs, const Shape& shape,
                                    DeviceState& device);
  std::function<Result<AnyTensors>(const AnyTensors&)> reference;
  testing::Draw draw;
  std::int64_t index_limit;
  testing::Tolerance tolerance;
  int gradient_order;
  /// The line that the op's errors name.
  Location caller;
};

/// Runs an op on one set of inputs in every way that should give the same outputs.
class SweptCase {
 public:
  SweptCase(const SweptOp& op, AnyTensors inputs) : op_(&op), inputs_(std::move(inputs)) {}

  /// With `edges`, the inputs hold NaN and the like, which an op may refuse.
  Status check(bool edges) {
    // On guarded memory first, where a stray write harms nothing.
    const AnchorPtr zeros(new GuardedDevice(op_->alone.device->context(), 0));
    const Result<AnyTensors> outputs = run_guarded(zeros);
    if (edges && code_of(outputs) == Code::InvalidArgument) return {};
    outputs_ = TFE_TRY(outputs);

    const AnchorPtr ones(new GuardedDevice(op_->alone.device->context(), 0xff));
    TFE_TRY(explained(same(run_guarded(ones), exactly),
                      "its result depends on memory that it didn't write, or beyond an input"));
    if (op_->with_scalars != nullptr && outputs_[0].size() <= period) TFE_TRY(check_scalars(edges));
    if (op_->reference && !edges) {
      TFE_TRY(
          explained(same_as(op_->reference(TFE_TRY(copies_on(*op_->alone.device))), op_->tolerance),
                    "it differs from the reference"));
    }
    TFE_TRY(explained(same(run(op_->threaded, false), exactly), "it differs on several threads"));
    TFE_TRY(explained(same(run(op_->alone, true), exactly),
                      "it differs when it may write over its inputs"));
    for (const Placement& family : op_->other_families) {
      TFE_TRY(explained(same(run(family, false), op_->tolerance),
                        fmt::format("it differs on {}", family.device->type())));
      TFE_TRY(explained(same(run(family, true), op_->tolerance),
                        fmt::format("it differs on {} when it may write over its inputs",
                                    family.device->type())));
    }
    return {};
  }

  /// Call it after `check`. An op that has no gradient rule passes.
  Status check_derivatives() const {
    const OpInfo& info = *op_->alone.op;
    const auto inexact = [](const AnyTensor& x) { return dtypes::inexact.contains(x.dtype()); };
    if (op_->gradient_order == 0 || !info.differentiable || size_of(info.dtype) <= 2 ||
        (info.gradient == nullptr && info.compose == nullptr) ||
        std::ranges::none_of(inputs_, inexact) || std::ranges::none_of(outputs_, inexact)) {
      return {};
    }
    const PointFunction function = [this](const Point& point) -> Result<Point> {
      AnyTensors inputs;
      for (const GradientTarget& input : point) inputs.push_back(input.tensor);
      Point outputs;
      for (AnyTensor& output : TFE_TRY(call(op_->alone, inputs, false))) {
        outputs.push_back({std::move(output), &keep_only_seed});
      }
      return outputs;
    };
    Point point;
    for (AnyTensor& input : TFE_TRY(copies_on(*op_->alone.device))) {
      point.push_back({std::move(input), op_->inputs[point.size()].accumulate});
    }
    return check_orders(function, point,
                        {.order = op_->gradient_order, .samples = 24, .seed = op_->draw.seed});
  }

 private:
  static constexpr testing::Tolerance exactly = {.ulps = 0};

  /// An op's outputs are distinct tensors, so each is seeded just once.
  static Status keep_only_seed(AnyTensor& sum, AnyTensor seed) {
    if (!sum.is_null()) return fail(Code::Unimplemented, "two outputs are the same tensor");
    sum = std::move(seed);
    return {};
  }

  Result<AnyTensors> copies_on(DeviceState& device) const {
    AnyTensors copies;
    for (const AnyTensor& input : inputs_) {
      copies.push_back(TFE_TRY(device.duplicate(TFE_TRY(device.copy_from_host(input)))));
    }
    return copies;
  }

  Result<AnyTensors> call(const Placement& where, const AnyTensors& inputs, bool donated) const {
    std::vector<Operand> operands;
    operands.reserve(inputs.size());
    for (const AnyTensor& input : inputs) operands.emplace_back(input, donated);
    Call erased = {where.op, op_->attrs, operands, {op_->caller, where.device}};
    Tensors outputs;
    TFE_TRY(dispatch(erased, outputs));
    return AnyTensors(outputs.begin(), outputs.end());
  }

  Result<AnyTensors> run(const Placement& where, bool donated) const {
    AnyTensors inputs = TFE_TRY(copies_on(*where.device));
    Result<AnyTensors> outputs = call(where, inputs, donated);
    for (std::size_t i = 0; !donated && i < inputs.size(); ++i) {
      TFE_TRY(explained(compare(inputs[i], inputs_[i], exactly),
                        fmt::format("it changes input {}", i)));
    }
    return outputs;
  }

  Result<AnyTensors> run_guarded(const AnchorPtr& anchor) const {
    auto& device = static_cast<GuardedDevice&>(*anchor.get());
    Result<AnyTensors> outputs = run({op_->alone.op, &device}, false);
    if (!device.margins_are_intact()) return check_failed("it writes outside a tensor");
    return outputs;
  }

  static Status compare_all(const AnyTensors& actual, const AnyTensors& expected,
                            const testing::Tolerance& tolerance) {
    if (actual.size() != expected.size()) {
      return check_failed("there are {} outputs, expected {}", actual.size(), expected.size());
    }
    for (std::size_t i = 0; i < actual.size(); ++i) {
      TFE_TRY(explained(compare(actual[i], expected[i], tolerance), fmt::format("output {}", i)));
    }
    return {};
  }

  Status same(const Result<AnyTensors>& rerun, const testing::Tolerance& tolerance) const {
    return compare_all(TFE_TRY(rerun), outputs_, tolerance);
  }

  Status same_as(const Result<AnyTensors>& wanted, const testing::Tolerance& tolerance) const {
    return compare_all(outputs_, TFE_TRY(wanted), tolerance);
  }

  Status check_scalars(bool edges) const {
    const AnyTensor wanted =
        TFE_TRY(op_->with_scalars(op_->attrs, inputs_, outputs_[0].shape(), *op_->alone.device));
    testing::Tolerance tolerance = op_->tolerance;
    if (edges) tolerance.nan = testing::NanPolicy::MatchesNan;
    return explained(same_as(AnyTensors{wanted}, tolerance),
                     "its vector code differs from apply on scalars");
  }

  const SweptOp* op_;
  AnyTensors inputs_;
  AnyTensors outputs_;
};

}  // namespace tfe::detail::kit

#pragma once

// A variable may change shape, but a trace that reads it has counted on one.

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "tfe/autodiff/slot_map.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe::detail::tracing {

/// The shape that a variable must have when a trace starts to run.
struct ShapeGuard {
  AnyTensor resource;
  Shape shape;

  /// A variable that doesn't exist passes, since reading it will say so.
  [[nodiscard]] bool holds() const {
    auto& variable = static_cast<VariableState&>(*data_of(resource)->payload);
    if (!variable.order.await_shape()) return true;
    device_state_of(resource)->refresh_shape(resource);
    const std::lock_guard lock(variable.mutex);
    return variable.value.is_null() || variable.value.shape() == shape;
  }
};

/// The shapes that variables will have at the point that a trace has reached.
class VariableShapes {
 public:
  /// Of unknown rank for a variable that doesn't exist yet.
  Shape shape_of(const AnyTensor& resource) {
    const std::size_t slot = slot_of(resource);
    if (slot < shapes_.size()) return shapes_[slot];
    if (DeviceState* const device = device_state_of(resource)) device->refresh_shape(resource);
    const Shape shape = value_behind(resource).value_or(AnyTensor()).shape();
    if (shape.has_rank()) guards_.push_back({resource, shape});
    return shapes_.emplace_back(shape);
  }

  /// Notes an assignment. One that is `conditional` may run any number of times, so it must keep
  /// the shape; the result is whether it has to check that as it runs.
  Result<bool> assign(const AnyTensor& resource, const Shape& shape, bool conditional) {
    TFE_TRY(check_made_outside(resource));
    if (!conditional) {
      const std::size_t slot = slot_of(resource);
      shapes_.resize(slots_.size());
      shapes_[slot] = shape;
      return false;
    }
    const Shape held = shape_of(resource);
    if (may_equal(held, shape)) return held.has_rank();
    return fail(
        Code::Unimplemented,
        "a traced branch or loop can't change a variable's shape, from {} to {}; assign its "
        "result afterwards",
        held, shape);
  }

  std::vector<ShapeGuard> take_guards() { return std::move(guards_); }

 private:
  // C++ gives no way to tell a variable that is meant to last from one that each call makes anew.
  static Status check_made_outside(const AnyTensor& resource) {
    const Result<VariableState*> variable = variable_state(resource);
    if (!variable || !(*variable)->path.empty()) return {};
    TFE_TRY((*variable)->order.await_shape());
    if ((*variable)->is_filled()) return {};
    return fail(Code::FailedPrecondition,
                "a variable can't be created while a function is traced; create it before, and "
                "capture it or pass it in");
  }

  std::size_t slot_of(const AnyTensor& resource) {
    return slots_.insert(identity_of(*data_of(resource)));
  }

  SlotMap slots_;
  std::vector<Shape> shapes_;
  std::vector<ShapeGuard> guards_;
};

}  // namespace tfe::detail::tracing

#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "tfe/runtime/invoke.hpp"

namespace tfe {
namespace detail {

struct VariableState final : Payload {
  UseOrder* use_order() override { return &order; }

  std::mutex mutex;
  AnyTensor value;
  UseOrder order;
};

inline VariableState& variable_state(const AnyTensor& resource) {
  return static_cast<VariableState&>(*data_of(resource)->payload);
}

/// Holds the locks of variables that are about to be written in place.
template <std::size_t Count>
class VariableUpdate {
 public:
  template <class... Resources>
  explicit VariableUpdate(const Resources&... resources)
      : variables_{&variable_state(resources)...} {
    // In address order, so that two updates of the same variables can't deadlock.
    std::array<VariableState*, Count> pending = variables_;
    for (std::size_t i = 0; i < Count; ++i) {
      std::iter_swap(&pending[i],
                     std::min_element(&pending[i], pending.data() + Count, std::less<>{}));
      repeated_ |= i > 0 && pending[i] == pending[i - 1];
      if (!repeated_) locks_[i] = std::unique_lock(pending[i]->mutex);
    }
  }

  /// Checks dtypes and shapes, and copies any buffer that an earlier read still holds.
  Status prepare(const AnyTensor& update) {
    if (repeated_) return invalid_argument("one variable was passed for two different inputs");
    for (VariableState* variable : variables_) {
      AnyTensor& value = variable->value;
      if (value.dtype() != update.dtype() || value.shape() != update.shape()) {
        return invalid_argument("the variable is {} {} but its update is {} {}", value.dtype(),
                                value.shape(), update.dtype(), update.shape());
      }
      if (!data_of(value)->is_exclusive())
        value = TFE_TRY(device_state_of(value)->duplicate(value));
    }
    return {};
  }

  template <class T>
  [[nodiscard]] T* data(std::size_t index) const {
    return View<T>(variables_[index]->value).data();
  }

 private:
  std::array<VariableState*, Count> variables_;
  std::array<std::unique_lock<std::mutex>, Count> locks_;
  bool repeated_ = false;
};

/// An op that changes a variable by a tensor.
struct VariableWrite {
  using Attrs = NoAttrs;
  using Inputs = Args<ResourceArg, arg::Same>;
  using Outputs = Args<>;
  static Status shape(const Attrs& /*attrs*/, const Shape& /*resource*/, const Shape& /*value*/) {
    return {};
  }
};

}  // namespace detail

namespace ops {

struct ReadVariableOp {
  static constexpr std::string_view name = "ReadVariableOp";
  static constexpr std::string_view arguments = "resource:resource";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = NoAttrs;
  using Inputs = Args<detail::ResourceArg>;
  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& /*resource*/) {
    return Shape::unknown_rank();
  }
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return op.take_dy();
  }
};

struct AssignVariableOp : detail::VariableWrite {
  static constexpr std::string_view name = "AssignVariableOp";
  static constexpr std::string_view arguments = "resource:resource value:dtype";
};

struct AssignAddVariableOp : detail::VariableWrite {
  static constexpr std::string_view name = "AssignAddVariableOp";
  static constexpr std::string_view arguments = "resource:resource value:dtype";
  static constexpr DTypeSet dtypes = dtypes::numeric;
};

struct AssignSubVariableOp : detail::VariableWrite {
  static constexpr std::string_view name = "AssignSubVariableOp";
  static constexpr std::string_view arguments = "resource:resource value:dtype";
  static constexpr DTypeSet dtypes = dtypes::numeric;
};

}  // namespace ops

template <class Device, class T>
struct Kernel<ops::ReadVariableOp, Device, T> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, const AnyTensor& resource,
                    Output<T> value) {
    detail::VariableState& variable = detail::variable_state(resource);
    const std::lock_guard lock(variable.mutex);
    return value.share(variable.value, variable.value.shape());
  }
};

template <class Device, class T>
struct Kernel<ops::AssignVariableOp, Device, T> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, const AnyTensor& resource,
                    View<const T> value) {
    const detail::TensorData& source = *detail::data_of(value.tensor());
    // Lent memory can change behind our back; any other buffer can be shared until an update.
    const bool lent =
        (source.base != nullptr ? *source.base : source).storage == detail::Storage::Lent;
    AnyTensor kept = value.tensor();
    if (lent) kept = TFE_TRY(detail::device_state_of(resource)->duplicate(kept));
    detail::VariableState& variable = detail::variable_state(resource);
    const std::lock_guard lock(variable.mutex);
    if (!variable.value.is_null() && variable.value.dtype() != dtype_of<T>) {
      return invalid_argument("the variable is {} but the value is {}", variable.value.dtype(),
                              dtype_of<T>);
    }
    std::swap(variable.value, kept);
    return {};
  }
};

namespace detail {
struct VariableOps : TypeList<ops::ReadVariableOp, ops::AssignVariableOp, ops::AssignAddVariableOp,
                              ops::AssignSubVariableOp> {
  static PrecompiledTable precompiled();
};
template <MemberOf<VariableOps> Def>
struct OpFamily<Def> : std::type_identity<VariableOps> {};
}  // namespace detail

/// A shared handle to a mutable tensor; copies refer to the same one. Ops take it as an operand and
/// read it, and tapes watch it as it is read. A read keeps its value whatever is assigned later.
/// Each read and update is atomic, and a stop request never leaves an update half done.
template <Element T, DeviceType Device = Cpu>
class Variable : detail::Negatable<T, Device> {
 public:
  using value_type = T;
  using device_type = Device;

  /// A null variable, on which every op fails. `tfe::variable` makes real ones.
  Variable() = default;
  Variable(detail::Unchecked /*tag*/, AnyTensor resource) : resource_(std::move(resource)) {}

  /// The current value, without a copy. It works after a stop request too.
  [[nodiscard]] Result<TensorHandle<T, Device>> read(Location caller = Location::current()) const {
    const detail::Uninterruptible instant;
    return detail::invoke_as<ops::ReadVariableOp, T, Device>({}, {caller}, resource_);
  }

  /// Replaces the value. A tensor may change the shape; a bare number suits only a scalar.
  template <TensorOrScalar X>
  Status assign(X&& value, Location caller = Location::current()) const {
    if (Scalar<X> && shape().rank() > 0) {
      return detail::attributed<void>(
          invalid_argument("a number can't replace a value of shape {}; use full_like", shape()),
          ops::AssignVariableOp::name, caller);
    }
    return write<ops::AssignVariableOp>(std::forward<X>(value), caller);
  }

  /// Adds a tensor of the same shape, in place.
  template <TensorOrScalar X>
  Status assign_add(X&& delta, Location caller = Location::current()) const {
    return write<ops::AssignAddVariableOp>(std::forward<X>(delta), caller);
  }

  /// Subtracts a tensor of the same shape, in place.
  template <TensorOrScalar X>
  Status assign_sub(X&& delta, Location caller = Location::current()) const {
    return write<ops::AssignSubVariableOp>(std::forward<X>(delta), caller);
  }

  /// The current value's shape. It waits for queued calls of `assign`.
  [[nodiscard]] Shape shape() const {
    if (resource_.is_null()) return Shape::unknown_rank();
    detail::VariableState& variable = detail::variable_state(resource_);
    if (!variable.order.await_shape()) return Shape::unknown_rank();
    const std::lock_guard lock(variable.mutex);
    return variable.value.shape();
  }

  /// The `DType::Resource` handle that ops on variables take.
  [[nodiscard]] const AnyTensor& resource() const { return resource_; }

 private:
  template <class Def, class X>
  Status write(X&& value, Location caller) const {
    return detail::invoke_as<Def, T, Device>({}, {caller}, resource_, std::forward<X>(value));
  }

  AnyTensor resource_;
};

namespace detail {

template <class T, class Device>
struct TensorTraits<Variable<T, Device>> {
  using value_type = T;
  using device_type = Device;
  [[gnu::noinline]] static Operand operand(const Variable<T, Device>& variable, bool /*donated*/,
                                           Location caller) {
    Result<TensorHandle<T, Device>> value = variable.read(caller);
    if (!value) return Operand(value.error());
    return Operand(Result<AnyTensor>(std::move(*value).erased()));
  }
};

}  // namespace detail

/// A new variable that holds `initial`, on its device.
template <TensorLike X>
Result<Variable<detail::ElementOf<X>, detail::DeviceOf<X>>> variable(
    X&& initial, Location caller = Location::current()) {
  const auto value = TFE_TRY(detail::handle_of(std::forward<X>(initial), "variable", caller));
  Variable<detail::ElementOf<X>, detail::DeviceOf<X>> made(
      detail::Unchecked{},
      TFE_TRY(detail::make_header(DType::Resource, Shape::unknown_rank(),
                                  detail::device_state_of(value), detail::Storage::Resource,
                                  std::make_unique<detail::VariableState>())));
  TFE_TRY(made.assign(value, caller));
  return made;
}

}  // namespace tfe

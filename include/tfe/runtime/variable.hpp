#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "tfe/runtime/invoke.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe {
namespace detail {

/// An op that changes a variable by a tensor.
struct VariableWrite {
  using Attrs = NoAttrs;
  using Inputs = Args<ResourceArg, arg::Same>;
  using Outputs = Args<>;
  static Status shape(const auto& /*attrs*/, const Shape& /*resource*/, const Shape& /*value*/) {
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
  struct Attrs {
    /// Refuses a value whose shape is not the variable's.
    bool validate_shape = false;
    /// Leaves a variable that exists as it is.
    bool only_initialize = false;
    void describe(auto& fields) { fields.attribute("validate_shape", validate_shape); }
    void describe_own(auto& fields) { fields.attribute("only_initialize", only_initialize); }
  };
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
struct Kernel<ops::ReadVariableOp, Device, T> : detail::BuiltinKernel {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, const AnyTensor& resource,
                    Output<T> value) {
    detail::VariableState& variable = *TFE_TRY(detail::variable_state(resource));
    const std::lock_guard lock(variable.mutex);
    if (variable.value.is_null()) return variable.absent(Code::FailedPrecondition);
    TFE_TRY(detail::check_variable_dtype(variable.value.dtype(), dtype_of<T>));
    return value.share(variable.value, variable.value.shape());
  }
};

namespace detail {

[[gnu::noinline]] inline Status assign_variable(const ops::AssignVariableOp::Attrs& attrs,
                                                const AnyTensor& resource, const AnyTensor& value) {
  VariableState& variable = *TFE_TRY(variable_state(resource));
  AnyTensor kept = TFE_TRY(lasting(value));
  const std::lock_guard lock(variable.mutex);
  if (const AnyTensor& held = variable.value; !held.is_null()) {
    TFE_TRY(check_variable_dtype(held.dtype(), value.dtype()));
    if (attrs.validate_shape && held.shape() != value.shape()) {
      return invalid_argument("the variable has shape {} but the value has shape {}", held.shape(),
                              value.shape());
    }
    if (attrs.only_initialize) return {};
  }
  std::swap(variable.value, kept);
  return {};
}

}  // namespace detail

template <class Device, class T>
struct Kernel<ops::AssignVariableOp, Device, T> : detail::BuiltinKernel {
  static Status run(KernelContext& /*context*/, const ops::AssignVariableOp::Attrs& attrs,
                    const AnyTensor& resource, View<const T> value) {
    return detail::assign_variable(attrs, resource, value.tensor());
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
  using value_type = T;        ///< The elements' type.
  using device_type = Device;  ///< The kernel family.

  /// A null variable, on which every op fails. `tfe::variable` makes real ones.
  Variable() = default;
  /// For tfe's own use. `variable` makes one.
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

  /// The current value's shape; of unknown rank if there is no value. It waits for queued calls of
  /// `assign`.
  [[nodiscard]] Shape shape() const {
    return detail::value_behind(resource_).value_or(AnyTensor()).shape();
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

/// The shape of a variable that exists with its handle's dtype, or else why it can't be read.
template <class T, class Device>
Result<Shape> checked_shape(const Variable<T, Device>& variable, Location caller) {
  const Result<AnyTensor> value = value_behind(variable.resource());
  if (value && value->dtype() == dtype_of<T>) return value->shape();
  // The value may be on its way, or on a device that takes whole calls.
  return full_shape(TFE_TRY(variable.read(caller)));
}

}  // namespace detail

/// A new variable that holds `initial`, on its device.
template <TensorLike X>
Result<Variable<detail::ElementOf<X>, detail::DeviceOf<X>>> variable(
    X&& initial, Location caller = Location::current()) {
  const auto value = TFE_TRY(detail::handle_of(std::forward<X>(initial), "variable", caller));
  Variable<detail::ElementOf<X>, detail::DeviceOf<X>> made(
      detail::Unchecked{},
      TFE_TRY(detail::make_resource_handle(std::make_unique<detail::VariableState>(),
                                           detail::device_state_of(value))));
  TFE_TRY(made.assign(value, caller));
  return made;
}

}  // namespace tfe

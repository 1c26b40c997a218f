#pragma once

// Variables by name, and TensorFlow's ops on variables beyond reading and assigning.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/gather.hpp"
#include "tfe/ops/positions.hpp"
#include "tfe/ops/resource_bases.hpp"
#include "tfe/runtime/resource_table.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {

/// The options of `destroy`.
struct DestroyOptions {
  /// Whether it is fine that the resource doesn't exist.
  bool ignore_lookup_error = true;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) { fields.attribute("ignore_lookup_error", ignore_lookup_error); }
};

namespace detail {

/// (variable, indices, updates): changes entries along a variable's first axis.
struct VariableScatter {
  static constexpr std::string_view arguments = "resource:resource indices:Tindices updates:dtype";
  using Attrs = NoAttrs;
  using Inputs = Args<ResourceArg, arg::Index, arg::Same>;
  using Outputs = Args<>;

  // A variable's shape can change, so the kernel checks the rest under the variable's lock.
  static Status shape(const Attrs& /*attrs*/, const Shape& /*resource*/, const Shape& indices,
                      const Shape& updates) {
    if (!indices.has_rank() || updates.rank() <= 0 ||
        (updates.rank() >= indices.rank() &&
         may_equal(axes_of(updates, 0, indices.rank()), indices))) {
      return {};
    }
    return invalid_argument("updates must be a scalar or start with the indices' shape {}, got {}",
                            indices, updates);
  }
};

/// Checks a scatter into a variable's value, and gives the number of elements in an entry.
inline Result<std::int64_t> scattered_width(const AnyTensor& value, const Shape& indices,
                                            const AnyTensor& updates) {
  TFE_TRY(check_variable_dtype(value.dtype(), updates.dtype()));
  const Shape& shape = value.shape();
  if (shape.rank() == 0) return invalid_argument("the variable must have an axis, got a scalar");
  const Shape entry = axes_of(shape, 1, shape.rank());
  if (const Shape wanted = joined(indices, entry);
      updates.rank() != 0 && updates.shape() != wanted) {
    return invalid_argument("indices of shape {} into shape {} need updates of shape {}, got {}",
                            indices, shape, wanted, updates.shape());
  }
  return entry.num_elements();
}

}  // namespace detail

namespace ops {

/// The handle of a variable, which exists from its first assignment.
struct VarHandleOp : detail::ResourceSource {
  static constexpr std::string_view name = "VarHandleOp";
  static constexpr std::string_view arguments{};
  struct Attrs {
    ResourceName name{};
    /// As in TensorFlow, these two describe the variable and don't bind it.
    DType dtype = DType::Float32;
    Shape shape = Shape::unknown_rank();
    void describe(auto& fields) {
      name.describe(fields);
      fields.required("dtype", dtype);
      fields.required("shape", shape);
      fields.ignored("debug_name");
      fields.ignored("allowed_devices");
    }
  };
  static Result<Shape> shape(const Attrs& /*attrs*/) { return Shape::unknown_rank(); }
};

struct VarIsInitializedOp : detail::ResourceQuery<void, bool> {
  static constexpr std::string_view name = "VarIsInitializedOp";
  static constexpr std::string_view arguments = "resource:resource";
};

/// Destroys a resource of any type.
struct DestroyResourceOp : detail::ResourceQuery<void> {
  static constexpr std::string_view name = "DestroyResourceOp";
  static constexpr std::string_view arguments = "resource:resource";
  using Attrs = DestroyOptions;
};

struct VariableShape : detail::ResourceQuery<void, arg::Chosen> {
  static constexpr std::string_view name = "VariableShape";
  static constexpr std::string_view arguments = "input:resource";
  struct Attrs {
    DType out_type = DType::Int32;
    void describe(auto& fields) { fields.attribute("out_type", out_type); }
  };
  static DType output_dtype(const Attrs& attrs) { return attrs.out_type; }
  static Result<Shape> shape(const Attrs& attrs, const Shape& /*handle*/) {
    TFE_TRY(detail::check_position_type("out_type", attrs.out_type, 0));
    return Shape{Shape::unknown};
  }
};

/// A read, which copies nothing, and then a gather along the first axis after the batch's.
struct ResourceGather {
  static constexpr std::string_view name = "ResourceGather";
  static constexpr std::string_view arguments = "resource:resource indices:Tindices";
  static constexpr bool composite = true;
  using Inputs = Args<arg::Resource<>, arg::Index>;
  using Outputs = Args<arg::Same>;
  struct Attrs {
    std::int64_t batch_dims = 0;
    void describe(auto& fields) {
      fields.attribute("batch_dims", batch_dims);
      fields.ignored("validate_indices");
    }
  };

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const AnyTensor& resource,
                                const AnyTensor& indices) {
    if (attrs.batch_dims < 0) {
      return invalid_argument("batch_dims must not be negative, got {}", attrs.batch_dims);
    }
    return gather(detail::invoke_as<ReadVariableOp, typename Tensor::value_type,
                                    typename Tensor::device_type>({}, {}, resource),
                  indices, {.axis = attrs.batch_dims, .batch_dims = attrs.batch_dims});
  }
};

struct ResourceScatterAdd : detail::VariableScatter {
  static constexpr std::string_view name = "ResourceScatterAdd";
  static constexpr DTypeSet dtypes = dtypes::numeric;
};

struct ResourceScatterSub : detail::VariableScatter {
  static constexpr std::string_view name = "ResourceScatterSub";
  static constexpr DTypeSet dtypes = dtypes::numeric;
};

struct ResourceScatterUpdate : detail::VariableScatter {
  static constexpr std::string_view name = "ResourceScatterUpdate";
};

}  // namespace ops

// These two serve every kernel family, so precompiled builds need them as well.
template <class Device, class T>
struct Kernel<ops::VarHandleOp, Device, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::VarHandleOp::Attrs& attrs,
                    Output<void> handle) {
    detail::DeviceState& device = *context.site().device;
    return handle.set_resource(TFE_TRY(detail::ResourceTable::of(device).handle(
        {device, detail::resource_kind<detail::VariableState>, attrs.name})));
  }
};

template <class Device, class T>
struct Kernel<ops::DestroyResourceOp, Device, T> : detail::BuiltinKernel {
  static Status run(KernelContext& /*context*/, const DestroyOptions& attrs,
                    const AnyTensor& resource) {
    detail::ResourceSlot& slot = *TFE_TRY(detail::slot_behind(resource));
    if (slot.take() || attrs.ignore_lookup_error) return {};
    return slot.absent(Code::NotFound);
  }
};

namespace detail {
struct NamedVariableOps
    : TypeList<ops::VarHandleOp, ops::VarIsInitializedOp, ops::DestroyResourceOp,
               ops::VariableShape, ops::ResourceGather, ops::ResourceScatterAdd,
               ops::ResourceScatterSub, ops::ResourceScatterUpdate> {
  static PrecompiledTable precompiled();
};
template <MemberOf<NamedVariableOps> Def>
struct OpFamily<Def> : std::type_identity<NamedVariableOps> {};

template <class T, class Device>
Result<Variable<T, Device>> open_variable(const ResourceName& name, DeviceState* device,
                                          Location caller) {
  return Variable<T, Device>(Unchecked{}, TFE_TRY(invoke_as<ops::VarHandleOp, bool, Device>(
                                              {name, dtype_of<T>}, {caller, device})));
}

template <class Def, class T, class Device, class Indices, class Updates>
Status scatter_into(const Variable<T, Device>& variable, Indices&& indices, Updates&& updates,
                    Location caller) {
  return invoke_as<Def, T, Device>({}, {caller}, variable, std::forward<Indices>(indices),
                                   std::forward<Updates>(updates));
}

}  // namespace detail

/// The variable of this name on `device`, whether or not it exists: the first `assign` creates it.
/// Until then, and after `destroy`, reading it is `FailedPrecondition` and updating it `NotFound`.
/// All handles to one name are the same variable, to tapes too.
template <Element T, DeviceLike On = detail::DefaultDevice>
Result<Variable<T, detail::FamilyOf<On>>> named_variable(const ResourceName& name,
                                                         const On& device = default_device(),
                                                         Location caller = Location::current()) {
  return detail::open_variable<T, detail::FamilyOf<On>>(name, TFE_TRY(detail::state_of(device)),
                                                        caller);
}

/// The variable of this name on the device of `initial`, which becomes its value unless it has one.
/// Of several callers at once, just one initialises it.
template <TensorLike X>
Result<Variable<detail::ElementOf<X>, detail::DeviceOf<X>>> named_variable(
    const ResourceName& name, X&& initial, Location caller = Location::current()) {
  const auto value = TFE_TRY(detail::handle_of(std::forward<X>(initial), "named_variable", caller));
  auto variable = TFE_TRY(detail::open_variable<detail::ElementOf<X>, detail::DeviceOf<X>>(
      name, detail::device_state_of(value), caller));
  TFE_TRY(
      detail::invoke<ops::AssignVariableOp>({.only_initialize = true}, {caller}, variable, value));
  // A custom or remote device learns the shape from a read.
  if (detail::device_state_of(value)->kind() == detail::DeviceState::Kind::TakesCalls) {
    TFE_TRY(variable.read(caller));
  }
  return variable;
}

/// Whether the variable has a value, as a scalar.
template <Element T, DeviceType Device>
Result<TensorHandle<bool, Device>> is_initialized(const Variable<T, Device>& variable,
                                                  Location caller = Location::current()) {
  return detail::invoke<ops::VarIsInitializedOp>({}, {caller}, variable);
}

/// Destroys a variable, a queue or a `Resource`, so that ops no longer find it through any handle.
/// Earlier reads and running ops are unaffected, but calls that wait on a queue are `Cancelled`.
template <detail::HasResource X>
Status destroy(const X& resource, const DestroyOptions& options = {},
               Location caller = Location::current()) {
  return detail::invoke<ops::DestroyResourceOp>(options, {caller}, resource);
}

/// Overwrites the entries at `indices` along a variable's first axis, in place. `updates` is a
/// scalar, or has the shape of `gather(variable, indices)`. The last for an entry wins, and a
/// failure changes nothing.
template <Element T, DeviceType Device, IndexLike Indices, TensorOrScalar Updates>
Status assign_at(const Variable<T, Device>& variable, Indices&& indices, Updates&& updates,
                 Location caller = Location::current()) {
  return detail::scatter_into<ops::ResourceScatterUpdate>(variable, std::forward<Indices>(indices),
                                                          std::forward<Updates>(updates), caller);
}

/// The same, adding every update.
template <Element T, DeviceType Device, IndexLike Indices, TensorOrScalar Updates>
Status assign_add_at(const Variable<T, Device>& variable, Indices&& indices, Updates&& updates,
                     Location caller = Location::current()) {
  return detail::scatter_into<ops::ResourceScatterAdd>(variable, std::forward<Indices>(indices),
                                                       std::forward<Updates>(updates), caller);
}

/// The same, subtracting every update.
template <Element T, DeviceType Device, IndexLike Indices, TensorOrScalar Updates>
Status assign_sub_at(const Variable<T, Device>& variable, Indices&& indices, Updates&& updates,
                     Location caller = Location::current()) {
  return detail::scatter_into<ops::ResourceScatterSub>(variable, std::forward<Indices>(indices),
                                                       std::forward<Updates>(updates), caller);
}

}  // namespace tfe

#pragma once

// The two ops that move tensors between a parallel device and its components. Each is the other's
// gradient. They only pass handles on, so one kernel serves every dtype and kernel family.

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "tfe/devices/custom_state.hpp"

namespace tfe::detail {

template <class Def>
constexpr OpInfo describe_spanning_op(DType dtype) {
  return {.name = Def::name,
          .dtype = dtype,
          .device_type = {},
          .attrs = &attrs_type<typename Def::Attrs>,
          .infer = &Def::infer,
          .kernel = &Def::kernel,
          .saves = Saves::Shapes,
          .kernel_allocates = true,
          .transfers = true};
}

/// Without a gradient, whose sums need a static type.
template <class Def>
inline constexpr OpInfo untyped_spanning_op = describe_spanning_op<Def>(DType::Invalid);

template <class Def, class T, class Device>
inline constexpr OpInfo typed_spanning_op = [] {
  OpInfo info = describe_spanning_op<Def>(dtype_of<T>);
  if constexpr (dtypes::inexact.contains(dtype_of<T>)) {
    info.gradient = &run_rule_per_input<Def, typename Def::Attrs, RuleTensor<T, Device>>;
  }
  return info;
}();

template <class Def, class Tensor>
const OpInfo& spanning_op() {
  return typed_spanning_op<Def, typename Tensor::value_type,
                           typename KernelFamily<typename Tensor::device_type>::type>;
}

/// Runs an op of one output.
inline Result<AnyTensor> run_spanning(const OpInfo& op, const void* attrs,
                                      std::span<const AnyTensor> inputs, const CallSite& site) {
  SmallVector<Operand, 4> operands;
  for (const AnyTensor& input : inputs) operands.emplace_back(input, false);
  Call call = {&op, attrs, {operands.data(), operands.size()}, site};
  Tensors outputs;
  TFE_TRY(dispatch(call, outputs));
  return std::move(outputs[0]);
}

/// The components behind a tensor, which must be a parallel one.
inline Result<std::span<DeviceState* const>> components_behind(const AnyTensor& tensor) {
  const std::span components = components_of(*device_state_of(tensor));
  if (!components.empty()) return components;
  return invalid_argument("the tensor must be on a parallel device, got one on {}",
                          tensor.device_name());
}

struct PackParts;

/// One part of a parallel tensor. It is placed on that part's component, which is how an executor
/// knows the device of an output that is still pending.
struct UnpackPart {
  static constexpr std::string_view name = "unpack";
  struct Attrs {
    AnchorPtr parallel;
    std::size_t index;
  };

  static Result<AnyTensor> run(const OpInfo& op, const AnyTensor& tensor, std::size_t index,
                               Location caller) {
    DeviceState* component = TFE_TRY(components_behind(tensor))[index];
    const Attrs attrs = {AnchorPtr(device_state_of(tensor)), index};
    return run_spanning(op, &attrs, {&tensor, 1}, {caller, component});
  }

  static Status infer(const Call& call, OutputSpecs& specs) {
    specs.emplace_back(call.input(0).dtype(), Shape(call.input(0).shape()));
    return {};
  }

  static Status kernel(KernelContext& /*context*/, const Call& call, const OutputSpec* /*specs*/,
                       Tensors& outputs) {
    const Tensors parts = TFE_TRY(parts_behind(TFE_TRY(resolve(call.input(0)))));
    outputs[0] = TFE_TRY(fresh_alias(parts[static_cast<const Attrs*>(call.attrs)->index]));
    return {};
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    auto& parallel = static_cast<DeviceState&>(*attrs.parallel.get());
    Tensors parts;
    for (DeviceState* component : components_of(parallel)) {
      parts.push_back(parts.size() == attrs.index
                          ? TFE_TRY(op.any_dy())
                          : TFE_TRY(seed_tensor(Tensor::dtype(), op.shape(), false, *component)));
    }
    const NoAttrs none;
    return Tensor(Unchecked{}, TFE_TRY(run_spanning(spanning_op<PackParts, Tensor>(), &none,
                                                    {parts.data(), parts.size()},
                                                    {Location::current(), &parallel})));
  }
};

/// One tensor on a custom device, from several.
struct PackParts {
  static constexpr std::string_view name = "pack";
  using Attrs = NoAttrs;

  /// Whether `device` can pack this many tensors.
  static Status check(const DeviceState& device, std::size_t count) {
    if (!device.is_custom()) {
      return invalid_argument("it needs a parallel or custom device, got {}", device.name());
    }
    if (const std::size_t size = components_of(device).size(); size > 0 && count != size) {
      return invalid_argument("there must be one part per component, got {} for {}", count, size);
    }
    if (count == 0) return invalid_argument("there must be at least one part");
    return {};
  }

  static Status infer(const Call& call, OutputSpecs& specs) {
    const AnyTensor& first = call.input(0);
    Shape shape = components_of(*call.site.device).empty() ? Shape::unknown_rank() : first.shape();
    for (const Operand& part : call.inputs) {
      if (part.tensor().dtype() != first.dtype()) {
        return invalid_argument("the parts must have one dtype, got {} and {}", first.dtype(),
                                part.tensor().dtype());
      }
      shape = shape_in_common(std::move(shape), part.tensor().shape());
    }
    specs.emplace_back(first.dtype(), std::move(shape));
    return {};
  }

  static Status kernel(KernelContext& /*context*/, const Call& call, const OutputSpec* /*specs*/,
                       Tensors& outputs) {
    Tensors parts;
    for (const Operand& part : call.inputs) {
      // A pending part may be poisoned, but one that another device holds should stay there.
      const AnyTensor& tensor = part.tensor();
      const bool is_held = device_state_of(tensor)->kind() == DeviceState::Kind::TakesCalls &&
                           !device_state_of(tensor)->is_custom();
      parts.push_back(is_held ? tensor : TFE_TRY(resolve(tensor)));
    }
    outputs[0] = TFE_TRY(static_cast<CustomDeviceState&>(*call.site.device).pack(std::move(parts)));
    return {};
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const AnyTensor dy = TFE_TRY(op.any_dy());
    auto* device = static_cast<DeviceState*>(op.device());
    if (components_of(*device).empty()) {
      return fail(Code::Unimplemented, "{} doesn't say how to undo it", device->name());
    }
    if (device_state_of(dy) != device) {
      return invalid_argument("a seed must be on {}, got one on {}", device->name(),
                              dy.device_name());
    }
    return Tensor(Unchecked{}, TFE_TRY(UnpackPart::run(spanning_op<UnpackPart, Tensor>(), dy,
                                                       static_cast<std::size_t>(op.wrt()),
                                                       Location::current())));
  }
};

}  // namespace tfe::detail

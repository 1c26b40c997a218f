#pragma once

// What the parallel device and users' custom devices share.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/devices/held_parts.hpp"
#include "tfe/devices/named_fronts.hpp"
#include "tfe/runtime/context.hpp"
#include "tfe/runtime/device_name.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail {

/// While it lives, this thread's ops pass no interceptor or executor. Those have seen the outer
/// call already.
class BelowInterceptors {
  InterceptorsFrom unseen_{nullptr};
  WithinOp unqueued_;
};

/// A device whose tensors are made by `hold_parts`, and which runs whole calls on those parts.
class CustomDeviceState : public DeviceState {
 public:
  /// It has no index among the devices of its kernel family, so only its name finds it.
  CustomDeviceState(std::shared_ptr<ContextState> context, std::string_view type, std::string name)
      : DeviceState(std::move(context), type, -1, Kind::TakesCalls, std::move(name)) {}

  [[nodiscard]] bool is_custom() const final { return true; }

  Result<AnyTensor> allocate(DType /*dtype*/, const Shape& /*shape*/) final {
    return fail(Code::Unimplemented, "{} has no memory of its own", name());
  }

  Status execute(Call& call, Tensors& outputs) final {
    if (spans_devices(*call.op)) return run_kernel(call, outputs);
    for (Operand& input : call.inputs) {
      if (data_of(input.tensor())->storage == Storage::Deferred)
        input.replace(TFE_TRY(resolve(input.tensor())));
      if (input.tensor().dtype() != DType::Resource) continue;
      TFE_TRY(variable_state(input.tensor()));
      TFE_TRY(await_parts(call, input.tensor()));
    }
    if (call.op->transfers) {  // Placement has done the work.
      outputs.push_back(TFE_TRY(fresh_alias(call.input(0))));
      return {};
    }
    if (call.op->name == ops::ReadVariableOp::name) {
      TFE_TRY(run(call, outputs));
      return describe_variable(call.input(0), outputs[0]);
    }
    if (call.op->name == ops::AssignVariableOp::name) return assign(call, outputs);
    if (call.op->name == "DestroyResourceOp") {
      const AnyTensor resource = call.input(0);
      TFE_TRY(run(call, outputs));
      return describe_variable(resource, resource);  // It has no dtype or shape any more.
    }
    TFE_TRY(run(call, outputs));
    for (AnyTensor& output : outputs) {
      if (output.dtype() == DType::Resource) output = extensions().get<NamedFronts>().unify(output);
    }
    return {};
  }

  /// One tensor here from tensors of one dtype on any devices.
  virtual Result<AnyTensor> pack(Tensors parts) = 0;

  /// Empty for all but a parallel device.
  [[nodiscard]] virtual std::span<DeviceState* const> components() const { return {}; }

 protected:
  /// Runs a call whose inputs are all resolved and on this device.
  virtual Status run(Call& call, Tensors& outputs) = 0;

 private:
  Status assign(Call& call, Tensors& outputs) {
    const AnyTensor variable = call.input(0);
    const AnyTensor value = call.input(1);
    if (front_of_resource(variable).is_null()) TFE_TRY(describe_variable(variable, value));
    TFE_TRY(run(call, outputs));
    // Only a read can tell whether an initialiser was used.
    if (static_cast<const ops::AssignVariableOp::Attrs*>(call.attrs)->only_initialize) return {};
    return describe_variable(variable, value);
  }

  /// Waits for the ops that executors have queued, by name, on the variables behind `resource`.
  /// Nothing further down will, since the op's turn has come by then.
  static Status await_parts(const Call& call, const AnyTensor& resource) {
    const AnyTensor front = front_of_resource(resource);
    if (front.is_null()) return {};
    for (const AnyTensor& part : held_parts(front)) {
      if (data_of(part)->storage != Storage::Resource) continue;
      Operand behind(part, false);
      TFE_TRY(await_input(call, behind));
      if (device_state_of(part)->is_custom() && variable_state(part))
        TFE_TRY(await_parts(call, part));
    }
    return {};
  }
};

/// Empty unless `device` is a parallel one.
inline std::span<DeviceState* const> components_of(const DeviceState& device) {
  if (!device.is_custom()) return {};
  return static_cast<const CustomDeviceState&>(device).components();
}

/// The usual spelling of a name that must have every part.
inline Result<std::string> full_device_name(std::string_view text) {
  const DeviceName name = TFE_TRY(DeviceName::parse(text));
  if (!name.job || !name.replica || !name.task || !name.type || !name.index) {
    return invalid_argument(
        "a custom device needs a full name, such as "
        "/job:localhost/replica:0/task:0/device:CUSTOM:0, got \"{}\"",
        text);
  }
  return fmt::format("/job:{}/replica:{}/task:{}/device:{}:{}", *name.job, *name.replica,
                     *name.task, *name.type, *name.index);
}

/// Gives a new device to a context, which keeps it alive. One that is refused is closed at once.
inline Result<DeviceState*> adopt_custom_device(DeviceSet& devices, CustomDeviceState* device) {
  const AnchorPtr owner(device);
  if (const Status added = devices.add(owner); !added) {
    device->close();
    return Failure(added.error());
  }
  return device;
}

}  // namespace tfe::detail

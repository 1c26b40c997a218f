#pragma once

// Devices that users write: a small class that receives every op on its tensors.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/devices/custom_state.hpp"

namespace tfe {

/// A tensor as its custom device sees it: the dtype and shape that users see, and any number of
/// tensors on other devices that hold its value, in whatever form the device likes. For a variable
/// the dtype is `DType::Resource`, with one variable for each part of its first value.
struct CustomTensor {
  /// A tensor that is kept just as it is.
  CustomTensor(const AnyTensor& tensor)
      : dtype(tensor.dtype()), shape(tensor.shape()), parts{tensor} {}
  /// The same from a typed handle.
  template <class T, class Device>
  CustomTensor(const TensorHandle<T, Device>& tensor) : CustomTensor(tensor.erased()) {}
  /// A value of the given dtype and shape, which stands on any tensors.
  CustomTensor(DType element_type, const Shape& sizes, std::vector<AnyTensor> contents)
      : dtype(element_type), shape(sizes), parts(std::move(contents)) {}

  DType dtype;                   ///< As ops see it.
  Shape shape;                   ///< As ops see it.
  std::vector<AnyTensor> parts;  ///< The tensors of other devices that it stands on.
};

/// One op that has reached a custom device. It is valid until `CustomDevice::execute` returns.
class CustomCall {
 public:
  /// For tfe's own use.
  CustomCall(const detail::Call& call, std::vector<CustomTensor> inputs)
      : call_(&call), inputs_(std::move(inputs)) {}

  /// Such as "AddV2".
  [[nodiscard]] std::string_view op_name() const { return call_->op->name; }
  /// Numbers and tensors from other devices have been through `copy_in`.
  [[nodiscard]] const std::vector<CustomTensor>& inputs() const { return inputs_; }
  /// The user's line that called the op.
  [[nodiscard]] Location location() const { return call_->site.location; }
  /// The step that `Op::set_step_id` named, or -1.
  [[nodiscard]] std::int64_t step_id() const { return call_->site.step_id; }

  /// Runs the same op, with the same attributes, step id and stop token, on `device`. `operands`
  /// are ordinary tensors, or custom ones of a single part, with the dtypes of `inputs()`.
  template <DeviceLike On>
  Result<std::vector<CustomTensor>> run_on(const On& device,
                                           const std::vector<CustomTensor>& operands) const {
    return run_on_state(*TFE_TRY(detail::state_of(device)), operands);
  }

 private:
  Result<std::vector<CustomTensor>> run_on_state(detail::DeviceState& device,
                                                 const std::vector<CustomTensor>& given) const {
    if (&device == call_->site.device) {
      return invalid_argument("run_on needs another device than {} itself", device.name());
    }
    if (given.size() != inputs_.size()) {
      return invalid_argument("run_on needs {} operands, got {}", inputs_.size(), given.size());
    }
    detail::SmallVector<detail::Operand, 3> operands;
    for (std::size_t i = 0; i < given.size(); ++i) {
      const std::vector<AnyTensor>& parts = given[i].parts;
      if (parts.size() != 1) {
        return invalid_argument("run_on needs one part in operand {}, got {}", i, parts.size());
      }
      if (parts[0].dtype() != inputs_[i].dtype) {
        return invalid_argument("run_on needs {} as operand {}, got {}", inputs_[i].dtype, i,
                                parts[0].dtype());
      }
      operands.emplace_back(parts[0], false);
    }
    detail::Call call = {call_->op, call_->attrs, {operands.data(), operands.size()}, call_->site};
    call.site.device = &device;
    const detail::BelowInterceptors unseen;
    detail::Tensors outputs;
    TFE_TRY(detail::dispatch(call, outputs));
    return std::vector<CustomTensor>(outputs.begin(), outputs.end());
  }

  const detail::Call* call_;
  std::vector<CustomTensor> inputs_;
};

/// Derive from this and pass it to `add_custom_device`. Its members are called on whichever threads
/// use the device, perhaps at once. They may run ops on other devices, which tapes don't see.
class CustomDevice {
 public:
  CustomDevice() = default;
  CustomDevice(const CustomDevice&) = delete;
  CustomDevice& operator=(const CustomDevice&) = delete;
  virtual ~CustomDevice() = default;

  /// The device's form of a tensor on a CPU, with that tensor's dtype and shape.
  virtual Result<CustomTensor> copy_in(const AnyTensor& tensor) = 0;

  /// The value of one of the device's tensors, on any other device.
  virtual Result<AnyTensor> copy_out(const CustomTensor& tensor) = 0;

  /// The op's outputs, or an error to refuse it. Its shape rule has passed, and the outputs must
  /// agree with that.
  virtual Result<std::vector<CustomTensor>> execute(const CustomCall& call) = 0;

  /// Serves `tfe::pack`: one tensor from one or more of a single dtype, which it must have too.
  virtual Result<CustomTensor> pack(const std::vector<AnyTensor>& /*parts*/) {
    return fail(Code::Unimplemented, "this custom device doesn't pack tensors");
  }
};

namespace detail {

/// Passes calls to a user's device, and checks all that comes back.
class UserDeviceState final : public CustomDeviceState {
 public:
  UserDeviceState(std::shared_ptr<ContextState> context, std::string_view type, std::string name,
                  DeviceState& host, std::unique_ptr<CustomDevice> device)
      : CustomDeviceState(std::move(context), type, std::move(name)),
        host_(&host),
        device_(std::move(device)) {}

  void close() override {
    DeviceState::close();
    std::shared_ptr<CustomDevice> last;  // Its destructor runs unlocked, and may use tensors.
    const std::lock_guard lock(mutex_);
    last.swap(device_);
  }

  Result<AnyTensor> copy_from_host(const AnyTensor& source) override {
    const BelowInterceptors unseen;
    const AnyTensor on_cpu = TFE_TRY(share_buffer(source, source.shape(), host_.get()));
    return accept(TFE_TRY(TFE_TRY(open())->copy_in(on_cpu)), source.dtype(), source.shape());
  }

  Result<AnyTensor> copy_to_host(const AnyTensor& source) override {
    const BelowInterceptors unseen;
    const AnyTensor copy = TFE_TRY(TFE_TRY(open())->copy_out(TFE_TRY(view_of(source))));
    TFE_TRY(check_elsewhere(copy));
    AnyTensor value = TFE_TRY(on_host(copy));
    TFE_TRY(check_agrees(value.dtype(), value.shape(), source.dtype(), source.shape()));
    return value;
  }

  Result<AnyTensor> pack(Tensors parts) override {
    const BelowInterceptors unseen;
    const std::vector<AnyTensor> list(parts.begin(), parts.end());
    return accept(TFE_TRY(TFE_TRY(open())->pack(list)), parts[0].dtype(), Shape::unknown_rank());
  }

 private:
  Status run(Call& call, Tensors& outputs) override {
    OutputSpecs specs;
    TFE_TRY(call.op->infer(call, specs));
    std::vector<CustomTensor> inputs;
    inputs.reserve(call.inputs.size());
    for (const Operand& input : call.inputs) inputs.push_back(TFE_TRY(view_of(input.tensor())));

    const BelowInterceptors unseen;
    const std::vector<CustomTensor> made =
        TFE_TRY(TFE_TRY(open())->execute(CustomCall(call, std::move(inputs))));
    if (made.size() != specs.size()) {
      return fail(Code::Internal, "{} must give {} outputs, got {}", name(), specs.size(),
                  made.size());
    }
    for (std::size_t i = 0; i < made.size(); ++i) {
      outputs.push_back(TFE_TRY(accept(made[i], specs[i].dtype, specs[i].shape)));
    }
    return {};
  }

  /// The user's device, which outlives its context for as long as a call is inside it.
  Result<std::shared_ptr<CustomDevice>> open() {
    const std::lock_guard lock(mutex_);
    if (device_) return device_;
    return fail(Code::FailedPrecondition, "{} has ended with its context", name());
  }

  static Result<CustomTensor> view_of(const AnyTensor& tensor) {
    const Tensors parts = TFE_TRY(parts_behind(tensor));
    return CustomTensor(tensor.dtype(), tensor.shape(), {parts.begin(), parts.end()});
  }

  Result<AnyTensor> accept(const CustomTensor& made, DType dtype, const Shape& shape) {
    Tensors parts;
    for (const AnyTensor& part : made.parts) {
      TFE_TRY(check_elsewhere(part));
      parts.push_back(part);
    }
    TFE_TRY(check_agrees(made.dtype, made.shape, dtype, shape));
    return hold_parts(dtype, shape.is_known() ? shape : made.shape, *this, std::move(parts));
  }

  [[nodiscard]] Status check_elsewhere(const AnyTensor& tensor) const {
    if (!tensor.is_null() && device_state_of(tensor) != this) return {};
    return fail(Code::Internal, "{} must give tensors on other devices, got {}", name(),
                tensor.is_null() ? "a null handle" : "one of its own");
  }

  [[nodiscard]] Status check_agrees(DType dtype, const Shape& shape, DType wanted_dtype,
                                    const Shape& wanted_shape) const {
    if (dtype == wanted_dtype && may_equal(shape, wanted_shape)) return {};
    return fail(Code::Internal, "{} must give {} {}, got {} {}", name(), wanted_dtype, wanted_shape,
                dtype, shape);
  }

  AnchorPtr host_;
  std::mutex mutex_;
  std::shared_ptr<CustomDevice> device_;
};

inline Result<DeviceState*> add_user_device(DeviceSet& devices, std::string_view type,
                                            std::string_view name,
                                            std::unique_ptr<CustomDevice> device) {
  TFE_TRY(devices.status());
  if (!device) return invalid_argument("the device must not be null");
  std::string full_name = TFE_TRY(full_device_name(name));
  Result<DeviceState*> host = devices.find(Cpu::name, 0);
  if (!host) host = TFE_TRY(state_of(default_device()));
  return adopt_custom_device(
      devices,
      new UserDeviceState(devices.shared(), type, std::move(full_name), **host, std::move(device)));
}

}  // namespace detail

/// Gives `device` to a context under a full name that no other device has. Its tensors are
/// `TensorHandle<T, Device>`s, and the calls that it receives have that family's kernels. It is
/// destroyed once: on refusal, or with the context, after which using its tensors is an error.
/// `context.device(name)` finds it, but `context.devices()` doesn't list it.
template <DeviceType Device = Cpu, class... Devices>
Result<DeviceRef<Device>> add_custom_device(Context<Devices...>& context, std::string_view name,
                                            std::unique_ptr<CustomDevice> device,
                                            Location caller = Location::current()) {
  const Result<detail::DeviceState*> added = detail::add_user_device(
      static_cast<detail::DeviceSet&>(context), Device::name, name, std::move(device));
  if (!added) return detail::attribute(added.error(), "add_custom_device", caller);
  return DeviceRef<Device>(**added);
}

}  // namespace tfe

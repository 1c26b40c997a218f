#pragma once

#include <atomic>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/core/allocate.hpp"
#include "tfe/core/tensor_handle.hpp"
#include "tfe/runtime/context_options.hpp"
#include "tfe/runtime/extensions.hpp"
#include "tfe/runtime/scheduler.hpp"
#include "tfe/runtime/thread_pool.hpp"

namespace tfe {
namespace detail {

inline std::string local_device_name(std::string_view type, int index) {
  return formatted("/job:localhost/replica:0/task:0/device:{}:{}", type, index);
}

class EntryLimit;
struct OpInfo;
class StepKeeper;

/// What the devices of one context share.
struct ContextState {
  explicit ContextState(const ContextOptions& resolved)
      : options(resolved), pool(resolved.threads, std::move(options.thread_pool)) {
    if (options.track_memory || options.memory_limit || options.allocator) {
      memory = std::make_shared<MemoryAccount>(options.memory_limit, options.allocator);
    }
  }

  /// Without `thread_pool`, which `pool` holds only until it closes.
  ContextOptions options;
  ThreadPool pool;
  /// Null unless the options ask for it.
  std::shared_ptr<MemoryAccount> memory;
  /// Null except in a worker.
  std::shared_ptr<EntryLimit> entries;
  /// For threads that have none of their own. It is null or one of `extensions`.
  std::atomic<Scheduler*> scheduler = nullptr;
  Extensions extensions;
};

/// One device of a context. As it stands it keeps tensors in host memory and runs kernels on the
/// caller; other kinds override the members below.
class DeviceState : public Anchor {
 public:
  enum class Kind : std::uint8_t {
    Host,        ///< No member is overridden, so the dispatch path needn't call them.
    Metered,     ///< Its tensors are in host memory too, but come from the context's account.
    OwnMemory,   ///< It allocates and copies for itself.
    OwnKernels,  ///< It also finds each op's kernel, in `execute`, and fetches the inputs.
    TakesCalls   ///< It also receives whole calls, in `execute`, and orders them for itself.
  };

  DeviceState(std::shared_ptr<ContextState> context, std::string_view type, int index,
              Kind kind = Kind::Host)
      : DeviceState(std::move(context), type, index, kind, local_device_name(type, index)) {}

  /// For a device whose full name doesn't follow from its kernel family.
  DeviceState(std::shared_ptr<ContextState> context, std::string_view type, int index, Kind kind,
              std::string name)
      : Anchor(std::move(name), type), context_(std::move(context)), index_(index), kind_(kind) {}

  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] Kind kind() const { return kind_; }
  /// Whether the host may read and write its tensors' elements where they lie.
  [[nodiscard]] bool in_host_memory() const { return kind_ <= Kind::Metered; }

  /// Whether it runs ops that were described for `family`. A plugin's device needs only their names
  /// and rules, so any family will do, and a GPU shares the CPU's descriptions of built-in ops.
  [[nodiscard]] bool serves(std::string_view family) const {
    return type() == family || type() == Plugin::name || (is_gpu() && family == Cpu::name);
  }

  /// Also true of a custom device whose parts are GPUs.
  [[nodiscard]] bool is_gpu() const { return type() == Cuda::name; }

  [[nodiscard]] Extensions& extensions() { return extensions_; }

  /// Called once, when the context ends. Tensors may keep the device alive past that.
  virtual void close() { extensions_.close(); }

  /// An uninitialised tensor.
  virtual Result<AnyTensor> allocate(DType dtype, const Shape& shape) {
    return allocate_on_host(dtype, shape, this);
  }

  /// A tensor here with the elements of one in host memory.
  virtual Result<AnyTensor> copy_from_host(const AnyTensor& source) {
    return share_buffer(source, source.shape(), this);
  }

  /// A tensor here with the elements of one on another device.
  inline virtual Result<AnyTensor> copy_from(const AnyTensor& source);

  /// A tensor in host memory with the elements of a resolved one here.
  virtual Result<AnyTensor> copy_to_host(const AnyTensor& source) { return source; }

  /// A copy of a resolved tensor here that shares nothing with it.
  virtual Result<AnyTensor> duplicate(const AnyTensor& source) {
    AnyTensor copy = TFE_TRY(allocate(source.dtype(), source.shape()));
    if (source.size() > 0) {
      std::memcpy(data_of(copy)->data, data_of(source)->data, data_of(source)->bytes());
    }
    return copy;
  }

  /// Runs a call whose inputs are all on this device, perhaps unresolved.
  virtual Status execute(Call& /*call*/, Tensors& /*outputs*/) {
    return fail(Code::Unimplemented, "{} takes no calls", name());
  }

  /// Whether `execute` would run the op here, and not refuse it or pass it to `host`.
  [[nodiscard]] virtual bool has_kernel(const OpInfo& /*op*/) const { return true; }

  /// Where work goes that this device leaves to the processor; itself, unless it is a GPU.
  [[nodiscard]] virtual DeviceState& host() { return *this; }

  /// A custom device draws the ops on its tensors to itself, and its context doesn't list it.
  [[nodiscard]] virtual bool is_custom() const { return false; }

  /// A remote device's tensors, resources and steps are in another process.
  [[nodiscard]] virtual bool is_remote() const { return false; }

  /// Whether its worker is out of the cluster, so that the context neither lists nor finds it.
  [[nodiscard]] virtual bool has_left() const { return false; }

  /// Null unless it is remote.
  [[nodiscard]] virtual StepKeeper* remote_steps() { return nullptr; }

  /// Brings the known shape of one of its variables up to date, if other processes can change it.
  virtual void refresh_shape(const AnyTensor& /*variable*/) {}

  /// Whether an op here may have a copy of an input that is on another device.
  virtual Status admit_input(const AnyTensor& /*input*/) const { return {}; }

 private:
  std::shared_ptr<ContextState> context_;
  int index_;
  Kind kind_;
  Extensions extensions_;
};

/// Whether an unplaced op with inputs on both runs on `device`, which may be null, though `first`
/// came first.
inline bool outranks(const DeviceState* device, const DeviceState& first) {
  return device != nullptr && first.in_host_memory() &&
         (device->type() == Plugin::name || device->is_gpu() || device->is_remote());
}

inline DeviceState* device_state_of(const AnyTensor& tensor) {
  return static_cast<DeviceState*>(data_of(tensor)->device.get());
}

/// The elements of `tensor` in host memory, once they exist.
inline Result<AnyTensor> on_host(const AnyTensor& tensor) {
  Result<AnyTensor> value = resolve(tensor);
  if (!value || device_state_of(*value) == nullptr) return value;
  return device_state_of(*value)->copy_to_host(*value);
}

inline Result<AnyTensor> DeviceState::copy_from(const AnyTensor& source) {
  return copy_from_host(TFE_TRY(on_host(source)));
}

/// An uninitialised tensor in host memory, to be filled and then given to `place_fresh`.
inline Result<AnyTensor> allocate_fresh(DType dtype, const Shape& shape, DeviceState& device) {
  if (device.in_host_memory()) return device.allocate(dtype, shape);
  return allocate_on_host(dtype, shape, nullptr);
}

/// Puts a host tensor that nobody else holds on `device`.
[[gnu::noinline]] inline Result<AnyTensor> place_fresh(AnyTensor fresh, DeviceState& device) {
  if (device.in_host_memory() && device_state_of(fresh) == &device) return fresh;
  if (device.kind() != DeviceState::Kind::Host) return device.copy_from_host(fresh);
  data_of(fresh)->device = AnchorPtr(&device);
  return fresh;
}

}  // namespace detail

/// One device of a context, of the kernel family `Device`. It stays valid after the context ends.
template <DeviceType Device = Cpu>
class DeviceRef {
 public:
  /// For tfe's own use. `Context::device` gives one.
  explicit DeviceRef(detail::DeviceState& state) : state_(&state) {}
  // No moves, so that there is no empty state.
  DeviceRef(const DeviceRef&) = default;
  DeviceRef& operator=(const DeviceRef&) = default;
  ~DeviceRef() = default;

  /// Such as "/job:localhost/replica:0/task:0/device:CPU:0".
  [[nodiscard]] const std::string& name() const { return state_.get()->name(); }

  /// Whether they are one device of one context.
  friend bool operator==(const DeviceRef& a, const DeviceRef& b) {
    return a.state_.get() == b.state_.get();
  }

  /// For tfe's own use.
  explicit operator detail::DeviceState*() const {
    return static_cast<detail::DeviceState*>(state_.get());
  }

 private:
  detail::AnchorPtr state_;
};

namespace detail {

template <class X>
struct DeviceArgument {};
template <class Device>
struct DeviceArgument<DeviceRef<Device>> {
  using type = Device;
  static Result<DeviceState*> state(const DeviceRef<Device>& device) {
    return static_cast<DeviceState*>(device);
  }
};
template <class Device>
struct DeviceArgument<Result<DeviceRef<Device>>> {
  using type = Device;
  static Result<DeviceState*> state(const Result<DeviceRef<Device>>& device) {
    if (!device) return Failure(device.error());
    return static_cast<DeviceState*>(*device);
  }
};

template <class On>
using FamilyOf = typename DeviceArgument<On>::type;

template <class On>
Result<DeviceState*> state_of(const On& device) {
  return DeviceArgument<On>::state(device);
}

}  // namespace detail

/// A `DeviceRef`, or a `Result` of one, whose error is then passed on.
template <class On>
concept DeviceLike = requires { typename detail::FamilyOf<On>; };

/// The device that holds `tensor`.
template <Element T, DeviceType Device>
Result<DeviceRef<Device>> device_of(const TensorHandle<T, Device>& tensor,
                                    Location caller = Location::current()) {
  if (tensor.is_null()) {
    return detail::attributed<DeviceRef<Device>>(detail::null_handle(), "device_of", caller);
  }
  return DeviceRef<Device>(*detail::device_state_of(tensor));
}

}  // namespace tfe

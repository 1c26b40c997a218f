#pragma once

#include <atomic>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/core/platform.hpp"
#include "tfe/runtime/context_options.hpp"
#include "tfe/runtime/device.hpp"
#include "tfe/runtime/device_name.hpp"

namespace tfe {

/// One entry of `Context::devices`.
struct DeviceInfo {
  std::string name;  ///< Such as "/job:localhost/replica:0/task:0/device:CPU:0".
  std::string type;  ///< Such as "CPU".
  int index = 0;
};

namespace detail {

/// Checks the options and settles the thread count.
TFE_DETAIL_COLD inline Result<ContextOptions> resolve_options(ContextOptions options) {
  constexpr int limit = 1024;
  if (options.threads < 0 || options.threads > limit) {
    return invalid_argument("threads must be from 0 to {}, got {}", limit, options.threads);
  }
  if (options.cpu_devices < 1 || options.cpu_devices > limit) {
    return invalid_argument("cpu_devices must be from 1 to {}, got {}", limit, options.cpu_devices);
  }
  const char* setting = std::getenv("TFE_NUM_THREADS");
  if (options.threads == 0 && setting != nullptr && *setting != '\0') {
    char* end = nullptr;
    const long threads = std::strtol(setting, &end, 10);
    if (*end != '\0' || threads < 0 || threads > limit) {
      return invalid_argument("TFE_NUM_THREADS must be a whole number from 0 to {}, got \"{}\"",
                              limit, setting);
    }
    options.threads = static_cast<int>(threads);
  }
  if (options.threads == 0) options.threads = std::min(usable_cores(), limit);
  return options;
}

/// A context, less the compile-time list of its kernel families.
class DeviceSet {
 public:
  TFE_DETAIL_COLD DeviceSet(const ContextOptions& options,
                            std::initializer_list<std::string_view> types, Location caller) {
    const Result<ContextOptions> resolved = resolve_options(options);
    if (!resolved) {
      status_ = attribute(resolved.error(), "Context", caller);
      return;
    }
    state_ = std::make_shared<ContextState>(*resolved);
    for (const std::string_view type : types) {
      for (int index = 0; index < (type == Cpu::name ? options.cpu_devices : 1); ++index) {
        devices_.emplace_back(new DeviceState(state_, type, index));
      }
    }
  }
  DeviceSet(const DeviceSet&) = delete;
  DeviceSet& operator=(const DeviceSet&) = delete;
  ~DeviceSet() {
    if (!state_) return;
    state_->extensions.close();
    for (auto newest = devices_.rbegin(); newest != devices_.rend(); ++newest)
      state(*newest).close();
    state_->pool.close();
  }

  /// Null if the options were bad.
  [[nodiscard]] const std::shared_ptr<ContextState>& shared() const { return state_; }

  /// Adopts a device of this context, unless its name is taken.
  Status add(AnchorPtr device) {
    TFE_TRY(status_);
    const std::lock_guard lock(mutex_);
    for (const AnchorPtr& other : devices_) {
      if (state(other).name() != state(device).name()) continue;
      return fail(Code::AlreadyExists, "the context already has {}", state(device).name());
    }
    devices_.push_back(std::move(device));
    return {};
  }

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] int threads() const { return state_ ? state_->options.threads : 0; }

  [[nodiscard]] std::vector<DeviceInfo> list() const {
    const std::lock_guard lock(mutex_);
    std::vector<DeviceInfo> listing;
    listing.reserve(devices_.size());
    for (const AnchorPtr& device : devices_) {
      if (state(device).is_custom()) continue;
      listing.push_back(
          {state(device).name(), std::string(state(device).type()), state(device).index()});
    }
    return listing;
  }

  [[nodiscard]] Result<DeviceState*> find(std::string_view type, int index) const {
    TFE_TRY(status_);
    const std::lock_guard lock(mutex_);
    for (const AnchorPtr& device : devices_) {
      if (state(device).type() == type && state(device).index() == index) return &state(device);
    }
    return no_such_device(type, fmt::format("index {}", index));
  }

  [[nodiscard]] Result<DeviceState*> find(std::string_view type, std::string_view text) const {
    TFE_TRY(status_);
    const std::lock_guard lock(mutex_);
    DeviceName wanted = TFE_TRY(DeviceName::parse(text));
    DeviceState* found = first_match(type, wanted);
    if (found == nullptr && state_->options.soft_placement) {
      wanted.type.reset();
      wanted.index.reset();
      found = first_match(type, wanted);
    }
    if (found == nullptr) return no_such_device(type, fmt::format("\"{}\"", text));
    return found;
  }

 private:
  static DeviceState& state(const AnchorPtr& device) {
    return static_cast<DeviceState&>(*device.get());
  }

  [[nodiscard]] DeviceState* first_match(std::string_view type, const DeviceName& wanted) const {
    for (const AnchorPtr& device : devices_) {
      const Result<DeviceName> full = DeviceName::parse(state(device).name());
      if (state(device).type() == type && full && wanted.matches(*full)) return &state(device);
    }
    return nullptr;
  }

  [[nodiscard]] TFE_DETAIL_COLD Failure no_such_device(std::string_view type,
                                                       const std::string& wanted) const {
    std::string names;
    for (const AnchorPtr& device : devices_) names += " " + state(device).name();
    return invalid_argument("no {} device matches {}; the context has{}", type, wanted, names);
  }

  Status status_;
  std::shared_ptr<ContextState> state_;
  mutable std::mutex mutex_;
  std::vector<AnchorPtr> devices_;
};

}  // namespace detail

/// Devices of the listed kernel families, and the threads that they share. Any thread may use it.
/// Its tensors outlive it: they stay readable, and ops on them run on the calling thread.
template <DeviceType... Devices>
class Context {
  static_assert(sizeof...(Devices) > 0, "List the context's devices, as in Context<tfe::Cpu>.");

 public:
  /// Bad options leave the context without devices; `status` and `device` then say why.
  explicit Context(const ContextOptions& options = {}, Location caller = Location::current())
      : devices_(options, {Devices::name...}, caller) {}

  [[nodiscard]] const Status& status() const { return devices_.status(); }

  /// The most threads that a kernel uses, the caller included.
  [[nodiscard]] int threads() const { return devices_.threads(); }

  /// A snapshot of the devices, in the order of `Devices`.
  [[nodiscard]] std::vector<DeviceInfo> devices() const { return devices_.list(); }

  /// The family's device with this index.
  template <DeviceType Device = Cpu>
  [[nodiscard]] Result<DeviceRef<Device>> device(int index = 0,
                                                 Location caller = Location::current()) const {
    return typed<Device>(devices_.find(Device::name, index), caller);
  }

  /// The family's first device that matches a full or partial name, such as "/cpu:1".
  template <DeviceType Device = Cpu>
  [[nodiscard]] Result<DeviceRef<Device>> device(std::string_view name,
                                                 Location caller = Location::current()) const {
    return typed<Device>(devices_.find(Device::name, name), caller);
  }

  /// For tfe's own use.
  explicit operator detail::DeviceSet&() { return devices_; }

 private:
  template <class Device>
  static Result<DeviceRef<Device>> typed(const Result<detail::DeviceState*>& found,
                                         Location caller) {
    static_assert((std::is_same_v<Device, Devices> || ...),
                  "This context has no such device: add it to the list in Context<...>.");
    if (!found) return detail::attribute(found.error(), "Context", caller);
    return DeviceRef<Device>(**found);
  }

  detail::DeviceSet devices_;
};

namespace detail {

struct DefaultContext {
  DefaultContext(const ContextOptions& options, Location caller)
      : context(options, caller), device(context.device<Cpu>(0, caller)) {}

  Context<Cpu> context;
  Result<DeviceRef<Cpu>> device;
};

/// Never destroyed, so that destructors of globals can still run ops.
TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<DefaultContext*> default_context_instance =
    nullptr;

/// Whether `candidate` became the default context.
TFE_DETAIL_COLD inline bool install_default_context(std::unique_ptr<DefaultContext> candidate) {
  DefaultContext* none = nullptr;
  if (!default_context_instance.compare_exchange_strong(none, candidate.get())) return false;
  return candidate.release() != nullptr;
}

template <class = void>
[[gnu::noinline]] DefaultContext& default_context_holder(Location caller) {
  if (default_context_instance.load(std::memory_order_acquire) == nullptr) [[unlikely]] {
    install_default_context(std::make_unique<DefaultContext>(ContextOptions{}, caller));
  }
  return *default_context_instance.load(std::memory_order_acquire);
}
TFE_DETAIL_COMPILE_ONCE(DefaultContext& default_context_holder(Location));

}  // namespace detail

/// The context of tensors made without a device. It starts on first use and never ends.
inline Context<Cpu>& default_context(Location caller = Location::current()) {
  return detail::default_context_holder(caller).context;
}

/// The default context's first CPU.
inline const Result<DeviceRef<Cpu>>& default_device(Location caller = Location::current()) {
  return detail::default_context_holder(caller).device;
}

/// Sets the default context's options. Fails once the default context has been used.
inline Status configure_default_context(const ContextOptions& options,
                                        Location caller = Location::current()) {
  auto candidate = std::make_unique<detail::DefaultContext>(options, caller);
  TFE_TRY(candidate->context.status());
  if (detail::install_default_context(std::move(candidate))) return {};
  return detail::attributed<void>(
      fail(Code::FailedPrecondition, "the default context is in use: configure it first"),
      "configure_default_context", caller);
}

namespace detail {
/// The type of a device parameter that was left out.
using DefaultDevice = Result<DeviceRef<Cpu>>;
}  // namespace detail

}  // namespace tfe

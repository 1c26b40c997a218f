#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/core/platform.hpp"
#include "tfe/runtime/context_options.hpp"
#include "tfe/runtime/device.hpp"
#include "tfe/runtime/device_name.hpp"
#include "tfe/runtime/metered_device.hpp"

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

/// Devices that every context made from now on gets, as a plugin's are. A source is never
/// destroyed.
class DeviceSource {
 public:
  virtual void make_devices(const std::shared_ptr<ContextState>& context,
                            std::vector<AnchorPtr>& devices) const = 0;

  const DeviceSource* older = nullptr;

 protected:
  ~DeviceSource() = default;
};

TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<const DeviceSource*> newest_device_source =
    nullptr;

/// A kernel family of a context.
struct DeviceFamily {
  /// Appends the devices that the machine has, or says why it has none.
  using Discover = Status (*)(const std::shared_ptr<ContextState>& context, const AnchorPtr& host,
                              std::vector<AnchorPtr>& devices);

  DeviceFamily(std::string_view type, Discover find = nullptr) : name(type), discover(find) {}

  std::string_view name;
  /// Null for a family whose devices are the host under another name.
  Discover discover;
};

template <class Device>
struct Discovery {
  static_assert(!std::is_same_v<Device, Cuda>, "Include <tfe/cuda.hpp> to use a GPU.");
  static constexpr DeviceFamily::Discover discover = nullptr;
};

template <class Device>
DeviceFamily family_of() {
  return {Device::name, Discovery<Device>::discover};
}

/// A context, less the compile-time list of its kernel families.
class DeviceSet {
 public:
  TFE_DETAIL_COLD DeviceSet(const ContextOptions& options,
                            std::initializer_list<DeviceFamily> families, Location caller) {
    const Result<ContextOptions> resolved = resolve_options(options);
    if (!resolved) {
      status_ = attribute(resolved.error(), "Context", caller);
      return;
    }
    state_ = std::make_shared<ContextState>(*resolved);
    const AnchorPtr host = make_host_device(Cpu::name, 0);
    for (const auto& [type, discover] : families) {
      if (discover != nullptr) {
        gpus_ = discover(state_, host, devices_);
        continue;
      }
      devices_.push_back(type == Cpu::name ? host : make_host_device(type, 0));
      for (int index = 1; type == Cpu::name && index < options.cpu_devices; ++index) {
        devices_.push_back(make_host_device(type, index));
      }
    }
    add_devices_of(newest_device_source.load());
  }
  DeviceSet(const DeviceSet&) = delete;
  DeviceSet& operator=(const DeviceSet&) = delete;
  ~DeviceSet() {
    if (!state_) return;
    state_->extensions.close();
    for (std::size_t newest = devices_.size(); newest-- > 0;) state(devices_[newest]).close();
    state_->pool.close();
    devices_.clear();
    anchor_lease.end();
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

  /// Without an index, it takes the lowest that is free.
  TFE_DETAIL_COLD Result<DeviceState*> add_host_device(std::string_view type,
                                                       std::optional<int> index) {
    TFE_TRY(status_);
    if (index.value_or(0) < 0)
      return invalid_argument("the index must not be negative, got {}", *index);
    for (int next = index.value_or(0);; ++next) {
      const AnchorPtr device = make_host_device(type, next);
      const Status added = add(device);
      if (added) return &state(device);
      if (index) return invalid_argument("{}", added.error().message());
    }
  }

  [[nodiscard]] Result<MemoryAccount*> account() const {
    TFE_TRY(status_);
    if (state_->memory) return state_->memory.get();
    return fail(Code::FailedPrecondition,
                "this context doesn't count its memory: make it with {{.track_memory = true}}");
  }

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] int threads() const { return state_ ? state_->options.threads : 0; }

  [[nodiscard]] std::vector<DeviceInfo> list() const {
    const std::lock_guard lock(mutex_);
    std::vector<DeviceInfo> listing;
    listing.reserve(devices_.size());
    for (const AnchorPtr& device : devices_) {
      if (state(device).is_custom() || state(device).has_left()) continue;
      listing.push_back({state(device).name(), listed_type(state(device)), state(device).index()});
    }
    return listing;
  }

  [[nodiscard]] Result<DeviceState*> find(std::string_view type, int index) const {
    TFE_TRY(status_);
    const std::lock_guard lock(mutex_);
    for (const AnchorPtr& device : devices_) {
      if (state(device).is_remote()) continue;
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

  /// Plugins share one kernel family, so only a device's name tells its type.
  static std::string listed_type(const DeviceState& device) {
    const std::string family(device.type());
    return DeviceName::parse(device.name()).value_or(DeviceName()).type.value_or(family);
  }

  [[nodiscard]] AnchorPtr make_host_device(std::string_view type, int index) const {
    if (state_->memory) return AnchorPtr(new MeteredDevice(state_, type, index));
    return AnchorPtr(new DeviceState(state_, type, index));
  }

  void add_devices_of(const DeviceSource* source) {
    if (source == nullptr) return;
    add_devices_of(source->older);
    source->make_devices(state_, devices_);
  }

  [[nodiscard]] DeviceState* first_match(std::string_view type, const DeviceName& wanted) const {
    for (const AnchorPtr& device : devices_) {
      if (state(device).has_left()) continue;
      const Result<DeviceName> full = DeviceName::parse(state(device).name());
      if (state(device).type() == type && full && wanted.matches(*full)) return &state(device);
    }
    return nullptr;
  }

  [[nodiscard]] TFE_DETAIL_COLD Failure no_such_device(std::string_view type,
                                                       const std::string& wanted) const {
    if (type == Cuda::name && !gpus_) return Failure(gpus_.error());
    std::string names;
    for (const AnchorPtr& device : devices_) {
      if (!state(device).has_left()) names += " " + state(device).name();
    }
    return invalid_argument("no {} device matches {}; the context has{}", type, wanted, names);
  }

  Status status_;
  /// Why there are none, if they were looked for.
  Status gpus_;
  std::shared_ptr<ContextState> state_;
  mutable std::mutex mutex_;
  std::vector<AnchorPtr> devices_;
};

}  // namespace detail

}  // namespace tfe

#pragma once

#include <atomic>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/runtime/context_options.hpp"
#include "tfe/runtime/device.hpp"

namespace tfe {

/// One entry of `Context::devices`.
struct DeviceInfo {
  std::string name;  ///< Such as "/job:localhost/replica:0/task:0/device:CPU:0".
  std::string type;  ///< Such as "CPU".
  int index = 0;     ///< Among those of its type.
};

namespace detail {

struct DeviceName;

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
  TFE_DETAIL_LINKED DeviceSet(const ContextOptions& options,
                              std::initializer_list<DeviceFamily> families, Location caller);
  DeviceSet(const DeviceSet&) = delete;
  DeviceSet& operator=(const DeviceSet&) = delete;
  TFE_DETAIL_LINKED ~DeviceSet();

  /// Null if the options were bad.
  [[nodiscard]] const std::shared_ptr<ContextState>& shared() const { return state_; }

  /// Adopts a device of this context, unless its name is taken.
  TFE_DETAIL_LINKED Status add(AnchorPtr device);

  /// Without an index, it takes the lowest that is free.
  TFE_DETAIL_LINKED Result<DeviceState*> add_host_device(std::string_view type,
                                                         std::optional<int> index);

  [[nodiscard]] TFE_DETAIL_LINKED Result<MemoryAccount*> account() const;

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] int threads() const { return state_ ? state_->options.threads : 0; }

  [[nodiscard]] TFE_DETAIL_LINKED std::vector<DeviceInfo> list() const;

  [[nodiscard]] TFE_DETAIL_LINKED Result<DeviceState*> find(std::string_view type, int index) const;

  [[nodiscard]] TFE_DETAIL_LINKED Result<DeviceState*> find(std::string_view type,
                                                            std::string_view text) const;

 private:
  static DeviceState& state(const AnchorPtr& device) {
    return static_cast<DeviceState&>(*device.get());
  }

  /// Plugins share one kernel family, so only a device's name tells its type.
  TFE_DETAIL_LINKED static std::string listed_type(const DeviceState& device);

  [[nodiscard]] TFE_DETAIL_LINKED AnchorPtr make_host_device(std::string_view type,
                                                             int index) const;

  TFE_DETAIL_LINKED void add_devices_of(const DeviceSource* source);

  [[nodiscard]] TFE_DETAIL_LINKED DeviceState* first_match(std::string_view type,
                                                           const DeviceName& wanted) const;

  [[nodiscard]] TFE_DETAIL_LINKED Failure no_such_device(std::string_view type,
                                                         const std::string& wanted) const;

  Status status_;
  /// Why there are none, if they were looked for.
  Status gpus_;
  std::shared_ptr<ContextState> state_;
  mutable std::mutex mutex_;
  std::vector<AnchorPtr> devices_;
};

}  // namespace detail

}  // namespace tfe

#if !defined(TFE_PRECOMPILED)
#include "tfe/runtime/device_set.ipp"
#endif

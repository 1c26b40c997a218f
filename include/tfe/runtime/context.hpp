#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/runtime/caches.hpp"
#include "tfe/runtime/device_set.hpp"

namespace tfe {

/// What was chosen when the program was compiled. Results are the same whatever it is.
struct RuntimeInfo {
  /// The names of the context's kernel families, in order.
  std::span<const std::string_view> device_types;
  /// Whether built-in kernels come from the precompiled library, and not from the headers.
  bool precompiled;
};

/// Devices of the listed kernel families, and the threads that they share. Any thread may use it.
/// Its tensors outlive it: they stay readable, and ops on them run on the calling thread.
template <DeviceType... Devices>
class Context {
  static_assert(sizeof...(Devices) > 0, "List the context's devices, as in Context<tfe::Cpu>.");
  static_assert(
      !(std::is_same_v<Devices, Plugin> || ...),
      "Leave tfe::Plugin out of the list: every context has the loaded plugins' devices.");

 public:
  /// Bad options leave the context without devices; `status` and `device` then say why.
  explicit Context(const ContextOptions& options = {}, Location caller = Location::current())
      : devices_(options, {detail::family_of<Devices>()...}, caller) {}

  /// What is wrong with its options, if anything.
  [[nodiscard]] const Status& status() const { return devices_.status(); }

  /// The most threads that a kernel uses, the caller included.
  [[nodiscard]] int threads() const { return devices_.threads(); }

  /// What was chosen when the program was compiled.
  [[nodiscard]] static constexpr RuntimeInfo runtime() {
    return {device_types, detail::is_precompiled};
  }

  /// A snapshot of the devices: those of `Devices` in order, then plugins', then any added later.
  [[nodiscard]] std::vector<DeviceInfo> devices() const { return devices_.list(); }

  /// The family's device with this index, in this process.
  template <DeviceType Device = Cpu>
  [[nodiscard]] Result<DeviceRef<Device>> device(int index = 0,
                                                 Location caller = Location::current()) const {
    return typed<Device>(devices_.find(Device::name, index), caller);
  }

  /// The family's first device that matches a full or partial name, such as "/cpu:1". Every
  /// context has the family `Plugin`, as in `device<tfe::Plugin>("TOY:0")`.
  template <DeviceType Device = Cpu>
  [[nodiscard]] Result<DeviceRef<Device>> device(std::string_view name,
                                                 Location caller = Location::current()) const {
    return typed<Device>(devices_.find(Device::name, name), caller);
  }

  /// Adds a device of a listed family, by default with the lowest index that is free. An index that
  /// is taken is `Code::InvalidArgument`. Ops may be running meanwhile.
  template <DeviceType Device = Cpu>
  Result<DeviceRef<Device>> add_device(std::optional<int> index = std::nullopt,
                                       Location caller = Location::current()) {
    static_assert(!std::is_same_v<Device, Plugin>, "A plugin's devices come from load_plugin.");
    static_assert(!std::is_same_v<Device, Cuda>,
                  "A context already has all of the machine's GPUs.");
    return typed<Device>(devices_.add_host_device(Device::name, index), caller, "add_device");
  }

  /// The host memory of this context's tensors and running kernels. It is
  /// `Code::FailedPrecondition` unless the options asked for it to be counted.
  [[nodiscard]] Result<MemoryStats> memory_stats(Location caller = Location::current()) const {
    return TFE_TRY(detail::attributed(devices_.account(), "memory_stats", caller))->stats();
  }

  /// Lowers the peak to what is in use now. It fails as `memory_stats` does.
  Status reset_peak_memory(Location caller = Location::current()) const {
    TFE_TRY(detail::attributed(devices_.account(), "reset_peak_memory", caller))->reset_peak();
    return {};
  }

  /// What it keeps between ops now.
  [[nodiscard]] CacheStats cache_stats() const {
    return detail::survey_caches(devices_.shared().get(), false);
  }

  /// Returns the memory that `CacheStats::pooled_bytes` counts to the system. No result changes.
  void clear_caches() const { detail::survey_caches(devices_.shared().get(), true); }

  /// For tfe's own use.
  explicit operator detail::DeviceSet&() { return devices_; }

 private:
  static constexpr std::array<std::string_view, sizeof...(Devices)> device_types = {
      Devices::name...};

  template <class Device>
  static Result<DeviceRef<Device>> typed(const Result<detail::DeviceState*>& found, Location caller,
                                         std::string_view function = "Context") {
    static_assert((std::is_same_v<Device, Plugin> || ... || std::is_same_v<Device, Devices>),
                  "This context has no such device: add it to the list in Context<...>.");
    if (!found) return detail::attribute(found.error(), function, caller);
    return DeviceRef<Device>(**found);
  }

  detail::DeviceSet devices_;
};

}  // namespace tfe

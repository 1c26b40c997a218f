#pragma once

#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "tfe/devices/plugin/device.hpp"
#include "tfe/runtime/device_set.hpp"

namespace tfe {

/// What `load_plugin` found. It is a plain value: dropping it unloads nothing.
struct PluginInfo {
  std::string type;  ///< Such as "TOY".
  int devices = 0;   ///< How many each new context gets.
  /// The ops that it has a kernel for, in any dtype, in alphabetical order.
  std::vector<std::string> ops{};
};

namespace detail {

/// Every library that was initialised, and how that went.
class PluginRegistry {
 public:
  Result<PluginInfo> load(const std::string& path) {
    const SharedLibrary library = TFE_TRY(SharedLibrary::open(path));
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.library == library) return entry.info();
    }
    Entry& entry = entries_.emplace_back(library, initialise(library));
    if (entry.plugin) {
      entry.older = newest_device_source.load();
      newest_device_source.store(&entry);
    }
    return entry.info();
  }

 private:
  struct Entry final : DeviceSource {
    Entry(SharedLibrary opened, Result<PluginDefinition> outcome)
        : library(opened), plugin(std::move(outcome)) {}

    void make_devices(const std::shared_ptr<ContextState>& context,
                      std::vector<AnchorPtr>& devices) const override {
      for (int index = 0; index < plugin->device().count; ++index) {
        devices.emplace_back(new PluginDevice(context, *plugin, index));
      }
    }

    [[nodiscard]] Result<PluginInfo> info() const {
      if (!plugin) return Failure(plugin.error());
      PluginInfo found = {plugin->type(), plugin->device().count};
      for (const auto& [op, kernels] : plugin->kernels()) found.ops.push_back(op);
      return found;
    }

    SharedLibrary library;
    Result<PluginDefinition> plugin;
  };

  [[nodiscard]] Result<PluginDefinition> initialise(const SharedLibrary& library) const {
    PluginDefinition plugin = TFE_TRY(PluginDefinition::read(library));
    bool taken = plugin.type() == Cpu::name || plugin.type() == Cuda::name;
    for (const Entry& entry : entries_)
      taken |= entry.plugin && entry.plugin->type() == plugin.type();
    if (taken) return fail(Code::AlreadyExists, "the device type {} is taken", plugin.type());
    return plugin;
  }

  std::mutex mutex_;
  std::list<Entry> entries_;
};

/// Never destroyed, since tensors may outlive any other object.
TFE_DETAIL_PROCESS_WIDE inline PluginRegistry& plugin_registry() {
  static auto* const registry = new PluginRegistry;
  return *registry;
}

}  // namespace detail

/// Loads a shared library that was written against `tfe/plugin.h`, and so runs its code. Contexts
/// made from now on have its devices, as `context.device<tfe::Plugin>("TOY:0")`. A library is
/// initialised once: loading it again, by any path, repeats the first answer. Any thread may call
/// it.
///
/// A missing file or entry point is `NotFound`, another version of the interface
/// `FailedPrecondition`, and a device type that is taken `AlreadyExists`. A failed initialisation
/// has the plugin's own code.
inline Result<PluginInfo> load_plugin(const std::filesystem::path& path,
                                      Location caller = Location::current()) {
  Result<PluginInfo> loaded = detail::plugin_registry().load(path.string());
  if (loaded) return loaded;
  const Error named(loaded.error().code(),
                    fmt::format("\"{}\": {}", path.string(), loaded.error().message()));
  return detail::attribute(named, "load_plugin", caller);
}

}  // namespace tfe

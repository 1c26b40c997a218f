#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include "tfe/core/system/process.hpp"
#include "tfe/runtime/device_name.hpp"
#include "tfe/runtime/device_set.hpp"
#include "tfe/runtime/metered_device.hpp"

namespace tfe::detail {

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

[[gnu::cold]] TFE_DETAIL_LINKED DeviceSet::DeviceSet(const ContextOptions& options,
                                                     std::initializer_list<DeviceFamily> families,
                                                     Location caller) {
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

TFE_DETAIL_LINKED DeviceSet::~DeviceSet() {
  if (!state_) return;
  state_->extensions.close();
  for (std::size_t newest = devices_.size(); newest-- > 0;) state(devices_[newest]).close();
  state_->pool.close();
  devices_.clear();
  anchor_lease.end();
}

TFE_DETAIL_LINKED Status DeviceSet::add(AnchorPtr device) {
  TFE_TRY(status_);
  const std::lock_guard lock(mutex_);
  for (const AnchorPtr& other : devices_) {
    if (state(other).name() != state(device).name()) continue;
    return fail(Code::AlreadyExists, "the context already has {}", state(device).name());
  }
  devices_.push_back(std::move(device));
  return {};
}

[[gnu::cold]] TFE_DETAIL_LINKED Result<DeviceState*> DeviceSet::add_host_device(
    std::string_view type, std::optional<int> index) {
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

TFE_DETAIL_LINKED Result<MemoryAccount*> DeviceSet::account() const {
  TFE_TRY(status_);
  if (state_->memory) return state_->memory.get();
  return fail(Code::FailedPrecondition,
              "this context doesn't count its memory: make it with {{.track_memory = true}}");
}

TFE_DETAIL_LINKED std::vector<DeviceInfo> DeviceSet::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<DeviceInfo> listing;
  listing.reserve(devices_.size());
  for (const AnchorPtr& device : devices_) {
    if (state(device).is_custom() || state(device).has_left()) continue;
    listing.push_back({state(device).name(), listed_type(state(device)), state(device).index()});
  }
  return listing;
}

TFE_DETAIL_LINKED Result<DeviceState*> DeviceSet::find(std::string_view type, int index) const {
  TFE_TRY(status_);
  const std::lock_guard lock(mutex_);
  for (const AnchorPtr& device : devices_) {
    if (state(device).is_remote()) continue;
    if (state(device).type() == type && state(device).index() == index) return &state(device);
  }
  return no_such_device(type, formatted("index {}", index));
}

TFE_DETAIL_LINKED Result<DeviceState*> DeviceSet::find(std::string_view type,
                                                       std::string_view text) const {
  TFE_TRY(status_);
  const std::lock_guard lock(mutex_);
  DeviceName wanted = TFE_TRY(DeviceName::parse(text));
  DeviceState* found = first_match(type, wanted);
  if (found == nullptr && state_->options.soft_placement) {
    wanted.type.reset();
    wanted.index.reset();
    found = first_match(type, wanted);
  }
  if (found == nullptr) return no_such_device(type, formatted("\"{}\"", text));
  return found;
}

TFE_DETAIL_LINKED std::string DeviceSet::listed_type(const DeviceState& device) {
  const std::string family(device.type());
  return DeviceName::parse(device.name()).value_or(DeviceName()).type.value_or(family);
}

TFE_DETAIL_LINKED AnchorPtr DeviceSet::make_host_device(std::string_view type, int index) const {
  if (state_->memory) return AnchorPtr(new MeteredDevice(state_, type, index));
  return AnchorPtr(new DeviceState(state_, type, index));
}

TFE_DETAIL_LINKED void DeviceSet::add_devices_of(const DeviceSource* source) {
  if (source == nullptr) return;
  add_devices_of(source->older);
  source->make_devices(state_, devices_);
}

TFE_DETAIL_LINKED DeviceState* DeviceSet::first_match(std::string_view type,
                                                      const DeviceName& wanted) const {
  for (const AnchorPtr& device : devices_) {
    if (state(device).has_left()) continue;
    const Result<DeviceName> full = DeviceName::parse(state(device).name());
    if (state(device).type() == type && full && wanted.matches(*full)) return &state(device);
  }
  return nullptr;
}

[[gnu::cold]] TFE_DETAIL_LINKED Failure DeviceSet::no_such_device(std::string_view type,
                                                                  const std::string& wanted) const {
  if (type == Cuda::name && !gpus_) return Failure(gpus_.error());
  std::string names;
  for (const AnchorPtr& device : devices_) {
    if (!state(device).has_left()) names += " " + state(device).name();
  }
  return invalid_argument("no {} device matches {}; the context has{}", type, wanted, names);
}

}  // namespace tfe::detail

#pragma once

// The named resources of one context, with their types erased.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "tfe/runtime/variable_state.hpp"
#include "tfe/runtime/waiter.hpp"

namespace tfe {

/// The container of resources that name none.
inline constexpr std::string_view default_container = "localhost";
/// The container that is emptied whenever the context's last open `Step` ends.
inline constexpr std::string_view step_container = "__per_step";

/// A name within a container: `"w"` or `{"w", "model"}`. An empty name is private, so it always
/// makes a new resource, which lives as long as its handles.
struct ResourceName {
  ResourceName() = default;
  /// A name, and the container that it is in.
  template <std::convertible_to<std::string_view> Text>
  ResourceName(const Text& shared_name, std::string_view in = {})
      : name(std::string_view(shared_name)), container(in) {}

  std::string name;  ///< Within the container.
  /// Empty stands for `default_container`.
  std::string container;

  /// Names the members as TensorFlow's ops do.
  void describe(auto& fields) {
    fields.attribute("shared_name", name);
    fields.attribute("container", container);
  }
};

namespace detail {

/// Where a resource is or would be.
struct ResourcePlace {
  DeviceState& device;
  const ResourceKind& kind;
  const ResourceName& name;
};

inline std::string_view container_or_default(std::string_view container) {
  return container.empty() ? default_container : container;
}

class ResourceTable final : public Extension {
 public:
  static constexpr std::string_view key = "resources";
  /// What was taken out of the table, to be freed once no lock is held.
  using Removed = std::vector<std::shared_ptr<void>>;

  static ResourceTable& of(const DeviceState& device) {
    return device.context()->extensions.get<ResourceTable>();
  }

  static bool is_private(std::string_view name) {
    // The second is how TensorFlow's graphs spell it.
    return name.empty() || name == "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  }

  /// The one handle of a place, whether or not a resource is there.
  Result<AnyTensor> handle(const ResourcePlace& place) {
    if (is_private(place.name.name)) return make_handle(place, {});
    const std::lock_guard lock(point_.mutex);
    if (closed_) return Failure(context_ended(Code::FailedPrecondition));
    Key wanted = key_of(place);
    if (const auto found = handles_.find(wanted); found != handles_.end()) return found->second;
    if (handles_.size() >= sweep_at_) sweep();
    AnyTensor made =
        TFE_TRY(make_handle(place, fmt::format("\"{}/{}\"", std::get<0>(wanted), place.name.name)));
    handles_.emplace(std::move(wanted), made);
    return made;
  }

  /// The object behind a handle from this table. If there is none, one caller runs `create`,
  /// without any lock, while the others wait; if it fails, the next has a try.
  template <class Create>
  Result<std::shared_ptr<void>> find_or_create(const AnyTensor& handle, const StopSignal& stop,
                                               const Create& create) {
    auto& slot = static_cast<ObjectSlot&>(*data_of(handle)->payload);
    if (std::shared_ptr<void> found = slot.get()) return found;
    TFE_TRY(begin_creating(slot, Waiter(point_, stop, *device_state_of(handle)->context())));
    const Creating creating{this, &slot};
    if (std::shared_ptr<void> found = slot.get()) return found;
    const std::shared_ptr<void> made = TFE_TRY(create());
    if (!made) return invalid_argument("the creator of a {} returned null", slot.kind->name);
    std::shared_ptr<void> earlier = slot.fill(made);
    return earlier ? earlier : made;
  }

  /// Empties a container on one device or, given null, on all.
  [[nodiscard]] Removed clean(std::string_view container, const DeviceState* device) {
    Removed removed;
    const std::lock_guard lock(point_.mutex);
    for (auto entry = handles_.lower_bound({std::string(container), 0, 0, {}});
         entry != handles_.end() && std::get<0>(entry->first) == container;) {
      const AnyTensor& handle = entry->second;
      if (device == nullptr || device_state_of(handle) == device) {
        removed.push_back(slot_of(handle).take());
      }
      entry = is_unused(handle) ? handles_.erase(entry) : std::next(entry);
    }
    return removed;
  }

  /// Handles that others hold keep their resources.
  void close() override {
    std::map<Key, AnyTensor> dropped;
    const std::lock_guard lock(point_.mutex);
    closed_ = true;
    dropped.swap(handles_);
  }

 private:
  /// Container, device, type and name.
  using Key = std::tuple<std::string, std::uintptr_t, std::uintptr_t, std::string>;

  struct Creating {
    ResourceTable* table;
    const ResourceSlot* slot;
    ~Creating() {
      const std::lock_guard lock(table->point_.mutex);
      table->creators_.erase(slot);
      table->point_.changed.notify_all();
    }
  };

  static Key key_of(const ResourcePlace& place) {
    return {std::string(container_or_default(place.name.container)),
            reinterpret_cast<std::uintptr_t>(&place.device),
            reinterpret_cast<std::uintptr_t>(&place.kind), place.name.name};
  }

  static ResourceSlot& slot_of(const AnyTensor& handle) {
    return static_cast<ResourceSlot&>(*data_of(handle)->payload);
  }

  static bool is_unused(const AnyTensor& handle) {
    return data_of(handle)->has_one_owner() && !slot_of(handle).is_filled();
  }

  static Result<AnyTensor> make_handle(const ResourcePlace& place, std::string path) {
    std::unique_ptr<ResourceSlot> slot;
    if (&place.kind == &resource_kind<VariableState>) {
      slot = std::make_unique<VariableState>();
    } else {
      slot = std::make_unique<ObjectSlot>(place.kind);
    }
    // The table holds the name a second time.
    slot->charge = TFE_TRY(charge_entries(place.device.context()->entries, 1, 2 * path.size()));
    slot->path = std::move(path);
    return make_resource_handle(std::move(slot), &place.device);
  }

  /// Forgets the names that have neither a resource nor a holder.
  void sweep() {
    std::erase_if(handles_, [](const auto& entry) { return is_unused(entry.second); });
    sweep_at_ = 2 * handles_.size() + 16;
  }

  Status begin_creating(const ResourceSlot& slot, const Waiter& waiter) {
    const std::thread::id self = std::this_thread::get_id();
    std::unique_lock lock(point_.mutex);
    if (creation_waits_for(&slot, self)) {
      return fail(Code::FailedPrecondition, "the creator of the {} {} needs that same resource",
                  slot.kind->name, slot.path);
    }
    awaited_[self] = &slot;
    Status turn = waiter.until(lock, [&] { return !creators_.contains(&slot); });
    awaited_.erase(self);
    if (turn) creators_[&slot] = self;
    return turn;
  }

  /// Whether the slot's creator is `thread`, or waits for it through other creators.
  [[nodiscard]] bool creation_waits_for(const ResourceSlot* slot, std::thread::id thread) const {
    for (auto creator = creators_.find(slot); creator != creators_.end();) {
      if (creator->second == thread) return true;
      const auto next = awaited_.find(creator->second);
      creator = next == awaited_.end() ? creators_.end() : creators_.find(next->second);
    }
    return false;
  }

  WaitPoint point_;
  std::map<Key, AnyTensor> handles_;
  std::map<const ResourceSlot*, std::thread::id> creators_;
  std::map<std::thread::id, const ResourceSlot*> awaited_;
  std::size_t sweep_at_ = 0;
  bool closed_ = false;
};

}  // namespace detail
}  // namespace tfe

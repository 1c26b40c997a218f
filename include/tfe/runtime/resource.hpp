#pragma once

// What a `DType::Resource` handle refers to.

#include <concepts>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/allocate.hpp"
#include "tfe/runtime/entry_limit.hpp"

namespace tfe {

/// A class whose objects can be resources. It has a `static constexpr std::string_view name`, for
/// messages, and does its own locking if several threads use it.
template <class R>
concept ResourceType = requires {
  { R::name } -> std::convertible_to<std::string_view>;
};

namespace detail {

/// Its address stands for a resource type.
struct ResourceKind {
  std::string_view name;
  void (*on_removal)(void* object);
};

/// Null, or what an object of a resource type must do once ops can no longer find it.
template <class R>
inline constexpr void (*on_resource_removal)(void* object) = nullptr;

// Not constant, so that no linker folds those of two types with one name. It is no more visible
// than `R`, so each of tfe's own resource types is marked as process-wide too.
template <class R>
TFE_DETAIL_PROCESS_WIDE inline constinit ResourceKind resource_kind = {R::name,
                                                                       on_resource_removal<R>};

/// The payload of a resource handle: a place that is empty until the resource is created, and again
/// once it is destroyed. A name has one handle, which makes it one source to a tape.
class ResourceSlot : public Payload {
 public:
  explicit ResourceSlot(const ResourceKind& type) : kind(&type) {}

  [[nodiscard]] virtual bool is_filled() = 0;

  /// Empties the slot. The result owns what was there, so that it can be freed outside any lock.
  virtual std::shared_ptr<void> take() = 0;

  [[nodiscard]] TFE_DETAIL_COLD Failure absent(Code code) const {
    return fail(code, "the {}{}{} doesn't exist: it was never initialised, or was destroyed",
                kind->name, path.empty() ? "" : " ", path);
  }

  const ResourceKind* kind;
  /// "container/name", or empty for a private resource.
  std::string path;
  EntryCharge charge;
  std::mutex mutex;
};

/// The slot of any resource but a variable.
class ObjectSlot final : public ResourceSlot {
 public:
  using ResourceSlot::ResourceSlot;

  /// Null if it is empty.
  [[nodiscard]] std::shared_ptr<void> get() {
    const std::lock_guard lock(mutex);
    return object_;
  }

  /// Stores `object` unless there is one already, which is then returned.
  std::shared_ptr<void> fill(const std::shared_ptr<void>& object) {
    const std::lock_guard lock(mutex);
    return object_ ? object_ : std::exchange(object_, object);
  }

  bool is_filled() override {
    const std::lock_guard lock(mutex);
    return object_ != nullptr;
  }

  std::shared_ptr<void> take() override {
    const std::lock_guard lock(mutex);
    std::shared_ptr<void> object = std::exchange(object_, nullptr);
    if (!object || kind->on_removal == nullptr) return object;
    // The taker may hold locks until it lets go of the result.
    return {object.get(), [object, notify = kind->on_removal](void* taken) { notify(taken); }};
  }

 private:
  std::shared_ptr<void> object_;
};

inline Result<AnyTensor> make_resource_handle(std::unique_ptr<ResourceSlot> slot, Anchor* device) {
  return make_header(DType::Resource, Shape::unknown_rank(), device, Storage::Resource,
                     std::move(slot));
}

/// The slot behind a resolved handle, which must be of `kind` unless that is null.
[[gnu::noinline]] inline Result<ResourceSlot*> slot_behind(const AnyTensor& handle,
                                                           const ResourceKind* kind = nullptr) {
  if (handle.is_null()) return null_handle();
  if (data_of(handle)->storage != Storage::Resource) {
    return invalid_argument("expected the handle of a {}, got a {} tensor",
                            kind != nullptr ? kind->name : "resource", handle.dtype());
  }
  auto* slot = static_cast<ResourceSlot*>(data_of(handle)->payload.get());
  if (kind == nullptr || slot->kind == kind) return slot;
  return invalid_argument("expected the handle of a {}, got that of a {}", kind->name,
                          slot->kind->name);
}

/// The object behind a resolved handle.
inline Result<std::shared_ptr<void>> object_behind(const AnyTensor& handle,
                                                   const ResourceKind& kind) {
  auto& slot = static_cast<ObjectSlot&>(*TFE_TRY(slot_behind(handle, &kind)));
  if (std::shared_ptr<void> object = slot.get()) return object;
  return slot.absent(Code::NotFound);
}

}  // namespace detail
}  // namespace tfe

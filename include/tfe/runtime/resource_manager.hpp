#pragma once

#include <memory>
#include <stop_token>
#include <string_view>
#include <utility>

#include "tfe/runtime/context.hpp"
#include "tfe/runtime/default_context.hpp"
#include "tfe/runtime/kernel.hpp"
#include "tfe/runtime/resource_table.hpp"

namespace tfe {

/// A shared owner of a resource, with its handle. The object survives its removal from the manager,
/// though ops no longer find it. Pass it to an op for an `arg::Resource<R>`.
template <ResourceType R>
class Resource {
 public:
  /// For tfe's own use. A `ResourceManager` makes one.
  Resource(detail::Unchecked /*tag*/, AnyTensor handle, const std::shared_ptr<void>& object)
      : handle_(std::move(handle)), object_(std::static_pointer_cast<R>(object)) {}

  /// The object, which lives at least as long as this does.
  R& operator*() const { return *object_; }
  /// The same.
  R* operator->() const { return object_.get(); }

  /// The `DType::Resource` handle that ops take.
  [[nodiscard]] const AnyTensor& resource() const { return handle_; }

 private:
  AnyTensor handle_;
  std::shared_ptr<R> object_;
};

/// The resources of one device, by container, type and name. It is a reference, cheap to make and
/// to copy, and any thread may use it. Resources stay until they are removed or the context ends;
/// after that, names are `FailedPrecondition` but handles still work.
class ResourceManager {
 public:
  /// If `device` is a failure, every member returns it. A remote one is `Unimplemented`.
  template <DeviceLike On = detail::DefaultDevice>
  explicit ResourceManager(const On& device = default_device()) {
    const Result<detail::DeviceState*> state = detail::state_of(device);
    device_ = state ? Result<detail::AnchorPtr>(detail::AnchorPtr(*state)) : Failure(state.error());
    if (state && (*state)->is_remote()) {
      device_ = fail(Code::Unimplemented, "the resources of {} are its worker's to manage",
                     (*state)->name());
    }
  }

  /// That of the device which a kernel runs on.
  explicit ResourceManager(const KernelContext& context)
      : device_(detail::AnchorPtr(context.site().device)), token_(context.site().token()) {}

  /// Adds a resource; `AlreadyExists` if the name has one of this type. Either way, the pointer's
  /// deleter runs once, when its last owner goes.
  template <ResourceType R>
  Result<Resource<R>> create(const ResourceName& name, const std::shared_ptr<R>& object,
                             Location caller = Location::current()) const {
    TFE_TRY(device_);
    return detail::attributed(add(name, object), "create", caller);
  }

  /// `NotFound` if the name has no resource of this type.
  template <ResourceType R>
  Result<Resource<R>> lookup(const ResourceName& name,
                             Location caller = Location::current()) const {
    TFE_TRY(device_);
    return detail::attributed(find<R>(name), "lookup", caller);
  }

  /// The resource of this name, which `creator()` makes if there is none. That returns a shared or
  /// unique pointer, or a `Result` of one. Of several callers, one runs its creator while the
  /// others wait, which a stop request ends. A creator may use the manager, but one that needs its
  /// own result gets `FailedPrecondition`.
  template <ResourceType R, class Creator>
  Result<Resource<R>> lookup_or_create(const ResourceName& name, Creator&& creator,
                                       Location caller = Location::current()) const {
    TFE_TRY(device_);
    const auto create = [&]() -> Result<std::shared_ptr<R>> { return creator(); };
    return detail::attributed(find_or_add<R>(name, create), "lookup_or_create", caller);
  }

  /// Takes a resource out; `NotFound` if the name has none of this type.
  template <ResourceType R>
  Status remove(const ResourceName& name, Location caller = Location::current()) const {
    TFE_TRY(device_);
    return detail::attributed(take(detail::resource_kind<R>, name), "remove", caller);
  }

  /// Takes out all that a container holds, variables and queues too. It needn't exist.
  Status cleanup(std::string_view container) const {
    TFE_TRY(device_);
    static_cast<void>(table().clean(detail::container_or_default(container), &device()));
    return {};
  }

 private:
  static detail::ObjectSlot& slot_of(const AnyTensor& handle) {
    return static_cast<detail::ObjectSlot&>(*detail::data_of(handle)->payload);
  }

  [[nodiscard]] detail::DeviceState& device() const {
    return static_cast<detail::DeviceState&>(*device_->get());
  }
  [[nodiscard]] detail::ResourceTable& table() const { return detail::ResourceTable::of(device()); }

  template <class R>
  [[nodiscard]] Result<AnyTensor> handle(const ResourceName& name) const {
    return table().handle({device(), detail::resource_kind<R>, name});
  }

  template <class R>
  Result<Resource<R>> add(const ResourceName& name, const std::shared_ptr<R>& object) const {
    if (!object) return invalid_argument("the new {} is a null pointer", std::string_view(R::name));
    const AnyTensor place = TFE_TRY(handle<R>(name));
    detail::ObjectSlot& slot = slot_of(place);
    if (!slot.fill(object)) return Resource<R>(detail::Unchecked{}, place, object);
    return fail(Code::AlreadyExists, "there is already a {} {}", slot.kind->name, slot.path);
  }

  template <class R>
  Result<Resource<R>> find(const ResourceName& name) const {
    const AnyTensor place = TFE_TRY(handle<R>(name));
    const auto object = TFE_TRY(detail::object_behind(place, detail::resource_kind<R>));
    return Resource<R>(detail::Unchecked{}, place, object);
  }

  template <class R, class Create>
  Result<Resource<R>> find_or_add(const ResourceName& name, const Create& create) const {
    const AnyTensor place = TFE_TRY(handle<R>(name));
    const auto object =
        TFE_TRY(table().find_or_create(place, detail::StopSignal::current(&token_), create));
    return Resource<R>(detail::Unchecked{}, place, object);
  }

  Status take(const detail::ResourceKind& kind, const ResourceName& name) const {
    const AnyTensor place = TFE_TRY(table().handle({device(), kind, name}));
    return slot_of(place).take() ? Status() : slot_of(place).absent(Code::NotFound);
  }

  Result<detail::AnchorPtr> device_;
  std::stop_token token_;
};

}  // namespace tfe

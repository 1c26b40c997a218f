#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "tfe/runtime/device.hpp"

namespace tfe::detail {

/// A host device of a context that counts its memory.
class MeteredDevice final : public DeviceState {
 public:
  MeteredDevice(std::shared_ptr<ContextState> context, std::string_view type, int index)
      : DeviceState(std::move(context), type, index, Kind::Metered) {}

  Result<AnyTensor> allocate(DType dtype, const Shape& shape) override {
    return allocate_on_account(*context()->memory, dtype, shape, this);
  }

  /// Shares only a buffer that is already on this account, or is the user's.
  Result<AnyTensor> copy_from_host(const AnyTensor& source) override {
    const TensorData& tensor = *data_of(source);
    const TensorData& buffer = tensor.holder();
    const auto* owner = static_cast<const DeviceState*>(buffer.device.get());
    const bool counted =
        owner != nullptr && owner->kind() == Kind::Metered && owner->context() == context();
    if (counted || buffer.storage == Storage::Lent) return DeviceState::copy_from_host(source);
    return duplicate(source);
  }
};

}  // namespace tfe::detail

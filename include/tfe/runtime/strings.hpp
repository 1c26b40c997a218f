#pragma once

// Tensors of byte strings.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/runtime/default_context.hpp"

namespace tfe {
namespace detail {

struct StringStore final : Payload {
  explicit StringStore(std::vector<std::string> all) : strings(std::move(all)) {}
  std::vector<std::string> strings;
};

/// `device` may be null. The tensor can be reshaped with `share_buffer`, but not sliced.
inline Result<AnyTensor> make_strings(std::vector<std::string> strings, const Shape& shape,
                                      Anchor* device) {
  TFE_TRY(check_requested(shape));
  if (std::cmp_not_equal(strings.size(), shape.num_elements())) {
    return invalid_argument("shape {} needs {} strings, got {}", shape, shape.num_elements(),
                            strings.size());
  }
  auto store = std::make_unique<StringStore>(std::move(strings));
  StringStore* const address = store.get();
  return make_header(DType::String, shape, device, Storage::Allocated, std::move(store), address);
}

/// The elements, row-major, for as long as `tensor` lives.
inline Result<std::span<const std::string>> strings_of(const AnyTensor& tensor) {
  if (tensor.dtype() != DType::String) {
    return invalid_argument("expected a tensor of strings, got {} {}", tensor.dtype(),
                            tensor.shape());
  }
  const TensorData& header = *data_of(tensor);
  const TensorData& owner = header.holder();
  // An op that moves bytes, such as a queue's batching, leaves a header with no strings behind it.
  if (owner.storage != Storage::Allocated || owner.data != owner.payload.get() ||
      owner.count != header.count) {
    return fail(Code::Unimplemented, "these strings came from an op that can't carry strings");
  }
  return std::span<const std::string>(static_cast<const StringStore&>(*owner.payload).strings);
}

}  // namespace detail

/// A `DType::String` tensor to feed to a model. The strings are bytes, in row-major order.
template <DeviceLike On = detail::DefaultDevice>
Result<AnyTensor> string_tensor(std::vector<std::string> strings, const Shape& shape,
                                const On& device = default_device(),
                                Location caller = Location::current()) {
  detail::DeviceState* const home = TFE_TRY(detail::state_of(device));
  return detail::attributed(detail::make_strings(std::move(strings), shape, home), "string_tensor",
                            caller);
}

/// A copy of a `DType::String` tensor's elements, row-major.
inline Result<std::vector<std::string>> to_strings(const Result<AnyTensor>& tensor,
                                                   Location caller = Location::current()) {
  const AnyTensor value = TFE_TRY(
      detail::attributed_if_unnamed(detail::resolve(TFE_TRY(tensor)), "to_strings", caller));
  const auto strings = TFE_TRY(detail::attributed(detail::strings_of(value), "to_strings", caller));
  return std::vector<std::string>(strings.begin(), strings.end());
}

}  // namespace tfe

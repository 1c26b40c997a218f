#pragma once

// The elements of a tensor in host memory, as bytes.

#include <cstddef>
#include <span>
#include <string_view>

#include "tfe/core/any_tensor.hpp"

namespace tfe::detail {

inline std::span<std::byte> element_bytes(const AnyTensor& tensor) {
  return {static_cast<std::byte*>(data_of(tensor)->data), data_of(tensor)->bytes()};
}

inline std::string_view element_chars(const AnyTensor& tensor) {
  return {static_cast<const char*>(data_of(tensor)->data), data_of(tensor)->bytes()};
}

/// Other programs take any byte but 0 as true; C++ allows only 1.
inline void normalise_bools(const AnyTensor& fresh) {
  if (fresh.dtype() != DType::Bool) return;
  for (std::byte& flag : element_bytes(fresh)) flag = static_cast<std::byte>(flag != std::byte{0});
}

}  // namespace tfe::detail

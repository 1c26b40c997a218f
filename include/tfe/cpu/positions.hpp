#pragma once

#include <cstdint>

#include "tfe/core/view.hpp"

namespace tfe::detail {

/// Writes to an output of int32 or int64, which the caller has checked to be wide enough.
inline void store_position(AnyView output, std::int64_t index, std::int64_t position) {
  if (output.dtype() == DType::Int32) {
    output.as<std::int32_t>()[index] = static_cast<std::int32_t>(position);
  } else {
    output.as<std::int64_t>()[index] = position;
  }
}

}  // namespace tfe::detail

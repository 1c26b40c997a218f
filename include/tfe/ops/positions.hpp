#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <tuple>
#include <utility>

#include "tfe/core/tensor_handle.hpp"

namespace tfe::detail {

/// The dtypes in which ops report sizes and positions.
inline constexpr DTypeSet position_dtypes = {DType::Int32, DType::Int64};

/// Checks that the dtype which `attribute` names is one of those, and can hold `largest`.
inline Status check_position_type(std::string_view attribute, DType dtype, std::int64_t largest) {
  if (!position_dtypes.contains(dtype)) {
    return invalid_argument("{} must be int32 or int64, got {}", attribute, dtype);
  }
  if (dtype == DType::Int32 && largest > std::numeric_limits<std::int32_t>::max()) {
    return invalid_argument("{} is int32, which can't hold {}", attribute, largest);
  }
  return {};
}

/// Gives an op's second output, an `arg::Chosen`, the static type that the caller chose.
template <class Index, class Tensor,
          class Positions = TensorHandle<Index, typename Tensor::device_type>>
Result<std::tuple<Tensor, Positions>> with_positions(Result<std::tuple<Tensor, AnyTensor>> made) {
  auto [values, positions] = TFE_TRY(std::move(made));
  return std::tuple(std::move(values), Positions(Unchecked{}, std::move(positions)));
}

}  // namespace tfe::detail

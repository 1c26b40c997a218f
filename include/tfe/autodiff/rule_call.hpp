#pragma once

// What reverse and forward mode both do around an op's gradient rule.

#include <span>
#include <string>
#include <string_view>

#include "tfe/runtime/backward.hpp"
#include "tfe/runtime/operand.hpp"

namespace tfe::detail {

/// Whether the rule of `op` reads the values of `side`, which is `Inputs` or `Outputs`.
inline bool rule_needs(const OpInfo& op, Saves side) {
  return op.saves == side || op.saves == Saves::InputsAndOutputs;
}

/// Waits for the sizes that weren't known when the tensors were saved.
inline Status complete_shapes(std::span<SavedTensor> tensors) {
  for (SavedTensor& tensor : tensors) {
    if (tensor.dtype == DType::Resource || tensor.shape.is_known()) continue;
    tensor.shape = TFE_TRY(full_shape(tensor.value));
  }
  return {};
}

TFE_DETAIL_COLD inline Failure missing_rule(const OpInfo& op) {
  return fail(Code::NotFound, "there is no rule for {}; use stop_gradient to go without", op.dtype);
}

/// Blames the forward call, since the rule's own ops have no line of the user's. `derivative` is
/// "gradient" or "tangent".
TFE_DETAIL_COLD inline Failure derivative_failure(std::string_view derivative, const OpInfo& op,
                                                  Location location, const Error& error) {
  const std::string message = formatted("in its {}, {}{}{}", derivative, error.op(),
                                        error.op().empty() ? "" : ": ", error.message());
  return attribute(Error(error.code(), message), op.name, location);
}

}  // namespace tfe::detail

#include "assign.hpp"

#include <cstdint>
#include <mutex>
#include <utility>

#include "gpu.hpp"
#include "tfe/cuda/calls/assign.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe::detail::gpu {
namespace {

/// False, with nothing changed, unless the variable has a sound value of that kind to fall back on.
Result<bool> assign_guarded(Launch& launch, const AnyTensor& resource, const AnyTensor& value) {
  VariableState& variable = *TFE_TRY(variable_state(resource));
  const std::lock_guard lock(variable.mutex);
  const AnyTensor& held = variable.value;
  if (held.dtype() != value.dtype() || held.shape() != value.shape() ||
      !is_cleared(doubts_of(held))) {
    return false;
  }
  AnyTensor chosen = TFE_TRY(launch.site().device->allocate(value.dtype(), value.shape()));
  const Guard guard = TFE_TRY(launch.guard());
  TFE_TRY(launch.check(copy_guarded(launch, guard, address_of(value), address_of(held),
                                    address_of(chosen),
                                    static_cast<std::int64_t>(data_of(value)->bytes()))));
  variable.value = std::move(chosen);
  return true;
}

}  // namespace

Status run_assign(KernelContext& context, const Call& call, const OutputSpec* /*specs*/,
                  Tensors& /*outputs*/) {
  const auto& attrs = *static_cast<const ops::AssignVariableOp::Attrs*>(call.attrs);
  const AnyTensor& resource = call.input(0);
  const AnyTensor& value = call.input(1);
  if (!attrs.only_initialize && !is_cleared(doubts_of(value))) {
    if (TFE_TRY(assign_guarded(Launch::of(context), resource, value))) return {};
  }
  return assign_variable(attrs, resource, value);
}

}  // namespace tfe::detail::gpu

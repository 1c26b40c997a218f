#include "tfe/cuda/variables.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "../kernel_table.hpp"
#include "tfe/cuda/calls/updates.hpp"

namespace tfe::detail::gpu {
namespace {

// The variables stay locked until the kernel is queued, so the stream puts any read before the
// whole update or after it.

/// `inputs` are the rule's variables, and then the tensor that changes them.
template <class Rule>
Status update_one(Launch& launch, const Rule& rule, std::span<const AnyTensor> inputs) {
  constexpr std::size_t count = Rule::variables;
  std::array<const AnyTensor*, count> resources{};
  for (std::size_t i = 0; i < count; ++i) resources[i] = &inputs[i];
  const AnyTensor& input = inputs[count];
  VariableUpdate<count> update;
  TFE_TRY(update.lock(resources));
  TFE_TRY(update.check_like(input));
  TFE_TRY(update.make_writable());
  UpdateTarget target = {{}, address_of(input), input.size()};
  for (std::size_t i = 0; i < count; ++i) target.variables[i] = address_of(update.value(i));
  const Guard guard = TFE_TRY(launch.guard());
  return launch.check(launch_updates(launch, rule, input.dtype(), {&target, 1}, guard));
}

/// The variables of several updates, all locked at once.
class JointUpdate {
 public:
  /// False, with nothing changed, if a variable occurs twice or doesn't suit its update.
  Result<bool> prepare(std::span<const AnyTensor> inputs, std::size_t per_update) {
    std::vector<VariableState*> variables;
    variables.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (i % (per_update + 1) < per_update)
        variables.push_back(TFE_TRY(variable_state(inputs[i])));
    }
    if (!lock(variables)) return false;
    const auto input_of = [&](std::size_t variable) -> const AnyTensor& {
      return inputs[variable / per_update * (per_update + 1) + per_update];
    };
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const AnyTensor& held = variables[i]->value;
      if (held.dtype() != input_of(i).dtype() || held.shape() != input_of(i).shape()) return false;
    }
    targets_.reserve(variables.size() / per_update);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      AnyTensor& held = variables[i]->value;
      if (!data_of(held)->is_exclusive()) held = TFE_TRY(device_state_of(held)->duplicate(held));
      if (i % per_update == 0) targets_.push_back({{}, address_of(input_of(i)), held.size()});
      targets_.back().variables[i % per_update] = address_of(held);
    }
    return true;
  }

  [[nodiscard]] std::span<const UpdateTarget> targets() const { return targets_; }

 private:
  /// In address order, as `VariableUpdate` does, so that no two updates deadlock.
  bool lock(std::vector<VariableState*> variables) {
    std::ranges::sort(variables, std::less<>{});
    if (std::ranges::adjacent_find(variables) != variables.end()) return false;
    locks_.reserve(variables.size());
    for (VariableState* variable : variables) locks_.emplace_back(variable->mutex);
    return true;
  }

  std::vector<std::unique_lock<std::mutex>> locks_;
  std::vector<UpdateTarget> targets_;
};

}  // namespace

Status run_accumulation(KernelContext& context, bool subtracts, const AnyTensor& variable,
                        const AnyTensor& delta) {
  return update_one(Launch::of(context), Accumulation{subtracts}, std::array{variable, delta});
}

template <class Step>
Status run_steps(KernelContext& context, const typename Step::Attrs& attrs,
                 std::span<const AnyTensor> inputs) {
  Launch& launch = Launch::of(context);
  const auto rule = update_rule(attrs);
  constexpr std::size_t per_step = Step::Inputs::size;
  if (inputs.size() > per_step) {
    JointUpdate joint;
    if (TFE_TRY(joint.prepare(inputs, per_step - 1))) {
      const Guard guard = TFE_TRY(launch.guard());
      return launch.check(
          launch_updates(launch, rule, inputs.back().dtype(), joint.targets(), guard));
    }
  }
  for (; !inputs.empty(); inputs = inputs.subspan(per_step)) {
    TFE_TRY(update_one(launch, rule, inputs));
  }
  return {};
}

template Status run_steps<ops::ResourceApplyGradientDescent>(
    KernelContext&, const ops::ResourceApplyGradientDescent::Attrs&, std::span<const AnyTensor>);
template Status run_steps<ops::ResourceApplyMomentum>(KernelContext&,
                                                      const ops::ResourceApplyMomentum::Attrs&,
                                                      std::span<const AnyTensor>);
template Status run_steps<ops::ResourceApplyAdam>(KernelContext&,
                                                  const ops::ResourceApplyAdam::Attrs&,
                                                  std::span<const AnyTensor>);

Result<AnyTensor> run_is_initialized(KernelContext& context, const AnyTensor& variable) {
  const AnyTensor answer = TFE_TRY(allocate_on_host(DType::Bool, Shape(), nullptr));
  *View<bool>(answer).data() = TFE_TRY(variable_state(variable))->is_filled();
  return context.site().device->copy_from_host(answer);
}

void add_variables(KernelTable& table) {
  table.add<ops::AssignAddVariableOp, ops::AssignSubVariableOp, ops::VarHandleOp,
            ops::VarIsInitializedOp, ops::VariableShape, ops::DestroyResourceOp>();
  table.add(OptimizerOps{});
  table.add<JointStep<ops::ResourceApplyGradientDescent>, JointStep<ops::ResourceApplyMomentum>,
            JointStep<ops::ResourceApplyAdam>>();
}

}  // namespace tfe::detail::gpu

#pragma once

// Finds out which updates a traced optimiser would make, without its making them.

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "tfe/graph/export/spelled_call.hpp"
#include "tfe/graph/trace/tracer.hpp"

namespace tfe::detail::exporting {

struct PlannedUpdate {
  /// It has no operands yet.
  SpelledCall call;
  /// The variable, then its moments.
  std::vector<AnyTensor> resources;
};

class StepRehearsal final : public Interceptor {
 public:
  /// One update per gradient. The optimiser makes any moments that it lacks, and is otherwise
  /// unchanged.
  static Result<std::vector<PlannedUpdate>> of(const PostponedStep& step,
                                               std::span<const AnyTensor> gradients,
                                               Location caller) {
    if (*step.optimizer == nullptr) {
      return fail(Code::FailedPrecondition, "the optimiser must outlive the function that uses it");
    }
    StepRehearsal rehearsal(gradients.size());
    if (gradients.empty()) return rehearsal.updates_;
    const Status status = step.take(**step.optimizer, gradients, caller);
    if (rehearsal.updates_.size() < gradients.size()) TFE_TRY(status);
    return std::move(rehearsal.updates_);
  }

  Status intercept(Call& call, Tensors& outputs) override {
    if (!call.op->name.starts_with("ResourceApply")) return proceed(call, outputs);
    PlannedUpdate update = {{call.op->name, {}}, tracing::inputs_of(call)};
    update.call.members = TFE_TRY(members_of(call));
    update.resources.pop_back();
    updates_.push_back(std::move(update));
    // An optimiser counts only the steps that succeed.
    if (updates_.size() == wanted_) return fail(Code::Aborted, "the rehearsal is over");
    return {};
  }

 private:
  explicit StepRehearsal(std::size_t wanted) : wanted_(wanted) {}

  std::size_t wanted_;
  std::vector<PlannedUpdate> updates_;
};

}  // namespace tfe::detail::exporting

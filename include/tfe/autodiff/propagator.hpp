#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "tfe/autodiff/derivative_site.hpp"
#include "tfe/autodiff/gradients.hpp"
#include "tfe/autodiff/push_forward.hpp"
#include "tfe/autodiff/tangent_table.hpp"

namespace tfe::detail {

/// The interceptor behind a forward accumulator. It gives tangents to the outputs of each call that
/// has an input with one.
class Propagator final : public Interceptor {
 public:
  /// Adds to the tangent of a tensor or a variable's resource.
  Status watch(const GradientTarget& primal, const AnyTensor& tangent) {
    const AnyTensor value = TFE_TRY(value_behind(primal.tensor));
    if (!dtypes::inexact.contains(value.dtype())) {
      return invalid_argument("only floating-point and complex tensors have tangents, got {}",
                              value.dtype());
    }
    const Shape shape = TFE_TRY(full_shape(value));
    if (tangent.dtype() != value.dtype() || TFE_TRY(full_shape(tangent)) != shape) {
      return invalid_argument("a tangent must be {} {} like its tensor, got {} {}", value.dtype(),
                              shape, tangent.dtype(), tangent.shape());
    }
    TFE_TRY(check_same_side("a tangent", tangent, value));
    AnyTensor sum;
    if (const Result<AnyTensor>* known = table_.find(primal.tensor)) sum = TFE_TRY(*known);
    TFE_TRY(primal.accumulate(sum, tangent));
    table_.set(primal.tensor, std::move(sum));
    return {};
  }

  /// The tangent of a tensor or a variable's resource, which is number `index` of those asked for.
  [[nodiscard]] Result<AnyTensor> tangent_of(const AnyTensor& primal, std::size_t index,
                                             Unconnected unconnected) const {
    if (const Result<AnyTensor>* known = table_.find(primal)) {
      if (*known) TFE_TRY(check_derivative_of(primal, **known));
      return *known;
    }
    const AnyTensor value = TFE_TRY(value_behind(primal));
    if (unconnected == Unconnected::Zero) {
      return seed_tensor(value.dtype(), TFE_TRY(full_shape(value)), false, *device_state_of(value));
    }
    return invalid_argument(
        "tensor {} ({} {}) has no tangent: it doesn't depend on a watched one through "
        "differentiable ops; Unconnected::Zero would give zeros",
        index, value.dtype(), value.shape());
  }

  [[nodiscard]] bool computes_tangents() const override { return true; }

  Status intercept(Call& call, Tensors& outputs) override {
    if (!call.op->differentiable) return proceed(call, outputs);
    Result<Tensors> tangents = tangents_of_inputs(call);
    if (tangents && std::all_of(tangents->begin(), tangents->end(),
                                [](const AnyTensor& each) { return each.is_null(); })) {
      return proceed(call, outputs);
    }

    Interceptor* const outer = call.next;
    PushForward push(call, tangents.value_or(Tensors()));
    TFE_TRY(proceed(call, outputs));
    const auto has_tangent = [](const AnyTensor& output) {
      return dtypes::inexact.contains(output.dtype());
    };
    if (std::none_of(outputs.begin(), outputs.end(), has_tangent)) return {};
    if (tangents) {
      // Interceptors in front don't know the outputs yet, and would take them for constants.
      const InterceptorsFrom older_only(outer);
      const DerivativeSite site(*call.op, call.site.location);
      tangents = push.run(outputs);
      if (!tangents) {
        tangents = derivative_failure("tangent", *call.op, call.site.location, tangents.error());
      }
    }
    // As on a tape, a missing derivative is an error only for whoever asks for it.
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!has_tangent(outputs[i])) continue;
      table_.set(outputs[i], tangents ? Result<AnyTensor>(std::move((*tangents)[i]))
                                      : Failure(tangents.error()));
    }
    return {};
  }

 private:
  [[nodiscard]] Result<Tensors> tangents_of_inputs(const Call& call) const {
    Tensors tangents;
    for (const Operand& input : call.inputs) {
      AnyTensor& tangent = tangents.emplace_back();
      if (const Result<AnyTensor>* known = table_.find(input.tensor())) tangent = TFE_TRY(*known);
    }
    return tangents;
  }

  TangentTable table_;
};

}  // namespace tfe::detail

#pragma once

// The tangents of one call's outputs, from its reverse rule. That rule is a linear map of dy, the
// adjoint of the op's derivative, so the rule's own gradient with respect to dy is the derivative.

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/autodiff/backward_pass.hpp"
#include "tfe/autodiff/recorder.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe::detail {

/// Whether `tensor` is known to hold a number other than zero. Only host memory and a GPU's
/// are looked at.
inline Result<bool> is_visibly_nonzero(const AnyTensor& source) {
  const DeviceState& device = *device_state_of(source);
  const bool is_readable = device.in_host_memory() || (device.is_gpu() && !device.is_custom());
  if (data_of(source)->storage == Storage::Deferred || !is_readable) return false;
  const AnyTensor tensor = TFE_TRY(on_host(source));
  bool found = false;
  visit_dtype<dtypes::inexact>(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    for (const T& element : View<const T>(tensor)) found |= element != T(0);
  });
  return found;
}

class PushForward {
 public:
  /// Takes what the rule needs of a call that has yet to run. `tangents` has one entry per input,
  /// which is null for a constant.
  PushForward(const Call& call, Tensors tangents) : call_(&call), tangents_(std::move(tangents)) {
    for (const Operand& input : call.inputs)
      inputs_.emplace_back(input.tensor(), rule_needs(op(), Saves::Inputs));
  }

  /// One tangent per output; null for those whose dtype has none.
  Result<Tensors> run(const Tensors& outputs) {
    if (op().gradient == nullptr) return missing_rule(op());
    for (const AnyTensor& output : outputs) {
      outputs_.emplace_back(output, rule_needs(op(), Saves::Outputs));
    }
    TFE_TRY(complete_shapes({inputs_.data(), inputs_.size()}));
    TFE_TRY(complete_shapes({outputs_.data(), outputs_.size()}));
    if (op().linearize != nullptr) TFE_TRY(replace_inputs_by_partials());
    Tensors tangents = TFE_TRY(is_diagonal() ? apply_rule() : transpose_rule(outputs));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (tangents[i].is_null()) tangents[i] = TFE_TRY(constant_like(outputs, i, false));
    }
    return tangents;
  }

 private:
  using SavedTensors = SmallVector<SavedTensor, 3>;
  using Sums = SmallVector<AnyTensor*, 4>;

  [[nodiscard]] const OpInfo& op() const { return *call_->op; }
  [[nodiscard]] bool varies(std::size_t input) const { return !tangents_[input].is_null(); }

  /// Ones or zeros in the place of an output; null if its dtype has no tangents.
  Result<AnyTensor> constant_like(const Tensors& outputs, std::size_t index, bool ones) const {
    const SavedTensor& output = outputs_[index];
    if (!dtypes::inexact.contains(output.dtype)) return AnyTensor();
    return seed_tensor(output.dtype, output.shape, ones, *device_state_of(outputs[index]));
  }

  /// Runs `rule`, asking for `results` where the input varies.
  Status ask(Status (*rule)(BackwardCall&), Tensors dy, Tensors& results) const {
    Sums dx;
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      dx.push_back(varies(i) ? &results[i] : nullptr);
    return ask(rule, std::move(dy), dx);
  }

  Status ask(Status (*rule)(BackwardCall&), Tensors dy, const Sums& dx) const {
    BackwardCall request = {call_->attrs,
                            call_->site.device,
                            {inputs_.data(), inputs_.size()},
                            {outputs_.data(), outputs_.size()},
                            {dy.data(), dy.size()},
                            {dx.data(), dx.size()}};
    return rule(request);
  }

  Status replace_inputs_by_partials() {
    Tensors partials;
    partials.resize(inputs_.size());
    TFE_TRY(ask(op().linearize, {}, partials));
    for (std::size_t i = 0; i < inputs_.size(); ++i) inputs_[i].value = std::move(partials[i]);
    return {};
  }

  /// Whether the derivative is real and diagonal for each input, and so is its own adjoint.
  [[nodiscard]] bool is_diagonal() const {
    // Only elementwise ops both broadcast and may write over any operand.
    bool diagonal = op().broadcasts && op().in_place && dtypes::floating.contains(op().dtype);
    for (std::size_t i = 0; diagonal && i < inputs_.size(); ++i) {
      diagonal = !varies(i) ||
                 (inputs_[i].dtype == outputs_[0].dtype && inputs_[i].shape == outputs_[0].shape);
    }
    return diagonal;
  }

  [[nodiscard]] Result<Tensors> apply_rule() const {
    Tensors sum;
    sum.resize(1);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (!varies(i)) continue;
      Tensors dy;
      dy.push_back(tangents_[i]);
      Sums dx;
      dx.resize(inputs_.size());
      dx[i] = sum.data();
      TFE_TRY(ask(op().gradient, std::move(dy), dx));
    }
    return sum;
  }

  /// Where the rule is to add its gradients. It may give one tensor to several inputs; added to a
  /// zero, that becomes one for each, so that seeding them needs no addition of an unknown type.
  [[nodiscard]] Result<Tensors> distinct_sums() const {
    Tensors sums;
    bool needs_zero = false;
    for (const AnyTensor& tangent : tangents_) {
      AnyTensor& sum = sums.emplace_back();
      if (tangent.is_null() || !std::exchange(needs_zero, true)) continue;
      sum = TFE_TRY(seed_tensor(tangent.dtype(), {}, false, *device_state_of(tangent)));
    }
    return sums;
  }

  [[nodiscard]] Result<Tensors> transpose_rule(const Tensors& outputs) const {
    // Any dy would do for a linear rule, but rules treat zeros specially at singular points.
    Recorder recorder(false);
    Tensors dy;
    std::vector<AnyTensor> sources;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      dy.push_back(TFE_TRY(constant_like(outputs, i, true)));
      if (!dy.back().is_null()) recorder.watch(sources.emplace_back(dy.back()));
    }
    Tensors dx = TFE_TRY(distinct_sums());
    TFE_TRY(ask(op().gradient, dy, dx));

    Recording recording = recorder.finish();
    BackwardPass pass(recording, sources, true);
    for (std::size_t i = 0; i < dx.size(); ++i) {
      if (!dx[i].is_null()) TFE_TRY(seed(pass, dx[i], tangents_[i]));
    }
    TFE_TRY(pass.run());
    for (AnyTensor& each : dy) {
      if (!each.is_null()) each = std::move(*pass.gradient_of(each));
    }
    return dy;
  }

  static Status seed(BackwardPass& pass, const AnyTensor& gradient, const AnyTensor& tangent) {
    AnyTensor* sum = pass.gradient_of(gradient);
    if (sum == nullptr) {
      if (!TFE_TRY(is_visibly_nonzero(gradient))) return {};
      return fail(Code::Unimplemented,
                  "forward mode needs a gradient rule that takes dy through differentiable ops");
    }
    // Only a variable can change its dtype or shape after it was watched.
    TFE_TRY(check_variable_dtype(gradient.dtype(), tangent.dtype()));
    if (!may_equal(gradient.shape(), tangent.shape())) {
      return invalid_argument("an input of shape {} has a tangent of shape {}", gradient.shape(),
                              tangent.shape());
    }
    *sum = tangent;
    return {};
  }

  const Call* call_;
  Tensors tangents_;
  SavedTensors inputs_;
  SavedTensors outputs_;
};

}  // namespace tfe::detail

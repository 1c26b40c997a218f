#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "tfe/autodiff/derivative_site.hpp"
#include "tfe/autodiff/recorder.hpp"
#include "tfe/autodiff/rule_call.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED Recorder::Recorder(bool watches_variables)
    : watches_variables_(watches_variables) {}

TFE_DETAIL_LINKED Recorder::~Recorder() = default;

TFE_DETAIL_LINKED void Recorder::watch(const AnyTensor& tensor) {
  if (!finished_ &&
      (dtypes::inexact.contains(tensor.dtype()) || tensor.dtype() == DType::Resource)) {
    recording_.slots.insert(identity_of(*data_of(tensor)));
  }
}

TFE_DETAIL_LINKED Recording Recorder::finish() {
  finished_ = true;
  return std::exchange(recording_, {});
}

TFE_DETAIL_LINKED void Recorder::restart() {
  recording_ = {};
  finished_ = false;
}

TFE_DETAIL_LINKED Status Recorder::intercept(Call& call, Tensors& outputs) {
  if (finished_ || !call.op->differentiable) return proceed(call, outputs);
  SmallVector<std::size_t, 4> slots;
  bool watched = false;
  for (const Operand& input : call.inputs) {
    const bool reads_variable =
        input.tensor().dtype() == DType::Resource && call.op->gradient != nullptr;
    if (reads_variable && watches_variables_) watch(input.tensor());
    slots.push_back(recording_.slot_of(input.tensor()));
    watched |= slots.back() != SlotMap::none;
  }
  if (!watched) return proceed(call, outputs);

  // Saving an input before the kernel runs also stops the kernel from writing over it.
  SmallVector<SavedTensor, 3> inputs;
  for (const Operand& input : call.inputs) {
    inputs.emplace_back(input.tensor(), rule_needs(*call.op, Saves::Inputs));
  }
  TFE_TRY(proceed(call, outputs));
  bool differentiable = false;
  for (const AnyTensor& output : outputs)
    differentiable |= dtypes::inexact.contains(output.dtype());
  if (!differentiable) return {};
  if (call.op->linearize != nullptr)
    TFE_TRY(linearize(call, slots.data(), {inputs.data(), inputs.size()}));
  return record(call, slots.data(), inputs.data(), outputs);
}

TFE_DETAIL_LINKED Status Recorder::linearize(const Call& call, const std::size_t* slots,
                                             std::span<SavedTensor> inputs) {
  const Pause pause(*this);
  const DerivativeSite site(*call.op, call.site.location);
  Tensors partials;
  partials.resize(inputs.size());
  SmallVector<AnyTensor*, 4> wanted;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    wanted.push_back(slots[i] == SlotMap::none ? nullptr : &partials[i]);
  }
  BackwardCall request = {
      call.attrs, call.site.device, inputs, {}, {}, {wanted.data(), wanted.size()}};
  if (const Status status = call.op->linearize(request); !status) {
    return attribute(status.error(), call.op->name, call.site.location);
  }
  TFE_TRY(complete_shapes(inputs));
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].value = std::move(partials[i]);
  return {};
}

TFE_DETAIL_LINKED Status Recorder::record(const Call& call, const std::size_t* slots,
                                          SavedTensor* inputs, const Tensors& outputs) {
  OwnedAttrs attrs = TFE_TRY(OwnedAttrs::copy_of(call));
  if (recording_.calls.empty()) {
    recording_.calls.reserve(16);
    recording_.edges.reserve(48);
    recording_.edge_slots.reserve(48);
  }
  recording_.calls.push_back({call.op, std::move(attrs), AnchorPtr(call.site.device),
                              call.site.location, recording_.edges.size(), call.inputs.size(),
                              outputs.size()});
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    recording_.edges.push_back(std::move(inputs[i]));
    recording_.edge_slots.push_back(slots[i]);
  }
  for (const AnyTensor& output : outputs) {
    watch(output);
    recording_.edges.emplace_back(output, rule_needs(*call.op, Saves::Outputs));
    recording_.edge_slots.push_back(recording_.slot_of(output));
  }
  return {};
}

}  // namespace tfe::detail

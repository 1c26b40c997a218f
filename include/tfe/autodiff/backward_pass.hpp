#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "tfe/autodiff/derivative_site.hpp"
#include "tfe/autodiff/gradient_request.hpp"
#include "tfe/autodiff/recording.hpp"
#include "tfe/autodiff/rule_call.hpp"

namespace tfe::detail {

/// One walk from the targets back to the sources.
class BackwardPass {
 public:
  /// A pass that `consumes` frees each call's saved values as soon as it is done with them.
  BackwardPass(Recording& recording, std::span<const AnyTensor> sources, bool consumes)
      : recording_(&recording), slots_(recording.slots.size()), consumes_(consumes) {
    for (const AnyTensor& source : sources) {
      if (Slot* slot = find(recording.slot_of(source))) slot->is_source = slot->needed = true;
    }
    for (const RecordedCall& call : recording.calls) {
      bool needed = false;
      for (std::size_t edge = 0; edge < call.inputs + call.outputs; ++edge) {
        Slot* slot = slot_at(call, edge);
        if (slot != nullptr) needed |= edge < call.inputs && slot->needed;
        if (slot != nullptr && edge >= call.inputs) slot->needed |= needed;
      }
    }
  }

  /// Where a tensor's gradient adds up; null if it doesn't depend on a source.
  AnyTensor* gradient_of(const AnyTensor& tensor) {
    Slot* slot = find(recording_->slot_of(tensor));
    return slot != nullptr && slot->needed ? &slot->gradient : nullptr;
  }

  Status run() {
    for (std::size_t index = recording_->calls.size(); index-- > 0;) {
      const RecordedCall& call = recording_->calls[index];
      if (const Status status = differentiate(call); !status) {
        return derivative_failure("gradient", *call.op, call.location, status.error());
      }
      for (std::size_t edge = 0; consumes_ && edge < call.inputs + call.outputs; ++edge) {
        recording_->edges[call.first_edge + edge].value = {};
      }
    }
    return {};
  }

 private:
  struct Slot {
    AnyTensor gradient;
    bool needed = false;
    bool is_source = false;
  };

  Slot* find(std::size_t slot) { return slot == SlotMap::none ? nullptr : &slots_[slot]; }
  Slot* slot_at(const RecordedCall& call, std::size_t edge) {
    return find(recording_->edge_slots[call.first_edge + edge]);
  }

  Status differentiate(const RecordedCall& call) {
    SmallVector<AnyTensor*, 4> dx;
    bool wanted = false;
    for (std::size_t input = 0; input < call.inputs; ++input) {
      Slot* slot = slot_at(call, input);
      dx.push_back(slot != nullptr && slot->needed ? &slot->gradient : nullptr);
      wanted |= dx.back() != nullptr;
    }
    Tensors dy;
    bool reached = false;
    for (std::size_t output = 0; output < call.outputs; ++output) {
      AnyTensor& gradient = dy.emplace_back();
      Slot* slot = slot_at(call, call.inputs + output);
      if (slot != nullptr) gradient = slot->is_source ? slot->gradient : std::move(slot->gradient);
      reached |= !gradient.is_null();
    }
    if (!wanted || !reached) return {};
    if (call.op->gradient == nullptr) return missing_rule(*call.op);

    const std::span edges(&recording_->edges[call.first_edge], call.inputs + call.outputs);
    TFE_TRY(complete_shapes(edges));
    BackwardCall backward = {call.attrs.get(),         static_cast<DeviceState*>(call.device.get()),
                             edges.first(call.inputs), edges.last(call.outputs),
                             {dy.data(), dy.size()},   {dx.data(), dx.size()}};
    const DerivativeSite site(*call.op, call.location);
    return call.op->gradient(backward);
  }

  Recording* recording_;
  std::vector<Slot> slots_;
  bool consumes_;
};

/// Checks the seeds that were given, or makes them.
inline Status settle_seeds(GradientRequest& request) {
  const bool given = !request.seeds.empty();
  if (given && request.seeds.size() != request.targets.size()) {
    return invalid_argument("there must be one seed per target, got {} for {}",
                            request.seeds.size(), request.targets.size());
  }
  for (std::size_t i = 0; i < request.targets.size(); ++i) {
    const AnyTensor& target = request.targets[i].tensor;
    const Shape shape = TFE_TRY(full_shape(target));
    if (!given) {
      request.seeds.push_back(
          TFE_TRY(seed_tensor(target.dtype(), shape, true, *device_state_of(target))));
    } else if (const AnyTensor& seed = request.seeds[i];
               seed.dtype() != target.dtype() || TFE_TRY(full_shape(seed)) != shape) {
      return invalid_argument("seed {} must be {} {} like its target, got {} {}", i, target.dtype(),
                              shape, seed.dtype(), seed.shape());
    }
    TFE_TRY(check_same_side("a seed", request.seeds[i], target));
  }
  return {};
}

TFE_DETAIL_COLD inline Result<AnyTensor> unconnected_gradient(const GradientRequest& request,
                                                              std::size_t index, bool watched) {
  const AnyTensor source = TFE_TRY(value_behind(request.sources[index]));
  if (request.unconnected == Unconnected::Zero) {
    return seed_tensor(source.dtype(), TFE_TRY(full_shape(source)), false,
                       *device_state_of(source));
  }
  const char* reason = "the tape never watched it";
  if (watched) reason = "the target doesn't depend on it through differentiable ops";
  if (!dtypes::inexact.contains(source.dtype())) reason = "that dtype has no gradients";
  return invalid_argument(
      "source {} ({} {}) is not connected to the target: {}; Unconnected::Zero would give zeros",
      index, source.dtype(), source.shape(), reason);
}

inline Result<std::vector<AnyTensor>> run_backward(Recording& recording, bool consumes,
                                                   GradientRequest& request) {
  BackwardPass pass(recording, request.sources, consumes);
  for (std::size_t i = 0; i < request.targets.size(); ++i) {
    if (AnyTensor* sum = pass.gradient_of(request.targets[i].tensor)) {
      TFE_TRY(request.targets[i].accumulate(*sum, std::move(request.seeds[i])));
    }
  }
  TFE_TRY(pass.run());
  std::vector<AnyTensor> gradients;
  gradients.reserve(request.sources.size());
  for (const AnyTensor& source : request.sources) {
    const AnyTensor* sum = pass.gradient_of(source);
    if (sum != nullptr && !sum->is_null()) {
      TFE_TRY(check_derivative_of(source, *sum));
      gradients.push_back(*sum);
    } else {
      gradients.push_back(TFE_TRY(unconnected_gradient(request, gradients.size(), sum != nullptr)));
    }
  }
  return gradients;
}

}  // namespace tfe::detail

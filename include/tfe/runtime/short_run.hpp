#pragma once

// The shortcut for a small elementwise op that nothing records, queues, moves or can stop. Building
// a call and passing the stages would take several times as long as its arithmetic.

#include <cstddef>
#include <cstdint>
#include <span>

#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail {

[[gnu::always_inline]] inline bool is_undisturbed(const CallSite& site) {
  return site.device == nullptr && site.stop_token == nullptr && innermost_interceptor == nullptr &&
         innermost_stop_scope == nullptr && op_observer.load(std::memory_order_relaxed) == nullptr;
}

/// Gives what `dispatch` would if each operand has the result's shape or is a scalar, and all are
/// at hand on one host device. Otherwise it does nothing, and gives a null tensor.
template <std::size_t Arity>
[[gnu::always_inline]] inline AnyTensor try_short_run(const OpInfo& op, const void* attrs,
                                                      Operand* operands, const CallSite& site) {
  if (op.run_loop == nullptr || !is_undisturbed(site)) return {};
  const TensorData* tensors[Arity];
  const TensorData* whole = nullptr;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Arity; ++i) {
    tensors[i] = data_of(operands[i].tensor());
    if (tensors[i] == nullptr || tensors[i]->storage >= Storage::Resource) return {};
    if (i == 0 || whole->device.get() == nullptr ||
        whole->shape.rank() < tensors[i]->shape.rank()) {
      whole = tensors[i];
    }
  }
  auto* const device = static_cast<DeviceState*>(whole->device.get());
  if (device == nullptr || device->kind() != DeviceState::Kind::Host ||
      !is_small_op(whole->count) || scheduler_for(*device) != nullptr) {
    return {};
  }

  RunInput runs[Arity];
  Operand* donor = nullptr;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Arity; ++i) {
    const TensorData& tensor = *tensors[i];
    // A number among the operands has no device yet.
    const bool is_here = tensor.device.get() == device;
    const bool same = have_same_shape(tensor, *whole);
    if ((!is_here && tensor.device.get() != nullptr) || (!same && tensor.shape.rank() != 0)) {
      return {};
    }
    runs[i] = {tensor.data, !same};
    if (donor == nullptr && same && is_here && may_become_output(op, operands[i])) {
      donor = &operands[i];
    }
  }
  AnyTensor output = donor != nullptr
                         ? take_over(*donor)
                         : allocate_counted(op.dtype, whole->shape, whole->count, device);
  if (output.is_null()) return {};
  op.run_loop(attrs, runs, data_of(output)->data, whole->count);
  if (donor != nullptr) donor->consume();
  return output;
}

}  // namespace tfe::detail

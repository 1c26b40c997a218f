#pragma once

#include <array>
#include <type_traits>

#include "tfe/ops/reshape.hpp"

namespace tfe {

/// `copy_to` for an `AnyTensor`, or a `Result` of one, whose dtype is known only at run time.
template <detail::AnyTensorLike X, DeviceLike On>
  requires(!TensorLike<X>)
Result<AnyTensor> copy_to(const X& x, const On& device, Location caller = Location::current()) {
  using Def = detail::CopyToDevice;
  const AnyTensor source = TFE_TRY(detail::erased_of(x, Def::name, caller));
  const detail::OpInfo* op = nullptr;
  detail::visit_dtype(source.dtype(),
                      [&]<class T>(std::type_identity<T>) { op = detail::op_info<Def, Cpu, T>(); });
  if (op == nullptr) {
    return detail::attributed<AnyTensor>(
        invalid_argument("a {} handle can't leave its device", source.dtype()), Def::name, caller);
  }
  detail::DeviceState* target = TFE_TRY(detail::state_of(device));
  const Def::Attrs attrs;
  std::array operands = {detail::Operand(source, false)};
  detail::Call call = {op, &attrs, operands, {caller, target}};
  detail::Tensors outputs;
  TFE_TRY(detail::dispatch(call, outputs));
  return outputs[0];
}

}  // namespace tfe

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "tfe/distributed/remote/server/holdings.hpp"
#include "tfe/distributed/remote/wire/attributes.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail::rpc {

inline Description describe_value(const AnyTensor& value) {
  const Result<ResourceSlot*> slot =
      value.dtype() == DType::Resource ? slot_behind(value) : nullptr;
  if (slot.value_or(nullptr) == nullptr)
    return {ValueKind::Tensor, 0, value.dtype(), value.shape()};
  const std::uint64_t identity = (*slot)->path.empty() ? 0 : identity_of(*data_of(value));
  if ((*slot)->kind != &resource_kind<VariableState>) return {ValueKind::Resource, identity};
  auto& variable = static_cast<VariableState&>(**slot);
  const std::lock_guard lock(variable.mutex);
  if (variable.value.is_null()) return {ValueKind::Variable, identity};
  return {ValueKind::Variable, identity, variable.value.dtype(), variable.value.shape()};
}

/// An `Op` request, checked and with its inputs at hand.
class BoundCall {
 public:
  /// `origin` is set as by `Holdings::get`.
  static Result<BoundCall> read(Reader& in, const Host& host, Holdings& holdings,
                                std::uint64_t& origin) {
    const OpKeyOrder::View key{in.text(), in.flag()};
    const std::uint64_t derivative_order = in.number(UINT8_MAX);
    const DType dtype = in.dtype();
    const std::uint64_t device = in.number();
    const std::int64_t step_id = in.integer();
    if (!in.ok()) TFE_TRY(in.finish());
    const Catalogue::Found found = TFE_TRY(host.catalogue().find(key, derivative_order, dtype));
    const CallSite site{{}, TFE_TRY(host.device(device)), nullptr, step_id};
    BoundCall bound(found.op, TFE_TRY(AttrReader::read(*found.op->attrs, in)), site);
    const Ids inputs = in.ids();
    TFE_TRY(in.finish());
    bound.inputs_.reserve(inputs.size());
    for (const std::uint64_t id : inputs) {
      bound.inputs_.emplace_back(Result<AnyTensor>(TFE_TRY(holdings.get(id, origin))));
    }
    TFE_TRY(found.check_operands(bound.inputs_));
    return bound;
  }

  /// Whether it could be waiting for another op, as those on queues and a receive are.
  [[nodiscard]] bool may_wait() const {
    return inputs_.empty() || std::ranges::any_of(inputs_, [](const Operand& input) {
             return input.tensor().dtype() == DType::Resource && !variable_state(input.tensor());
           });
  }

  /// Call it once. Given an answer, it describes there the outputs and then the variable inputs.
  Result<Tensors> run(Writer* answer) {
    Call call{op_, attrs_.get(), inputs_, site_};
    Tensors outputs;
    TFE_TRY(dispatch(call, outputs));
    if (answer == nullptr) return outputs;
    for (const AnyTensor& output : outputs) describe_value(output).write(*answer);
    for (const Operand& input : inputs_) {
      if (input.tensor().dtype() == DType::Resource && variable_state(input.tensor())) {
        describe_value(input.tensor()).write(*answer);
      }
    }
    return outputs;
  }

 private:
  BoundCall(const OpInfo* op, OwnedAttrs attrs, const CallSite& site)
      : op_(op), attrs_(std::move(attrs)), site_(site) {}

  const OpInfo* op_;
  OwnedAttrs attrs_;
  CallSite site_;
  std::vector<Operand> inputs_;
};

}  // namespace tfe::detail::rpc

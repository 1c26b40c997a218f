#pragma once

// TensorFlow 1's reference variables, and variables of strings and lists.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/ops/composer.hpp"
#include "tfe/graph/ops/tensor_list.hpp"
#include "tfe/graph/ops/variable_access.hpp"
#include "tfe/io/bytes.hpp"
#include "tfe/runtime/resource_table.hpp"

namespace tfe {
namespace detail::state {

/// An empty name is private. `shown` is for messages.
inline Result<AnyTensor> variable_handle(DeviceState& device, const ResourceName& name,
                                         const std::string& shown) {
  if (!name.name.empty()) {
    return ResourceTable::of(device).handle({device, resource_kind<VariableState>, name});
  }
  auto variable = std::make_unique<VariableState>();
  variable->path = in_quotes(shown);
  return make_resource_handle(std::move(variable), &device);
}

struct AssignsAnything : ChangesVariable {
  static constexpr std::string_view uses = "AssignVariableOp";
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const bool validates = TFE_TRY(binding.attr("validate_shape", true));
    const NodeKernel numbers = TFE_TRY(forward_to(uses, binding, {{"validate_shape", validates}}));
    return NodeKernel([=](NodeCall& call) -> Status {
      if (dtypes::all.contains(call.inputs[1].dtype())) return numbers(call);
      if (detail::lists::is_or_has_handle(call.inputs[1])) {
        return invalid_argument("a variable can't hold a handle");
      }
      return assign_variable({.validate_shape = validates}, call.inputs[0], call.inputs[1]);
    });
  }
};

struct AddsTo : Forwarding<AddsTo> {
  static constexpr std::string_view uses = "AssignAddVariableOp";
};

struct SubtractsFrom : Forwarding<SubtractsFrom> {
  static constexpr std::string_view uses = "AssignSubVariableOp";
};

/// Adds one to a scalar variable below `limit`, atomically, and gives its value before that.
struct CountsUp : ChangesVariable {
  static constexpr std::string_view results = "output:T";

  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const auto limit = TFE_TRY(binding.attr<std::int64_t>("limit"));
    return NodeKernel([limit](NodeCall& call) -> Status {
      TFE_TRY(value_behind(call.inputs[0]));
      VariableUpdate<1> update;
      TFE_TRY(update.lock({call.inputs.data()}));
      const AnyTensor before = TFE_TRY(on_host(update.value(0)));
      const bool is_wide = before.dtype() == DType::Int64;
      if (before.rank() != 0 || (!is_wide && before.dtype() != DType::Int32)) {
        return invalid_argument("the variable must be an int32 or int64 scalar, got {} {}",
                                before.dtype(), before.shape());
      }
      const std::int64_t count = IndexView(before)[0];
      if (count >= limit || (!is_wide && !fits_in<std::int32_t>(count + 1))) {
        return fail(Code::OutOfRange, "the count has reached its limit of {}", limit);
      }
      DeviceState& device = *device_state_of(update.value(0));
      AnyTensor next = TFE_TRY(allocate_fresh(before.dtype(), {}, device));
      composed::set_integer(next, 0, count + 1);
      TFE_TRY(variable_state(call.inputs[0]))->value =
          TFE_TRY(place_fresh(std::move(next), device));
      call.outputs.push_back(before);
      return {};
    });
  }
};

}  // namespace detail::state

namespace ops {

struct VariableV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "VariableV2";
  static constexpr std::array<std::string_view, 1> aliases = {"Variable"};
  static constexpr std::string_view arguments{};
  static constexpr std::string_view results = "ref:dtype";
  static constexpr detail::Effects effects = detail::Effects::MakesResource;
  static constexpr bool ref_output = true;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    ResourceName shared;
    if (binding.environment.shares_names) {
      shared.name = TFE_TRY(binding.attr("shared_name", std::string()));
      shared.container = TFE_TRY(binding.attr("container", std::string()));
    }
    return detail::NodeKernel([shared, node = binding.node.name](detail::NodeCall& call) -> Status {
      call.outputs.push_back(
          TFE_TRY(detail::state::variable_handle(call.environment.home(), shared, node)));
      return {};
    });
  }
};

/// A new variable on every run.
struct TemporaryVariable : detail::GraphOpBase {
  static constexpr std::string_view name = "TemporaryVariable";
  static constexpr std::string_view arguments{};
  static constexpr std::string_view results = "ref:dtype";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;
  static constexpr bool ref_output = true;

  static Status run(detail::NodeCall& call) {
    call.outputs.push_back(
        TFE_TRY(detail::state::variable_handle(call.environment.home(), {}, "temporary")));
    return {};
  }
};

/// Its input is read for it, and the variable goes with its last handle.
struct DestroyTemporaryVariable : detail::GraphOpBase {
  static constexpr std::string_view name = "DestroyTemporaryVariable";
  static constexpr std::string_view arguments = "ref:T";
  static constexpr std::string_view results = "value:T";
  static constexpr bool passes_tensors_on = true;

  static Status run(detail::NodeCall& call) {
    call.outputs.push_back(std::move(call.inputs[0]));
    return {};
  }
};

struct Assign : detail::state::ByReference<detail::state::AssignsAnything> {
  static constexpr std::string_view name = "Assign";
  static constexpr std::string_view arguments = "ref:T value:T";
};

struct AssignAdd : detail::state::ByReference<detail::state::AddsTo> {
  static constexpr std::string_view name = "AssignAdd";
  static constexpr std::string_view arguments = "ref:T value:T";
};

struct AssignSub : detail::state::ByReference<detail::state::SubtractsFrom> {
  static constexpr std::string_view name = "AssignSub";
  static constexpr std::string_view arguments = "ref:T value:T";
};

struct IsVariableInitialized
    : detail::state::Forwarding<IsVariableInitialized, detail::GraphOpBase> {
  static constexpr std::string_view name = "IsVariableInitialized";
  static constexpr std::string_view arguments = "ref:dtype";
  static constexpr std::string_view results = "is_initialized:bool";
  static constexpr std::string_view uses = "VarIsInitializedOp";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;
  static constexpr std::size_t ref_inputs = 1;
};

struct CountUpTo : detail::state::CountsUp {
  static constexpr std::string_view name = "CountUpTo";
  static constexpr std::string_view arguments = "ref:T";
  static constexpr std::size_t ref_inputs = 1;
};

struct ResourceCountUpTo : detail::state::CountsUp {
  static constexpr std::string_view name = "ResourceCountUpTo";
  static constexpr std::string_view arguments = "resource:resource";
};

/// For strings and lists.
struct ReadVariableOpStrings : detail::GraphOpBase {
  static constexpr std::string_view name = "ReadVariableOp";
  static constexpr std::string_view arguments = "resource:resource";
  static constexpr std::string_view results = "value:dtype";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto dtype = TFE_TRY(binding.attr<DType>("dtype"));
    return detail::NodeKernel([dtype](detail::NodeCall& call) -> Status {
      call.outputs.push_back(TFE_TRY(detail::state::read_directly(call.inputs[0], dtype)));
      return {};
    });
  }
};

/// For strings and lists.
struct AssignVariableOpStrings : detail::state::ChangesVariable {
  static constexpr std::string_view name = "AssignVariableOp";
  static constexpr std::string_view arguments = "resource:resource value:dtype";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const bool validates = TFE_TRY(binding.attr("validate_shape", false));
    return detail::NodeKernel([validates](detail::NodeCall& call) -> Status {
      if (detail::lists::is_or_has_handle(call.inputs[1])) {
        return invalid_argument("a variable can't hold a handle");
      }
      return detail::assign_variable({.validate_shape = validates}, call.inputs[0], call.inputs[1]);
    });
  }
};

/// tfe's reads never copy.
struct DisableCopyOnRead : detail::GraphOpBase {
  static constexpr std::string_view name = "DisableCopyOnRead";
  static constexpr std::string_view arguments = "resource:resource";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Status run(detail::NodeCall& call) {
    TFE_TRY(detail::variable_state(call.inputs[0]));
    return {};
  }
};

}  // namespace ops

namespace detail {
using GraphVariableOps =
    TypeList<ops::VariableV2, ops::TemporaryVariable, ops::DestroyTemporaryVariable, ops::Assign,
             ops::AssignAdd, ops::AssignSub, ops::IsVariableInitialized, ops::CountUpTo,
             ops::ResourceCountUpTo, ops::ReadVariableOpStrings, ops::AssignVariableOpStrings,
             ops::DisableCopyOnRead>;
}  // namespace detail

}  // namespace tfe

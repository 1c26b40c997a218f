#pragma once

// TensorFlow 1's spellings of the queue ops. Their handles pass for strings there, and are the
// usual ones here.

#include <string_view>
#include <utility>

#include "tfe/graph/ops/variable_access.hpp"

namespace tfe {
namespace detail::state {

struct UsesQueue : GraphOpBase {
  static constexpr std::string_view results{};
  static constexpr Effects effects = Effects::ChangesState;
  static constexpr bool passes_tensors_on = true;
};

}  // namespace detail::state

namespace ops {

struct FIFOQueue : detail::GraphOpBase {
  static constexpr std::string_view name = "FIFOQueue";
  static constexpr std::string_view arguments{};
  static constexpr std::string_view results = "handle:resource";
  static constexpr std::string_view uses = "FIFOQueueV2";
  static constexpr detail::Effects effects = detail::Effects::MakesResource;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    detail::ByName<AttrValue> attrs = binding.node.attrs;
    if (!binding.environment.shares_names) attrs.erase("shared_name");
    return detail::state::forward_to(uses, binding, std::move(attrs));
  }
};

struct QueueEnqueue : detail::state::Forwarding<QueueEnqueue, detail::state::UsesQueue> {
  static constexpr std::string_view name = "QueueEnqueue";
  static constexpr std::string_view arguments =
      "handle:resource components:Tcomponents*Tcomponents";
  static constexpr std::string_view uses = "QueueEnqueueV2";
};

struct QueueEnqueueMany : detail::state::Forwarding<QueueEnqueueMany, detail::state::UsesQueue> {
  static constexpr std::string_view name = "QueueEnqueueMany";
  static constexpr std::string_view arguments =
      "handle:resource components:Tcomponents*Tcomponents";
  static constexpr std::string_view uses = "QueueEnqueueManyV2";
};

struct QueueDequeue : detail::state::Forwarding<QueueDequeue, detail::state::UsesQueue> {
  static constexpr std::string_view name = "QueueDequeue";
  static constexpr std::string_view arguments = "handle:resource";
  static constexpr std::string_view results = "components:component_types*component_types";
  static constexpr std::string_view uses = "QueueDequeueV2";
};

struct QueueDequeueMany : detail::state::Forwarding<QueueDequeueMany, detail::state::UsesQueue> {
  static constexpr std::string_view name = "QueueDequeueMany";
  static constexpr std::string_view arguments = "handle:resource n:int32";
  static constexpr std::string_view results = "components:component_types*component_types";
  static constexpr std::string_view uses = "QueueDequeueManyV2";
};

struct QueueDequeueUpTo : detail::state::Forwarding<QueueDequeueUpTo, detail::state::UsesQueue> {
  static constexpr std::string_view name = "QueueDequeueUpTo";
  static constexpr std::string_view arguments = "handle:resource n:int32";
  static constexpr std::string_view results = "components:component_types*component_types";
  static constexpr std::string_view uses = "QueueDequeueUpToV2";
};

struct QueueClose : detail::state::Forwarding<QueueClose, detail::state::UsesQueue> {
  static constexpr std::string_view name = "QueueClose";
  static constexpr std::string_view arguments = "handle:resource";
  static constexpr std::string_view uses = "QueueCloseV2";
};

struct QueueSize : detail::state::Forwarding<QueueSize, detail::state::UsesQueue> {
  static constexpr std::string_view name = "QueueSize";
  static constexpr std::string_view arguments = "handle:resource";
  static constexpr std::string_view results = "size:int32";
  static constexpr std::string_view uses = "QueueSizeV2";
};

struct QueueIsClosed : detail::state::Forwarding<QueueIsClosed, detail::state::UsesQueue> {
  static constexpr std::string_view name = "QueueIsClosed";
  static constexpr std::string_view arguments = "handle:resource";
  static constexpr std::string_view results = "is_closed:bool";
  static constexpr std::string_view uses = "QueueIsClosedV2";
};

}  // namespace ops

namespace detail {
using OlderQueueOps = TypeList<ops::FIFOQueue, ops::QueueEnqueue, ops::QueueEnqueueMany,
                               ops::QueueDequeue, ops::QueueDequeueMany, ops::QueueDequeueUpTo,
                               ops::QueueClose, ops::QueueSize, ops::QueueIsClosed>;
}  // namespace detail

}  // namespace tfe

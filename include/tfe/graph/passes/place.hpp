#pragma once

// What a plan needs in order to run on a GPU, besides its placer.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "tfe/graph/plan.hpp"

namespace tfe::detail {

/// Whether a node hands tensors to a script or a graph of its own, which expects them where they
/// were when it was traced.
inline bool has_opaque_calls(const Plan& plan) {
  return std::ranges::any_of(plan.nodes, [](const PlanNode& node) {
    const bool is_opaque =
        node.op && spans_devices(node.op->some_op()) && node.op->some_op().compose != nullptr;
    return is_opaque || std::ranges::any_of(node.bodies, has_opaque_calls);
  });
}

/// Moves small integer constants to the host, and lets the placer take the traced ops on them there
/// too.
inline void lower_integers_to_host(Plan& plan, const Environment& environment) {
  for (PlanNode& node : plan.nodes) {
    for (Plan& body : node.bodies) lower_integers_to_host(body, environment);
    if (node.op && node.op->is_traced() && !node.op->some_op().transfers &&
        !spans_devices(node.op->some_op()) &&
        node.op->call().device.get() == environment.device.get()) {
      node.op->leave_to(*environment.placer);
    }
    const AnyTensor& constant = node.constant;
    if (node.kind == NodeKind::Constant && device_state_of(constant) == &environment.home() &&
        is_small_integer(constant.dtype(), constant.size())) {
      // One that a failed op made stays, and fails whatever reads it.
      node.constant = on_host(constant).value_or(constant);
    }
  }
}

/// While `holds` lives, each of the plan's host constants goes to the GPU at most once.
inline void keep_constants(const Plan& plan, const Environment& environment,
                           std::vector<std::shared_ptr<const void>>& holds) {
  for (const PlanNode& node : plan.nodes) {
    for (const Plan& body : node.bodies) keep_constants(body, environment, holds);
    if (node.kind == NodeKind::Constant && dtypes::all.contains(node.constant.dtype()) &&
        device_state_of(node.constant) == &environment.host()) {
      holds.push_back(environment.placer->keep(node.constant));
    }
  }
}

/// Per parameter, whether anything uses it but graph ops that work on the host.
inline std::vector<bool> feeds_for_gpu(const Plan& plan) {
  std::vector<bool> wanted(plan.parameters);
  for (const PlanNode& node : plan.nodes) {
    if (node.graph_op != nullptr && !node.graph_op->takes_gpu_tensors) continue;
    for (const Value input : node.inputs) {
      if (input.node < plan.parameters) wanted[input.node] = true;
    }
  }
  return wanted;
}

/// Brings a loaded graph's feeds, from whatever context, to where it begins with them.
inline Status place_feeds(std::span<AnyTensor> feeds, const std::vector<bool>& for_gpu,
                          const Environment& environment, const CallSite& site) {
  DeviceState& host = environment.host();
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    AnyTensor& feed = feeds[i];
    const DeviceState* const home = device_state_of(feed);
    if (feed.dtype() == DType::String && data_of(feed)->storage != Storage::Deferred) {
      if (home != &host) feed = TFE_TRY(share_buffer(feed, feed.shape(), &host));
      continue;
    }
    const bool stays = home != nullptr && home->in_host_memory() &&
                       (!for_gpu[i] || is_small(feed.dtype(), feed.size()));
    feed = TFE_TRY(environment.placer->bring(feed, stays ? host : environment.home(), site));
  }
  return {};
}

}  // namespace tfe::detail

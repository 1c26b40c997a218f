#pragma once

#include <string_view>
#include <type_traits>

#include "tfe/distributed/remote/client/membership.hpp"
#include "tfe/distributed/remote/cluster.hpp"

namespace tfe::remote {

template <class Use>
auto Cluster::with_members(std::string_view function, Location caller, const Use& use) const {
  using Outcome = std::invoke_result_t<Use, detail::rpc::Membership&>;
  Outcome outcome = context_ ? use(context_->extensions.get<detail::rpc::Membership>())
                             : fail(Code::FailedPrecondition, "the cluster was moved from");
  // A streamed op's failure names that op.
  return detail::attributed_if_unnamed(std::move(outcome), function, caller);
}

TFE_DETAIL_LINKED Result<Cluster> Cluster::connect_devices(detail::DeviceSet& devices,
                                                           const ClusterSpec& spec,
                                                           const ClusterOptions& options,
                                                           Location caller) {
  TFE_TRY(devices.status());
  Cluster cluster(devices.shared(), 0);
  cluster.term_ = TFE_TRY(cluster.with_members(
      "connect", caller, [&](auto& members) { return members.connect(devices, spec, options); }));
  return cluster;
}

TFE_DETAIL_LINKED Cluster::~Cluster() {
  const detail::Uninterruptible until_sent;
  if (context_) static_cast<void>(disconnect());
}

TFE_DETAIL_LINKED Status Cluster::update(const ClusterSpec& spec, Location caller) {
  return with_members("update", caller, [&](auto& members) { return members.update(term_, spec); });
}

TFE_DETAIL_LINKED Status Cluster::reconnect(std::string_view task, Location caller) {
  return with_members("reconnect", caller,
                      [&](auto& members) -> Status { return members.reconnect(term_, task); });
}

TFE_DETAIL_LINKED Status Cluster::check_alive(std::string_view task, Location caller) const {
  return with_members("check_alive", caller, [&](auto& members) -> Status {
    return TFE_TRY(members.connection_to(term_, task))->ping(detail::StopSignal::current());
  });
}

TFE_DETAIL_LINKED Status Cluster::wait(Location caller) const {
  return with_members("wait", caller, [&](auto& members) { return members.drain_in(term_); });
}

TFE_DETAIL_LINKED Status Cluster::wait(std::string_view task, Location caller) const {
  return with_members("wait", caller, [&](auto& members) -> Status {
    return TFE_TRY(members.connection_to(term_, task))->drain(detail::StopSignal::current());
  });
}

TFE_DETAIL_LINKED Result<WorkerStats> Cluster::stats(std::string_view task, Location caller) const {
  return with_members("stats", caller, [&](auto& members) -> Result<WorkerStats> {
    const auto connection = TFE_TRY(members.connection_to(term_, task));
    return TFE_TRY(connection->census(detail::StopSignal::current())).stats;
  });
}

TFE_DETAIL_LINKED Status Cluster::disconnect(Location caller) {
  return with_members("disconnect", caller,
                      [&](auto& members) { return members.disconnect(term_); });
}

}  // namespace tfe::remote

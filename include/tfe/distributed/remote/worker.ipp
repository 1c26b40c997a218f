#pragma once

#include <memory>
#include <utility>

#include "tfe/distributed/remote/server/session.hpp"
#include "tfe/distributed/remote/worker.hpp"

namespace tfe {

struct detail::rpc::RunningWorker {
  RunningWorker(const remote::WorkerOptions& options, const OpTable& table)
      : host(options, table),
        server([this](Link& link) { return ClientSession::admit(host, link); },
               options.client_timeout) {}

  /// Returns the address, with its port.
  Result<Address> listen(const remote::WorkerOptions& options) {
    TFE_TRY(host.status());
    TFE_TRY(check_timeout("client_timeout", options.client_timeout));
    Address address = TFE_TRY(Address::parse(options.address));
    const Credentials credentials = TFE_TRY(Credentials::load(options.security));
    TFE_TRY(credentials.may_listen_on(address));
    address.port = TFE_TRY(server.listen(address, credentials));
    return address;
  }

  Host host;
  Server server;
};

namespace remote {

TFE_DETAIL_LINKED Result<Worker> Worker::start(const OpTable& table, const WorkerOptions& options,
                                               Location caller) {
  Worker worker;
  worker.running_ = std::make_shared<detail::rpc::RunningWorker>(options, table);
  worker.address_ =
      TFE_TRY(detail::attributed(worker.running_->listen(options), "Worker", caller)).to_string();
  return worker;
}

TFE_DETAIL_LINKED WorkerStats Worker::stats() const {
  return running_ ? running_->host.census().stats : WorkerStats();
}

TFE_DETAIL_LINKED Result<DeviceRef<Cpu>> Worker::device(int index, Location caller) const {
  if (running_) return running_->host.context().device(index, caller);
  return detail::attributed<DeviceRef<Cpu>>(
      fail(Code::FailedPrecondition, "the worker has stopped"), "Worker", caller);
}

}  // namespace remote
}  // namespace tfe

#pragma once

#include <memory>
#include <string>

#include "tfe/distributed/remote/options.hpp"
#include "tfe/ops/builtin_table.hpp"

namespace tfe {
namespace detail::rpc {
struct RunningWorker;
}  // namespace detail::rpc

namespace remote {

/// Runs other processes' ops on this one's CPUs, in a context and on threads of its own, until it
/// is destroyed. Any thread may use it, though not during `stop`.
class [[nodiscard]] Worker {
 public:
  /// Listens at once. Clients can call the ops of `table`, and the derivatives of its elementwise
  /// ones; for custom ops, add them to a copy of `all_ops()`. An address that isn't loopback is
  /// `PermissionDenied` unless `options.security` guards it.
  TFE_DETAIL_LINKED static Result<Worker> start(const OpTable& table,
                                                const WorkerOptions& options = {},
                                                Location caller = Location::current());

  /// The same with `all_ops()`.
  template <class Families = detail::BuiltinFamilies>
  static Result<Worker> start(const WorkerOptions& options = {},
                              Location caller = Location::current()) {
    return start(all_ops<Families>(), options, caller);
  }

  Worker(Worker&&) noexcept = default;
  Worker& operator=(Worker&&) noexcept = default;
  ~Worker() = default;

  /// "HOST:PORT", with the port that it got.
  [[nodiscard]] const std::string& address() const { return address_; }

  /// All zeros once it has stopped.
  [[nodiscard]] TFE_DETAIL_LINKED WorkerStats stats() const;

  /// One of its devices, on which this process can use the variables and queues that clients name.
  [[nodiscard]] TFE_DETAIL_LINKED Result<DeviceRef<Cpu>> device(
      int index = 0, Location caller = Location::current()) const;

  /// Hangs up on its clients, cancels their ops, waits for those and frees what it held.
  void stop() { running_.reset(); }

 private:
  Worker() = default;

  std::shared_ptr<detail::rpc::RunningWorker> running_;
  std::string address_;
};

}  // namespace remote
}  // namespace tfe

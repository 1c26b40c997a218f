#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "tfe/distributed/remote/options.hpp"
#include "tfe/runtime/context.hpp"

namespace tfe::remote {

/// Keeps workers' devices in a context, which finds them by names such as
/// "/job:worker/task:1/device:CPU:0". Any thread may use it, and it may outlive the context. A task
/// is named as in "/job:worker/task:1", or by one of its devices. Stop scopes end every wait.
class [[nodiscard]] Cluster {
 public:
  /// Connects to every task, each of which has `options.timeout` to come up; else nothing changes.
  /// It replaces the context's earlier cluster, whose calls and handles are then `Aborted`.
  template <DeviceType... Devices>
  static Result<Cluster> connect(Context<Devices...>& context, const ClusterSpec& spec,
                                 const ClusterOptions& options = {},
                                 Location caller = Location::current()) {
    return connect_devices(static_cast<detail::DeviceSet&>(context), spec, options, caller);
  }

  Cluster(Cluster&&) noexcept = default;
  /// Ends this one's connections, as the destructor does, and takes over the other's.
  Cluster& operator=(Cluster other) noexcept {
    std::swap(context_, other.context_);
    std::swap(term_, other.term_);
    return *this;
  }

  /// Disconnects, whatever the stop scopes say, and drops the outcome.
  TFE_DETAIL_LINKED ~Cluster();

  /// Adds, drops and replaces tasks, and reconnects to those that were lost. The others keep their
  /// tensors. If a task can't be reached, or one that is to go has an op's failure to report, that
  /// is returned and nothing changes.
  TFE_DETAIL_LINKED Status update(const ClusterSpec& spec, Location caller = Location::current());

  /// Connects again to a task that was lost, and does nothing to one that is alive. Its devices
  /// work again; handles from before are `Aborted`.
  TFE_DETAIL_LINKED Status reconnect(std::string_view task, Location caller = Location::current());

  /// Whether the task answers, however busy it is; else `Unavailable`.
  TFE_DETAIL_LINKED Status check_alive(std::string_view task,
                                       Location caller = Location::current()) const;

  /// Waits until every worker has run what was sent. It clears the failures that no call has
  /// returned yet, and returns one; a thread whose op failed still hears of that itself. A worker
  /// that is lost is `Unavailable` each time.
  TFE_DETAIL_LINKED Status wait(Location caller = Location::current()) const;

  /// The same for one task.
  TFE_DETAIL_LINKED Status wait(std::string_view task, Location caller = Location::current()) const;

  /// What the task holds once it has run what was sent.
  TFE_DETAIL_LINKED Result<WorkerStats> stats(std::string_view task,
                                              Location caller = Location::current()) const;

  /// `wait`, and then takes the devices out of the context, even if that failed. Workers free this
  /// client's tensors. A second call does nothing.
  TFE_DETAIL_LINKED Status disconnect(Location caller = Location::current());

 private:
  Cluster(std::shared_ptr<detail::ContextState> context, std::uint64_t term)
      : context_(std::move(context)), term_(term) {}

  TFE_DETAIL_LINKED static Result<Cluster> connect_devices(detail::DeviceSet& devices,
                                                           const ClusterSpec& spec,
                                                           const ClusterOptions& options,
                                                           Location caller);

  template <class Use>
  auto with_members(std::string_view function, Location caller, const Use& use) const;

  std::shared_ptr<detail::ContextState> context_;
  std::uint64_t term_;
};

}  // namespace tfe::remote

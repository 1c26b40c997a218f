#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/distributed/mpi/membership.hpp"
#include "tfe/distributed/mpi/question.hpp"

namespace tfe::mpi {
class Cluster;
}  // namespace tfe::mpi

namespace tfe::detail::mpi {
inline Result<std::shared_ptr<Group>> group_of(const tfe::mpi::Cluster& cluster);
}  // namespace tfe::detail::mpi

namespace tfe::mpi {

/// The options of `Cluster::start` and `Cluster::adopt`.
struct ClusterOptions {
  /// The longest that any one wait for another rank may last.
  std::chrono::duration<double> timeout = std::chrono::minutes(5);
};

/// This process's place among some MPI processes, its ranks. Every rank makes and destroys its
/// clusters in the same order; destruction waits for the other ranks, up to the timeout. Any thread
/// may use one. Its first failed op, or `abort`, fails all later ops on every rank.
class Cluster {
 public:
  /// All the processes that mpirun started, or just this one without mpirun. It starts MPI unless
  /// the program has, and MPI then ends for good with the last cluster.
  static Result<Cluster> start(const ClusterOptions& options = {},
                               Location caller = Location::current()) {
    return detail::attributed(join(MPI_COMM_WORLD, options, true), "Cluster::start", caller);
  }

  /// The ranks of the application's own communicator. The cluster works on a duplicate, so their
  /// messages never mix, and `communicator` stays the application's to use and free.
  static Result<Cluster> adopt(MPI_Comm communicator, const ClusterOptions& options = {},
                               Location caller = Location::current()) {
    return detail::attributed(join(communicator, options, false), "Cluster::adopt", caller);
  }

  /// This process's number, from 0.
  [[nodiscard]] int rank() const { return rank_; }
  /// The number of ranks.
  [[nodiscard]] int size() const { return size_; }

  /// Replaces `ClusterOptions::timeout` for this rank's later waits.
  Status set_timeout(std::chrono::duration<double> timeout,
                     Location caller = Location::current()) const {
    return with_group("Cluster::set_timeout", caller, [&](Group& group) -> Status {
      TFE_TRY(detail::mpi::check_timeout(timeout));
      group.timeout = timeout;
      return {};
    });
  }

  /// Fails the running and later ops of every rank with `reason`, unless the cluster has failed
  /// already. Call it when an error of this rank's own makes it skip a collective.
  void abort(const Error& reason) const {
    if (membership_) membership_->group()->fail_with(reason);
  }

  /// The failure that its ops now give, if this rank has heard of one.
  [[nodiscard]] Status status(Location caller = Location::current()) const {
    return with_group("Cluster::status", caller, [](Group& group) -> Status {
      TFE_TRY(group.poll());
      return group.check_health();
    });
  }

  /// Gives a key its value in the store that the ranks share. A key that has one is
  /// `AlreadyExists`. The store and named barriers act at once, even under an executor or a trace;
  /// they neither fail the cluster nor mind that it has failed.
  Status set(std::string_view key, std::string_view value,
             Location caller = Location::current()) const {
    TFE_TRY(ask("Cluster::set", caller, Kind::Set, key, value));
    return {};
  }

  /// A key's value, once some rank has set it, or else `DeadlineExceeded`.
  [[nodiscard]] Result<std::string> get(std::string_view key, std::chrono::duration<double> timeout,
                                        Location caller = Location::current()) const {
    return ask("Cluster::get", caller, Kind::Get, key, {}, timeout);
  }

  /// Removes a key and all below it: "a" takes "a/b" with it, but not "ab".
  Status erase(std::string_view key, Location caller = Location::current()) const {
    TFE_TRY(ask("Cluster::erase", caller, Kind::Erase, key));
    return {};
  }

  /// Waits until every rank is at the barrier of this name, which can then be used again. After
  /// `timeout` this rank leaves it, with a `DeadlineExceeded` that names an absent one.
  Status meet(std::string_view name, std::chrono::duration<double> timeout,
              Location caller = Location::current()) const {
    TFE_TRY(ask("Cluster::meet", caller, Kind::Meet, name, {}, timeout));
    return {};
  }

 private:
  using Group = detail::mpi::Group;
  using Kind = detail::mpi::Message::Kind;
  friend Result<std::shared_ptr<Group>> detail::mpi::group_of(const Cluster& cluster);

  explicit Cluster(std::unique_ptr<detail::mpi::Membership> membership)
      : membership_(std::move(membership)),
        rank_(membership_->group()->rank),
        size_(membership_->group()->size) {}

  static Result<Cluster> join(MPI_Comm parent, const ClusterOptions& options, bool may_start_mpi) {
    return Cluster(TFE_TRY(detail::mpi::Membership::join(parent, options.timeout, may_start_mpi)));
  }

  /// Runs `act` under the library's lock.
  template <class Act>
  Status with_group(std::string_view name, Location caller, const Act& act) const {
    const auto group = TFE_TRY(detail::attributed(detail::mpi::group_of(*this), name, caller));
    const auto held = detail::mpi::Library::lock();
    return detail::attributed(act(*group), name, caller);
  }

  Result<std::string> ask(std::string_view name, Location caller, Kind kind, std::string_view key,
                          std::string_view value = {},
                          std::optional<detail::TimeoutSeconds> timeout = {}) const {
    const auto group = TFE_TRY(detail::attributed(detail::mpi::group_of(*this), name, caller));
    return detail::attributed(detail::mpi::ask(*group, kind, key, value, timeout), name, caller);
  }

  std::unique_ptr<detail::mpi::Membership> membership_;
  int rank_;
  int size_;
};

}  // namespace tfe::mpi

namespace tfe::detail::mpi {

inline Result<std::shared_ptr<Group>> group_of(const tfe::mpi::Cluster& cluster) {
  if (!cluster.membership_) return fail(Code::FailedPrecondition, "the cluster was moved from");
  return cluster.membership_->group();
}

}  // namespace tfe::detail::mpi

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/distributed/remote/client/device.hpp"
#include "tfe/distributed/remote/client/dialler.hpp"
#include "tfe/runtime/device_set.hpp"

namespace tfe::detail::rpc {

/// The workers of one context. Each `connect` begins a term, and the calls of earlier terms are
/// refused. Any thread may use it.
class Membership final : public Extension {
 public:
  static constexpr std::string_view key = "remote workers";

  /// Returns the new term.
  Result<std::uint64_t> connect(DeviceSet& devices, const remote::ClusterSpec& spec,
                                const remote::ClusterOptions& options) {
    Dialler dialler = TFE_TRY(Dialler::make(options));
    const Roster roster = TFE_TRY(dialler.read(spec));
    const std::lock_guard changing(change_mutex_);
    if (closing_.stop_requested()) return Failure(context_ended(Code::FailedPrecondition));
    devices_ = &devices;
    TFE_TRY(change_to(roster, dialler, Keep::Nothing));
    const std::lock_guard lock(mutex_);
    dialler_ = std::move(dialler);
    return ++term_;
  }

  Status update(std::uint64_t term, const remote::ClusterSpec& spec) {
    const std::lock_guard changing(change_mutex_);
    const Dialler dialler = TFE_TRY(dialler_in(term));
    return change_to(TFE_TRY(dialler.read(spec)), dialler, Keep::Survivors);
  }

  Status reconnect(std::uint64_t term, std::string_view name) {
    const std::lock_guard changing(change_mutex_);
    const std::shared_ptr<Connection> current = TFE_TRY(connection_to(term, name));
    const TaskId task = TFE_TRY(parse_task(name));
    const StopScope until_closing(closing_.get_token());
    const StopSignal stop = StopSignal::current();
    if (current->ping(stop)) return {};
    if (stop.requested()) return cancelled();
    const Address& address = roster_.find(task)->second;
    const auto fresh = TFE_TRY(TFE_TRY(dialler_in(term)).dial(task, address, stop));
    TFE_TRY(add_devices(task, fresh->welcome().devices));
    seat(task, fresh);
    return {};
  }

  /// Ends the term, whatever it returns.
  Status disconnect(std::uint64_t term) {
    const std::lock_guard changing(change_mutex_);
    if (!dialler_in(term)) return {};
    return leave();
  }

  [[nodiscard]] Result<std::shared_ptr<Connection>> connection_to(std::uint64_t term,
                                                                  std::string_view name) const {
    const TaskId task = TFE_TRY(parse_task(name));
    const std::lock_guard lock(mutex_);
    TFE_TRY(check_term(term));
    const auto found = members_.find(task);
    if (found != members_.end()) {
      if (auto connection = found->second.task->connection()) return connection;
    }
    return invalid_argument("the cluster has no {}", name_of_task(task));
  }

  Status drain_in(std::uint64_t term) {
    TFE_TRY(dialler_in(term));
    return drain();
  }

  Status drain() override {
    Status chosen;
    for (const auto& connection : connections()) {
      keep_cause(chosen, connection->drain(StopSignal::current()));
    }
    return chosen;
  }

  // Ending the connections wakes the executors that wait on them.
  void interrupt() override { close(); }

  void close() override {
    closing_.request_stop();
    const std::lock_guard changing(change_mutex_);
    const Uninterruptible until_sent;
    static_cast<void>(leave());
  }

 private:
  enum class Keep : std::uint8_t { Nothing, Survivors };

  struct Member {
    std::shared_ptr<Task> task = std::make_shared<Task>();
    /// A context never loses a device, so those of a task that has left wait for its return.
    int devices = 0;
  };

  [[nodiscard]] Status check_term(std::uint64_t term) const {
    if (term == term_ && dialler_) return {};
    return fail(Code::Aborted,
                "the cluster was disconnected or replaced, or its context has ended");
  }

  [[nodiscard]] Result<Dialler> dialler_in(std::uint64_t term) const {
    const std::lock_guard lock(mutex_);
    TFE_TRY(check_term(term));
    return *dialler_;  // NOLINT(bugprone-unchecked-optional-access)
  }

  [[nodiscard]] std::vector<std::shared_ptr<Connection>> connections() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Connection>> all;
    for (const auto& [id, member] : members_) {
      if (auto connection = member.task->connection()) all.push_back(std::move(connection));
    }
    return all;
  }

  Member& member(const TaskId& task) {
    const std::lock_guard lock(mutex_);
    return members_[task];
  }

  /// Nothing changes unless all of it does.
  Status change_to(const Roster& roster, const Dialler& dialler, Keep keep) {
    const StopScope until_closing(closing_.get_token());
    const StopSignal stop = StopSignal::current();
    // Null for a task that leaves.
    std::map<TaskId, std::shared_ptr<Connection>> changes;
    for (const auto& [task, address] : roster_) {
      if (!roster.contains(task)) changes[task] = nullptr;
    }
    for (const auto& [task, address] : roster) {
      const auto before = roster_.find(task);
      const bool stays = keep == Keep::Survivors && before != roster_.end() &&
                         before->second.to_string() == address.to_string() &&
                         member(task).task->connection()->ping(stop);
      if (stays) continue;
      changes[task] = TFE_TRY(dialler.dial(task, address, stop));
      TFE_TRY(add_devices(task, changes[task]->welcome().devices));
    }
    for (const auto& [task, fresh] : changes) {
      const std::shared_ptr<Connection> old = member(task).task->connection();
      if (!old) continue;
      // A worker that is gone may be dropped.
      if (Status drained = old->drain(stop); !drained && old->health()) return drained;
    }
    for (const auto& [task, fresh] : changes) seat(task, fresh);
    roster_ = roster;
    return {};
  }

  /// They stay hidden until their task has a connection.
  Status add_devices(const TaskId& task, int count) {
    DeviceState* const local = devices_->find(Cpu::name, 0).value_or(nullptr);
    for (Member& known = member(task); known.devices < count; ++known.devices) {
      TFE_TRY(devices_->add(AnchorPtr(new RemoteDevice(
          devices_->shared(), fmt::format("{}/device:CPU:{}", name_of_task(task), known.devices),
          known.devices, known.task, local))));
    }
    return {};
  }

  void seat(const TaskId& task, const std::shared_ptr<Connection>& fresh) {
    if (const auto old = member(task).task->replace(fresh)) {
      old->close({Code::Aborted, "this client has disconnected from it"});
    }
  }

  Status leave() {
    const Status drained = drain();
    for (const auto& [task, address] : std::exchange(roster_, {})) seat(task, nullptr);
    const std::lock_guard lock(mutex_);
    dialler_.reset();
    return drained;
  }

  std::stop_source closing_;
  /// Held for the whole of a change. It guards `devices_`, which is valid until `close`, `roster_`
  /// and each `Member::devices`.
  std::mutex change_mutex_;
  DeviceSet* devices_ = nullptr;
  Roster roster_;

  mutable std::mutex mutex_;
  std::map<TaskId, Member> members_;
  std::uint64_t term_ = 0;
  /// Empty between terms.
  std::optional<Dialler> dialler_;
};

}  // namespace tfe::detail::rpc

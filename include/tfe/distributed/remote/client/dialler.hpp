#pragma once

// From a cluster's description to connections with its workers.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "tfe/distributed/remote/client/connection.hpp"
#include "tfe/runtime/device_name.hpp"

namespace tfe::detail::rpc {

/// A job, and a task's index in it.
using TaskId = std::pair<std::string, int>;
using Roster = std::map<TaskId, Address>;

inline std::string name_of_task(const TaskId& task) {
  return fmt::format("/job:{}/replica:0/task:{}", task.first, task.second);
}

/// From a task's name, or that of one of its devices.
inline Result<TaskId> parse_task(std::string_view text) {
  const DeviceName name = TFE_TRY(DeviceName::parse(text));
  if (name.job && name.task && name.replica.value_or(0) == 0) return TaskId(*name.job, *name.task);
  return invalid_argument("a task is named as in /job:worker/task:0, got \"{}\"", text);
}

class Dialler {
 public:
  static Result<Dialler> make(const remote::ClusterOptions& options) {
    TFE_TRY(check_timeout("timeout", options.timeout));
    if (!(options.wait_limit.count() > 0)) {
      return invalid_argument("wait_limit must be positive, got {} s", options.wait_limit.count());
    }
    return Dialler(options, TFE_TRY(Credentials::load(options.security)));
  }

  /// Checks every name and address, before any is tried.
  [[nodiscard]] Result<Roster> read(const remote::ClusterSpec& spec) const {
    Roster roster;
    std::set<std::string> taken;
    for (const auto& [job, addresses] : spec) {
      if (job == "localhost" ||
          DeviceName::parse("/job:" + job).value_or(DeviceName()).job != job) {
        return invalid_argument(
            "a job's name is a letter and then letters, digits or _, and not localhost, got \"{}\"",
            job);
      }
      for (std::size_t i = 0; i < addresses.size(); ++i) {
        if (addresses[i].empty()) continue;
        const Address address = TFE_TRY(Address::parse(addresses[i]));
        TFE_TRY(credentials_.may_connect_to(address));
        if (!taken.insert(addresses[i]).second) {
          return invalid_argument("each task needs its own address, got {} twice", addresses[i]);
        }
        roster.emplace(TaskId(job, static_cast<int>(i)), address);
      }
    }
    return roster;
  }

  /// Tries until the timeout, since a cluster's processes start in any order.
  [[nodiscard]] Result<std::shared_ptr<Connection>> dial(const TaskId& task, const Address& address,
                                                         const StopSignal& stop) const {
    const SteadyTime deadline = steady_time_after(timeout_);
    const std::string peer = fmt::format("{} at {}", name_of_task(task), address.to_string());
    for (auto pause = std::chrono::milliseconds(5);; pause = std::min(2 * pause, longest_pause)) {
      auto connection = std::make_shared<Connection>(
          peer, std::make_shared<ClientLink>(address, credentials_, timeout_), wait_limit_);
      const Status opened = connection->open(stop, deadline);
      if (opened) return connection;
      // The last try needs the time to learn why it fails.
      if (opened.error().code() != Code::Unavailable || steady_time_after(2 * pause) >= deadline) {
        return Failure(opened.error());
      }
      std::this_thread::sleep_for(pause);
    }
  }

 private:
  static constexpr std::chrono::milliseconds longest_pause{100};

  Dialler(const remote::ClusterOptions& options, Credentials credentials)
      : timeout_(options.timeout),
        wait_limit_(options.wait_limit),
        credentials_(std::move(credentials)) {}

  TimeoutSeconds timeout_;
  TimeoutSeconds wait_limit_;
  Credentials credentials_;
};

}  // namespace tfe::detail::rpc

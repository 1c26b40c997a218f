#pragma once

// The steps of one context, each with its rendezvous.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "tfe/core/system/process.hpp"
#include "tfe/runtime/blocking_queue.hpp"
#include "tfe/runtime/caches.hpp"
#include "tfe/runtime/resource_table.hpp"

namespace tfe::detail {

inline constexpr std::int64_t global_step = -1;

/// The steps of a worker, as its client sees them. The members are those of `StepTable`.
class StepKeeper {
 public:
  virtual Result<std::int64_t> begin(std::optional<std::int64_t> wanted) = 0;
  virtual void end(std::int64_t id) = 0;
  virtual void abort(std::int64_t id, const Error& reason) = 0;
  virtual Result<std::size_t> live() = 0;

 protected:
  ~StepKeeper() = default;
};

/// A rendezvous lives while its step is open, a tensor is unclaimed or a receiver waits.
class StepTable final : public LiveSteps {
 public:
  static StepTable& of(const DeviceState& device) {
    return device.context()->extensions.get<StepTable>();
  }

  /// Opens the step with this id, or one with a fresh id.
  Result<std::int64_t> begin(std::optional<std::int64_t> wanted) {
    if (wanted && (*wanted == global_step || *wanted >= first_fresh_id)) {
      return invalid_argument("step id {} is reserved: -1 is global, and those from 2^62 are tfe's",
                              *wanted);
    }
    const std::lock_guard lock(mutex_);
    if (closed_) return Failure(context_ended(Code::FailedPrecondition));
    const std::int64_t id = wanted ? *wanted : next_fresh_id_++;
    ++steps_[id].openers;
    ++open_;
    return id;
  }

  /// Draws fresh ids from a random place, so that those of another process aren't mistaken for
  /// them.
  void scatter_fresh_ids() {
    const std::lock_guard lock(mutex_);
    next_fresh_id_ = first_fresh_id + static_cast<std::int64_t>(fresh_seed() >> 3);
  }

  /// Undoes one `begin`.
  void end(std::int64_t id, ResourceTable& resources) {
    Steps::node_type ended;
    ResourceTable::Removed step_resources;
    {
      const std::lock_guard lock(mutex_);
      if (closed_) return;
      if (--steps_[id].openers == 0) ended = steps_.extract(id);
      if (--open_ == 0) step_resources = resources.clean(step_container, nullptr);
    }
    if (ended) abort_all(ended.mapped().channels, step_ended(id));
  }

  /// Fails an open step's pending and later calls. The first reason stays.
  void abort(std::int64_t id, const Error& reason) {
    Channels channels;
    {
      const std::lock_guard lock(mutex_);
      const auto step = steps_.find(id);
      if (step == steps_.end() || !step->second.health) return;
      step->second.health = Failure(reason);
      channels.swap(step->second.channels);
    }
    abort_all(channels, reason);
  }

  /// Calls `use` on the queue of one key in one step.
  template <class Use>
  Status with_channel(std::int64_t id, const std::string& name, const Use& use) {
    std::shared_ptr<Channel> channel = TFE_TRY(enter(id, name));
    const Visit visit{this, id, &name, std::move(channel)};
    return use(visit.channel->queue);
  }

  [[nodiscard]] std::size_t live() override {
    const std::lock_guard lock(mutex_);
    return steps_.size() - steps_.count(global_step);
  }

  /// The number of receivers that wait in one step.
  [[nodiscard]] std::size_t receivers(std::int64_t id) {
    const std::lock_guard lock(mutex_);
    const auto step = steps_.find(id);
    if (step == steps_.end()) return 0;
    std::size_t count = 0;
    for (const auto& [name, channel] : step->second.channels) {
      count += channel->queue.snapshot().consumers;
    }
    return count;
  }

  void close() override {
    Steps steps;
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
      steps.swap(steps_);
    }
    for (const auto& [id, step] : steps) {
      abort_all(step.channels, context_ended(Code::Cancelled));
    }
  }

 private:
  /// Fresh ids are never reused, so one that isn't open is known to have ended.
  static constexpr std::int64_t first_fresh_id = std::int64_t{1} << 62;

  struct Channel {
    BlockingQueue queue{-1};
    std::size_t visitors = 0;
  };
  using Channels = std::map<std::string, std::shared_ptr<Channel>>;

  struct StepState {
    Channels channels;
    std::size_t openers = 0;
    Status health;
  };
  using Steps = std::map<std::int64_t, StepState>;

  struct Visit {
    StepTable* table;
    std::int64_t id;
    const std::string* name;
    std::shared_ptr<Channel> channel;
    ~Visit() { table->leave(*this); }
  };

  static Error step_ended(std::int64_t id) {
    return {Code::Aborted, fmt::format("step {} has ended", id)};
  }

  static void abort_all(const Channels& channels, const Error& reason) {
    for (const auto& [name, channel] : channels) channel->queue.abort(reason);
  }

  Result<std::shared_ptr<Channel>> enter(std::int64_t id, const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (closed_) return Failure(context_ended(Code::Cancelled));
    if (id >= first_fresh_id && !steps_.contains(id)) return Failure(step_ended(id));
    StepState& step = steps_[id];
    TFE_TRY(step.health);
    std::shared_ptr<Channel>& channel = step.channels[name];
    if (!channel) channel = std::make_shared<Channel>();
    ++channel->visitors;
    return channel;
  }

  void leave(const Visit& visit) {
    const std::lock_guard lock(mutex_);
    if (--visit.channel->visitors > 0 || visit.channel->queue.snapshot().elements > 0) return;
    const auto step = steps_.find(visit.id);
    if (step == steps_.end()) return;
    Channels& channels = step->second.channels;
    // The step may have ended and begun again meanwhile.
    const auto listed = channels.find(*visit.name);
    if (listed != channels.end() && listed->second == visit.channel) channels.erase(listed);
    if (channels.empty() && step->second.openers == 0) steps_.erase(step);
  }

  std::mutex mutex_;
  Steps steps_;
  std::size_t open_ = 0;
  std::int64_t next_fresh_id_ = first_fresh_id;
  bool closed_ = false;
};

}  // namespace tfe::detail

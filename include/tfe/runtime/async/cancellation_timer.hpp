#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "tfe/core/system/process.hpp"
#include "tfe/runtime/async/cancellation_state.hpp"
#include "tfe/runtime/async/deadline.hpp"

namespace tfe::detail {

/// Cancels a manager at a deadline, from a thread that starts with the first one.
class CancellationTimer {
 public:
  CancellationTimer() = default;
  CancellationTimer(const CancellationTimer&) = delete;
  CancellationTimer& operator=(const CancellationTimer&) = delete;

  ~CancellationTimer() {
    if (!alarm_ || alarm_->generation != fork_generation()) return;
    alarm_->change([&] { alarm_->dismissed = true; });
    if (is_this_thread(thread_)) {
      detach_thread(thread_);
    } else {
      join_thread(thread_);
    }
  }

  /// The earliest deadline counts. Any thread may call it.
  Status set(SteadyTime deadline, const std::shared_ptr<CancellationState>& target) {
    const std::lock_guard lock(mutex_);
    if (alarm_ && alarm_->generation == fork_generation()) {
      alarm_->change([&] { alarm_->deadline = std::min(alarm_->deadline, deadline); });
      return {};
    }
    const auto alarm = std::make_shared<Alarm>();
    alarm->deadline = alarm_ ? std::min(alarm_->deadline, deadline) : deadline;
    alarm->target = target;
    alarm->for_thread = alarm;
    const std::optional<NativeThread> thread = start_thread(&run, alarm.get());
    if (!thread) {
      alarm->for_thread.reset();
      return fail(Code::ResourceExhausted, "the system refused a thread for the deadline");
    }
    thread_ = *thread;
    alarm_ = alarm;
    return {};
  }

 private:
  struct Alarm {
    template <class Change>
    void change(const Change& apply) {
      const std::lock_guard lock(mutex);
      apply();
      changed.notify_one();
    }

    /// False if it was dismissed first.
    bool await_deadline() {
      std::unique_lock lock(mutex);
      while (!dismissed && std::chrono::steady_clock::now() < deadline) {
        changed.wait_until(lock, SteadyTime(deadline));
      }
      return !dismissed;
    }

    std::uint32_t generation = fork_generation();
    std::mutex mutex;
    std::condition_variable changed;
    SteadyTime deadline;
    bool dismissed = false;
    std::shared_ptr<CancellationState> target;
    // The thread shares the alarm, which a forked child therefore never destroys.
    std::shared_ptr<Alarm> for_thread;
  };

  static void* run(void* argument) {
    const std::shared_ptr<Alarm> alarm = std::move(static_cast<Alarm*>(argument)->for_thread);
    if (alarm->await_deadline()) alarm->target->cancel(Code::DeadlineExceeded);
    return nullptr;
  }

  std::mutex mutex_;
  std::shared_ptr<Alarm> alarm_;
  NativeThread thread_{};
};

}  // namespace tfe::detail

#pragma once

// An executor numbers its ops from 1 and ends them in order, so every wait, for a handle, a
// variable, room in the queue or the whole queue, is a wait for one counter.

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "tfe/core/system/process.hpp"
#include "tfe/runtime/async/deadline.hpp"
#include "tfe/runtime/on_stop.hpp"

namespace tfe::detail {

/// Polls for some tens of microseconds, about what sleeping and being woken would cost. Polls are
/// far apart, since each takes a cache line from the thread that is awaited.
template <class Condition>
bool spin_briefly_until(const Condition& holds) {
  for (int poll = 1; poll <= 64; ++poll) {
    if (holds()) return true;
    for (int turn = 0; turn < 32; ++turn) relax_cpu();
    // Lets the other thread run when both share a core.
    if (poll % 8 == 0) yield_thread();
  }
  return holds();
}

class Timeline;

/// The timeline whose ops this thread runs.
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local const Timeline* served_timeline = nullptr;

/// How far one executor has come. Any thread may wait on it, also after the executor has ended.
class Timeline {
 public:
  /// False in a forked child, where no thread will advance it.
  [[nodiscard]] bool survives() const { return generation_ == fork_generation(); }

  [[nodiscard]] std::uint64_t finished() const { return finished_.load(); }

  void finish(std::uint64_t number) {
    // A sleeper states its wish and then reads the count, so one of the two sees the other.
    finished_.store(number);
    if (soonest_wanted_.load() <= number) wake_sleepers();
  }

  /// The last op that is known to fail or be dropped, though it may not have ended yet.
  [[nodiscard]] std::uint64_t doomed() const { return doomed_.load(); }

  void doom(std::uint64_t number) {
    const std::lock_guard lock(mutex_);
    doomed_.store(std::max(doomed_.load(), number));
  }

  /// Waits until op `number` has ended, well or not.
  Status await(std::uint64_t number, const StopSignal& stop,
               SteadyTime deadline = SteadyTime::max()) {
    if (finished() >= number) return {};
    if (!survives()) {
      return fail(Code::Aborted, "the process forked while ops were queued; wait for them first");
    }
    if (served_timeline == this) {
      return fail(Code::FailedPrecondition,
                  "an op can't wait for itself or for a later op of its executor");
    }
    if (spin_briefly_until([&] { return finished() >= number; })) return {};
    return sleep(number, stop, deadline);
  }

 private:
  [[gnu::noinline]] void wake_sleepers() {
    const std::lock_guard lock(mutex_);
    soonest_wanted_.store(UINT64_MAX);
    advanced_.notify_all();
  }

  [[gnu::noinline]] Status sleep(std::uint64_t number, const StopSignal& stop,
                                 SteadyTime deadline) {
    const OnStop on_stop(stop, [this] { wake_sleepers(); });
    std::unique_lock lock(mutex_);
    for (bool late = false;;) {
      soonest_wanted_.store(std::min(soonest_wanted_.load(), number));
      if (finished() >= number) return {};
      if (stop.requested()) return cancelled();
      if (late) {
        return fail(Code::DeadlineExceeded, "the deadline passed with {} op(s) unfinished",
                    number - finished());
      }
      if (deadline == SteadyTime::max()) {
        advanced_.wait(lock);
      } else {
        late = advanced_.wait_until(lock, deadline) == std::cv_status::timeout;
      }
    }
  }

  std::uint32_t generation_ = fork_generation();
  alignas(64) std::atomic<std::uint64_t> finished_ = 0;
  std::atomic<std::uint64_t> soonest_wanted_ = UINT64_MAX;
  std::atomic<std::uint64_t> doomed_ = 0;
  std::mutex mutex_;
  std::condition_variable advanced_;
};

/// One op's place on a timeline.
struct QueueTicket {
  [[nodiscard]] bool is_finished() const { return timeline->finished() >= number; }

  /// Waits until the op has ended, unless this thread's stop scopes fire.
  [[nodiscard]] Status await() const { return timeline->await(number, StopSignal::current()); }

  std::shared_ptr<Timeline> timeline;
  std::uint64_t number = 0;
};

}  // namespace tfe::detail

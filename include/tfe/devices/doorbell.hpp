#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "tfe/core/system/process.hpp"

namespace tfe::detail {

/// Lets threads wait for a condition on sequentially consistent atomics. Whoever changes those
/// calls `ring` afterwards.
class Doorbell {
 public:
  template <class Ready>
  void wait(const Ready& ready) {
    if (ready() || poll(ready)) return;
    std::unique_lock lock(mutex_);
    sleepers_.fetch_add(1);
    wake_.wait(lock, ready);
    sleepers_.fetch_sub(1);
  }

  void ring() {
    if (sleepers_.load() != 0) ring_surely();
  }

  /// For a condition on anything else, such as a stop token.
  void ring_surely() {
    // A sleeper holds the lock from its last look at the condition until it is asleep.
    std::unique_lock(mutex_).unlock();
    wake_.notify_all();
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Longer than the gaps between small ops, in which sleeping would cost more than the op.
  static constexpr std::chrono::microseconds patience{50};
  /// A yield that takes this long gave the core to a thread that didn't soon give it back.
  static constexpr std::chrono::microseconds lost_turn{500};
  static constexpr std::chrono::milliseconds longest_rest{100};

  // It yields and doesn't spin, since a caller and its components may outnumber the cores. On a
  // busy machine a yield costs a whole time slice, where a sleeper would be woken at once, so
  // polling then rests for many times what was lost.
  template <class Ready>
  bool poll(const Ready& ready) {
    const Clock::time_point start = Clock::now();
    if (start < resting_until_.load(std::memory_order_relaxed)) return false;
    for (Clock::time_point before = start; before - start < patience;) {
      yield_thread();
      const Clock::time_point after = Clock::now();
      if (after - before > lost_turn) {
        const auto rest = std::min<Clock::duration>(32 * (after - before), longest_rest);
        resting_until_.store(after + rest, std::memory_order_relaxed);
      }
      if (ready()) return true;
      before = after;
    }
    return false;
  }

  std::atomic<int> sleepers_ = 0;
  std::atomic<Clock::time_point> resting_until_{};
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace tfe::detail

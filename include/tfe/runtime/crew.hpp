#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "tfe/core/config.hpp"
#include "tfe/core/system/process.hpp"
#include "tfe/runtime/job.hpp"

namespace tfe::detail {

/// The helper threads of one process. They serve one job at a time.
class Crew {
 public:
  Crew(int helpers, Crew* abandoned) : helpers_(helpers), abandoned_(abandoned) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  [[nodiscard]] bool survives() const { return generation_ == fork_generation(); }

  /// Does `job` on the caller, with the helpers unless they are busy or dismissed.
  void run(Job& job) {
    if (claimed_.exchange(true, std::memory_order_acquire)) {
      job.work();
      return;
    }
    if (!started_) start();
    share(job);
  }

  /// Does `job` once on the caller, and once on each helper unless they are busy or dismissed.
  TFE_DETAIL_COLD void run_on_each(Job& job) {
    if (claimed_.exchange(true, std::memory_order_acquire)) {
      job.work();
      return;
    }
    RollCall roll_call(job, threads_.size() + 1);
    share(roll_call);
  }

  /// Waits for the current job and ends the threads. Call it once.
  TFE_DETAIL_COLD void dismiss() {
    while (claimed_.exchange(true, std::memory_order_acquire)) yield_thread();
    dismissed_.store(true);
    announce();
    for (const NativeThread thread : threads_) join_thread(thread);
  }

 private:
  // Some hundreds of microseconds: longer than the gaps between the ops of a training step, in
  // which waking a sleeper would cost more than most kernels.
  static constexpr int turns_before_sleep = 1 << 13;

  /// Holds each thread until all have come, so that none takes another's turn.
  class RollCall final : public Job {
   public:
    RollCall(Job& job, std::size_t threads) : job_(&job), threads_(threads) {}

    void work() noexcept override {
      if (present_.fetch_add(1) >= threads_) return;
      job_->work();
      while (present_.load() < threads_) yield_thread();
    }

   private:
    Job* job_;
    std::size_t threads_;
    std::atomic<std::size_t> present_ = 0;
  };

  /// Does `job` with the helpers, and gives up the caller's claim on them.
  void share(Job& job) {
    job_.store(&job);
    announce();
    job.work();
    // A helper counts itself in before it reads the job, so none can reach it after this wait.
    job_.store(nullptr);
    for (int turn = 0; working_.load() != 0; ++turn) pause(turn);
    claimed_.store(false, std::memory_order_release);
  }

  static void pause(int turn) {
    // Yielding now and then lets the awaited thread run when both share a core.
    if (turn % 256 == 255) {
      yield_thread();
    } else {
      relax_cpu();
    }
  }

  TFE_DETAIL_COLD void start() {
    started_ = true;
    const auto entry = [](void* crew) -> void* {
      static_cast<Crew*>(crew)->serve();
      return nullptr;
    };
    for (int i = 0; i < helpers_; ++i) {
      const std::optional<NativeThread> thread = start_thread(entry, this);
      if (!thread) break;
      threads_.push_back(*thread);
    }
  }

  void announce() {
    announcements_.fetch_add(1);
    if (sleepers_.load() == 0) return;
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void await_news(std::uint64_t seen) {
    for (int turn = 0; turn < turns_before_sleep; ++turn) {
      if (announcements_.load() != seen) return;
      pause(turn);
    }
    std::unique_lock lock(mutex_);
    sleepers_.fetch_add(1);
    while (announcements_.load() == seen) wake_.wait(lock);
    sleepers_.fetch_sub(1);
  }

  void serve() {
    for (std::uint64_t seen = 0;;) {
      await_news(seen);
      seen = announcements_.load();
      if (dismissed_.load()) return;
      working_.fetch_add(1);
      if (Job* job = job_.load()) job->work();
      working_.fetch_sub(1);
    }
  }

  alignas(64) std::atomic<std::uint64_t> announcements_ = 0;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<bool> dismissed_ = false;
  alignas(64) std::atomic<int> working_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> claimed_ = false;
  bool started_ = false;
  int helpers_;
  std::uint32_t generation_ = fork_generation();
  [[maybe_unused]] Crew* abandoned_;  // A parent process's crew, whose locks can't be destroyed.
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<NativeThread> threads_;
};

}  // namespace tfe::detail

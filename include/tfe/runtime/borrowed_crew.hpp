#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "tfe/core/system/process.hpp"
#include "tfe/runtime/job.hpp"
#include "tfe/runtime/worker_pool.hpp"

namespace tfe::detail {

/// Lets tasks join a job until it is over, which they may outlive.
class JobInvitation {
 public:
  explicit JobInvitation(Job& job) : job_(&job) {}

  void accept() {
    std::unique_lock lock(mutex_);
    Job* const job = job_;
    if (job == nullptr) return;
    ++working_;
    lock.unlock();
    job->work();
    lock.lock();
    if (--working_ == 0) idle_.notify_one();
  }

  /// Waits for those who accepted.
  void withdraw() {
    std::unique_lock lock(mutex_);
    job_ = nullptr;
    while (working_ != 0) idle_.wait(lock);
  }

 private:
  std::mutex mutex_;
  std::condition_variable idle_;
  Job* job_;
  int working_ = 0;
};

/// Helpers that come from a user's pool.
class BorrowedCrew {
 public:
  BorrowedCrew(int helpers, std::shared_ptr<WorkerPool> pool)
      : helpers_(helpers), pool_(std::move(pool)) {}

  [[gnu::noinline]] void run(Job& job) {
    const auto invitation = std::make_shared<JobInvitation>(job);
    inviting_.fetch_add(1);
    if (!dismissed_.load() && survives()) invite(invitation);
    inviting_.fetch_sub(1);
    job.work();
    invitation->withdraw();
  }

  /// Lets go of the pool here, since the last tensor may end on a thread that the pool must join.
  TFE_DETAIL_COLD void dismiss() {
    dismissed_.store(true);
    if (!survives()) return;
    while (inviting_.load() != 0) yield_thread();
    pool_.reset();
  }

 private:
  // A forked child has none of the pool's threads, and may find its locks taken.
  [[nodiscard]] bool survives() const { return generation_ == fork_generation(); }

  void invite(const std::shared_ptr<JobInvitation>& invitation) noexcept {
    const auto schedule_all = [&] {
      for (int i = 0; i < helpers_; ++i) pool_->schedule([invitation] { invitation->accept(); });
    };
#if defined(__cpp_exceptions)
    try {
      schedule_all();
    } catch (...) {
      return;  // The caller does the work that no task takes.
    }
#else
    schedule_all();
#endif
  }

  int helpers_;
  std::shared_ptr<WorkerPool> pool_;
  std::uint32_t generation_ = fork_generation();
  std::atomic<int> inviting_ = 0;
  std::atomic<bool> dismissed_ = false;
};

}  // namespace tfe::detail

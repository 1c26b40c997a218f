#pragma once

#include <atomic>
#include <memory>

#include "tfe/core/config.hpp"
#include "tfe/runtime/job.hpp"
#include "tfe/runtime/worker_pool.hpp"

namespace tfe::detail {

class BorrowedCrew;
class Crew;

/// Up to `threads` threads, the caller included. They start on first use, and anew after `fork`,
/// unless they are borrowed from a user's pool.
class ThreadPool {
 public:
  TFE_DETAIL_LINKED explicit ThreadPool(int threads, std::shared_ptr<WorkerPool> lender = nullptr);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  TFE_DETAIL_LINKED ~ThreadPool();

  [[nodiscard]] int threads() const { return threads_; }

  TFE_DETAIL_LINKED void run(Job& job);

  /// Does `job` once on the caller, and once on each idle thread that this pool has started.
  TFE_DETAIL_LINKED void run_on_each(Job& job);

  /// Ends the threads. Later jobs run on their callers.
  TFE_DETAIL_LINKED void close();

 private:
  TFE_DETAIL_LINKED Crew& crew();

  int threads_;
  std::atomic<bool> closed_ = false;
  std::atomic<Crew*> crew_;
  std::unique_ptr<BorrowedCrew> borrowed_;
};

}  // namespace tfe::detail

#if !defined(TFE_PRECOMPILED)
#include "tfe/runtime/thread_pool.ipp"
#endif

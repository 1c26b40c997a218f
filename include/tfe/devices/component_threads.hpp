#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "tfe/devices/doorbell.hpp"
#include "tfe/devices/parallel_job.hpp"

namespace tfe::detail {

class ComponentThreads;

/// The threads that this one is among, if any.
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local const ComponentThreads*
    own_component_threads = nullptr;

/// A thread for each component of a parallel device. They start on first use and serve one job at
/// a time, so every component sees the same order. After `close`, and in a forked child, a job's
/// components run in turn on its caller. Any thread may use it.
class ComponentThreads {
 public:
  explicit ComponentThreads(std::size_t count) : count_(count) {}
  ComponentThreads(const ComponentThreads&) = delete;
  ComponentThreads& operator=(const ComponentThreads&) = delete;

  /// False in a forked child, where its locks may be neither used nor destroyed.
  [[nodiscard]] bool survives() const { return generation_ == fork_generation(); }

  /// Starts `job`, as soon as the one before it has ended.
  Status start(const std::shared_ptr<ParallelJob>& job, const StopSignal& stop) {
    if (own_component_threads == this) return reentered();
    while (survives()) {
      std::unique_lock lock(mutex_);
      if (closed_) break;
      if (!job_) {
        if (threads_.size() < count_) TFE_TRY(start_threads());
        job_ = job;
        running_.store(count_);
        busy_.store(true);
        posted_.fetch_add(1);
        lock.unlock();
        work_.ring();
        return {};
      }
      lock.unlock();
      const OnStop wake(stop, [this] { progress_.ring_surely(); });
      progress_.wait([&] { return !busy_.load() || stop.requested(); });
      if (stop.requested()) return cancelled();
    }
    run_on_caller(*job);
    return {};
  }

  /// Waits for every component of a started job, and returns how it ended.
  Status join(const ParallelJob& job) {
    TFE_TRY(await(job, {}));
    return job.status();
  }

  /// Waits until a started job has ended, well or not, unless `stop` fires.
  Status await(const ParallelJob& job, const StopSignal& stop) {
    if (job.is_done()) return {};
    if (own_component_threads == this) return reentered();
    if (!survives()) return fail(Code::Aborted, "the op was running when the process forked");
    const OnStop wake(stop, [this] { progress_.ring_surely(); });
    progress_.wait([&] { return job.is_done() || stop.requested(); });
    return job.is_done() ? Status() : cancelled();
  }

  /// Cancels the running job, waits for it, and ends the threads.
  TFE_DETAIL_COLD void close() {
    if (!survives()) return;
    std::unique_lock lock(mutex_);
    if (std::exchange(closed_, true)) return;
    const std::shared_ptr<ParallelJob> last = job_;
    lock.unlock();
    if (last) last->cancel();
    progress_.wait([this] { return !busy_.load(); });
    dismissed_.store(true);
    work_.ring();
    for (const NativeThread thread : threads_) join_thread(thread);
  }

 private:
  TFE_DETAIL_COLD static Failure reentered() {
    return fail(Code::FailedPrecondition,
                "a component can't use its own parallel device, which is waiting for it");
  }

  TFE_DETAIL_COLD Status start_threads() {
    const auto entry = [](void* threads) -> void* {
      static_cast<ComponentThreads*>(threads)->serve();
      return nullptr;
    };
    threads_.reserve(count_);
    while (threads_.size() < count_) {
      const std::optional<NativeThread> thread = start_thread(entry, this);
      if (!thread) {
        return fail(Code::ResourceExhausted, "can't start a thread for component {} of {}",
                    threads_.size(), count_);
      }
      threads_.push_back(*thread);
    }
    return {};
  }

  TFE_DETAIL_COLD void run_on_caller(ParallelJob& job) const {
    const BelowInterceptors unseen;
    const Uninterruptible job_has_its_own_token;
    for (std::size_t component = 0; component < count_; ++component) job.run(component);
    job.mark_done();
  }

  void serve() {
    own_component_threads = this;
    const WithinOp unqueued;
    const std::size_t component = next_component_.fetch_add(1);
    for (std::uint64_t served = 0;; ++served) {
      work_.wait([&] { return posted_.load() != served || dismissed_.load(); });
      if (dismissed_.load()) return;
      // `job_` doesn't change until every component has counted itself out.
      job_->run(component);
      if (running_.fetch_sub(1) == 1) finish();
    }
  }

  void finish() {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<ParallelJob> job = std::move(job_);
    busy_.store(false);
    lock.unlock();
    job->mark_done();
    progress_.ring();
  }

  std::size_t count_;
  std::uint32_t generation_ = fork_generation();
  std::atomic<std::size_t> next_component_ = 0;

  std::mutex mutex_;
  std::vector<NativeThread> threads_;
  bool closed_ = false;
  std::shared_ptr<ParallelJob> job_;
  std::atomic<bool> busy_ = false;
  std::atomic<std::size_t> running_ = 0;
  std::atomic<std::uint64_t> posted_ = 0;
  std::atomic<bool> dismissed_ = false;
  Doorbell work_;
  Doorbell progress_;
};

}  // namespace tfe::detail

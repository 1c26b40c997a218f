#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>
#include <mutex>
#include <type_traits>

#include "tfe/core/memory_account.hpp"
#include "tfe/core/result.hpp"
#include "tfe/runtime/scheduler.hpp"
#include "tfe/runtime/stop_scope.hpp"
#include "tfe/runtime/thread_pool.hpp"

namespace tfe::detail {

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t divisor) {
  return count / divisor + (count % divisor != 0 ? 1 : 0);
}

/// Elements in a chunk of work that is bound by memory: tens of microseconds.
inline constexpr std::int64_t light_grain = 1 << 15;

/// Whether an elementwise op of `count` elements is one call of its loop, on the caller.
constexpr bool is_small_op(std::int64_t count) { return count > 0 && count <= light_grain; }

/// A range cut into chunks, which threads claim in rising order.
class ChunkedJob final : public Job {
 public:
  using Body = Status (*)(const void* closure, std::int64_t begin, std::int64_t end);

  ChunkedJob(std::int64_t count, std::int64_t grain, Body body, const void* closure,
             StopSignal stop)
      : count_(count), grain_(grain), body_(body), closure_(closure), stop_(stop) {}

  void work() noexcept override {
    const WorkingMemoryScope memory(account_);
    const WithinOp part_of_kernel;
    const std::int64_t chunks = divide_up(count_, grain_);
    while (!failed_.load(std::memory_order_relaxed)) {
      const std::int64_t chunk = next_.fetch_add(1, std::memory_order_relaxed);
      if (chunk >= chunks) return;
#if defined(__cpp_exceptions)
      try {
        run_chunk(chunk);
      } catch (...) {
        record_failure(chunk, {}, std::current_exception());
      }
#else
      run_chunk(chunk);
#endif
    }
  }

  /// How the earliest failing chunk ended. What a user's code threw is thrown again here.
  Status outcome() {
    if (thrown_) std::rethrow_exception(thrown_);
    return std::move(status_);
  }

 private:
  void run_chunk(std::int64_t chunk) {
    const std::int64_t begin = chunk * grain_;
    const Status status = stop_.requested()
                              ? Status(cancelled())
                              : body_(closure_, begin, begin + std::min(grain_, count_ - begin));
    if (!status) record_failure(chunk, status, nullptr);
  }

  // Every earlier chunk is already claimed, so the earliest failure is the same on any threads.
  TFE_DETAIL_COLD void record_failure(std::int64_t chunk, const Status& status,
                                      const std::exception_ptr& thrown) {
    failed_.store(true, std::memory_order_relaxed);
    const std::lock_guard lock(mutex_);
    if (chunk > failed_chunk_) return;
    failed_chunk_ = chunk;
    status_ = status;
    thrown_ = thrown;
  }

  std::int64_t count_;
  std::int64_t grain_;
  Body body_;
  const void* closure_;
  StopSignal stop_;
  MemoryAccount* account_ = working_account;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  std::int64_t failed_chunk_ = std::numeric_limits<std::int64_t>::max();
  Status status_;
  std::exception_ptr thrown_;
  alignas(64) std::atomic<std::int64_t> next_ = 0;
};

/// The threads that one kernel may use, and the signal that stops it.
class Workers {
 public:
  /// For tfe's own use.
  Workers(ThreadPool& pool, StopSignal stop) : pool_(&pool), stop_(stop) {}

  /// Calls `body(begin, end)` on chunks of `grain` items that cover [0, count), perhaps on several
  /// threads at once. The chunks don't depend on the thread count. `body` returns nothing or a
  /// `Status`. A failed chunk or a stop request ends the loop, and is returned.
  template <class Body>
  [[nodiscard]] Status parallel_for(std::int64_t count, std::int64_t grain,
                                    const Body& body) const {
    if (count <= 0) return {};
    if (count <= grain) return run_body<Body>(&body, 0, count);
    return run_chunks(count, std::max<std::int64_t>(grain, 1), &run_body<Body>, &body);
  }

  /// Whether the caller has asked to stop. `parallel_for` checks this between chunks.
  [[nodiscard]] bool stop_requested() const { return stop_.requested(); }

  /// For tfe's own use.
  [[nodiscard]] const StopSignal& stop_signal() const { return stop_; }

  /// The most threads that `parallel_for` may use.
  [[nodiscard]] int threads() const { return pool_->threads(); }

  /// The same threads, deaf to stop requests, for updates that must not end halfway.
  [[nodiscard]] Workers uninterruptible() const { return {*pool_, StopSignal()}; }

 private:
  template <class Body>
  [[gnu::noinline]] static Status run_body(const void* closure, std::int64_t begin,
                                           std::int64_t end) {
    const Body& body = *static_cast<const Body*>(closure);
    if constexpr (std::is_void_v<decltype(body(begin, end))>) {
      body(begin, end);
      return {};
    } else {
      return body(begin, end);
    }
  }

  [[gnu::noinline]] Status run_chunks(std::int64_t count, std::int64_t grain, ChunkedJob::Body body,
                                      const void* closure) const {
    ChunkedJob job(count, grain, body, closure, stop_);
    pool_->run(job);
    return job.outcome();
  }

  ThreadPool* pool_;
  StopSignal stop_;
};

}  // namespace tfe::detail

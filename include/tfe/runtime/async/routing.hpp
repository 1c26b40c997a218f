#pragma once

// Decides which queue a call goes to, if any.

#include <algorithm>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/runtime/async/call_queue.hpp"

namespace tfe::detail {

/// An executor, as scopes and contexts know it. They may outlive it.
struct ExecutorRef {
  [[nodiscard]] bool is_open() const { return queue && queue->is_open(); }
  Status schedule(Call& call, Tensors& outputs) const;

  std::shared_ptr<CallQueue> queue;
  bool async = false;
};

/// A context's own executor, and all those that have queued its ops.
class ContextExecutors final : public Extension, public Scheduler {
 public:
  static constexpr std::string_view key = "executors";

  void set_default(ContextState& context, const ExecutorRef& executor) {
    ExecutorRef replaced;  // It ends after the lock.
    const std::lock_guard lock(mutex_);
    replaced = std::exchange(default_, executor);
    context.scheduler.store(executor.async ? this : nullptr, std::memory_order_release);
  }

  void enlist(const std::shared_ptr<CallQueue>& queue) {
    const std::lock_guard lock(mutex_);
    std::erase_if(enlisted_, [&](const std::weak_ptr<CallQueue>& known) {
      return known.expired() || (!known.owner_before(queue) && !queue.owner_before(known));
    });
    enlisted_.push_back(queue);
  }

  /// Drains every queue, clears their failures, and returns the first.
  Status drain() override {
    std::unique_lock lock(mutex_);
    const std::vector<std::weak_ptr<CallQueue>> enlisted = enlisted_;
    lock.unlock();
    Status first;
    for (const std::weak_ptr<CallQueue>& known : enlisted) {
      const std::shared_ptr<CallQueue> queue = known.lock();
      if (!queue) continue;
      const Status drained = queue->drain();
      keep_cause(first, drained ? queue->take_status() : drained);
    }
    return first;
  }

  Status schedule(Call& call, Tensors& outputs) override {
    std::unique_lock lock(mutex_);
    const ExecutorRef executor = default_;
    const bool open = executor.is_open();
    if (!open) call.site.device->context()->scheduler.store(nullptr, std::memory_order_relaxed);
    lock.unlock();
    return open ? executor.schedule(call, outputs) : execute(call, outputs);
  }

  // The queue's last calls may hold tensors, and so the context.
  void close() override {
    ExecutorRef replaced;
    const std::lock_guard lock(mutex_);
    replaced = std::exchange(default_, {});
  }

 private:
  std::mutex mutex_;
  ExecutorRef default_;
  std::vector<std::weak_ptr<CallQueue>> enlisted_;
};

/// Whether the call reads something that its caller may change or free as soon as it returns.
inline bool borrows_from_caller(const Call& call) {
  return call.op->outside_state ||
         std::any_of(call.inputs.begin(), call.inputs.end(),
                     [](const Operand& input) { return is_borrowed(input.tensor()); });
}

/// Runs a call on its caller, once the ops before it have ended.
[[gnu::noinline]] inline Status execute_in_turn(CallQueue& queue, Call& call, Tensors& outputs) {
  TFE_TRY(queue.drain(StopSignal::current(call.site.stop_token)));
  TFE_TRY(queue.status());
  return execute(call, outputs);
}

inline Status ExecutorRef::schedule(Call& call, Tensors& outputs) const {
  // An op of no kernel family only hands tensors on, and `execute` reports a missing kernel.
  if (!async || spans_devices(*call.op) || call.op->kernel == nullptr)
    return execute(call, outputs);
  if (StopSignal::current(call.site.stop_token).requested()) return cancelled();
  if (borrows_from_caller(call)) return execute_in_turn(*queue, call, outputs);

  OutputSpecs specs;
  TFE_TRY(call.op->infer(call, specs));
  for (const OutputSpec& spec : specs) {
    // Placement and the order of a variable's uses both need the resource itself.
    if (spec.dtype == DType::Resource) return execute_in_turn(*queue, call, outputs);
  }
  if (VariableUses::only_reads(*call.op)) {
    if (VariableUses* uses = VariableUses::of(call.input(0))) {
      specs[0].shape = uses->shape_to_come(call.input(0), queue->timeline().get());
    }
  }
  QueuedCall::Ptr queued = TFE_TRY(QueuedCall::copy_of(call, specs, queue->timeline()));
  const auto enlist = [&] {
    call.site.device->context()->extensions.get<ContextExecutors>().enlist(queue);
  };
  if (TFE_TRY(queue->push(queued, call, outputs, enlist))) return {};
  return execute(call, outputs);
}

/// While it lives it takes this thread's calls, ahead of older ones.
class ThreadExecutor final : public Scheduler {
 public:
  explicit ThreadExecutor(ExecutorRef executor) : executor_(std::move(executor)), outer_(newest()) {
    thread_scheduler = opaque(this);
  }
  ThreadExecutor(const ThreadExecutor&) = delete;
  ThreadExecutor& operator=(const ThreadExecutor&) = delete;
  ~ThreadExecutor() {
    if (newest() == this) thread_scheduler = outer_;
    for (ThreadExecutor* newer = newest(); newer != nullptr; newer = newer->outer_) {
      if (newer->outer_ == this) newer->outer_ = outer_;
    }
  }

  Status schedule(Call& call, Tensors& outputs) override {
    for (const ThreadExecutor* each = this; each != nullptr; each = each->outer_) {
      if (each->executor_.is_open()) return each->executor_.schedule(call, outputs);
    }
    Scheduler* fallback = call.site.device->context()->scheduler.load(std::memory_order_acquire);
    return fallback != nullptr ? fallback->schedule(call, outputs) : execute(call, outputs);
  }

 private:
  static ThreadExecutor* newest() { return static_cast<ThreadExecutor*>(thread_scheduler); }

  ExecutorRef executor_;
  ThreadExecutor* outer_;
};

}  // namespace tfe::detail

#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "tfe/runtime/async/call_list.hpp"

namespace tfe::detail {

/// Calls, and the thread that runs them in order. Callers share a lock, which that thread takes
/// only to sleep or to report a failure. Any thread may use it.
class CallQueue : public std::enable_shared_from_this<CallQueue> {
 public:
  explicit CallQueue(std::size_t limit) : limit_(limit == 0 ? UINT64_MAX : limit) {}

  [[nodiscard]] const std::shared_ptr<Timeline>& timeline() const { return timeline_; }

  /// False once it is closed, and in a forked child.
  [[nodiscard]] bool is_open() const { return !closed_.load() && timeline_->survives(); }

  /// Queues `queued`, a copy of `call`, once there is room. False if it has been closed meanwhile.
  /// If the last call was of another context, `meet` is called first.
  template <class Meet>
  Result<bool> push(QueuedCall::Ptr& queued, Call& call, Tensors& outputs, const Meet& meet) {
    std::unique_lock lock(mutex_);
    if (calls_.unreclaimed() >= limit_ || calls_.pushed() % calls_between_reclaims == 0) {
      TFE_TRY(make_room(call, lock));
    }
    if (closed_.load(std::memory_order_relaxed)) return false;
    if (!call.op->releases_waiters) TFE_TRY(status_);
    if (!thread_) TFE_TRY(start());
    const std::shared_ptr<ContextState>& context = call.site.device->context();
    if (last_context_.owner_before(context) || context.owner_before(last_context_)) {
      meet();
      last_context_ = context;
    }
    queued->commit(call, outputs, timeline_, calls_.pushed() + 1);
    calls_.push(std::move(queued));
    if (std::exchange(asleep_, false)) {
      lock.unlock();
      wake_.notify_one();
    }
    return true;
  }

  /// Waits for the calls that are queued by now. It fails only if the wait does.
  Status drain(const StopSignal& stop = {}, SteadyTime deadline = SteadyTime::max()) {
    TFE_TRY(timeline_->await(newest(), stop, deadline));
    const std::unique_lock lock = lock_unless_forked();
    if (lock) calls_.reclaim(timeline_->finished());
    return {};
  }

  /// The failure that stands.
  [[nodiscard]] Status status() const {
    const std::unique_lock lock = lock_unless_forked();
    return status_;
  }

  /// Returns the failure that stands, and lets new calls in.
  Status take_status() {
    // A reader may have learnt of a cancellation that is still on its way here.
    for (std::uint64_t doomed = 0; doomed != timeline_->doomed();) {
      doomed = timeline_->doomed();
      if (!timeline_->await(doomed, {})) break;
    }
    const std::unique_lock lock = lock_unless_forked();
    return std::exchange(status_, {});
  }

  [[nodiscard]] std::uint64_t in_flight() const {
    const std::uint64_t finished = timeline_->finished();
    return newest() - finished;
  }

  /// Refuses new calls, and waits for the queued ones unless one of them is the caller.
  void close() {
    std::unique_lock lock = lock_unless_forked();
    if (!lock) return;
    closed_.store(true);
    lock.unlock();
    if (!thread_) return;
    if (is_this_thread(*thread_)) {
      detach_thread(*thread_);
      return;
    }
    wake_.notify_one();
    join_thread(*thread_);
    lock.lock();
    calls_.clear();
  }

 private:
  // Each look at the timeline takes a cache line from the thread.
  static constexpr std::uint64_t calls_between_reclaims = 32;

  // In a forked child, the lock may be held by a thread that isn't there.
  [[nodiscard]] std::unique_lock<std::mutex> lock_unless_forked() const {
    return timeline_->survives() ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
  }

  [[nodiscard]] std::uint64_t newest() const {
    const std::unique_lock lock = lock_unless_forked();
    return calls_.pushed();
  }

  Status make_room(const Call& call, std::unique_lock<std::mutex>& lock) {
    while (true) {
      calls_.reclaim(timeline_->finished());
      if (calls_.unreclaimed() < limit_ || !status_) return {};
      const std::uint64_t in_the_way = calls_.pushed() - limit_ + 1;
      lock.unlock();
      const Status waited =
          timeline_->await(in_the_way, StopSignal::current_or_hidden(call.site.stop_token));
      lock.lock();
      // A call that must not be cancelled, such as a variable's read, passes the limit instead.
      if (!waited) return StopSignal::current(call.site.stop_token).requested() ? waited : Status();
    }
  }

  TFE_DETAIL_COLD Status start() {
    const auto entry = [](void* queue) -> void* {
      const std::shared_ptr<CallQueue> self =
          std::move(static_cast<CallQueue*>(queue)->for_thread_);
      self->serve();
      return nullptr;
    };
    for_thread_ = shared_from_this();
    thread_ = start_thread(entry, this);
    if (thread_) return {};
    for_thread_.reset();
    return fail(Code::ResourceExhausted, "the system refused a thread for the executor");
  }

  void serve() {
    Timeline& timeline = *timeline_;
    served_timeline = &timeline;
    const WithinOp kernels_call_directly;
    // Each caller's own policy was applied at its call.
    const PlacementScope placement(PlacementPolicy::Silent);
    Status failure;
    std::uint64_t dropped_through = 0;
    std::uint64_t number = 0;
    for (QueuedCall* call = await_call(calls_.start()); call != nullptr;
         call = await_call(call->next)) {
      call->prefetch_next();
      if (++number > dropped_through) failure = {};
      if (const Status status = call->finish(failure); !status && failure) {
        failure = status;
        dropped_through = poison(status);
      }
      timeline.finish(number);
    }
    served_timeline = nullptr;
  }

  /// The number of the last call that falls with this failure.
  TFE_DETAIL_COLD std::uint64_t poison(const Status& failure) {
    const std::lock_guard lock(mutex_);
    if (status_) status_ = failure;
    timeline_->doom(calls_.pushed());
    return calls_.pushed();
  }

  /// Null once the queue is closed and empty.
  QueuedCall* await_call(const CallList::Link& link) {
    QueuedCall* call = nullptr;
    const auto arrived = [&] {
      call = link.load(std::memory_order_acquire);
      return call != nullptr;
    };
    if (spin_briefly_until(arrived)) return call;
    std::unique_lock lock(mutex_);
    while (!arrived() && !closed_.load()) {
      asleep_ = true;
      wake_.wait(lock);
    }
    return call;
  }

  const std::uint64_t limit_;
  const std::shared_ptr<Timeline> timeline_{new Timeline};
  std::atomic<bool> closed_ = false;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  bool asleep_ = false;
  CallList calls_;
  Status status_;
  std::weak_ptr<ContextState> last_context_;
  std::optional<NativeThread> thread_;
  // The thread shares the queue, which a forked child therefore never destroys.
  std::shared_ptr<CallQueue> for_thread_;
};

}  // namespace tfe::detail

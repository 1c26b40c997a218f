#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>

#include "tfe/runtime/async/routing.hpp"

namespace tfe {

/// The options of an `Executor`.
struct ExecutorOptions {
  /// False runs each op on its caller, as happens without an executor.
  bool async = true;
  /// The most ops that may be queued or running; another waits at its call. Zero is no limit.
  std::size_t max_in_flight = 1024;
};

/// Runs ops in order on a thread of its own, while their callers go on with pending handles. An
/// `ExecutorScope` or `set_executor` sends ops to it. Any thread may use it.
///
/// Errors that shapes and dtypes show come back at the call. An op that fails later, or is
/// cancelled, poisons its outputs and those of every op then queued, and new ops and waits return
/// its error until `clear_error`.
class Executor {
 public:
  /// It takes no ops until an `ExecutorScope` or `set_executor` names it.
  explicit Executor(const ExecutorOptions& options = {})
      : self_{std::make_shared<detail::CallQueue>(options.max_in_flight), options.async} {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Finishes the queue. Threads and contexts that used the executor go on as if they hadn't.
  ~Executor() { self_.queue->close(); }

  /// As its options said.
  [[nodiscard]] bool is_async() const { return self_.async; }

  /// How many ops are queued or running.
  [[nodiscard]] std::size_t in_flight() const {
    return static_cast<std::size_t>(self_.queue->in_flight());
  }

  /// The failure that stands, without waiting.
  [[nodiscard]] Status status() const { return self_.queue->status(); }

  /// Waits for the ops that are queued by now, and returns `status()`. A stop request doesn't end
  /// the wait, other than by ending those ops.
  Status wait(Location caller = Location::current()) const {
    return wait_until(detail::SteadyTime::max(), caller);
  }

  /// The same, but `DeadlineExceeded` if that takes longer than `timeout`. The ops then go on.
  Status wait_for(std::chrono::duration<double> timeout,
                  Location caller = Location::current()) const {
    return wait_until(detail::steady_time_after(timeout), caller);
  }

  /// The same, with a deadline.
  Status wait_until(std::chrono::steady_clock::time_point deadline,
                    Location caller = Location::current()) const {
    TFE_TRY(detail::attributed(self_.queue->drain({}, deadline), "Executor::wait", caller));
    return status();
  }

  /// Lets new ops run. Poisoned handles stay so, and an op on one fails the executor again.
  void clear_error() { [[maybe_unused]] const Status cleared = self_.queue->take_status(); }

  /// For tfe's own use.
  explicit operator const detail::ExecutorRef&() { return self_; }

 private:
  detail::ExecutorRef self_;
};

/// Sends this thread's ops to `executor` while both live. Scopes nest, and the newest decides.
/// Ending one doesn't wait for its ops. Destroy it on the thread that made it.
class ExecutorScope {
 public:
  /// Scopes nest, and the innermost counts.
  explicit ExecutorScope(Executor& executor)
      : choice_(static_cast<const detail::ExecutorRef&>(executor)) {}

 private:
  detail::ThreadExecutor choice_;
};

/// Sends the ops of `context` to `executor` while both live, from every thread that has no
/// `ExecutorScope`. Any thread may call it.
template <DeviceType... Devices>
Status set_executor(Context<Devices...>& context, Executor& executor) {
  TFE_TRY(context.status());
  detail::ContextState& state = *static_cast<detail::DeviceSet&>(context).shared();
  state.extensions.get<detail::ContextExecutors>().set_default(
      state, static_cast<const detail::ExecutorRef&>(executor));
  return {};
}

/// Waits for every executor and remote worker that has queued ops of `context`, on any thread. It
/// clears their errors and returns one, which is `Cancelled` only if all are.
template <DeviceType... Devices>
Status async_wait(Context<Devices...>& context, Location caller = Location::current()) {
  TFE_TRY(context.status());
  detail::ContextState& state = *static_cast<detail::DeviceSet&>(context).shared();
  // Executors come first, since their ops may send others to workers.
  Status status = state.extensions.get<detail::ContextExecutors>().drain();
  detail::keep_cause(status, state.extensions.drain());
  return detail::attributed_if_unnamed(std::move(status), "async_wait", caller);
}

}  // namespace tfe

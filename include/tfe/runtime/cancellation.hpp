#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "tfe/runtime/async/cancellation_state.hpp"
#include "tfe/runtime/async/cancellation_timer.hpp"

namespace tfe {

/// Keeps a callback registered with a `CancellationManager`, which it may outlive. Once it has been
/// destroyed the callback won't start, nor is it running on another thread. Use it from one thread
/// at a time.
class [[nodiscard]] CancellationCallback {
 public:
  /// One that is registered nowhere.
  CancellationCallback() = default;
  /// Takes over the other's registration.
  CancellationCallback(CancellationCallback&& other) noexcept
      : state_(std::move(other.state_)), id_(std::exchange(other.id_, -1)) {}
  /// Deregisters this one's callback, and takes over the other's.
  CancellationCallback& operator=(CancellationCallback other) noexcept {
    std::swap(state_, other.state_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~CancellationCallback() {
    // Inside an earlier callback, this one has yet to run.
    if (state_ && !deregister()) state_->forget_callback(id_);
  }

  /// False if the manager refused it, because cancelling had begun.
  explicit operator bool() const { return state_ != nullptr; }

  /// Its number in the manager, counted from 0; -1 if it was refused.
  [[nodiscard]] std::int64_t id() const { return id_; }

  /// True if cancelling has yet to begin; the callback then never runs. It never waits.
  bool try_deregister() { return state_ && state_->try_remove_callback(id_); }

  /// The same, but before it returns false it waits for all the manager's callbacks, unless one of
  /// them is the caller.
  bool deregister() {
    if (try_deregister()) return true;
    if (state_) state_->await_callbacks();
    return false;
  }

 private:
  friend class CancellationManager;

  CancellationCallback(std::shared_ptr<detail::CancellationState> state, std::int64_t id)
      : state_(std::move(state)), id_(id) {}

  std::shared_ptr<detail::CancellationState> state_;
  std::int64_t id_ = -1;
};

/// A `std::stop_source` with ordered callbacks, children and a deadline. Its token stops ops
/// through a `StopScope` or `Op::set_stop_token`. Any thread may use it.
class CancellationManager {
 public:
  CancellationManager() = default;

  /// One that is cancelled with `parent`, at once if that has begun, and never cancels it. Either
  /// may end first. A null parent is none.
  explicit CancellationManager(CancellationManager* parent) {
    if (parent == nullptr) return;
    if (const std::optional<std::int64_t> id = parent->state_->add_child(state_)) {
      parent_ = parent->state_;
      id_in_parent_ = *id;
    } else {
      state_->cancel(parent->state_->reason());
    }
  }

  /// One that is cancelled when `token` is stopped, such as a `std::jthread`'s.
  explicit CancellationManager(const std::stop_token& token) {
    follower_.emplace(token, Follower{state_});
  }

  CancellationManager(const CancellationManager&) = delete;
  CancellationManager& operator=(const CancellationManager&) = delete;

  /// Cancels if any callback or child remains. Otherwise ops that hold its token go on.
  ~CancellationManager() {
    if (parent_) parent_->remove_child(id_in_parent_);
    if (state_->has_dependents()) state_->cancel(Code::Cancelled);
  }

  /// For a `StopScope` or an op. Cancelling requests its stop.
  [[nodiscard]] std::stop_token token() const { return state_->token(); }

  /// Whether cancelling has begun and the callbacks have yet to end.
  [[nodiscard]] bool is_cancelling() const { return state_->phase() == Phase::Cancelling; }
  /// Whether it was cancelled, and the callbacks have ended.
  [[nodiscard]] bool is_cancelled() const { return state_->phase() == Phase::Cancelled; }

  /// `Ok` until cancelling begins. Then `DeadlineExceeded` if its own or an ancestor's deadline was
  /// the cause, else `Cancelled`. The ops that it stops say `Cancelled` either way.
  [[nodiscard]] Code reason() const { return state_->reason(); }

  /// Stops the token, runs the callbacks on this thread in the order of their registration, and
  /// then cancels the children. A second call returns at once. The first exception from a callback
  /// is thrown again at the end; where anything else cancels the manager, it is dropped.
  void cancel() {
    const std::exception_ptr thrown = std::shared_ptr(state_)->cancel(Code::Cancelled);
    if (thrown) std::rethrow_exception(thrown);
  }

  /// Cancels at `deadline`, from a thread of the manager's own, or now if it has passed. The
  /// earliest deadline counts. It fails if the system refuses that thread.
  Status cancel_at(std::chrono::steady_clock::time_point deadline,
                   Location caller = Location::current()) {
    if (deadline <= std::chrono::steady_clock::now()) {
      std::shared_ptr(state_)->cancel(Code::DeadlineExceeded);
      return {};
    }
    if (deadline == detail::SteadyTime::max() || reason() != Code::Ok) return {};
    return detail::attributed(timer_.set(deadline, state_), "cancel_at", caller);
  }

  /// `cancel_at` for that long from now.
  Status cancel_after(std::chrono::duration<double> timeout,
                      Location caller = Location::current()) {
    return cancel_at(detail::steady_time_after(timeout), caller);
  }

  /// Registers `callback` for as long as the result lives. Once cancelling has begun the result is
  /// false, and the callback never runs.
  CancellationCallback on_cancel(std::function<void()> callback) {
    const std::optional<std::int64_t> id = state_->add_callback(callback);
    return id ? CancellationCallback(state_, *id) : CancellationCallback();
  }

 private:
  using Phase = detail::CancellationState::Phase;

  struct Follower {
    void operator()() const { std::shared_ptr(state)->cancel(Code::Cancelled); }
    std::shared_ptr<detail::CancellationState> state;
  };

  std::shared_ptr<detail::CancellationState> state_ = std::make_shared<detail::CancellationState>();
  std::shared_ptr<detail::CancellationState> parent_;
  std::int64_t id_in_parent_ = 0;
  std::optional<std::stop_callback<Follower>> follower_;
  detail::CancellationTimer timer_;
};

}  // namespace tfe

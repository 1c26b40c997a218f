#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// What a cancellation manager shares with its callbacks, children and timer, so that they may end
/// in any order. No callback runs or is destroyed under the lock.
class CancellationState {
 public:
  enum class Phase : std::uint8_t { Live, Cancelling, Cancelled };
  using Callback = std::function<void()>;
  using Id = std::int64_t;

  [[nodiscard]] Phase phase() const { return phase_.load(); }
  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

  /// Why it was cancelled, or `Code::Ok`.
  [[nodiscard]] Code reason() const { return phase() == Phase::Live ? Code::Ok : reason_; }

  [[nodiscard]] bool has_dependents() const {
    const std::lock_guard lock(mutex_);
    return !callbacks_.empty() || !children_.empty();
  }

  /// Nothing once cancelling has begun.
  std::optional<Id> add_callback(Callback& callback) {
    const std::lock_guard lock(mutex_);
    if (phase() != Phase::Live) return std::nullopt;
    callbacks_.emplace(next_callback_, std::move(callback));
    return next_callback_++;
  }

  /// Whether cancelling has yet to begin, in which case the callback is gone.
  bool try_remove_callback(Id id) {
    decltype(callbacks_)::node_type removed;
    const std::lock_guard lock(mutex_);
    if (phase() == Phase::Live) removed = callbacks_.extract(id);
    return phase() == Phase::Live;
  }

  /// Waits for the callbacks of a cancellation that has begun, unless this thread runs them.
  void await_callbacks() {
    std::unique_lock lock(mutex_);
    if (canceller_ == std::this_thread::get_id()) return;
    callbacks_ended_.wait(lock, [&] { return phase() == Phase::Cancelled; });
  }

  /// Makes sure that the callback won't start later, whatever the phase.
  void forget_callback(Id id) {
    decltype(callbacks_)::node_type removed;
    const std::lock_guard lock(mutex_);
    removed = callbacks_.extract(id);
  }

  /// Nothing once cancelling has begun.
  std::optional<Id> add_child(const std::shared_ptr<CancellationState>& child) {
    const std::lock_guard lock(mutex_);
    if (phase() != Phase::Live) return std::nullopt;
    children_.emplace(next_child_, child);
    return next_child_++;
  }

  void remove_child(Id id) {
    const std::lock_guard lock(mutex_);
    children_.erase(id);
  }

  /// Returns the first exception that a callback threw. The caller must share the state, since a
  /// callback may destroy the manager.
  std::exception_ptr cancel(Code reason) {
    if (!begin(reason)) return nullptr;
    source_.request_stop();
    std::exception_ptr first;
    while (const auto callback = take_first(callbacks_)) {
      const std::exception_ptr thrown = call(callback.mapped());
      if (!first) first = thrown;
    }
    end_callbacks();
    while (const auto child = take_first(children_)) {
      const std::exception_ptr thrown = child.mapped()->cancel(reason);
      if (!first) first = thrown;
    }
    return first;
  }

 private:
  bool begin(Code reason) {
    const std::lock_guard lock(mutex_);
    if (phase() != Phase::Live) return false;
    reason_ = reason;
    canceller_ = std::this_thread::get_id();
    phase_.store(Phase::Cancelling);
    return true;
  }

  void end_callbacks() {
    const std::lock_guard lock(mutex_);
    phase_.store(Phase::Cancelled);
    callbacks_ended_.notify_all();
  }

  template <class Map>
  typename Map::node_type take_first(Map& map) {
    const std::lock_guard lock(mutex_);
    return map.empty() ? typename Map::node_type() : map.extract(map.begin());
  }

  static std::exception_ptr call(const Callback& callback) {
#if defined(__cpp_exceptions)
    try {
      if (callback) callback();
    } catch (...) {
      return std::current_exception();
    }
#else
    if (callback) callback();
#endif
    return nullptr;
  }

  std::stop_source source_;
  std::atomic<Phase> phase_ = Phase::Live;
  Code reason_ = Code::Ok;
  mutable std::mutex mutex_;
  std::condition_variable callbacks_ended_;
  std::thread::id canceller_;
  Id next_callback_ = 0;
  Id next_child_ = 0;
  std::map<Id, Callback> callbacks_;
  std::map<Id, std::shared_ptr<CancellationState>> children_;
};

}  // namespace tfe::detail

#pragma once

// Times ops, and tells whoever listens.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/runtime/op_observer.hpp"

namespace tfe::detail {

using MonitorClock = std::chrono::steady_clock;

struct FinishedOp {
  const Call& call;
  Code code;
  MonitorClock::time_point start;
  std::chrono::nanoseconds duration;
  /// Less the time of ops that it ran itself.
  std::chrono::nanoseconds own_duration;
  std::int64_t output_bytes;
};

/// Its members are called under the hub's lock, on the thread that did the work.
class OpListener {
 public:
  virtual void on_op(const FinishedOp& op) = 0;
  virtual void on_span(std::string_view /*name*/, MonitorClock::time_point /*start*/,
                       std::chrono::nanoseconds /*duration*/) {}

 protected:
  ~OpListener() = default;
};

/// The time that this thread has spent in ops, each moment counted once.
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local std::chrono::nanoseconds time_in_ops{};

/// The observer of ops for as long as it has listeners.
class OpHub final : public OpObserver {
 public:
  /// Never destroyed, since other threads may be inside an op that it times.
  TFE_DETAIL_PROCESS_WIDE static OpHub& instance() {
    static auto* const hub = new OpHub;
    return *hub;
  }

  [[nodiscard]] std::mutex& mutex() { return mutex_; }

  void add(OpListener& listener) {
    const std::lock_guard lock(mutex_);
    listeners_.push_back(&listener);
    op_observer.store(this);
  }

  /// The listener is not called after this returns.
  void remove(OpListener& listener) {
    const std::lock_guard lock(mutex_);
    std::erase(listeners_, &listener);
    if (listeners_.empty()) op_observer.store(nullptr);
  }

  Status observe(Stage stage, Call& call, Tensors& outputs) override {
    // A device that takes whole calls may pass one on to its kernel, and that is still one op.
    if (std::exchange(call.observed, true)) return stage(call, outputs);
    const std::chrono::nanoseconds before = time_in_ops;
    const MonitorClock::time_point start = MonitorClock::now();
    Status status = stage(call, outputs);
    const std::chrono::nanoseconds duration = MonitorClock::now() - start;
    const std::chrono::nanoseconds nested = std::exchange(time_in_ops, before + duration) - before;
    publish({call, code_of(status), start, duration, duration - nested,
             status ? bytes_in(outputs) : 0});
    return status;
  }

  void note_failure(const Call& call, const Error& error) override {
    if (!call.observed) publish({call, error.code(), MonitorClock::now(), {}, {}, 0});
  }

  void note_span(std::string_view name, MonitorClock::time_point start) {
    const std::chrono::nanoseconds duration = MonitorClock::now() - start;
    const std::lock_guard lock(mutex_);
    for (OpListener* listener : listeners_) listener->on_span(name, start, duration);
  }

 private:
  static std::int64_t bytes_in(const Tensors& outputs) {
    std::int64_t bytes = 0;
    for (const AnyTensor& output : outputs) {
      // A parallel tensor whose parts differ has no size.
      if (output.size() < 0 || data_of(output)->storage >= Storage::Resource) continue;
      bytes += static_cast<std::int64_t>(data_of(output)->bytes());
    }
    return bytes;
  }

  void publish(const FinishedOp& op) {
    const std::lock_guard lock(mutex_);
    for (OpListener* listener : listeners_) listener->on_op(op);
  }

  std::mutex mutex_;
  std::vector<OpListener*> listeners_;
};

}  // namespace tfe::detail

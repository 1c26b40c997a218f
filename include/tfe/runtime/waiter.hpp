#pragma once

// Waits that a stop request, or the end of the context, can interrupt.

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string_view>

#include "tfe/runtime/device.hpp"
#include "tfe/runtime/on_stop.hpp"

namespace tfe::detail {

/// A mutex, and the news that what it guards has changed.
struct WaitPoint {
  std::mutex mutex;
  std::condition_variable changed;
};

struct ContextEnd final : Extension {
  static constexpr std::string_view key = "context end";
  void interrupt() override { source.request_stop(); }
  void close() override { source.request_stop(); }
  std::stop_source source;
};

TFE_DETAIL_COLD inline Error context_ended(Code code) { return {code, "the context has ended"}; }

/// One call's means to wait. Make and destroy it without the point's lock.
class Waiter {
 public:
  Waiter(WaitPoint& point, const StopSignal& stop, ContextState& context)
      : point_(&point),
        stop_(stop),
        end_(context.extensions.get<ContextEnd>().source.get_token()),
        on_stop_(stop, Wake{&point}),
        on_end_(end_, Wake{&point}) {}

  /// Waits until `ready()`, or else returns `Code::Cancelled`.
  template <class Ready>
  Status until(std::unique_lock<std::mutex>& lock, const Ready& ready) const {
    for (bool waited = false;; waited = true) {
      // Whoever has been told to stop waiting takes nothing that arrives afterwards.
      if (waited && stop_.requested()) return cancelled();
      if (ready()) return {};
      if (stop_.requested()) return cancelled();
      if (end_.stop_requested()) return Failure(context_ended(Code::Cancelled));
      point_->changed.wait(lock);
    }
  }

 private:
  struct Wake {
    WaitPoint* point;
    void operator()() const {
      const std::lock_guard lock(point->mutex);
      point->changed.notify_all();
    }
  };

  WaitPoint* point_;
  StopSignal stop_;
  std::stop_token end_;
  OnStop<Wake> on_stop_;
  std::stop_callback<Wake> on_end_;
};

}  // namespace tfe::detail

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "tfe/runtime/async/queued_call.hpp"

namespace tfe::detail {

/// Queued calls in order. One reader follows the links without a lock; everything else needs one.
class CallList {
 public:
  using Link = std::atomic<QueuedCall*>;

  CallList() = default;
  CallList(const CallList&) = delete;
  CallList& operator=(const CallList&) = delete;
  ~CallList() { clear(); }

  /// Where the first call will appear.
  [[nodiscard]] const Link& start() const { return start_; }

  /// The number of the newest call.
  [[nodiscard]] std::uint64_t pushed() const { return pushed_; }

  /// How many have come since the last that `reclaim` was told of.
  [[nodiscard]] std::uint64_t unreclaimed() const { return pushed_ - reclaimed_; }

  void push(QueuedCall::Ptr call) {
    if (oldest_ == nullptr) oldest_ = call.get();
    Link* const link = std::exchange(end_, &call->next);
    ++pushed_;
    link->store(call.release(), std::memory_order_release);
  }

  /// Frees the calls up to number `finished`, but for that one's link, where the reader stands.
  void reclaim(std::uint64_t finished) {
    if (finished == reclaimed_) return;
    for (std::uint64_t number = std::max<std::uint64_t>(reclaimed_, 1); number < finished; ++number)
      pop();
    oldest_->clear();
    reclaimed_ = finished;
  }

  /// Frees every call, once the reader has gone.
  void clear() {
    while (oldest_ != nullptr) pop();
    reclaimed_ = pushed_;
  }

 private:
  void pop() {
    const QueuedCall::Ptr spent(oldest_);
    spent->prefetch_next();
    oldest_ = spent->next.load(std::memory_order_relaxed);
  }

  Link start_ = nullptr;
  Link* end_ = &start_;
  QueuedCall* oldest_ = nullptr;
  std::uint64_t pushed_ = 0;
  std::uint64_t reclaimed_ = 0;
};

}  // namespace tfe::detail

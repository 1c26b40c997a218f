#pragma once

// The waiting behind queues and rendezvous. Producers, like consumers, are served in the order that
// they came, and elements leave only once their consumer has its outputs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "tfe/runtime/entry_limit.hpp"
#include "tfe/runtime/kernel.hpp"
#include "tfe/runtime/waiter.hpp"

namespace tfe::detail {

class BlockingQueue {
 public:
  /// About what one costs before it has any element.
  static constexpr std::size_t empty_bytes = 1024;

  /// A negative capacity is unbounded.
  explicit BlockingQueue(std::int64_t capacity)
      : capacity_(capacity < 0 ? SIZE_MAX : static_cast<std::size_t>(capacity)) {}

  /// Moves in each element as there is room. Those that entered before a failure stay, and keep
  /// `charge` until they have all left.
  Status push(const KernelContext& context, std::span<Tensors> elements,
              const EntryCharge& charge) {
    const Waiter waiter = waiter_for(context);
    std::unique_lock lock(point_.mutex);
    TFE_TRY(health_);
    if (closed_) return closed_to_producers();
    const Turn turn(*this, producers_, 0);
    for (std::size_t entered = 0; entered < elements.size();) {
      Status room =
          waiter.until(lock, [&] { return turned_away_ || (turn.is_due() && has_room()); });
      if (room && turned_away_) room = health_ ? closed_to_producers() : health_;
      if (!room) return entered == 0 ? room : partly(room.error(), entered, elements.size());
      while (entered < elements.size() && has_room()) {
        elements_.push_back({std::move(elements[entered++]), charge});
      }
      point_.changed.notify_all();
    }
    return {};
  }

  /// Waits for `count` elements, and removes them if `deliver(elements)` succeeds. If no more can
  /// come, a consumer that `accepts_fewer` gets the rest.
  template <class Deliver>
  Status pop(const KernelContext& context, std::size_t count, bool accepts_fewer,
             const Deliver& deliver) {
    std::vector<Tensors> taken;
    if (count == 0) return deliver(taken);
    const Waiter waiter = waiter_for(context);
    std::unique_lock lock(point_.mutex);
    const Turn turn(*this, consumers_, count);
    TFE_TRY(waiter.until(lock, [&] {
      return !health_ ||
             (turn.is_due() && (elements_.size() >= count || (closed_ && producers_.empty())));
    }));
    TFE_TRY(health_);
    if (elements_.size() < (accepts_fewer ? 1 : count)) {
      return fail(Code::OutOfRange, "the queue is closed with {} elements left, fewer than {}",
                  elements_.size(), count);
    }
    const auto last = static_cast<std::ptrdiff_t>(std::min(count, elements_.size()));
    taken.reserve(static_cast<std::size_t>(last));
    std::for_each_n(elements_.begin(), last,
                    [&](const Stored& each) { taken.push_back(each.tensors); });
    {
      const Unlocked copying(lock);
      TFE_TRY(deliver(taken));
    }
    if (health_) elements_.erase(elements_.begin(), elements_.begin() + last);
    return {};
  }

  Status close(bool cancel_producers) {
    const std::lock_guard lock(point_.mutex);
    if (closed_ && !cancel_producers) return fail(Code::Cancelled, "the queue is already closed");
    closed_ = true;
    turned_away_ |= cancel_producers;
    point_.changed.notify_all();
    return {};
  }

  /// Drops the elements, and fails pending and later calls with `reason`.
  void abort(const Error& reason) {
    std::deque<Stored> dropped;
    const std::lock_guard lock(point_.mutex);
    health_ = Failure(reason);
    turned_away_ = true;
    dropped.swap(elements_);
    point_.changed.notify_all();
  }

  struct Snapshot {
    std::size_t elements, producers, consumers;
    bool closed;
  };

  [[nodiscard]] Snapshot snapshot() {
    const std::lock_guard lock(point_.mutex);
    return {elements_.size(), producers_.size(), consumers_.size(), closed_};
  }

 private:
  struct Stored {
    Tensors tensors;
    EntryCharge charge;
  };

  /// How many elements each caller waits for.
  using Line = std::list<std::size_t>;

  /// A place in a line, taken and left under the lock.
  class Turn {
   public:
    Turn(BlockingQueue& queue, Line& line, std::size_t demand)
        : point_(&queue.point_), line_(&line), place_(line.insert(line.end(), demand)) {
      if (is_due() && demand > queue.capacity_) point_->changed.notify_all();
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      line_->erase(place_);
      point_->changed.notify_all();
    }

    [[nodiscard]] bool is_due() const { return place_ == line_->begin(); }

   private:
    WaitPoint* point_;
    Line* line_;
    Line::iterator place_;
  };

  class Unlocked {
   public:
    explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(&lock) { lock.unlock(); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
    ~Unlocked() { lock_->lock(); }

   private:
    std::unique_lock<std::mutex>* lock_;
  };

  static Failure closed_to_producers() { return fail(Code::Cancelled, "the queue is closed"); }

  static Status partly(const Error& error, std::size_t entered, std::size_t count) {
    return fail(error.code(), "{}, after {} of {} elements had entered", error.message(), entered,
                count);
  }

  Waiter waiter_for(const KernelContext& context) {
    return {point_, context.stop_signal(), *context.site().device->context()};
  }

  /// The queue stretches for a consumer that wants more than fits, which would else wait forever.
  [[nodiscard]] bool has_room() const {
    return elements_.size() < std::max(capacity_, consumers_.empty() ? 0 : consumers_.front());
  }

  std::size_t capacity_;
  WaitPoint point_;
  std::deque<Stored> elements_;
  Line producers_;
  Line consumers_;
  bool closed_ = false;
  /// Whether the producers that wait must give up.
  bool turned_away_ = false;
  /// The reason, once it has been aborted.
  Status health_;
};

}  // namespace tfe::detail

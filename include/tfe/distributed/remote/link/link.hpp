#pragma once

// One stream of messages between a client and a worker, whatever carries it.

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/distributed/remote/wire/fields.hpp"
#include "tfe/runtime/async/deadline.hpp"
#include "tfe/runtime/on_stop.hpp"

namespace tfe::detail::rpc {

/// A message to send: records, and perhaps a run of a tensor's elements, which aren't copied.
struct Outgoing {
  std::string records;
  std::string_view tail{};
  AnyTensor tail_owner{};

  [[nodiscard]] std::size_t size() const { return records.size() + tail.size(); }
};

/// A message that has arrived, in the pieces that the network made of it.
struct Incoming {
  std::vector<std::string_view> pieces;
  std::size_t size = 0;
  std::shared_ptr<void> owner;

  template <class Kind>
  [[nodiscard]] bool starts_with(Kind kind) const {
    return size > 0 && pieces[0][0] == static_cast<char>(kind);
  }

  /// Copies `count` bytes that it has, from `offset` on.
  void copy_to(char* to, std::size_t offset, std::size_t count) const {
    for (std::string_view piece : pieces) {
      const std::size_t skipped = std::min(offset, piece.size());
      offset -= skipped;
      piece = piece.substr(skipped, count);
      // GCC 12's std::ranges::copy goes a byte at a time from constant memory.
      to = std::copy_n(piece.data(), piece.size(), to);
      count -= piece.size();
    }
  }

  [[nodiscard]] std::string first_bytes(std::size_t most) const {
    std::string bytes(std::min(most, size), '\0');
    copy_to(bytes.data(), 0, bytes.size());
    return bytes;
  }
};

/// Enough of a message for the one record that comes before a chunk's elements.
inline constexpr std::size_t chunk_header_bytes = 128;

/// Called on a link's own thread, which must never wait for an op.
class LinkListener {
 public:
  /// A failure ends the link.
  virtual Status on_message(Incoming message) = 0;
  /// The last call.
  virtual void on_end(const Error& reason) = 0;

 protected:
  ~LinkListener() = default;
};

inline Status check_timeout(std::string_view name, TimeoutSeconds timeout) {
  if (timeout.count() >= 0.01 && timeout.count() <= 1e7) return {};
  return invalid_argument("{} must be from 0.01 to 1e7 s, got {}", name, timeout.count());
}

/// Measures how long a peer has said nothing. Time in which this process didn't run, as in a
/// debugger, doesn't count.
class Silence {
 public:
  void end() { length_ = {}; }

  /// Call it about once per `interval`.
  TimeoutSeconds measure(TimeoutSeconds interval) {
    const SteadyTime now = std::chrono::steady_clock::now();
    length_ += std::min<TimeoutSeconds>(now - std::exchange(measured_, now), 2 * interval);
    return length_;
  }

 private:
  SteadyTime measured_ = std::chrono::steady_clock::now();
  TimeoutSeconds length_{};
};

/// The sending half. One message is written at a time, and records that come meanwhile join the
/// next, so a busy link batches by itself and an idle one adds no delay. Any thread may use it.
class Link {
 public:
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  /// Queues records for the next `flush`.
  void append(const Writer& records) {
    const std::lock_guard lock(mutex_);
    if (verdict_) return;
    if (!batch_is_open_ || queue_.back().records.size() >= batch_bytes) queue_.emplace_back();
    batch_is_open_ = true;
    queue_.back().records += records.bytes();
    backlog_ += records.bytes().size();
  }

  /// Queues a message that nothing joins.
  void append(Outgoing message) {
    const std::lock_guard lock(mutex_);
    if (verdict_) return;
    batch_is_open_ = false;
    backlog_ += message.size();
    queue_.push_back(std::move(message));
  }

  /// Sends records ahead of those that are queued.
  void send_urgent(const Writer& records) {
    std::unique_lock lock(mutex_);
    if (verdict_) return;
    urgent_ += records.bytes();
    backlog_ += records.bytes().size();
    write_next(lock);
  }

  void flush() {
    std::unique_lock lock(mutex_);
    write_next(lock);
  }

  /// The bytes that wait to be written.
  [[nodiscard]] std::size_t backlog() const {
    const std::lock_guard lock(mutex_);
    return backlog_;
  }

  /// Flushes, and waits until the backlog is small, the link ends or a stop is requested.
  Status await_room(const StopSignal& stop) {
    constexpr std::size_t enough = 4 * chunk_bytes;
    if (stop.requested()) return cancelled();
    if (backlog() <= enough) return {};
    flush();
    const OnStop waking(stop, [this] {
      const std::lock_guard lock(mutex_);
      shrunk_.notify_all();
    });
    std::unique_lock lock(mutex_);
    shrunk_.wait(lock, [&] { return backlog_ <= enough || stop.requested(); });
    return stop.requested() ? cancelled() : Status();
  }

  /// Drops what is queued, and has the link's thread end it. The first reason stays.
  void hang_up(const Error& reason) {
    std::deque<Outgoing> dropped;
    const std::lock_guard lock(mutex_);
    if (!verdict_) verdict_ = reason;
    dropped.swap(queue_);
    urgent_.clear();
    backlog_ = 0;
    shrunk_.notify_all();
  }

  [[nodiscard]] std::optional<Error> verdict() const {
    const std::lock_guard lock(mutex_);
    return verdict_;
  }

 protected:
  /// Starts to write, and arranges for `written` to be called.
  virtual void write(Outgoing message) = 0;

  /// After a write that failed there are no more, and reading will tell why.
  void written(bool succeeded) {
    std::unique_lock lock(mutex_);
    writing_ = false;
    broken_ |= !succeeded;
    write_next(lock);
  }

  /// Stops further writes, and says whether the last has ended.
  bool stop_writing() {
    const std::lock_guard lock(mutex_);
    broken_ = true;
    return !writing_;
  }

 private:
  void write_next(std::unique_lock<std::mutex>& lock) {
    if (writing_ || broken_ || (urgent_.empty() && queue_.empty())) return;
    Outgoing next{std::exchange(urgent_, {})};
    if (next.records.empty()) {
      next = std::move(queue_.front());
      queue_.pop_front();
      batch_is_open_ &= !queue_.empty();
    }
    backlog_ -= next.size();
    writing_ = true;
    shrunk_.notify_all();
    lock.unlock();
    write(std::move(next));
  }

  mutable std::mutex mutex_;
  std::condition_variable shrunk_;
  std::deque<Outgoing> queue_;
  std::string urgent_;
  std::size_t backlog_ = 0;
  bool batch_is_open_ = false;
  bool writing_ = false;
  bool broken_ = false;
  std::optional<Error> verdict_;
};

}  // namespace tfe::detail::rpc

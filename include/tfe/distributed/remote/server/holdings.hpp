#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "tfe/distributed/remote/server/host.hpp"

namespace tfe::detail::rpc {

/// The values that a worker keeps for one client, by id. Any thread may use it.
class Holdings {
 public:
  explicit Holdings(Host& host) : host_(&host) {}
  Holdings(const Holdings&) = delete;
  Holdings& operator=(const Holdings&) = delete;
  ~Holdings() { clear(); }

  /// Makes room for what a request will make. The client may release that before it exists.
  Status reserve(std::uint64_t first, std::uint64_t count) {
    TFE_TRY(host_->add_handles(static_cast<std::size_t>(count)));
    const std::lock_guard lock(mutex_);
    for (std::uint64_t i = 0; i < count; ++i) held_.try_emplace(first + i);
    return {};
  }

  /// `missing` bytes of it are yet to come, in chunks.
  void fill(std::uint64_t id, AnyTensor value, std::size_t missing = 0) {
    const std::lock_guard lock(mutex_);
    if (const auto found = held_.find(id); found != held_.end()) {
      found->second = {std::move(value), missing};
    }
  }

  void poison(std::uint64_t first, std::uint64_t count, const Fault& fault) {
    const std::lock_guard lock(mutex_);
    if (count > 0 && !held_.contains(first)) note_unheld(first, count, fault);
    for (std::uint64_t i = 0; i < count; ++i) {
      if (const auto found = held_.find(first + i); found != held_.end())
        found->second.fault = fault;
    }
  }

  /// A poisoned value gives its error, and sets `origin` to where that began.
  Result<AnyTensor> get(std::uint64_t id, std::uint64_t& origin) {
    const std::lock_guard lock(mutex_);
    const Held& held = *TFE_TRY(find(id, origin));
    if (held.missing == 0) return held.value;
    return fail(Code::FailedPrecondition, "value {} still lacks {} bytes", id, held.missing);
  }

  /// The tensor that a chunk belongs to, if it is the next. The caller must then copy it in.
  Result<AnyTensor> accept_chunk(std::uint64_t id, std::uint64_t offset, std::size_t count,
                                 std::uint64_t& origin) {
    const std::lock_guard lock(mutex_);
    Held& held = *TFE_TRY(find(id, origin));
    if (count == 0 || count > held.missing ||
        offset != element_chars(held.value).size() - held.missing) {
      return invalid_argument("value {} lacks its last {} bytes, got {} at offset {}", id,
                              held.missing, count, offset);
    }
    held.missing -= count;
    return held.value;
  }

  /// Whether there was such a value.
  bool release(std::uint64_t id) {
    std::unique_lock lock(mutex_);
    const auto freed = held_.extract(id);
    lock.unlock();
    if (freed) host_->remove_handles(1);
    return !freed.empty();
  }

  void clear() {
    std::unique_lock lock(mutex_);
    const auto freed = std::exchange(held_, {});
    lock.unlock();
    host_->remove_handles(freed.size());
  }

 private:
  struct Held {
    AnyTensor value{};
    std::size_t missing = 0;
    std::optional<Fault> fault{};
  };

  /// Failed values that there was no room for.
  struct Unheld {
    std::uint64_t first, end;
    Fault fault;
  };

  void note_unheld(std::uint64_t first, std::uint64_t count, const Fault& fault) {
    constexpr std::size_t remembered = 64;
    if (unheld_.empty() || unheld_.back().fault.origin != fault.origin) {
      if (unheld_.size() == remembered) unheld_.pop_front();
      unheld_.push_back({first, first, fault});
    }
    unheld_.back().end = first + count;
  }

  Result<Held*> find(std::uint64_t id, std::uint64_t& origin) {
    const auto found = held_.find(id);
    if (found != held_.end() && found->second.fault) {
      origin = found->second.fault->origin;
      return Failure(found->second.fault->error);
    }
    if (found != held_.end() && !found->second.value.is_null()) return &found->second;
    for (const Unheld& range : unheld_) {
      if (id < range.first || id >= range.end) continue;
      origin = range.fault.origin;
      return Failure(range.fault.error);
    }
    return invalid_argument("the worker has no value {}: it was never made, or was released", id);
  }

  Host* host_;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Held> held_;
  std::deque<Unheld> unheld_;
};

}  // namespace tfe::detail::rpc

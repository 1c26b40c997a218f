#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string_view>

#include "tfe/distributed/remote/wire/records.hpp"

namespace tfe::detail::rpc {

/// The requests that a worker may not have reached yet, so that their failures can name a source
/// line and a client doesn't run too far ahead. Its owner locks it.
class Ledger {
 public:
  struct Entry {
    std::uint64_t number;
    std::uint64_t thread;
    std::size_t bytes;
    bool answered;
    std::string_view op;
    Location location;
  };

  /// The worker has dealt with the streamed requests up to this one.
  [[nodiscard]] std::uint64_t progress() const { return progress_; }

  [[nodiscard]] bool has_room() const {
    return entries_.size() < window_requests && bytes_ < window_bytes;
  }

  /// Counts the bytes of an entry that is about to be added.
  void reserve(std::size_t bytes) { bytes_ += bytes; }
  void add(const Entry& entry) { entries_.push_back(entry); }

  /// Null if it isn't in flight.
  [[nodiscard]] const Entry* find(std::uint64_t number) const {
    const auto found = std::ranges::lower_bound(entries_, number, {}, &Entry::number);
    return found != entries_.end() && found->number == number ? &*found : nullptr;
  }

  void settle(std::uint64_t number) {
    progress_ = std::max(progress_, number);
    for (; !entries_.empty() && entries_.front().number <= number; entries_.pop_front()) {
      bytes_ -= entries_.front().bytes;
    }
  }

  /// Remembers the op and line of a streamed request that has failed by itself.
  void blame(const Entry& entry, const Error& error) {
    if (blamed_.size() == remembered_failures) blamed_.erase(blamed_.begin());
    blamed_.emplace(entry.number, error.at(entry.op, entry.location));
  }

  /// The error, with the op and line that it began in if those are known.
  [[nodiscard]] Error explain(const Fault& fault) const {
    const auto found = blamed_.find(fault.origin);
    return found != blamed_.end() ? found->second : fault.error;
  }

 private:
  static constexpr std::size_t remembered_failures = 4096;

  std::deque<Entry> entries_;
  std::size_t bytes_ = 0;
  std::uint64_t progress_ = 0;
  std::map<std::uint64_t, Error> blamed_;
};

}  // namespace tfe::detail::rpc

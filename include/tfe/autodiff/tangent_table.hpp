#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "tfe/core/any_tensor.hpp"

namespace tfe::detail {

class TangentTable;
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local TangentTable* newest_tangent_table = nullptr;

/// Each tensor's tangent, or the reason that it couldn't be computed. A tensor tells nobody when it
/// ends, so the table holds it, and now and then drops those that only tables hold. As on a tape,
/// tensors count by identity, which a trace's copy of lent memory shares with its source.
class TangentTable {
 public:
  TangentTable() : older_(std::exchange(newest_tangent_table, opaque(this))) {}
  TangentTable(const TangentTable&) = delete;
  TangentTable& operator=(const TangentTable&) = delete;
  ~TangentTable() {
    for (TangentTable** link = &newest_tangent_table; *link != nullptr; link = &(*link)->older_) {
      if (*link != this) continue;
      *link = older_;
      break;
    }
  }

  /// Null if `primal` has no tangent.
  [[nodiscard]] const Result<AnyTensor>* find(const AnyTensor& primal) const {
    if (primal.is_null()) return nullptr;
    const auto found = entries_.find(data_of(primal)->identity.load(std::memory_order_relaxed));
    return found == entries_.end() ? nullptr : &found->second.tangent;
  }

  void set(const AnyTensor& primal, Result<AnyTensor> tangent) {
    bytes_until_sweep_ -= bytes_per_entry;
    if (primal.size() > 0)
      bytes_until_sweep_ -= static_cast<std::int64_t>(data_of(primal)->bytes());
    entries_.insert_or_assign(identity_of(*data_of(primal)), Entry{primal, std::move(tangent)});
    if (bytes_until_sweep_ < 0) sweep();
  }

 private:
  struct Entry {
    AnyTensor primal;
    Result<AnyTensor> tangent;
  };

  // Looking at an entry costs about as much as computing this many bytes, so sweeps take a bounded
  // share of the time, and large tensors still go promptly.
  static constexpr std::int64_t bytes_per_entry = 1024;
  static constexpr std::int64_t least_bytes_between_sweeps = 64 * bytes_per_entry;

  static bool is_abandoned(std::uint64_t identity, const TensorData* primal) {
    std::size_t holders = 0;
    for (const TangentTable* table = newest_tangent_table; table != nullptr;
         table = table->older_) {
      const auto found = table->entries_.find(identity);
      if (found != table->entries_.end() && data_of(found->second.primal) == primal) ++holders;
    }
    return primal->references.load(std::memory_order_acquire) == holders;
  }

  void sweep() {
    std::erase_if(entries_, [](const auto& entry) {
      return is_abandoned(entry.first, data_of(entry.second.primal));
    });
    bytes_until_sweep_ =
        least_bytes_between_sweeps + bytes_per_entry * static_cast<std::int64_t>(entries_.size());
  }

  std::unordered_map<std::uint64_t, Entry> entries_;
  std::int64_t bytes_until_sweep_ = least_bytes_between_sweeps;
  TangentTable* older_;
};

}  // namespace tfe::detail

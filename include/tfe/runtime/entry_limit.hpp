#pragma once

// A memory limit counts elements. A worker also bounds what its clients can pile up without any:
// handles, queued tensors and names.

#include <atomic>
#include <cstddef>
#include <memory>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// Any thread may use it.
class EntryLimit {
 public:
  /// About what a handle costs.
  static constexpr std::size_t bytes_per_entry = 256;

  explicit EntryLimit(std::size_t bytes) : most_(bytes / bytes_per_entry) {}

  Status take(std::size_t count) {
    for (std::size_t taken = taken_; count <= most_ - taken;) {
      if (taken_.compare_exchange_weak(taken, taken + count)) return {};
    }
    return fail(Code::ResourceExhausted,
                "{} more would pass the worker's limit of {} handles, queued tensors and names",
                count, most_);
  }

  void give_back(std::size_t count) { taken_ -= count; }

 private:
  std::size_t most_;
  std::atomic<std::size_t> taken_ = 0;
};

/// Holds entries until its last copy goes.
using EntryCharge = std::shared_ptr<void>;

/// For `count` entries and `bytes` more, such as those of a name. `limit` may be null.
inline Result<EntryCharge> charge_entries(const std::shared_ptr<EntryLimit>& limit,
                                          std::size_t count, std::size_t bytes = 0) {
  if (!limit) return EntryCharge();
  count += bytes / EntryLimit::bytes_per_entry;
  TFE_TRY(limit->take(count));
  return EntryCharge(nullptr, [limit, count](void* /*nothing*/) { limit->give_back(count); });
}

}  // namespace tfe::detail

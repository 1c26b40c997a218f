#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace tfe::detail {

/// Numbers tensors' identities from 0. A tape asks this for every operand, and
/// `std::unordered_map` would allocate for every output.
class SlotMap {
 public:
  static constexpr std::size_t none = SIZE_MAX;

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] std::size_t find(std::uint64_t identity) const {
    return identity == 0 || entries_.empty() ? none : entries_[position_of(identity)].slot;
  }

  /// The slot of `identity`, which is new unless it has one.
  std::size_t insert(std::uint64_t identity) {
    if (2 * size_ >= entries_.size()) grow();
    Entry& entry = entries_[position_of(identity)];
    if (entry.slot == none) entry = {identity, size_++};
    return entry.slot;
  }

 private:
  struct Entry {
    std::uint64_t identity = 0;
    std::size_t slot = none;
  };

  [[nodiscard]] std::size_t position_of(std::uint64_t identity) const {
    const std::size_t mask = entries_.size() - 1;
    std::size_t position = (identity * 0x9e3779b97f4a7c15 >> 32) & mask;
    while (entries_[position].slot != none && entries_[position].identity != identity) {
      position = (position + 1) & mask;
    }
    return position;
  }

  [[gnu::noinline]] void grow() {
    const std::vector<Entry> old =
        std::exchange(entries_, std::vector<Entry>(entries_.empty() ? 64 : 2 * entries_.size()));
    for (const Entry& entry : old) {
      if (entry.slot != none) entries_[position_of(entry.identity)] = entry;
    }
  }

  std::vector<Entry> entries_;
  std::size_t size_ = 0;
};

}  // namespace tfe::detail

#pragma once

// The bookkeeping of a block cache, which locks around it.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <list>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// A file, and the offset of a block in it.
using BlockKey = std::pair<std::string, std::uint64_t>;

/// While it is `Fetching`, only the thread that fetches touches the members besides `state`. After
/// that they never change.
struct CachedBlock {
  enum class State : std::uint8_t { Fetching, Ready, Failed };

  /// Keeps the bytes that still fit, and no spare room, so that the cache's count is true.
  Status resize(std::size_t wanted) {
    if (wanted == size) return {};
    const bool possible = std::in_range<std::ptrdiff_t>(wanted);
    std::unique_ptr<std::byte[]> fresh(possible ? new (std::nothrow) std::byte[wanted] : nullptr);
    if (!fresh) return fail(Code::ResourceExhausted, "no memory for a block of {} bytes", wanted);
    if (bytes) std::memcpy(fresh.get(), bytes.get(), std::min(size, wanted));
    bytes = std::move(fresh);
    size = wanted;
    return {};
  }

  State state = State::Fetching;
  std::unique_ptr<std::byte[]> bytes;
  std::size_t size = 0;
  std::chrono::steady_clock::time_point fetched_at;
};

class BlockTable {
 public:
  [[nodiscard]] std::size_t stored_bytes() const { return stored_bytes_; }

  /// Null if there is none. Finding a block counts as using it.
  std::shared_ptr<CachedBlock> find(const BlockKey& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    if (is_ready(*found)) ready_.splice(ready_.end(), ready_, found->second.place);
    return found->second.block;
  }

  /// A block that is being fetched, under a key that has none.
  std::shared_ptr<CachedBlock> add(const BlockKey& key) {
    Entry entry = {std::make_shared<CachedBlock>(), fetching_.insert(fetching_.end(), key)};
    return entries_.emplace(key, std::move(entry)).first->second.block;
  }

  /// Ends a fetch. An empty block is not kept, since no limit on bytes would bound their number.
  void settle(const BlockKey& key, CachedBlock& block, bool succeeded) {
    const auto found = entries_.find(key);
    const bool listed = found != entries_.end() && found->second.block.get() == &block;
    if (listed && succeeded && block.size > 0) {
      ready_.splice(ready_.end(), fetching_, found->second.place);
      stored_bytes_ += block.size;
    } else if (listed) {
      drop(found);
    }
    block.state = succeeded ? CachedBlock::State::Ready : CachedBlock::State::Failed;
  }

  [[nodiscard]] bool has_later_block(const BlockKey& key) const {
    return std::any_of(entries_.upper_bound(key), entries_.upper_bound({key.first, UINT64_MAX}),
                       is_ready);
  }

  void trim(std::size_t max_bytes) {
    while (stored_bytes_ > max_bytes) drop(entries_.find(ready_.front()));
  }

  void drop_file(const std::string& file) { drop_file_at(entries_.lower_bound({file, 0}), file); }

  void drop_all() {
    while (!entries_.empty()) drop(entries_.begin());
  }

  template <class Predicate>
  void drop_files_with(const Predicate& matches) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      if (matches(*entry->second.block)) {
        const BlockKey first = {entry->first.first, 0};
        entry = drop_file_at(entries_.lower_bound(first), first.first);
      } else {
        ++entry;
      }
    }
  }

 private:
  struct Entry {
    std::shared_ptr<CachedBlock> block;
    /// In `ready_` or `fetching_`, as the block's state says.
    std::list<BlockKey>::iterator place;
  };
  using Entries = std::map<BlockKey, Entry>;

  static bool is_ready(const Entries::value_type& entry) {
    return entry.second.block->state == CachedBlock::State::Ready;
  }

  Entries::iterator drop(Entries::iterator entry) {
    if (is_ready(*entry)) stored_bytes_ -= entry->second.block->size;
    (is_ready(*entry) ? ready_ : fetching_).erase(entry->second.place);
    return entries_.erase(entry);
  }

  Entries::iterator drop_file_at(Entries::iterator entry, const std::string& file) {
    while (entry != entries_.end() && entry->first.first == file) entry = drop(entry);
    return entry;
  }

  Entries entries_;
  /// The least recently used first.
  std::list<BlockKey> ready_;
  /// Places in waiting, so that ending a fetch allocates nothing.
  std::list<BlockKey> fetching_;
  std::size_t stored_bytes_ = 0;
};

}  // namespace tfe::detail

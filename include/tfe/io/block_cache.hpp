#pragma once

// Keeps blocks of slow files in memory.

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "tfe/core/system/process.hpp"
#include "tfe/io/block_table.hpp"
#include "tfe/runtime/on_stop.hpp"

namespace tfe {

/// The options of a `BlockCache`.
struct BlockCacheOptions {
  /// Files are fetched in aligned blocks of this many bytes. Zero turns the cache off.
  std::size_t block_size = std::size_t{1} << 20;
  /// The most bytes that it keeps. Zero turns the cache off.
  std::size_t max_bytes = std::size_t{64} << 20;
  /// A block older than this drops its whole file, when it is read or in a sweep that a thread
  /// makes each second. Zero is never.
  std::chrono::seconds staleness{0};
  /// The steady clock if it is empty. Any thread may call it.
  std::function<std::chrono::steady_clock::time_point()> clock{};
};

/// A cache of files' blocks, which drops the least recently used first. Any thread may use it.
/// Readers of one block share a fetch, and other blocks are fetched in parallel. Errors are not
/// kept: whoever waited for a fetch that failed tries it again.
class BlockCache {
 public:
  /// Reads from `offset` into a buffer, and returns how many bytes came: all of them, except at the
  /// end of the file. It runs on the reader's thread, with no lock held.
  using Fetcher = std::function<Result<std::size_t>(const std::string& file, std::uint64_t offset,
                                                    std::span<std::byte> into)>;

  /// Without a fetcher, each read brings its own.
  explicit BlockCache(BlockCacheOptions options, Fetcher fetcher = {})
      : options_(std::move(options)), fetcher_(std::move(fetcher)) {
    // If the system has no thread to give, stale blocks still go when they are read.
    if (is_on() && options_.staleness.count() > 0) sweeper_ = detail::start_thread(sweep, this);
  }
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache() {
    if (!sweeper_) return;
    notify_after([&] { closing_ = true; });
    detail::join_thread(*sweeper_);
  }

  /// Fills `into` from `offset` on, and returns how many bytes there were. A read across the end of
  /// the file is short, and one that starts at or past it is `OutOfRange`. A read of more than
  /// `max_bytes` goes to the fetcher as it is. A `StopScope` ends it with `Cancelled`.
  Result<std::size_t> read(const std::string& file, std::uint64_t offset, std::span<std::byte> into,
                           Location caller = Location::current()) {
    return read(file, offset, into, fetcher_, caller);
  }

  /// The same, with a fetcher for just this read.
  Result<std::size_t> read(const std::string& file, std::uint64_t offset, std::span<std::byte> into,
                           const Fetcher& fetcher, Location caller = Location::current()) {
    return detail::attributed(read_blocks(file, offset, into, fetcher), "BlockCache::read", caller);
  }

  /// Remembers a file's version. If it had another, this drops the file and returns false.
  bool check_signature(const std::string& file, const std::string& signature) {
    const std::lock_guard lock(mutex_);
    std::string& known = signatures_.try_emplace(file, signature).first->second;
    if (known == signature) return true;
    known = signature;
    blocks_.drop_file(file);
    return false;
  }

  /// Drops one file's blocks. Fetches under way still serve their readers, but are not kept.
  void remove_file(const std::string& file) {
    const std::lock_guard lock(mutex_);
    blocks_.drop_file(file);
  }

  /// The same for every file.
  void flush() {
    const std::lock_guard lock(mutex_);
    blocks_.drop_all();
  }

  /// Of all the blocks that it holds now.
  [[nodiscard]] std::size_t stored_bytes() const {
    const std::lock_guard lock(mutex_);
    return blocks_.stored_bytes();
  }

 private:
  using Block = detail::CachedBlock;
  using Time = std::chrono::steady_clock::time_point;

  /// Ends a fetch however it goes, so that nobody waits for one that threw.
  struct FetchInProgress {
    ~FetchInProgress() {
      cache.notify_after([&] {
        cache.blocks_.settle(key, block, succeeded);
        cache.blocks_.trim(cache.options_.max_bytes);
      });
    }

    BlockCache& cache;
    const detail::BlockKey& key;
    Block& block;
    bool succeeded = false;
  };

  [[nodiscard]] bool is_on() const { return options_.block_size > 0 && options_.max_bytes > 0; }

  [[nodiscard]] Time now() const {
    return options_.clock ? options_.clock() : std::chrono::steady_clock::now();
  }

  [[nodiscard]] bool is_stale(const Block& block, Time time) const {
    using Seconds = std::chrono::duration<double>;
    return options_.staleness.count() > 0 && block.state == Block::State::Ready &&
           Seconds(time - block.fetched_at) > Seconds(options_.staleness);
  }

  template <class Change>
  void notify_after(const Change& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  static Result<std::size_t> fetch(const Fetcher& fetcher, const std::string& file,
                                   std::uint64_t offset, std::span<std::byte> into) {
    if (detail::StopSignal::current().requested()) return detail::cancelled();
    const std::size_t size = TFE_TRY(fetcher(file, offset, into));
    if (size <= into.size()) return size;
    return fail(Code::Internal, "the fetcher claims {} bytes, but was asked for {}", size,
                into.size());
  }

  Result<std::size_t> read_blocks(const std::string& file, std::uint64_t offset,
                                  std::span<std::byte> into, const Fetcher& fetcher) {
    if (!fetcher) return invalid_argument("neither the cache nor the read has a fetcher");
    if (options_.staleness.count() < 0) {
      return invalid_argument("staleness must not be negative, got {} s",
                              options_.staleness.count());
    }
    if (into.empty()) return 0;
    if (into.size() > UINT64_MAX - offset) {
      return fail(Code::OutOfRange, "{} bytes at offset {} overflow 64 bits", into.size(), offset);
    }
    if (!is_on() || into.size() > options_.max_bytes) return fetch(fetcher, file, offset, into);

    std::size_t done = 0;
    for (bool at_end = false; !at_end && done < into.size();) {
      const std::size_t skipped = (offset + done) % options_.block_size;
      const std::shared_ptr<const Block> block =
          TFE_TRY(block_at({file, offset + done - skipped}, fetcher));
      at_end = block->size < options_.block_size;
      if (at_end) TFE_TRY(check_is_last({file, offset + done - skipped}));
      if (block->size <= skipped) break;
      const std::size_t size = std::min(block->size - skipped, into.size() - done);
      std::memcpy(into.data() + done, block->bytes.get() + skipped, size);
      done += size;
    }
    if (done > 0) return done;
    return fail(Code::OutOfRange, "offset {} is at or past the end of the file", offset);
  }

  Status check_is_last(const detail::BlockKey& key) const {
    const std::lock_guard lock(mutex_);
    if (!blocks_.has_later_block(key)) return {};
    return fail(Code::Internal, "the file ends in the block at {}, but a later block is cached",
                key.second);
  }

  Result<std::shared_ptr<const Block>> block_at(const detail::BlockKey& key,
                                                const Fetcher& fetcher) {
    const detail::StopSignal stop = detail::StopSignal::current();
    const detail::OnStop wake(stop, [this] { notify_after([] {}); });
    const Time time = now();
    std::unique_lock lock(mutex_);
    if (const auto known = blocks_.find(key); known && is_stale(*known, time)) {
      blocks_.drop_file(key.first);
    }
    while (std::shared_ptr<Block> block = blocks_.find(key)) {
      changed_.wait(lock,
                    [&] { return block->state != Block::State::Fetching || stop.requested(); });
      if (stop.requested()) return detail::cancelled();
      if (block->state == Block::State::Ready) return block;
    }
    std::shared_ptr<Block> block = blocks_.add(key);
    lock.unlock();

    FetchInProgress progress = {*this, key, *block};
    TFE_TRY(block->resize(options_.block_size));
    const std::size_t size =
        TFE_TRY(fetch(fetcher, key.first, key.second, {block->bytes.get(), block->size}));
    TFE_TRY(block->resize(size));
    block->fetched_at = now();
    progress.succeeded = true;
    return block;
  }

  /// Nothing if the user's clock throws, which on the sweeper would end the process.
  [[nodiscard]] std::optional<Time> now_on_sweeper() const {
#if defined(__cpp_exceptions)
    try {
      return now();
    } catch (...) {
      return std::nullopt;
    }
#else
    return now();
#endif
  }

  static void* sweep(void* self) {
    BlockCache& cache = *static_cast<BlockCache*>(self);
    std::unique_lock lock(cache.mutex_);
    while (
        !cache.changed_.wait_for(lock, std::chrono::seconds(1), [&] { return cache.closing_; })) {
      lock.unlock();
      const std::optional<Time> time = cache.now_on_sweeper();
      lock.lock();
      if (!time) continue;
      cache.blocks_.drop_files_with([&](const Block& each) { return cache.is_stale(each, *time); });
    }
    return nullptr;
  }

  BlockCacheOptions options_;
  Fetcher fetcher_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  detail::BlockTable blocks_;
  std::map<std::string, std::string> signatures_;
  bool closing_ = false;
  std::optional<detail::NativeThread> sweeper_;
};

}  // namespace tfe

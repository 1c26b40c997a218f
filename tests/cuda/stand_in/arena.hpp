#pragma once

#include <cstddef>
#include <deque>
#include <map>

namespace stand_in {

/// One pretend device's memory. Its pages are inaccessible except while `set_open` says otherwise.
class Arena {
 public:
  Arena();

  /// An address, aligned to 256 bytes, or null. It needs `prepare` before it is used.
  std::byte* reserve(std::size_t bytes);
  /// Takes a block off the books, and returns its size; zero if it is no block.
  std::size_t retire(void* block);

  // These need it to be open.

  /// Fills a block, and a margin on either side, with NaNs.
  static void prepare(std::byte* block, std::size_t bytes);
  /// Dies if a margin was written to. The address may then be given out again.
  void recycle(std::byte* block, std::size_t bytes);

  /// Whether one block holds all of the range.
  [[nodiscard]] bool holds(const void* start, std::size_t bytes) const;
  /// Whether it is an address of this device at all.
  [[nodiscard]] bool spans(const void* address) const;
  [[nodiscard]] std::size_t used() const { return used_; }

  void set_open(bool open);

 private:
  std::byte* pages_;
  std::size_t extent_ = 0;
  std::size_t used_ = 0;
  bool open_ = false;
  std::map<const std::byte*, std::size_t> blocks_;
  /// By the size of their slots, oldest first.
  std::map<std::size_t, std::deque<std::byte*>> free_;
};

}  // namespace stand_in

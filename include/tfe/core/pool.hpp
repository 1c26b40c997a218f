#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

#include "tfe/core/config.hpp"
#include "tfe/core/system/process.hpp"

#if defined(TFE_DETAIL_ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#endif

namespace tfe {
namespace detail {

inline constexpr std::size_t block_alignment = 64;
inline constexpr std::size_t largest_pooled_block = std::size_t{128} << 20;
/// The most freed memory that one thread keeps for reuse.
inline constexpr std::size_t pool_budget = std::size_t{256} << 20;
/// Past this, a thread takes back no more blocks of a size than it has handed out, so that one
/// which frees what another allocates doesn't hoard them.
inline constexpr std::size_t pool_budget_for_strays = std::size_t{1} << 20;

/// Sizes step by 64 bytes up to 1 KiB, then four times per doubling.
[[gnu::always_inline]] constexpr std::size_t size_class_of(std::size_t bytes) {
  const std::size_t last = bytes == 0 ? 0 : bytes - 1;
  if (last < 1024) return last / 64;
  const auto doubling = static_cast<std::size_t>(63 - std::countl_zero(std::uint64_t{last}));
  return 16 + (doubling - 10) * 4 + ((last >> (doubling - 2)) & 3);
}

constexpr std::size_t capacity_of(std::size_t size_class) {
  if (size_class < 16) return (size_class + 1) * 64;
  return (5 + (size_class - 16) % 4) << (8 + (size_class - 16) / 4);
}

/// Lets AddressSanitizer see through the pool: only the first `usable` bytes may be touched.
inline void limit_access([[maybe_unused]] void* block, [[maybe_unused]] std::size_t usable,
                         [[maybe_unused]] std::size_t capacity) {
#if defined(TFE_DETAIL_ADDRESS_SANITIZER)
  __asan_poison_memory_region(block, capacity);
  __asan_unpoison_memory_region(block, usable);
#endif
}

/// One thread's freed blocks. It has no destructor, so that a global tensor can still be released
/// after the thread's other thread-locals are gone.
class BlockPool {
 public:
  /// A 64-byte aligned block, or null if there is no memory for it.
  [[gnu::always_inline]] void* allocate(std::size_t bytes) {
    if (bytes > largest_pooled_block) [[unlikely]] {
      return bytes > physical_memory() ? nullptr : allocate_fresh(bytes, bytes);
    }
    const std::size_t size_class = size_class_of(bytes);
    ++handed_out_[size_class];
    FreeBlock* block = lists_[size_class];
    if (block == nullptr) [[unlikely]]
      return allocate_fresh(bytes, capacity_of(size_class));
    lists_[size_class] = block->next;
    cached_ -= capacity_of(size_class);
    limit_access(block, bytes, capacity_of(size_class));
    return block;
  }

  /// Takes back a block of `bytes`, which any thread may have allocated.
  void release(void* block, std::size_t bytes) noexcept {
    const std::size_t size_class = size_class_of(bytes);
    if (bytes > largest_pooled_block ||
        (--handed_out_[size_class] < 0 && !keeps_stray(size_class)) ||
        (cached_ + capacity_of(size_class) > budget_ && !make_room())) [[unlikely]] {
      free_block(block);
      return;
    }
    limit_access(block, sizeof(FreeBlock), capacity_of(size_class));
    lists_[size_class] = new (block) FreeBlock{lists_[size_class]};
    cached_ += capacity_of(size_class);
  }

  TFE_DETAIL_COLD void clear() noexcept {
    for (FreeBlock*& list : lists_) {
      while (list != nullptr) {
        FreeBlock* block = list;
        list = block->next;
        free_block(block);
      }
    }
    cached_ = 0;
  }

  [[nodiscard]] std::size_t cached_bytes() const { return cached_; }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };

  struct ThreadExit {
    BlockPool* pool;
    ~ThreadExit() {
      pool->clear();
      pool->budget_ = 0;
      pool->thread_ended_ = true;
    }
  };

  static void free_block(void* block) noexcept {
    ::operator delete(block, std::align_val_t{block_alignment});
  }

  [[gnu::noinline]] void* allocate_fresh(std::size_t bytes, std::size_t capacity) {
    void* block = ::operator new(capacity, std::align_val_t{block_alignment}, std::nothrow);
    if (block == nullptr) {
      clear();
      block = ::operator new(capacity, std::align_val_t{block_alignment}, std::nothrow);
    }
    if (block == nullptr) return nullptr;
    prefer_huge_pages(block, capacity);
    limit_access(block, bytes, capacity);
    return block;
  }

  TFE_DETAIL_COLD bool keeps_stray(std::size_t size_class) noexcept {
    handed_out_[size_class] = 0;
    return cached_ + capacity_of(size_class) <= pool_budget_for_strays;
  }

  // A full pool starts afresh, so that sizes which a program has stopped using don't stay forever.
  TFE_DETAIL_COLD bool make_room() noexcept {
    if (thread_ended_) return false;
    thread_local const ThreadExit at_exit{this};
    clear();
    budget_ = pool_budget;
    return true;
  }

  std::array<FreeBlock*, size_class_of(largest_pooled_block) + 1> lists_{};
  std::array<std::int64_t, size_class_of(largest_pooled_block) + 1> handed_out_{};
  std::size_t cached_ = 0;
  std::size_t budget_ = 0;  // Zero until the first release has arranged the clean-up.
  bool thread_ended_ = false;
};

TFE_DETAIL_PROCESS_WIDE inline constinit thread_local BlockPool block_pool;

}  // namespace detail

/// Returns the calling thread's freed tensor memory to the system. Each thread keeps up to 256 MiB
/// for reuse, and gives it back when it ends.
inline void release_cached_memory() { detail::block_pool.clear(); }

}  // namespace tfe

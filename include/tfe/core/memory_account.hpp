#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "tfe/core/allocator.hpp"
#include "tfe/core/pool.hpp"
#include "tfe/core/result.hpp"

namespace tfe::detail {

static_assert(Allocator::alignment == block_alignment);

/// Counts and limits the host memory of one context. Any thread may use it.
class MemoryAccount : public std::enable_shared_from_this<MemoryAccount> {
 public:
  /// Without an allocator, blocks come from the threads' pools.
  MemoryAccount(std::optional<std::size_t> limit, std::shared_ptr<Allocator> allocator)
      : limit_(limit.value_or(SIZE_MAX)), allocator_(std::move(allocator)) {}

  /// `bytes` is not zero.
  [[gnu::noinline]] Result<void*> allocate(std::size_t bytes) {
    TFE_TRY(reserve(bytes));
    Result<void*> block = obtain(bytes);
    const std::lock_guard lock(mutex_);
    reserved_ -= bytes;
    if (block) {
      stats_.bytes_in_use += bytes;
      stats_.peak_bytes = std::max(stats_.peak_bytes, stats_.bytes_in_use);
    }
    ++(block ? stats_.allocations : stats_.refusals);
    return block;
  }

  [[gnu::noinline]] void release(void* block, std::size_t bytes) noexcept {
    if (allocator_) {
      allocator_->deallocate(block, bytes);
    } else {
      block_pool.release(block, bytes);
    }
    const std::lock_guard lock(mutex_);
    stats_.bytes_in_use -= bytes;
  }

  [[nodiscard]] MemoryStats stats() const {
    const std::lock_guard lock(mutex_);
    return stats_;
  }

  void reset_peak() {
    const std::lock_guard lock(mutex_);
    stats_.peak_bytes = stats_.bytes_in_use;
  }

 private:
  // Holds room under the limit, so that the allocator can be called without the lock.
  Status reserve(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    const std::size_t taken = stats_.bytes_in_use + reserved_;
    if (bytes <= limit_ - taken) {
      reserved_ += bytes;
      return {};
    }
    ++stats_.refusals;
    return fail(Code::ResourceExhausted,
                "{} more bytes would pass the context's memory limit of {}, of which {} are in use",
                bytes, limit_, taken);
  }

  Result<void*> obtain(std::size_t bytes) {
    void* block = allocator_ ? ask_allocator(bytes) : block_pool.allocate(bytes);
    if (block == nullptr) {
      return fail(Code::ResourceExhausted, "{} has no block of {} bytes",
                  allocator_ ? "the context's allocator" : "the system", bytes);
    }
    if (!allocator_ || reinterpret_cast<std::uintptr_t>(block) % block_alignment == 0) return block;
    allocator_->deallocate(block, bytes);
    return fail(Code::Internal, "the context's allocator must align blocks to {} bytes, got {}",
                block_alignment, block);
  }

  void* ask_allocator(std::size_t bytes) noexcept {
#if defined(__cpp_exceptions)
    try {
      return allocator_->allocate(bytes);
    } catch (...) {
      return nullptr;
    }
#else
    return allocator_->allocate(bytes);
#endif
  }

  std::size_t limit_;
  std::shared_ptr<Allocator> allocator_;
  mutable std::mutex mutex_;
  std::size_t reserved_ = 0;
  MemoryStats stats_;
};

/// The account of the kernel that this thread works for; null if it has none.
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local MemoryAccount* working_account = nullptr;

/// While it lives, this thread's `Scratch` and its tensors without a device come from `account`.
class WorkingMemoryScope {
 public:
  explicit WorkingMemoryScope(MemoryAccount* account)
      : outer_(std::exchange(working_account, account)) {}
  WorkingMemoryScope(const WorkingMemoryScope&) = delete;
  WorkingMemoryScope& operator=(const WorkingMemoryScope&) = delete;
  ~WorkingMemoryScope() { working_account = outer_; }

 private:
  MemoryAccount* outer_;
};

}  // namespace tfe::detail

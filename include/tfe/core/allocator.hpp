#pragma once

#include <cstddef>
#include <cstdint>

namespace tfe {

/// A source of host memory for a context's tensors and its kernels' working memory; see
/// `ContextOptions::allocator`. Any threads may call it at once, also after the context has ended.
class Allocator {
 public:
  /// Of every block.
  static constexpr std::size_t alignment = 64;

  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  /// A block of `bytes`, which is never zero. Null, or an exception, fails whatever needed the
  /// block with `Code::ResourceExhausted`.
  virtual void* allocate(std::size_t bytes) = 0;

  /// Takes back a block, with the size that was asked for.
  virtual void deallocate(void* block, std::size_t bytes) noexcept = 0;
};

/// What `Context::memory_stats` reports. Bytes are those asked for, without rounding or headers.
struct MemoryStats {
  std::size_t bytes_in_use = 0;  ///< Now.
  /// The most that was in use since the context began, or since `reset_peak_memory`.
  std::size_t peak_bytes = 0;
  /// Requests that were granted.
  std::int64_t allocations = 0;
  /// Requests that the limit or the allocator refused.
  std::int64_t refusals = 0;
};

}  // namespace tfe

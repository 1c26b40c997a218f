#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <vector>

#include "stream.hpp"
#include "tfe/core/allocator.hpp"

namespace tfe::detail::gpu {

/// A GPU's memory, in the order of its stream: a block may be freed while kernels that use it are
/// queued. Small blocks are kept here, since asking CUDA's pool costs a third of a launch. Any
/// thread may use it, whichever GPU is current.
class DeviceMemory {
 public:
  explicit DeviceMemory(OpStream& stream) : stream_(&stream) {}

  /// Without `keeps_blocks`, sizes are exact and a freed block is freed, so checkers see misuse.
  Status open(bool keeps_blocks);

  /// `bytes` is not zero.
  Result<void*> allocate(std::size_t bytes);
  void release(void* block, std::size_t bytes) noexcept;

  /// Waits for the stream, and gives the driver all that is not in use.
  Status trim();

  [[nodiscard]] MemoryStats stats();

 private:
  static constexpr std::size_t largest_kept = std::size_t{16} << 20;
  static constexpr std::size_t most_kept_bytes = std::size_t{256} << 20;

  struct SizeClass {
    std::size_t index;
    std::size_t bytes;
  };

  /// The free blocks of one class.
  struct Shelf {
    std::vector<void*> blocks;
    std::size_t bytes_each = 0;
  };

  static SizeClass class_of(std::size_t bytes);
  [[nodiscard]] bool keeps(std::size_t bytes) const { return keeps_ && bytes <= largest_kept; }
  Result<void*> ask_pool(std::size_t bytes, std::size_t asked);

  // These need the lock.
  void count_allocation(std::size_t bytes);
  /// Returns a block that there is no room for, which may be another one, or null.
  void* keep(void* block, SizeClass size);

  OpStream* stream_;
  cudaMemPool_t pool_ = nullptr;
  bool keeps_ = true;
  std::mutex mutex_;
  std::array<Shelf, 64> kept_;
  std::size_t kept_bytes_ = 0;
  MemoryStats stats_;
};

}  // namespace tfe::detail::gpu

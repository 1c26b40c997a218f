#include "memory.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

namespace tfe::detail::gpu {

Status DeviceMemory::open(bool keeps_blocks) {
  keeps_ = keeps_blocks;
  // A pool of our own, so that the application's default one keeps its settings.
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = stream_->ordinal();
  TFE_TRY(stream_->check(cudaMemPoolCreate(&pool_, &properties)));
  // By default each wait hands the pool's memory back, and the next op takes ten times as long.
  std::uint64_t threshold = UINT64_MAX;
  return stream_->check(
      cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &threshold));
}

// Four classes to each doubling, from 512 bytes, so at most a fifth of a block is spare.
DeviceMemory::SizeClass DeviceMemory::class_of(std::size_t bytes) {
  constexpr std::size_t smallest = 512;
  if (bytes <= smallest) return {0, smallest};
  const std::size_t shift =
      static_cast<std::size_t>(std::countr_zero(std::bit_floor(bytes - 1))) - 2;
  const std::size_t quarters = ((bytes - 1) >> shift) + 1;
  return {4 * (shift - 7) + quarters - 4, quarters << shift};
}

void DeviceMemory::count_allocation(std::size_t bytes) {
  ++stats_.allocations;
  stats_.bytes_in_use += bytes;
  stats_.peak_bytes = std::max(stats_.peak_bytes, stats_.bytes_in_use);
}

Result<void*> DeviceMemory::allocate(std::size_t bytes) {
  if (!keeps(bytes)) return ask_pool(bytes, bytes);
  const SizeClass size = class_of(bytes);
  {
    const std::lock_guard lock(mutex_);
    if (std::vector<void*>& blocks = kept_[size.index].blocks; !blocks.empty()) {
      void* block = blocks.back();
      blocks.pop_back();
      kept_bytes_ -= size.bytes;
      count_allocation(bytes);
      return block;
    }
  }
  return ask_pool(size.bytes, bytes);
}

Result<void*> DeviceMemory::ask_pool(std::size_t bytes, std::size_t asked) {
  const Current current(stream_->ordinal());
  void* block = nullptr;
  cudaError_t error = cudaMallocFromPoolAsync(&block, bytes, pool_, stream_->get());
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    TFE_TRY(trim());
    error = cudaMallocFromPoolAsync(&block, bytes, pool_, stream_->get());
  }
  if (error != cudaSuccess && error != cudaErrorMemoryAllocation) return stream_->failure(error);
  const std::lock_guard lock(mutex_);
  if (error == cudaSuccess) {
    count_allocation(asked);
    return block;
  }
  cudaGetLastError();
  ++stats_.refusals;
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  return fail(Code::ResourceExhausted,
              "GPU {} can't allocate {} bytes: {} of its {} are free, and tensors hold {}",
              stream_->ordinal(), asked, free, total, stats_.bytes_in_use);
}

void* DeviceMemory::keep(void* block, SizeClass size) {
  void* surplus = nullptr;
  if (kept_bytes_ + size.bytes > most_kept_bytes) {
    // Or large blocks that are never asked for again would send every small op to the pool.
    std::size_t largest = kept_.size() - 1;
    while (largest > size.index && kept_[largest].blocks.empty()) --largest;
    if (largest == size.index) return block;
    surplus = kept_[largest].blocks.back();
    kept_[largest].blocks.pop_back();
    kept_bytes_ -= kept_[largest].bytes_each;
  }
  kept_[size.index].blocks.push_back(block);
  kept_[size.index].bytes_each = size.bytes;
  kept_bytes_ += size.bytes;
  return surplus;
}

void DeviceMemory::release(void* block, std::size_t bytes) noexcept {
  {
    const std::lock_guard lock(mutex_);
    stats_.bytes_in_use -= bytes;
    if (keeps(bytes)) block = keep(block, class_of(bytes));
  }
  if (block == nullptr) return;
  // It fails only after a fault, which is reported elsewhere, or while the process ends.
  const Current current(stream_->ordinal());
  if (cudaFreeAsync(block, stream_->get()) != cudaSuccess) cudaGetLastError();
}

Status DeviceMemory::trim() {
  const Current current(stream_->ordinal());
  decltype(kept_) freed;
  {
    const std::lock_guard lock(mutex_);
    freed.swap(kept_);
    kept_bytes_ = 0;
  }
  for (const Shelf& shelf : freed) {
    for (void* block : shelf.blocks) TFE_TRY(stream_->check(cudaFreeAsync(block, stream_->get())));
  }
  TFE_TRY(stream_->wait_for_all());
  return stream_->check(cudaMemPoolTrimTo(pool_, 0));
}

MemoryStats DeviceMemory::stats() {
  const std::lock_guard lock(mutex_);
  return stats_;
}

}  // namespace tfe::detail::gpu

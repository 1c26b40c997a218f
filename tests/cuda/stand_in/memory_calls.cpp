// CUDA's functions on memory.

#include <algorithm>
#include <cstring>

#include "machine.hpp"

namespace stand_in {
namespace {

constexpr int host = -1;

/// Null if there is no room.
std::byte* reserve_on(Machine& machine, int device, std::size_t bytes) {
  Arena& arena = machine.arena(device);
  const bool fits = bytes <= machine.capacity && arena.used() + bytes <= machine.capacity;
  return fits ? arena.reserve(bytes) : nullptr;
}

bool is_on(Machine& machine, int place, const void* start, std::size_t bytes) {
  if (place != host) return machine.arena(place).holds(start, bytes);
  return start != nullptr &&
         std::ranges::none_of(machine.arenas, [&](const Arena& a) { return a.spans(start); });
}

// A pageable source is read at the call. All else happens in the stream's order, even a copy to
// pageable memory, which CUDA would wait for.
cudaError_t copy(Machine& machine, CUstream_st& stream, void* to, int to_place, const void* from,
                 int from_place, std::size_t bytes) {
  if (bytes == 0) return cudaSuccess;
  if (!is_on(machine, to_place, to, bytes) || !is_on(machine, from_place, from, bytes)) {
    return cudaErrorInvalidValue;
  }
  machine.counts.uploads += from_place == host ? 1 : 0;
  machine.counts.downloads += to_place == host ? 1 : 0;
  std::vector<std::byte> staged;
  if (from_place == host && !machine.is_pinned(from, bytes)) {
    staged.assign(static_cast<const std::byte*>(from), static_cast<const std::byte*>(from) + bytes);
  }
  machine.enqueue(stream, {[=] { std::memcpy(to, staged.empty() ? from : staged.data(), bytes); },
                           from_place != stream.device ? from_place : to_place});
  return cudaSuccess;
}

}  // namespace
}  // namespace stand_in

cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  return stand_in::call([&](stand_in::Machine& machine) {
    *block = nullptr;
    if (bytes == 0) return cudaSuccess;
    std::byte* fresh = stand_in::reserve_on(machine, stand_in::current_device(), bytes);
    if (fresh == nullptr) return cudaErrorMemoryAllocation;
    stand_in::Arena& arena = machine.arena(stand_in::current_device());
    arena.set_open(true);
    stand_in::Arena::prepare(fresh, bytes);
    arena.set_open(false);
    *block = fresh;
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* block) {
  return stand_in::call([&](stand_in::Machine& machine) {
    for (int device = 0; device < stand_in::device_count; ++device) {
      stand_in::Arena& arena = machine.arena(device);
      const std::size_t bytes = arena.retire(block);
      if (bytes == 0) continue;
      machine.drain(device);
      arena.set_open(true);
      arena.recycle(static_cast<std::byte*>(block), bytes);
      arena.set_open(false);
      return machine.fault;
    }
    return block == nullptr ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaHostAlloc(void** block, std::size_t bytes, unsigned /*flags*/) {
  return stand_in::call([&](stand_in::Machine& machine) {
    std::vector<std::byte> memory(bytes, std::byte{0xFF});
    std::byte* start = memory.data();
    machine.pinned[start] = std::move(memory);
    *block = start;
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* block) {
  return stand_in::call([&](stand_in::Machine& machine) {
    for (int device = 0; device < stand_in::device_count; ++device) machine.drain(device);
    const bool erased = machine.pinned.erase(static_cast<std::byte*>(block)) == 1;
    return erased ? machine.fault : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return stand_in::call([&](stand_in::Machine& machine) {
    *total = machine.capacity;
    *free = *total - std::min(*total, machine.arena(stand_in::current_device()).used());
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return stand_in::call([&](stand_in::Machine& machine) {
    *pool = &machine.pools.emplace_back(CUmemPoolHandle_st{properties->location.id});
    return cudaSuccess;
  });
}

// A pretend pool keeps nothing, so it has nothing to set or to trim.
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr /*attribute*/,
                                    void* /*value*/) {
  return cudaMemPoolTrimTo(pool, 0);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, std::size_t /*bytes*/) {
  return stand_in::remember(pool != nullptr ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaMallocFromPoolAsync(void** block, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    CUstream_st& queue = machine.stream_of(stream);
    if (bytes == 0 || pool->device != queue.device) return cudaErrorInvalidValue;
    ++machine.counts.allocations;
    std::byte* fresh = stand_in::reserve_on(machine, queue.device, bytes);
    if (fresh == nullptr) return cudaErrorMemoryAllocation;
    machine.enqueue(queue, {[=] { stand_in::Arena::prepare(fresh, bytes); }});
    *block = fresh;
    return cudaSuccess;
  });
}

cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    CUstream_st& queue = machine.stream_of(stream);
    stand_in::Arena* arena = &machine.arena(queue.device);
    const std::size_t bytes = arena->retire(block);
    if (bytes == 0) stand_in::die("what was freed is no block of the stream's device");
    machine.enqueue(queue, {[=] { arena->recycle(static_cast<std::byte*>(block), bytes); }});
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    CUstream_st& queue = machine.stream_of(stream);
    return stand_in::copy(machine, queue, to,
                          kind == cudaMemcpyDeviceToHost ? stand_in::host : queue.device, from,
                          kind == cudaMemcpyHostToDevice ? stand_in::host : queue.device, bytes);
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                std::size_t bytes, cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    return stand_in::copy(machine, machine.stream_of(stream), to, to_device, from, from_device,
                          bytes);
  });
}

cudaError_t cudaMemsetAsync(void* block, int value, std::size_t bytes, cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    CUstream_st& queue = machine.stream_of(stream);
    if (bytes == 0) return cudaSuccess;
    if (!machine.arena(queue.device).holds(block, bytes)) return cudaErrorInvalidValue;
    machine.enqueue(queue, {[=] { std::memset(block, value, bytes); }});
    return cudaSuccess;
  });
}

#include "machine.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>

namespace stand_in {

Machine& Machine::get() {
  static auto* const machine = new Machine;
  return *machine;
}

int& current_device() {
  thread_local int device = 0;
  return device;
}

CUstream_st& Machine::stream_of(cudaStream_t handle) {
  if (reinterpret_cast<std::uintptr_t>(handle) <= 2) {
    return streams[static_cast<std::size_t>(current_device())];
  }
  if (handle->destroyed) die("a stream was used after it was destroyed");
  return *handle;
}

bool Machine::is_pinned(const void* start, std::size_t bytes) const {
  const auto after = pinned.upper_bound(static_cast<const std::byte*>(start));
  if (after == pinned.begin()) return false;
  const std::vector<std::byte>& block = std::prev(after)->second;
  return reinterpret_cast<std::uintptr_t>(start) + bytes <=
         reinterpret_cast<std::uintptr_t>(block.data()) + block.size();
}

void Machine::enqueue(CUstream_st& stream, Task task) {
  CUstream_st& standard = streams[static_cast<std::size_t>(stream.device)];
  if (&stream == &standard) {
    for (CUstream_st& other : streams) {
      if (other.device == stream.device && other.blocking) task.after.push_back(other.end());
    }
  } else if (stream.blocking) {
    task.after.push_back(standard.end());
  }
  stream.tasks.push_back(std::move(task));
}

void Machine::advance(Mark mark) {
  for (cudaStream_t stream = mark.stream; stream != nullptr && stream->finished < mark.position;
       ++stream->finished) {
    const Task task = std::move(stream->tasks.front());
    stream->tasks.pop_front();
    for (const Mark earlier : task.after) advance(earlier);
    if (!task.work || fault != cudaSuccess) continue;
    for (int device = 0; device < device_count; ++device) {
      arena(device).set_open(device == stream->device || device == task.peer);
    }
    task.work();
  }
}

cudaError_t Machine::reach(Mark mark) {
  advance(mark);
  for (Arena& each : arenas) each.set_open(false);
  return fault;
}

cudaError_t Machine::drain(int device) {
  for (CUstream_st& stream : streams) {
    if (stream.device == device) reach(stream.end());
  }
  return fault;
}

namespace {

template <class T>
T exchange_setting(T Machine::* setting, T value) {
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  return std::exchange(machine.*setting, value);
}

}  // namespace

std::size_t set_capacity(std::size_t bytes) { return exchange_setting(&Machine::capacity, bytes); }
void set_driver_error(cudaError_t error) { exchange_setting(&Machine::driver_error, error); }
void set_stalled(bool stalled) { exchange_setting(&Machine::stalled, stalled); }

void take_longer(double milliseconds) {
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  machine.extra_milliseconds += milliseconds;
}

Counts counts() {
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  return machine.counts;
}

void die(const char* reason) {
  std::fprintf(stderr, "the CUDA stand-in: %s\n", reason);
  std::abort();
}

}  // namespace stand_in

#pragma once

// Two pretend devices, whose streams do nothing until someone waits for them.

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "arena.hpp"
#include "stand_in.hpp"

namespace stand_in {

inline constexpr int device_count = 2;

/// The first `position` tasks of a stream.
struct Mark {
  cudaStream_t stream = nullptr;
  std::size_t position = 0;
};

struct Task {
  std::function<void()> work{};
  /// Whose memory it may touch besides its stream's.
  int peer = -1;
  std::vector<Mark> after{};
};

}  // namespace stand_in

struct CUstream_st {
  [[nodiscard]] stand_in::Mark end() { return {this, finished + tasks.size()}; }

  int device = 0;
  /// Whether it and its device's default stream wait for each other.
  bool blocking = true;
  bool destroyed = false;
  std::size_t finished = 0;
  std::deque<stand_in::Task> tasks{};
};

struct CUevent_st {
  int device = 0;
  bool keeps_time = false;
  /// By the machine's pretend clock.
  double milliseconds = 0;
  stand_in::Mark mark{};
};

struct CUmemPoolHandle_st {
  int device = 0;
};

namespace stand_in {

struct Machine {
  /// Never destroyed, so that global objects can free memory while the program ends.
  static Machine& get();

  /// Null and CUDA's two other special handles mean the current device's default stream.
  CUstream_st& stream_of(cudaStream_t handle);
  Arena& arena(int device) { return arenas[static_cast<std::size_t>(device)]; }
  [[nodiscard]] bool is_pinned(const void* start, std::size_t bytes) const;

  void enqueue(CUstream_st& stream, Task task);
  /// Runs the least work that reaches `mark`; all else stays queued.
  cudaError_t reach(Mark mark);
  cudaError_t drain(int device);

  std::mutex mutex;
  std::array<Arena, device_count> arenas;
  std::map<const std::byte*, std::vector<std::byte>> pinned;
  /// The default streams come first.
  std::deque<CUstream_st> streams = {{.device = 0}, {.device = 1}};
  std::deque<CUmemPoolHandle_st> pools;
  std::size_t capacity = std::size_t{14} << 30;
  Counts counts;
  /// Once a kernel has faulted, every call fails with this.
  cudaError_t fault = cudaSuccess;
  cudaError_t driver_error = cudaSuccess;
  bool stalled = false;
  /// What `take_longer` has added to the clock.
  double extra_milliseconds = 0;

 private:
  void advance(Mark mark);
};

int& current_device();

/// Keeps a failure for `cudaGetLastError`.
cudaError_t remember(cudaError_t error);

/// Runs the body of one of CUDA's functions, under the machine's lock.
template <class Body>
cudaError_t call(const Body& body) {
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  return remember(machine.fault != cudaSuccess ? machine.fault : body(machine));
}

}  // namespace stand_in

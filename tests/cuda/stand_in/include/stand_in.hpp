#pragma once

// What tests, and the stand-ins for CUDA's libraries, may ask of the pretend machine.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>

#include "cuda_runtime_api.h"

namespace stand_in {

/// Since the program began, on all devices.
struct Counts {
  /// Kernels, and calls of the libraries.
  std::int64_t launches = 0;
  /// Times that the host blocked on a stream or an event.
  std::int64_t waits = 0;
  std::int64_t uploads = 0;
  std::int64_t downloads = 0;
  /// Requests to a memory pool.
  std::int64_t allocations = 0;
};

Counts counts();

/// Sets the bytes of memory on each device, and returns the old figure.
std::size_t set_capacity(std::size_t bytes);

/// What `cudaGetDeviceCount` fails with, as on a machine without a driver; or `cudaSuccess`.
void set_driver_error(cudaError_t error);

/// While stalled, polling an event lets no work run, as if a long kernel were ahead of it.
void set_stalled(bool stalled);

/// By the clock that events read, each launch takes a microsecond, and the next one this much more.
void take_longer(double milliseconds);

struct Range {
  const void* start;
  std::size_t bytes;
};

/// Queues a library's work. It is `cudaErrorInvalidValue` unless each range that isn't empty lies
/// within one block of the stream's device, which must be the current one.
cudaError_t submit(cudaStream_t stream, std::initializer_list<Range> ranges,
                   std::function<void()> work);

/// Ends the program, for a misuse that a GPU would answer with garbage or a hang.
[[noreturn]] void die(const char* reason);

}  // namespace stand_in

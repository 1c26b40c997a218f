// CUDA's functions on streams and events, and launches.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

#include "cuda_runtime.h"
#include "grid.hpp"
#include "machine.hpp"

namespace stand_in {
namespace {

bool is_within(dim3 sizes, dim3 limits) {
  return sizes.x - 1 < limits.x && sizes.y - 1 < limits.y && sizes.z - 1 < limits.z;
}

bool has_happened(Mark mark) {
  return mark.stream == nullptr || mark.stream->finished >= mark.position;
}

}  // namespace

cudaError_t launch(const cudaLaunchConfig_t& config, const KernelCall& kernel) {
  return call([&](Machine& machine) {
    const dim3 blocks = config.gridDim;
    const dim3 threads = config.blockDim;
    if (!is_within(blocks, {0x7FFFFFFF, 65535, 65535}) || !is_within(threads, {1024, 1024, 64}) ||
        threads.x * threads.y * threads.z > 1024) {
      return cudaErrorInvalidValue;
    }
    CUstream_st& stream = machine.stream_of(config.stream);
    if (stream.device != current_device()) return cudaErrorInvalidResourceHandle;
    const bool is_legal =
        std::ranges::all_of(std::span(kernel.pointers, kernel.count), [&](const void* pointer) {
          return pointer == nullptr || machine.arena(stream.device).holds(pointer, 0) ||
                 machine.is_pinned(pointer, 0);
        });
    std::vector<std::max_align_t> packed(kernel.bytes / sizeof(std::max_align_t) + 1);
    std::memcpy(static_cast<void*>(packed.data()), kernel.packed, kernel.bytes);
    ++machine.counts.launches;
    machine.enqueue(stream, {[=, &machine, run = kernel.run] {
                      if (!is_legal) {
                        machine.fault = cudaErrorIllegalAddress;
                      } else if (!run_grid(blocks, threads, run, packed.data())) {
                        machine.fault = cudaErrorLaunchFailure;
                      }
                    }});
    return cudaSuccess;
  });
}

cudaError_t submit(cudaStream_t stream, std::initializer_list<Range> ranges,
                   std::function<void()> work) {
  return call([&](Machine& machine) {
    CUstream_st& queue = machine.stream_of(stream);
    if (queue.device != current_device()) return cudaErrorInvalidResourceHandle;
    for (const auto& [start, bytes] : ranges) {
      if (bytes > 0 && !machine.arena(queue.device).holds(start, bytes))
        return cudaErrorInvalidValue;
    }
    ++machine.counts.launches;
    machine.enqueue(queue, {std::move(work)});
    return cudaSuccess;
  });
}

}  // namespace stand_in

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return stand_in::call([&](stand_in::Machine& machine) {
    *stream = &machine.streams.emplace_back(
        CUstream_st{.device = stand_in::current_device(), .blocking = flags == cudaStreamDefault});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    if (stream == nullptr) return cudaErrorInvalidResourceHandle;
    machine.stream_of(stream).destroyed = true;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    return machine.stream_of(stream).tasks.empty() ? cudaSuccess : cudaErrorNotReady;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    CUstream_st& queue = machine.stream_of(stream);
    ++machine.counts.waits;
    machine.enqueue(queue, {});
    return machine.reach(queue.end());
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return stand_in::call([&](stand_in::Machine& machine) {
    machine.enqueue(machine.stream_of(stream), {.after = {event->mark}});
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return stand_in::call([&](stand_in::Machine& /*machine*/) {
    *event = new CUevent_st{.device = stand_in::current_device(),
                            .keeps_time = flags == cudaEventDefault};
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return stand_in::call([&](stand_in::Machine& machine) {
    CUstream_st& queue = machine.stream_of(stream);
    if (event->device != queue.device) return cudaErrorInvalidResourceHandle;
    event->milliseconds =
        static_cast<double>(machine.counts.launches) / 1000 + machine.extra_milliseconds;
    machine.enqueue(queue, {});
    event->mark = queue.end();
    return cudaSuccess;
  });
}

// Each poll runs half of what is left: a loop of polls ends, but one poll is no wait.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return stand_in::call([&](stand_in::Machine& machine) {
    const stand_in::Mark mark = event->mark;
    if (stand_in::has_happened(mark)) return cudaSuccess;
    if (!machine.stalled) {
      machine.reach({mark.stream, (mark.stream->finished + mark.position + 1) / 2});
    }
    return cudaErrorNotReady;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return stand_in::call([&](stand_in::Machine& machine) {
    ++machine.counts.waits;
    return machine.reach(event->mark);
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return stand_in::call([&](stand_in::Machine& /*machine*/) {
    for (cudaEvent_t event : {start, end}) {
      if (!event->keeps_time || event->mark.stream == nullptr)
        return cudaErrorInvalidResourceHandle;
      if (!stand_in::has_happened(event->mark)) return cudaErrorNotReady;
    }
    *milliseconds = static_cast<float>(end->milliseconds - start->milliseconds);
    return cudaSuccess;
  });
}

#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/faults.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {
namespace {

__global__ void merge_faults_kernel(const FaultRecord* const* records, std::int64_t count,
                                    FaultRecord* verdict) {
  for (std::int64_t i = thread_index(); i < count; i += thread_count()) {
    if (is_blocked({records[i]})) atomicMin(&verdict->words[0], 0ULL);
  }
}

__global__ void bad_indices_kernel(Indices indices, std::int64_t count, std::int64_t limit,
                                   FaultSink sink) {
  for (std::int64_t i = thread_index(); i < count; i += thread_count()) {
    const std::int64_t index = index_at(indices, i);
    if (index < 0 || index >= limit) report(sink, i, index);
  }
}

}  // namespace

ErrorCode merge_faults(Queue& queue, const FaultRecord* const* records, std::int64_t count,
                       FaultRecord* verdict) {
  return launch_each(queue, merge_faults_kernel, count, records, count, verdict);
}

ErrorCode find_bad_indices(Queue& queue, Indices indices, std::int64_t count, std::int64_t limit,
                           FaultSink sink) {
  return launch_each(queue, bad_indices_kernel, count, indices, count, limit, sink);
}

}  // namespace tfe::detail::gpu

#include "tfe/cuda/calls/assign.hpp"
#include "tfe/cuda/kernels/faults.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {
namespace {

struct alignas(16) GuardedUnit {
  std::uint64_t low;
  std::uint64_t high;
};
constexpr std::int64_t guarded_unit_bytes = sizeof(GuardedUnit);

__global__ void copy_guarded_kernel(Guard guard, const void* wanted, const void* fallback, void* to,
                                    std::int64_t bytes) {
  const void* from = is_blocked(guard) ? fallback : wanted;
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(from) % alignof(GuardedUnit) == 0;
  const std::int64_t units = is_aligned ? bytes / guarded_unit_bytes : 0;
  for (std::int64_t i = thread_index(); i < units; i += thread_count()) {
    static_cast<GuardedUnit*>(to)[i] = static_cast<const GuardedUnit*>(from)[i];
  }
  for (std::int64_t i = units * guarded_unit_bytes + thread_index(); i < bytes;
       i += thread_count()) {
    static_cast<unsigned char*>(to)[i] = static_cast<const unsigned char*>(from)[i];
  }
}

}  // namespace

ErrorCode copy_guarded(Queue& queue, Guard guard, const void* wanted, const void* fallback,
                       void* block, std::int64_t bytes) {
  return launch_each(queue, copy_guarded_kernel, ceil_div(bytes, guarded_unit_bytes), guard, wanted,
                     fallback, block, bytes);
}

}  // namespace tfe::detail::gpu

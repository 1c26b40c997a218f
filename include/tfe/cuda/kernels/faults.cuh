#pragma once

// How a kernel reports bad data without making the host wait.

#include <cuda_runtime.h>

#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// Of all the calls, the host hears of the one with the lowest position. The kernel goes on, and
/// must stay within its buffers; what it writes is never read.
__device__ inline void report(FaultSink sink, std::int64_t position, std::int64_t value) {
  constexpr unsigned long long piece = (1ULL << FaultRecord::piece_bits) - 1;
  const auto key = static_cast<unsigned long long>(position) << FaultRecord::piece_bits;
  auto bits = static_cast<unsigned long long>(value);
  for (unsigned long long& word : sink.record->words) {
    atomicMin(&word, key | (bits & piece));
    bits >>= FaultRecord::piece_bits;
  }
  *sink.raised = 1;
}

/// Whether the kernel must leave its variables as they are.
__device__ inline bool is_blocked(Guard guard) {
  return guard.record != nullptr && guard.record->words[0] != FaultRecord::none;
}

}  // namespace tfe::detail::gpu

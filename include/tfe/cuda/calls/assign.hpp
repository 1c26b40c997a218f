#pragma once

#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// Copies `wanted` to the start of a block, or `fallback` if the guard blocks it.
ErrorCode copy_guarded(Queue& queue, Guard guard, const void* wanted, const void* fallback,
                       void* block, std::int64_t bytes);

}  // namespace tfe::detail::gpu

#pragma once

#include "cuda_runtime_api.h"

namespace stand_in {

/// Runs `kernel(packed)` as every thread of a grid. False if one trapped, after which no grid may
/// run.
bool run_grid(dim3 blocks, dim3 threads, void (*kernel)(const void*), const void* packed);

}  // namespace stand_in

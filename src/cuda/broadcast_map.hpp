#pragma once

#include "tfe/cuda/calls/elementwise.hpp"
#include "tfe/cuda/launch.hpp"

namespace tfe::detail::gpu {

/// Runs an elementwise op's kernel on the call's inputs, broadcast to the shape of `output`.
Status run_map(KernelContext& context, const MapKernel& kernel, const Call& call,
               const AnyTensor& output);

}  // namespace tfe::detail::gpu

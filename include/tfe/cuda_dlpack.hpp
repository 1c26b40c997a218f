#pragma once

// `cuda.hpp`, with GPU tensors to and from other libraries, without a copy or a wait. It needs
// `tfe_cuda_dep` and dlpack.

#include "tfe/core/hide_macros.inc"

#include "tfe/cuda.hpp"
#include "tfe/cuda/dlpack.hpp"

#include "tfe/core/restore_macros.inc"

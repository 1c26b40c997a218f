#pragma once

// `tfe.hpp`, and NVIDIA's GPUs as devices. It needs `tfe_cuda_dep`, but none of CUDA's headers.

#include "tfe/core/hide_macros.inc"

#include "tfe/cuda/convolutions.hpp"
#include "tfe/cuda/device.hpp"
#include "tfe/cuda/elementwise.hpp"
#include "tfe/cuda/fills.hpp"
#include "tfe/cuda/indexing.hpp"
#include "tfe/cuda/layers.hpp"
#include "tfe/cuda/movement.hpp"
#include "tfe/cuda/products.hpp"
#include "tfe/cuda/reductions.hpp"
#include "tfe/cuda/variables.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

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

// Some of those ops are not in `tfe.hpp`, and an op must have the same kernels in every file.
#if !defined(TFE_PRECOMPILED)
#include "tfe/cpu/borders.hpp"
#include "tfe/cpu/conv3d.hpp"
#include "tfe/cpu/diagonals.hpp"
#include "tfe/cpu/named_variable.hpp"
#include "tfe/cpu/reinterpret.hpp"
#include "tfe/cpu/reverse_sequence.hpp"
#include "tfe/cpu/scan.hpp"
#include "tfe/cpu/scatter.hpp"
#include "tfe/cpu/scores.hpp"
#include "tfe/cpu/search.hpp"
#include "tfe/cpu/segment.hpp"
#include "tfe/cpu/shape_arithmetic.hpp"
#include "tfe/cpu/shape_query.hpp"
#endif

#include "tfe/core/restore_macros.inc"

#pragma once

// `tfe.hpp`, and Fourier transforms.

#include "tfe/core/hide_macros.inc"

#include "tfe/ops/fft.hpp"
#include "tfe/tfe.hpp"

#if !defined(TFE_PRECOMPILED)
#include "tfe/cpu/fourier.hpp"
#endif

#include "tfe/core/restore_macros.inc"

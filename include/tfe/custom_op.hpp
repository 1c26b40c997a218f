#pragma once

// `tfe.hpp`, and the CPU kernel for your own elementwise ops and `map`, in precompiled builds too.
// For nvcc, which can't read those, it is just what the definition of an elementwise op needs.

#include "tfe/core/hide_macros.inc"

#include "tfe/math/elementwise_traits.hpp"
#include "tfe/math/special.hpp"
#include "tfe/math/trigonometric.hpp"

#if !defined(__CUDACC__)
#include "tfe/cpu/elementwise.hpp"
#include "tfe/tfe.hpp"
#endif

#include "tfe/core/restore_macros.inc"

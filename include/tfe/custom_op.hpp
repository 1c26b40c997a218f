#pragma once

// `tfe.hpp`, and the CPU kernel for your own elementwise ops and `map`, in precompiled builds too.

#include "tfe/core/hide_macros.inc"

#include "tfe/cpu/elementwise.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

#pragma once

// `tfe.hpp`, with traced functions, `cond` and `while_loop`.

#include "tfe/core/hide_macros.inc"

#include "tfe/graph/program.hpp"
#include "tfe/tfe.hpp"

#if !defined(TFE_PRECOMPILED)
#include "tfe/graph/program.ipp"
#endif

#include "tfe/core/restore_macros.inc"

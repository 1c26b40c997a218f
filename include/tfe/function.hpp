#pragma once

// `tfe.hpp`, with traced functions, `cond` and `while_loop`.

#include "tfe/core/hide_macros.inc"

#include "tfe/graph/trace/control_flow.hpp"
#include "tfe/graph/trace/function.hpp"
#include "tfe/graph/trace/function_registry.hpp"
#include "tfe/tfe.hpp"

#if !defined(TFE_PRECOMPILED)
#include "tfe/graph/passes/fuse.ipp"
#include "tfe/graph/program.ipp"
#include "tfe/graph/trace/control_flow.ipp"
#include "tfe/graph/trace/function.ipp"
#include "tfe/graph/trace/function_registry.ipp"
#endif

#include "tfe/core/restore_macros.inc"

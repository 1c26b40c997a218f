#pragma once

// `tfe.hpp`, with executors that queue ops and managers that cancel them.

#include "tfe/core/hide_macros.inc"

#include "tfe/runtime/cancellation.hpp"
#include "tfe/runtime/executor.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

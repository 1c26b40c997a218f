#pragma once

// `tfe.hpp`, and calling ops by name.

#include "tfe/core/hide_macros.inc"

#include "tfe/ops/builtin_table.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

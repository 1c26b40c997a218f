#pragma once

// `tfe.hpp`, and loading devices from shared libraries. Those are written against `tfe/plugin.h`.

#include "tfe/core/hide_macros.inc"

#include "tfe/devices/plugin/load.hpp"
#include "tfe/ops/transfer.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

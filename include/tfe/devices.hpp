#pragma once

// `tfe.hpp`, with custom devices and the parallel device.

#include "tfe/core/hide_macros.inc"

#include "tfe/devices/all_reduce.hpp"
#include "tfe/devices/custom_device.hpp"
#include "tfe/devices/pack.hpp"
#include "tfe/devices/parallel_device.hpp"
#include "tfe/ops/transfer.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

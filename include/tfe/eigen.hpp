#pragma once

// `tfe.hpp`, and conversions to and from Eigen.

#include "tfe/core/hide_macros.inc"

#include "tfe/cpu/eigen.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

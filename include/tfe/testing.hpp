#pragma once

// The testing kit: `checks.hpp`, Catch2, and matchers for it.

#include "tfe/core/hide_macros.inc"

#include "tfe/checks.hpp"
#include "tfe/testing/matchers.hpp"

#include "tfe/core/restore_macros.inc"

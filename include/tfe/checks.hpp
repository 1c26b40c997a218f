#pragma once

// The testing kit without Catch2: checks that return a `Status`, for any framework.

#include "tfe/core/hide_macros.inc"

#include "tfe/testing/check_gradients.hpp"
#include "tfe/testing/check_op.hpp"
#include "tfe/testing/compare.hpp"
#include "tfe/testing/generate.hpp"
#include "tfe/testing/golden.hpp"
#include "tfe/testing/non_finite_scope.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"

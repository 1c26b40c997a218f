#pragma once

// `tfe.hpp`, with forward mode, derivatives of callables, custom gradients and recomputation.

#include "tfe/core/hide_macros.inc"

#include "tfe/autodiff/custom_gradient.hpp"
#include "tfe/autodiff/forward_accumulator.hpp"
#include "tfe/autodiff/grad.hpp"
#include "tfe/autodiff/jacobian.hpp"
#include "tfe/autodiff/products.hpp"
#include "tfe/autodiff/recompute.hpp"
#include "tfe/tfe.hpp"

#include "tfe/core/restore_macros.inc"
